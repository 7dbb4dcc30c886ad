"""The interpreter that runs a problem's solutions and verifier."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from hillclimb.errors import ConfigError
from hillclimb.problem.folder import Problem

_WHERE = "import sys; print(sys.prefix, sys.base_prefix, *sys.path[1:], sep='\\n')"


@dataclass(frozen=True)
class Interpreter:
    path: str
    folders: tuple[Path, ...] = ()  # what it reads, beyond what a sandbox always shows


def interpreter_for(problem: Problem, configured: str | None) -> Interpreter:
    """The one that the config names, else the problem's, else our own."""
    name = configured or problem.spec.python
    if name is None:
        return Interpreter(sys.executable)
    base = Path.cwd() if configured else problem.folder
    path = shutil.which(base / Path(name).expanduser() if "/" in name else name)
    asked = path and subprocess.run([path, "-c", _WHERE], capture_output=True, text=True)
    if not path or not asked or asked.returncode:
        raise ConfigError(f"python: {name} is not a Python that runs. Give its name or its path.")
    return Interpreter(str(path), tuple(map(Path, asked.stdout.splitlines())))
