"""When two solutions are the same code."""

import re
from hashlib import sha256
from pathlib import PurePosixPath

from hillclimb.history.files import MANY_FILES, Files, StoredFiles, changed_paths, hash_of

# In characters. A longer file would take longer to split into tokens than many take to score.
MOST_TOKENIZED = 100_000

# Languages in which white space between tokens means nothing, Python's indentation apart.
_FREE_FORM = {".py", ".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".rs", ".go", ".java"}
# Groups repeat only at an escape, because each repeat holds memory until the match ends.
_TOKEN = re.compile(
    r"""[ \t]* ( [\w.]+ | [()\[\]{},;] | \n[ \t\n]*
    | \"\"\"[\s\S]*?(?:\"\"\"|\Z) | '''[\s\S]*?(?:'''|\Z) | `[^`]*`?
    | "[^"\\\n]*(?:\\.[^"\\\n]*)*"? | '[^'\\\n]*(?:\\.[^'\\\n]*)*'?
    | \#[^\n]*[^\s]
    | (?:\*\*|//|<<|>>>?|[-+*/%&|^@<>=!:])= | -> | /\* | \*/ | \*\* | // | << | >>>? | \+\+ | --
    | && | \|\| | :: | => | [^ \t] )""",
    re.VERBOSE,
)
_BRACKETS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


def fingerprint(files: Files, baseline: Files | None = None) -> str:
    """Equal for solutions that differ only in white space that cannot matter.

    Of a baseline with many files, only those that the solution changed are read.
    """
    if baseline is None or len(baseline) <= MANY_FILES:
        return hash_of({path: _digest(files, path) for path in files})
    paths = changed_paths(StoredFiles.of(baseline), StoredFiles.of(files))
    digests = {path: _digest(files, path) for path in paths}
    changes = {path: new for path, new in digests.items() if new != _digest(baseline, path)}
    return hash_of({"": "the baseline", **changes})


def _digest(files: Files, path: str) -> str:
    if path not in files:
        return ""
    text = files[path].removeprefix("\ufeff")
    text = (text.replace("\r\n", "\n") if "\r" in text else text).rstrip()
    essence = text if len(text) > MOST_TOKENIZED else ascii(_essence(path, text))
    return sha256(essence.encode("utf-8", "surrogatepass")).hexdigest()


def _essence(path: str, text: str) -> list[str | int]:
    suffix = PurePosixPath(path).suffix
    if suffix not in _FREE_FORM:
        return [line.rstrip() for line in text.split("\n")]
    tokens = _TOKEN.findall("\n" + text)
    if suffix != ".py":
        return [0 if token[0] == "\n" else token for token in tokens]
    depths = {"": 1}
    essence: list[str | int] = []
    brackets = 0  # inside any, a line may break anywhere
    for token in tokens:
        if token[0] != "\n":
            brackets += _BRACKETS.get(token, 0)
            essence.append(token)
        elif brackets <= 0:
            essence.append(_depth(depths, token))
    return essence


def _depth(depths: dict[str, int], line_break: str) -> int | str:
    """The next line's depth; or its indentation itself, if that matches no block that is open."""
    indent = line_break.rpartition("\n")[2]
    if indent not in depths and indent.startswith(next(reversed(depths))):
        depths[indent] = len(depths) + 1
    while len(depths) > depths.get(indent, len(depths)):
        depths.popitem()
    return depths.get(indent, indent)
