"""When two solutions are the same code."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath

from hillclimb.history.files import Files

# Languages in which white space between tokens means nothing, Python's indentation apart.
_FREE_FORM = {".py", ".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".rs", ".go", ".java", ".js", ".ts"}
_TOKEN = re.compile(
    r"""(?P<line>(?:[ \t]*\n)+[ \t]*)
    | \"\"\"[\s\S]*?(?:\"\"\"|\Z) | '''[\s\S]*?(?:'''|\Z) | `[^`]*`?
    | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    | \#[^\n]*[^\s] | [\w.]+ | [()\[\]{},;] | [^\w \t\n"'`\#()\[\]{},;.]+ | \# | [ \t]+""",
    re.VERBOSE,
)


def fingerprint(files: Files) -> str:
    """Equal for solutions that differ only in white space that cannot matter."""
    essence = [(path, list(_essence(path, files[path]))) for path in sorted(files)]
    return sha256(ascii(essence).encode()).hexdigest()[:32]


def _essence(path: str, text: str) -> Iterator[str | int]:
    suffix = PurePosixPath(path).suffix
    text = text.replace("\r\n", "\n").rstrip()
    if suffix not in _FREE_FORM:
        yield from filter(None, (line.rstrip() for line in text.split("\n")))
        return
    indents = [""]
    for match in _TOKEN.finditer("\n" + text):
        if match["line"]:
            yield _depth(indents, match[0].rpartition("\n")[2]) if suffix == ".py" else 0
        elif match[0][0] not in " \t":
            yield match[0]


def _depth(indents: list[str], indent: str) -> int | str:
    """The block's depth; or the indentation itself, if it matches no block that is open."""
    if indent in indents:
        del indents[indents.index(indent) + 1 :]
    elif indent.startswith(indents[-1]):
        indents.append(indent)
    else:
        return indent
    return len(indents)
