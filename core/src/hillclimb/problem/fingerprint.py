"""When two solutions are the same code."""

import re
from hashlib import sha256
from pathlib import PurePosixPath

from hillclimb.history.files import Files, as_event, hash_of

MOST_REMEMBERED = 20_000  # files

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

# By path and hash. Most files of a folder are those of its parent.
_remembered: dict[tuple[str, str], str] = {}


def fingerprint(files: Files) -> str:
    """Equal for solutions that differ only in white space that cannot matter."""
    return hash_of({path: _digest(path, text) for path, text in files.items()})


def _digest(path: str, text: str) -> str:
    key = path, as_event(text).hash
    if (digest := _remembered.get(key)) is None:
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        digest = _remembered[key] = sha256(ascii(_essence(path, text)).encode()).hexdigest()
    return digest


def _essence(path: str, text: str) -> list[str | int]:
    suffix = PurePosixPath(path).suffix
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip()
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
