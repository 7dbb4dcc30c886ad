"""A package or a program that is not installed: whose fault that is, and how to add it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from hillclimb.errors import ConfigError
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
_ABSENT = "import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if not u.find_spec(m)))"


class MissingPackage(ConfigError):
    """The problem's own code cannot run, so no candidate is to blame."""


class Packages:
    def __init__(self, problem: Problem, interpreter: Interpreter) -> None:
        self._problem = problem
        self._interpreter = interpreter

    def check(self) -> None:
        """Raises MissingPackage if the problem's scripts are sure to fail as they start."""
        self._check_programs()
        if needed := sorted(self._surely_imported() - sys.stdlib_module_names):
            command = [self._interpreter.path, "-c", _ABSENT, *needed]
            asked = subprocess.run(command, capture_output=True, text=True, cwd="/")
            if absent := asked.stdout.split():
                raise self._unavailable(absent)

    def explain(self, output: str, files: Files) -> str:
        """For a failure's output: how to add the package that it lacked, or nothing.

        Raises MissingPackage if it was the problem's code that wanted it, not the solution's.
        """
        self._check_programs()
        found = re.findall(r"No module named '?(\w+)(?:'|$)", output, re.MULTILINE)
        if not found or (module := found[-1]) in self._own_modules(files):
            return ""
        traceback = output.rpartition("Traceback (most recent call last)")[2]
        solutions = any(
            f'File "{path}"' in traceback or re.search(rf"\b{module}\b", text)
            for path, text in files.items()
        )
        wanted = re.compile(rf"\b(?:import|from|-m)\s[\w, ]*\b{module}\b")
        problems = 'File "problem/' in traceback or any(map(wanted.search, self._own_code()))
        if problems and not solutions:
            raise self._unavailable([module])
        return self._cure([module])

    def _check_programs(self) -> None:
        for command in filter(None, (self._problem.run, self._problem.score, self._problem.tests)):
            if program := missing_program(command):
                raise MissingPackage(
                    f"The verifier cannot run: there is no program {program} on this machine. "
                    f"Install it, or correct the command or the script's first line."
                )

    def _unavailable(self, modules: list[str]) -> MissingPackage:
        return MissingPackage(
            f"The verifier cannot run: {self._interpreter.path} has no module named "
            f"{', '.join(modules)}.{self._cure(modules)}"
        )

    def _cure(self, modules: list[str]) -> str:
        names = " ".join(_PIP_NAMES.get(m, m) for m in modules if m not in _NOT_TO_INSTALL)
        python = self._interpreter.path
        if not names:
            return ""
        if requirements := self._interpreter.requirements:
            return f" Add {names} to the problem's {requirements.name}."
        by_uv = "\nuv = " in read_start(
            Path(python).parent.parent / "pyvenv.cfg"
        )  # so it has no pip
        install = "uv pip install --python {}" if by_uv else "{} -m pip install"
        return (
            f" To add it, run `{install.format(shlex.quote(python))} {names}`; or list the "
            f"problem's packages in its requirements.txt, and name that under `requirements` in "
            f"problem.yaml or with --set problem.requirements=requirements.txt."
        )

    def _commands(self) -> list[str]:
        """The problem's commands, and the lines of its shell scripts."""
        commands = [self._problem.run, self._problem.score, self._problem.tests]
        own = (w for c in commands for w in c if w.startswith(f"{self._problem.folder}/"))
        scripts = (Path(word) for word in own if not word.endswith(".py"))
        lines = (line for script in scripts for line in read_start(script).splitlines())
        return [*map(" ".join, commands), *lines]

    def _own_code(self) -> list[str]:
        folders = filter(None, (self._problem.folder, self._problem.tests_dir))
        return [*self._commands(), *(read_start(path) for f in folders for path in f.glob("*.py"))]

    def _own_modules(self, files: Files) -> set[str]:
        paths = (*files, self._problem.solution, *(p.name for p in self._problem.folder.iterdir()))
        return {part.partition(".")[0] for path in paths for part in path.split("/")}

    def _surely_imported(self) -> set[str]:
        """By the unindented imports of the scripts that are given to the problem's interpreter."""
        commands = self._commands()
        if any(re.search("PYTHONPATH|pip install", command) for command in commands):
            return set()
        ours = " ".join(
            c for c in commands if re.match(r'\{python\}|(exec )?"?\$\{?HILLCLIMB_PYTHON', c)
        )
        modules = set(re.findall(r"\{python\} -m (\w+)", ours))
        for script in self._problem.folder.glob("*.py"):
            if f"/{script.name} " in ours.replace('"', " ") + " ":
                code = re.sub(r"(?s)(\"{3}|'{3}).*?\1", "", read_start(script)).partition(
                    "sys.path"
                )[0]
                modules.update(re.findall(r"(?m)^(?:import|from) (\w+)", code))
        return modules - self._own_modules(self._problem.baseline_files) - {"openevolve"}
