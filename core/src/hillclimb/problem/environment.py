"""The interpreter that runs a problem's solutions and verifier."""

import fcntl
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from hillclimb.errors import ConfigError
from hillclimb.problem.digests import cache_folder
from hillclimb.problem.folder import Problem
from hillclimb.redaction import Redactor

_WHERE = "import sys; print(sys.prefix, sys.base_prefix, *sys.path[1:], sep='\\n')"
_PACKAGE_PARTS = (".whl", ".gz", ".zip", ".py", ".toml", ".cfg", ".c", ".h", ".cpp", ".pyx", ".rs")

log = logging.getLogger("hillclimb")


@dataclass(frozen=True)
class Interpreter:
    path: str
    folders: tuple[Path, ...] = ()  # what it reads, beyond what a sandbox always shows
    requirements: Path | None = None  # what it was built from


def interpreter_for(problem: Problem, configured: str | None) -> Interpreter:
    """The one that the config names; else the problem's or our own, with its `requirements`."""
    if configured:
        return _named(configured, Path.cwd())
    name = problem.spec.python
    base = _named(name, problem.folder) if name else Interpreter(sys.executable)
    if problem.requirements is None:
        return base
    built = _named(str(_environment(base.path, problem.requirements)), problem.folder)
    return Interpreter(built.path, built.folders, problem.requirements)


def _named(name: str, base: Path) -> Interpreter:
    path = shutil.which(base / Path(name).expanduser() if "/" in name else name)
    asked = path and subprocess.run([path, "-c", _WHERE], capture_output=True, text=True)
    if not path or not asked or asked.returncode:
        raise ConfigError(f"python: {name} is not a Python that runs. Give its name or its path.")
    return Interpreter(str(path), tuple(map(Path, asked.stdout.splitlines())))


def _environment(python: str, requirements: Path) -> Path:
    """The interpreter of a virtual environment, which is built unless the cache has it."""
    real = Path(python).resolve()
    content = repr((real, real.stat().st_size, *_content(requirements, set())))
    folder = cache_folder() / "environments" / sha256(content.encode()).hexdigest()[:20]
    built, ready = folder / "bin" / "python", folder / "ready"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            raise ConfigError(
                f"Files in {folder.parent} cannot be locked ({error.strerror}). "
                "Set XDG_CACHE_HOME to a folder on a local disk."
            ) from error
        if ready.exists() and built.exists():
            return built
        log.warning("Installing %s into %s. This is done once.", requirements.name, folder)
        # Our own pip installs them, because many systems' Python lacks ensurepip.
        create = [python, "-I", "-m", "venv", "--clear", "--without-pip", folder]
        install = [sys.executable, "-P", "-m", "pip", "--python", built, "install", "--no-input"]
        for command in (create, [*install, "--disable-pip-version-check", "-r", requirements]):
            done = subprocess.run(
                list(map(str, command)),
                cwd=requirements.parent,
                env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                pass_fds=[lock.fileno()],  # if we are killed, the next build waits for this pip
            )
            if done.returncode:
                shutil.rmtree(folder, ignore_errors=True)
                raise ConfigError(
                    f"The packages in {requirements} could not be installed.\n"
                    f"{Redactor()((done.stderr or done.stdout).strip()[-1500:])}\n"
                    f"Correct the file, or name a Python that has them with --set python=PATH."
                )
        ready.touch()
    return built


def _content(path: Path, seen: set[Path]) -> Iterator[str]:
    """Of a requirements file, and of the lists, wheels and local packages that it names."""
    seen.add(path)
    for line in path.read_text("utf-8-sig", "replace").splitlines():
        words = f" {line}".partition(" #")[0].split()
        yield from words
        if words and words[0].startswith(("-e", "--editable")):  # installed as a link to here
            yield str(path)
        for word in words:
            name = re.sub(r"^(--[\w-]+=|-[rcfe])?(file:(//)?)?|\[.*\]$", "", word)
            named = Path(os.path.normpath(path.parent / name))
            if not name or named in seen or not os.path.exists(named):  # noqa: PTH110 (a long word)
                continue
            if named.is_dir() or named.suffix in _PACKAGE_PARTS:
                yield from (sha256(file.read_bytes()).hexdigest() for file in _parts(named))
            else:
                yield from _content(named, seen)


def _parts(package: Path) -> Iterator[Path]:
    if package.is_file() and package.suffix in _PACKAGE_PARTS:
        yield package
    elif package.is_dir():
        for entry in sorted(package.iterdir()):
            if not (entry.is_symlink() or entry.name[0] == "." or entry.name in ("build", "runs")):
                yield from _parts(entry)
