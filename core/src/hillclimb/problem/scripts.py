"""A problem's scripts, as people save them: with Windows line ends, a BOM or no `#!` line."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path

from hillclimb.problem.solution import read_regular_file

SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
# The script without its carriage returns and its BOM, but still as `$0`.
_CLEANED = """eval "$(tr -d '\\r' < "$0" | LC_ALL=C sed '1s/^\ufeff//')\""""


def command_for(script: Path) -> tuple[str, ...]:
    """The words that run an executable file as its author meant."""
    head, interpreter = _head(script), _interpreter(script)
    if b"\0" in head or (head.startswith(b"#!") and b"\r\n" not in head):
        return (str(script),)
    interpreter = interpreter or ["sh"]
    is_shell = any(Path(word).name in SHELLS for word in interpreter)
    return (*interpreter, *(("-c", _CLEANED) if is_shell else ()), str(script))


def missing_program(command: Sequence[str]) -> str | None:
    """A program that the command needs in order to start, and that this machine lacks."""
    words = [*(_interpreter(Path(command[0])) if command[0][:1] == "/" else []), *command]
    needed = words[:2] if words[0].endswith("/env") else words[:1]
    # Not placeholders, options and assignments, nor what an earlier step may build.
    named = (w for w in needed if w[:1] == "/" or (w[:1].isalpha() and not {"/", "="} & set(w)))
    return next((name for name in named if not shutil.which(name)), None)


def _interpreter(script: Path) -> list[str]:
    line = _head(script).removeprefix(BOM_UTF8).partition(b"\n")[0]
    return line[2:].decode(errors="replace").split() if line.startswith(b"#!") else []


def _head(script: Path) -> bytes:
    return read_regular_file(script.resolve(), 1 << 16) or b""
