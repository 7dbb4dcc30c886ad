"""A folder with an initial program and an evaluator.py, as a problem."""

import re
from contextlib import suppress
from pathlib import Path

from hillclimb.errors import ConfigError
from hillclimb.problem.blocks import has_blocks
from hillclimb.problem.solution import read_start
from hillclimb.redaction import could_be_secret
from hillclimb.settings.document import Document, read_document
from hillclimb_openevolve.config import system_message

EVALUATOR = "evaluator.py"

_ADAPTER = str(Path(__file__).resolve().parent / "runtime" / "adapter.py")
_NO_PROGRAM = re.compile(r"(?i)^(\.|evaluator\.|best_program)|(\.(md|ya?ml|pyc|bak|orig|log)|~)$")


def keys_of(folder: Path) -> Document:
    """What the folder's problem.yaml would say."""
    program = _initial_program(folder)
    keys = {
        "metric": "combined_score",
        "higher_is_better": True,
        "baseline": f"./{program.name}",
        "solution": f"solution{program.suffix}",
        "verifier": ["{python}", _ADAPTER, EVALUATOR],
        "output_artifacts": [],
    }
    # Even when that file is not the --config, since nothing else states the task.
    with suppress(ConfigError):
        keys["task"] = system_message(read_document(folder / "config.yaml").data, folder)
    return Document(keys, {(): str(folder)})


def key_files(folder: Path) -> list[Path]:
    """The YAML files that have an API key written out in them."""
    paths = (path for pattern in ("*.y*ml", "*/*.y*ml") for path in sorted(folder.glob(pattern)))
    key = re.compile(r"""api_key["']?[ \t]*:\s*["']?([^\s"',}]+)""")
    return [path for path in paths if any(map(could_be_secret, key.findall(read_start(path))))]


def _initial_program(folder: Path) -> Path:
    files = [p for p in sorted(folder.iterdir()) if p.is_file() and not _NO_PROGRAM.search(p.name)]
    found = (
        [path for path in files if path.stem.lower() == "initial_program"]
        or [path for path in files if re.match(r"(?i)init(ial)?[_.-]", path.name)]
        or [path for path in files if has_blocks({path.name: read_start(path)})]
    )
    if len(found) == 1:
        return found[0]
    fault = f"any of {', '.join(p.name for p in found)} could be it" if found else "there is none"
    raise ConfigError(
        f"{folder} has an {EVALUATOR}, so it needs one initial program, but {fault}. "
        f"Give one file the name initial_program, with its language's suffix."
    )
