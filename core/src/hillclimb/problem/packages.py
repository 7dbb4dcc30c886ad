"""What the problem's interpreter has installed, and what to tell a user when something is not."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hillclimb.errors import BaselineError, ConfigError
from hillclimb.history.files import Files
from hillclimb.problem.environment import Interpreter
from hillclimb.problem.folder import Problem
from hillclimb.problem.scripts import missing_program
from hillclimb.problem.solution import read_start

_PIP_NAMES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "PIL": "pillow",
    "pywt": "PyWavelets",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "yaml": "PyYAML",
}
_NOT_TO_INSTALL = {"hillclimb"}  # on PyPI that is another tool, which would overwrite this one
# File names say it all, and reading each package's metadata would take ten times as long.
_LIST = """
import json, os, sys
names = [name for folder in sys.path[1:] if os.path.isdir(folder) for name in os.listdir(folder)]
print(json.dumps([names, sys.builtin_module_names]))
"""
_FIND = """
import importlib.util, sys
spec = importlib.util.find_spec(sys.argv[1])
print(*(spec.submodule_search_locations or [spec.origin]), sep="\\n")
"""


class MissingPackage(BaselineError, ConfigError):
    """The problem's own code cannot run, so no candidate is to blame."""


class InstalledPackages(NamedTuple):
    versions: Mapping[str, str]  # by the package's name
    modules: frozenset[str]  # the top-level names, with the standard library's


@cache
def installed_packages(interpreter: Interpreter) -> InstalledPackages:
    """A script can import more than this, by adding to `sys.path`."""
    names, built_in = json.loads(_ask(interpreter, "-E", "-c", _LIST) or "[[], []]")
    marks = (re.fullmatch(r"([^-]+)-([^-]+).*\.(?:dist|egg)-info", name) for name in names)
    versions = {mark[1].replace("_", "-"): mark[2] for mark in marks if mark}
    stems = (re.sub(r"(\.[\w-]+)?\.(py|pyc|so)$", "", name) for name in names)
    editable = (name.replace("-", "_").lower() for name in versions)  # found by a hook, not a file
    modules = frozenset(filter(str.isidentifier, (*stems, *built_in, *editable)))
    return InstalledPackages(dict(sorted(versions.items(), key=lambda v: v[0].lower())), modules)


def check_programs(problem: Problem) -> None:
    for command in filter(None, (problem.build, problem.run, problem.score, problem.tests)):
        if program := missing_program(command):
            raise MissingPackage(
                f"The verifier cannot run: there is no program {program} on this machine. "
                f"Install it, or correct the command or the script's first line."
            )


def advice_on(
    output: str, files: Files, problem: Problem, interpreter: Interpreter, sandboxed: bool
) -> str:
    """What a user can do about a failure with this output, if anything.

    Raises MissingPackage if it was the problem's code that wanted a module, not the solution's.
    """
    found = re.findall(r"No module named ('?)(\w+)(?:'|$)", output, re.MULTILINE)
    if not found:
        visible = (*problem.paths(), *problem.readable)
        return _advice_on_hidden_files(output, visible) if sandboxed else ""
    quoted, module = found[-1]  # `python -m` uses no quotes
    own = {
        part.partition(".")[0] for path in (*files, problem.solution) for part in path.split("/")
    }
    traceback = output.rpartition("Traceback (most recent call last)")[2]
    if module in own:
        return ""
    advice = _advice_on_module(module, problem, interpreter)
    by_solution = any(f'"{path}"' in traceback or module in text for path, text in files.items())
    if not by_solution and (not files or not quoted or 'File "problem/' in traceback):
        raise MissingPackage(
            f"The verifier cannot run: {interpreter.path} has no module named {module}. {advice}"
        )
    return advice


def _advice_on_module(module: str, problem: Problem, interpreter: Interpreter) -> str:
    """How to let the problem's programs import it. Empty if it is not a matter of installing."""
    python = interpreter.path
    if places := _ask(interpreter, "-c", _FIND, module).splitlines():
        return (
            f"{module} is in {Path(places[0]).parent}, which the verifier does not see. List that "
            f"folder under `readable` in problem.yaml or with --set problem.readable=PATH, and "
            f"PYTHONPATH under `pass_env` if it is found that way."
        )
    if own := _own_module(module, problem):
        return (
            f"{module} is your own code, in {own}. Put that folder on the script's `sys.path`. If "
            f"it is outside the problem's folder, also list it under `readable` in problem.yaml "
            f"or with --set problem.readable={shlex.quote(str(own))}."
        )
    if module in _NOT_TO_INSTALL:
        return ""
    name = _PIP_NAMES.get(module, module)
    if interpreter.requirements:
        return f"Add {name} to the problem's {interpreter.requirements.name}."
    has_no_pip = "\nuv = " in read_start(Path(python).parent.parent / "pyvenv.cfg")
    install = "uv pip install --python {}" if has_no_pip else "{} -m pip install"
    return (
        f"To add {module}, run `{install.format(shlex.quote(python))} {name}`; or list the "
        f"problem's packages in its requirements.txt, and name that under `requirements` in "
        f"problem.yaml or with --set problem.requirements=requirements.txt."
    )


def _advice_on_hidden_files(output: str, visible: tuple[Path, ...]) -> str:
    """For a failure in the sandbox, which shows the `visible` paths and the system's."""
    cure = "list its folder under `readable` in problem.yaml or with --set problem.readable=PATH."
    if library := re.search(r"([\w.+/-]+): cannot open shared object file", output):
        return f"If {library[1]} is installed, the sandbox hides it: {cure}"
    for line in re.findall(r".*(?:No such file|Permission denied|not found).*", output):
        for path in map(Path, re.findall(r"(?<![\w./])/[^\s'\":,]+", line)):
            is_system = path.is_relative_to("/usr") or path.is_relative_to("/bin")
            if os.path.lexists(path) and not (is_system or any(map(path.is_relative_to, visible))):
                return f"The sandbox may hide {path}. If the verifier needs to read it, {cure}"
    return ""


def _own_module(module: str, problem: Problem) -> Path | None:
    """The folder that holds it, in the problem or in the project around that."""
    marks = ("pyproject.toml", "setup.py", ".git")
    projects = (f for f in problem.folder.parents if any(os.path.lexists(f / m) for m in marks))
    for root in (problem.folder, problem.folder.parent, *projects):
        for folder in (root, root / "src", root / "lib"):
            if (folder / f"{module}.py").is_file() or any(folder.glob(f"{module}/*.py")):
                return folder
    return None


def _ask(interpreter: Interpreter, *arguments: str) -> str:
    command = [interpreter.path, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd="/").stdout
