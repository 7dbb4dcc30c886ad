"""Config files that have an API key written out in them."""

import os
import re
from pathlib import Path

from hillclimb.sdk import could_be_secret, read_start

_KEY = re.compile(r"""(api_key["']?[ \t]*:\s*["']?)([^\s"',}]+)""")
_COMMENT = re.compile(r"(?m)(^|[ \t])#.*$")
_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
_MAX_REDACTED_SIZE = 20_000  # characters in all, because they are passed in the environment


def key_files(folder: Path, evaluator: Path) -> list[Path]:
    """In the problem's folder, and in the evaluator's if that lies elsewhere."""
    found = []
    for top in (folder,) if evaluator.is_relative_to(folder) else (folder, evaluator.parent):
        for parent, folders, names in os.walk(top):
            folders[:] = set(folders) - _NOT_SEARCHED
            found += [Path(parent, name) for name in names if name.endswith((".yaml", ".yml"))]
    return sorted(filter(_has_key, set(found)))


def redacted_files(folder: Path, evaluator: Path) -> dict[str, str]:
    """Those beside the evaluator that it names, as it may read them, by their relative paths.

    Comments go too, because people keep their other keys there.
    """
    code, files, room = read_start(evaluator), {}, _MAX_REDACTED_SIZE
    for path in sorted({*folder.glob("*.y*ml"), *evaluator.parent.glob("*.y*ml")}):
        if path.name in code and _has_key(path):
            text = _COMMENT.sub("", _KEY.sub(r"\1hidden", read_start(path)))
            if (room := room - len(text)) >= 0:
                files[os.path.relpath(path, folder)] = text
    return files


def _has_key(path: Path) -> bool:
    return any(could_be_secret(key) for _, key in _KEY.findall(read_start(path)))
