"""Runs the user's commands on one copy of the repository."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hillclimb.sdk import (
    Access,
    ProcessResult,
    TestRun,
    Verifier,
    Workspace,
    allowed_environment,
    read_regular_file,
)

from .profile import STARTUP, Profile
from .recipe import Recipe

MAX_OUTPUT_MB = 16
# Set for the harness's own verifiers, but a repository's commands run as they do for their user.
_THREAD_COUNT = re.compile(r"_(NUM|MAXIMUM)_THREADS$")


class Commands:
    def __init__(self, verifier: Verifier, recipe: Recipe, copy: Path) -> None:
        workspace, environment = verifier.workspace, verifier.environment
        self._workspace, self._steps = workspace, verifier.steps
        self._recipe = recipe
        self._copy = copy
        env = {name: value for name, value in environment.items() if not _THREAD_COUNT.search(name)}
        env |= recipe.environment | _passed_on(workspace)
        self._env = {name: self._in_copy(value) for name, value in env.items()}
        roots = [str(copy / root) for root in recipe.python.roots]
        if path := [*roots, *filter(None, [self._env.get("PYTHONPATH")])]:
            self._env["PYTHONPATH"] = ":".join(path)

    def run(self, command: str) -> ProcessResult:
        return self._run(["sh", "-c", self._in_copy(command)])

    def watch_tests(self, command: str) -> TestRun:
        """Also finds out whether each Python ran to its end."""
        argv, limits = ["sh", "-c", self._in_copy(command)], self._workspace.config.limits
        ran, findings = self._steps.run_program(
            "tests", argv, self._copy, self._env, limits.verifier_time, self._access()
        )
        return TestRun(ran, findings)

    def benchmark(self) -> ProcessResult:
        """With all that it prints, where other results keep only the start and the end."""
        with TemporaryDirectory() as folder:
            file = Path(folder, "stdout")
            script = f'exec >"$1"; shift; {self._in_copy(self._recipe.bench)}'
            seconds = self._workspace.problem.spec.time_limit_s
            ran = self._run(["sh", "-c", script, "sh", str(file)], seconds, writable=file.parent)
            printed = read_regular_file(file, MAX_OUTPUT_MB << 20) or b""
        if len(printed) == MAX_OUTPUT_MB << 20:
            fault = f"printed over {MAX_OUTPUT_MB} MB. Pipe its output through `cksum`"
            return replace(ran, exceeded=ran.exceeded or fault)
        text = printed.decode("utf-8", "backslashreplace")
        return replace(ran, stdout=self._workspace.portable(text, self._copy))

    def profile(self) -> Profile:
        """An empty one, if the benchmark starts no Python."""
        with TemporaryDirectory() as folder:
            path = ":".join(filter(None, [str(STARTUP), self._env.get("PYTHONPATH")]))
            env = {"PYTHONPATH": path, "HILLCLIMB_PROFILES": folder}
            argv = ["sh", "-c", self._in_copy(self._recipe.bench)]
            self._run(argv, env=env, writable=Path(folder))
            return Profile.read(Path(folder), self._copy)

    def compile(self, modules: list[str]) -> list[str]:
        """Or each timing would include the compiling, and deleting a comment would be a gain.

        Returns the files that it made.
        """
        script = "import sys, py_compile\nfor f in sys.stdin: print(py_compile.compile(f[:-1]))"
        argv = [self._recipe.python.executable, "-I", "-S", "-c", script]
        present = "".join(f"{module}\n" for module in modules if (self._copy / module).is_file())
        made = self._run(argv, stdin=present).stdout.splitlines() if present else []
        return [path for path in made if path.endswith(".pyc") and (self._copy / path).is_file()]

    def _run(
        self,
        argv: list[str],
        seconds: float | None = None,
        *,
        env: Mapping[str, str] | None = None,
        writable: Path | None = None,
        stdin: str = "",
    ) -> ProcessResult:
        workspace, access = self._workspace, self._access(writable)
        seconds = seconds or workspace.config.limits.verifier_time
        return workspace.run(argv, self._copy, {**self._env, **(env or {})}, seconds, access, stdin)

    def _access(self, writable: Path | None = None) -> Access:
        network = self._workspace.problem.spec.allow_internet_during_solution
        return Access((writable,) if writable else (), (STARTUP,), self._originals(), network)

    def _originals(self) -> tuple[Path, ...]:
        """Hidden, so that reaching for them fails and is not timed in the candidate's place.

        Packages are named too, as a sandbox shows those that our own interpreter can import.
        """
        repository = Path(self._recipe.repository)
        roots = [repository / root for root in self._recipe.python.roots]
        packages = (file.parent for root in roots for file in root.glob("*/__init__.py"))
        modules = (file for root in roots for file in root.glob("*.py"))
        return (repository, *roots, *(p for p in (*packages, *modules) if not p.is_symlink()))

    def _in_copy(self, text: str) -> str:
        """Paths into the repository lead into the copy, but for those to installed dependencies."""
        kept = "".join(rf"(?!/{re.escape(path)}(?![\w.-]))" for path in self._recipe.linked)
        pattern = rf"(?<![\w./-]){re.escape(self._recipe.repository)}(?![^/\s:;'\")]){kept}"
        return re.sub(pattern, lambda match: str(self._copy), text)


def _passed_on(workspace: Workspace) -> dict[str, str]:
    """The variables of `pass_env` may be secrets, so they are read anew and never stored."""
    names = allowed_environment(workspace.problem.spec.pass_env).keys() - allowed_environment()
    return {name: os.environ[name] for name in names}
