"""Finds the user's own tools, so that the commands work on a copy as they do in the repository."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hillclimb.sdk import allowed_environment, read_start

from .editable import words_of
from .recipe import Python
from .snapshot import Snapshot

_PYTHON = re.compile(r"(python|pypy)[\d.]*t?$")
_MODULE_PATHS = ("PYTHONPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB", "RUBYLIB")
_ASK = """
import importlib.util, json, sys
sys.path = [folder for folder in sys.path if folder]
found = {}
for name in sys.stdin.read().split():
    spec = name not in getattr(sys, "stdlib_module_names", ()) and importlib.util.find_spec(name)
    if spec:
        found[name] = list(spec.submodule_search_locations or [spec.origin or ""])[0]
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path, found]))
"""


def current_environment() -> dict[str, str]:
    """With the places of the packages that are installed in the home folder, as HOME is not set."""
    homes = {"PYTHONUSERBASE": ".local", "GOMODCACHE": "go/pkg/mod"}
    found = {name: Path.home() / folder for name, folder in homes.items()}
    defaults = {name: str(folder) for name, folder in found.items() if folder.is_dir()}
    return defaults | allowed_environment([*_MODULE_PATHS, *homes])


def named_outside(commands: Iterable[str], root: Path) -> list[str]:
    """The files and folders that the commands or the module paths name by an absolute path."""
    words = [os.path.expanduser(word) for c in commands for word in words_of(c)]  # noqa: PTH111
    words += (entry for name in _MODULE_PATHS for entry in os.environ.get(name, "").split(":"))
    words.append(current_environment().get("GOMODCACHE", ""))
    paths = {Path(word) for word in words if word.startswith("/") and os.path.lexists(word)}
    return sorted(
        str(path)
        for path in paths
        if not (path.is_relative_to(root) or path.parts[1:2] in (("dev",), ("proc",)))
        and _is_narrow(path)
        and not root.is_relative_to(path)
    )


def python_of(commands: Iterable[str], snapshot: Snapshot) -> Python:
    """Asks each interpreter that the commands use. The first one is the benchmark's."""
    root, modules = snapshot.root, _top_level_modules(snapshot.own)
    if not modules:
        return Python()
    executables: list[str] = []
    roots: list[str] = []
    folders: list[str] = []
    for interpreter in dict.fromkeys(_interpreters(commands, snapshot)):
        names = "\n".join({PurePosixPath(module).stem for module in modules})
        asked = subprocess.run(
            [interpreter, "-B", "-c", _ASK], input=names, capture_output=True, text=True, cwd=root
        )
        with suppress(ValueError, IndexError):  # the commands will fail in their own words
            executable, prefixes, path, found = json.loads(asked.stdout.splitlines()[-1])
            executables.append(executable)
            places = [Path(entry).resolve() for entry in (*prefixes, *path)]
            own = [place for place in places if _is_copied(place, snapshot)]
            folders += (str(place) for place in places if place not in own and _is_narrow(place))
            roots += (place.relative_to(root).as_posix() for place in own)
            roots += _installed_roots(found, modules, snapshot)
    return Python(next(iter(executables), ""), list(dict.fromkeys(roots)), sorted({*folders}))


def _interpreters(commands: Iterable[str], snapshot: Snapshot) -> Iterator[str]:
    root, words = snapshot.root, [word for command in commands for word in words_of(command)]
    paths = (str(root / os.path.expanduser(w)) if "/" in w else w for w in words)  # noqa: PTH111
    programs = list(map(shutil.which, paths))
    found = False
    for program in filter(None, programs):
        first_line = re.match(r"#! *(?:\S*/env )?(\S+)", read_start(Path(program)))
        interpreter = first_line[1] if first_line and not _PYTHON.search(program) else program
        if _PYTHON.search(interpreter) and shutil.which(interpreter):
            found = True
            yield interpreter
    if not found:  # a script or a Makefile may still call it, or the one in the repository
        own = (shutil.which(f"{root}/{folder}/bin/python") for folder in snapshot.linked)
        yield from filter(None, [shutil.which("python") or shutil.which("python3"), *own])


def _top_level_modules(paths: list[str]) -> list[str]:
    """The packages and modules that lie in no package."""
    packages = {path.rpartition("/")[0] for path in paths if path.endswith("/__init__.py")}
    modules = [*sorted(packages), *(path for path in paths if path.endswith(".py"))]
    return [
        module
        for module in modules
        if module.rpartition("/")[0] not in packages
        and re.fullmatch(r"[A-Za-z]\w*", PurePosixPath(module).stem)
    ]


def _installed_roots(
    found: dict[str, str], modules: list[str], snapshot: Snapshot
) -> Iterator[str]:
    """Where the copy has what the interpreter would import from elsewhere.

    That is the repository itself after `pip install -e`, and site-packages after `pip install`.
    """
    for module in map(PurePosixPath, modules):
        if origin := found.get(module.stem):
            is_editable = Path(origin).resolve() == snapshot.root / module
            is_usual_place = str(module.parent) in (".", "src", "lib", "python")
            if is_editable or (is_usual_place and not _is_copied(Path(origin).resolve(), snapshot)):
                yield str(module.parent)


def _is_narrow(path: Path) -> bool:
    """Whether showing it to candidates shows less than all of the user's files."""
    return not any(folder.is_relative_to(path) for folder in (Path.home(), Path("/tmp")))


def _is_copied(path: Path, snapshot: Snapshot) -> bool:
    linked = (snapshot.root / folder for folder in snapshot.linked)
    return path.is_relative_to(snapshot.root) and not any(map(path.is_relative_to, linked))
