"""Tries the commands on the baseline, before anything is spent."""

import logging
import os
import re
from functools import partial
from pathlib import Path

from hillclimb.sdk import ConfigError, ProcessResult, StoredFiles, printable

from .commands import Commands
from .output import repeatable_part, tests_passed
from .recipe import TREE, Expected
from .verifier import RepositoryVerifier, StepFailed, succeeded

# The benchmark runs at least this often, and a quick one more often, to learn what it repeats.
FEWEST_RUNS, MOST_RUNS, QUICK_SECONDS = 3, 6, 0.5
_NOT_CODE = ') ] } #error hillclimb checks that this file is used " \n'

log = logging.getLogger("hillclimb")


def preflight(verifier: RepositoryVerifier) -> Expected:
    """What each candidate must do as the baseline does. Raises ConfigError if none could."""
    try:
        expected, usual = _observe(verifier)
    except StepFailed as failure:
        raise ConfigError(_explanation(verifier, *failure.args)) from None
    _prove_the_copy_is_used(verifier, usual)
    if not (verifier.recipe.test or any(map(any, expected.output))):
        log.warning(
            "Nothing checks that a candidate still works: give --test, or have the benchmark "
            "print its result."
        )
    return expected


def _observe(verifier: RepositoryVerifier) -> tuple[Expected, ProcessResult]:
    recipe, passed = verifier.recipe, None
    built = partial(verifier.built, verifier.workspace.problem.baseline_files)
    if recipe.test:
        with built() as commands:
            ran = succeeded("The tests", commands.run(recipe.test))
        passed = tests_passed(f"{ran.stdout}\n{ran.stderr}")
    outputs: list[str] = []
    seconds = 0.0
    while len(outputs) < (FEWEST_RUNS if seconds > QUICK_SECONDS else MOST_RUNS):
        with built() as commands:
            ran = succeeded("The benchmark", commands.benchmark())
        verifier.score(ran)
        seconds += ran.seconds
        outputs.append("" if recipe.metric else ran.stdout)
        if recipe.metric:
            break
    with built() as commands:
        if recipe.profile:
            succeeded("The profile", commands.run(recipe.profile))
        modules = commands.profile().modules if recipe.python.executable else set()
    _refuse_originals(verifier, modules)
    own = sorted(path for path in modules if path.endswith(".py") and not path.startswith("/"))
    return Expected(seconds / len(outputs), *repeatable_part(outputs), passed, own), ran


def _refuse_originals(verifier: RepositoryVerifier, modules: set[str]) -> None:
    """Without a sandbox, nothing else keeps the benchmark from them."""
    for path in sorted(modules):
        relative = path.removeprefix(f"{verifier.recipe.repository}/")
        if relative != path and relative in verifier.workspace.problem.baseline_files:
            raise ConfigError(
                f"The benchmark imports {path} from the repository itself, so it would never run "
                f"a candidate. Have it find the code by a relative path."
            )


def _prove_the_copy_is_used(verifier: RepositoryVerifier, usual: ProcessResult) -> None:
    """With every editable file broken, a benchmark that runs them cannot go as `usual`."""
    recipe, workspace = verifier.recipe, verifier.workspace
    baseline = StoredFiles.of(workspace.problem.baseline_files)
    with workspace.folder(baseline.edited(dict.fromkeys(baseline, _NOT_CODE))) as copy:
        commands = Commands(verifier, recipe, copy)
        if recipe.build:
            commands.run(recipe.build)
        ran = commands.benchmark()
    if not (ran.exit_code or ran.exceeded) and _gist(ran) == _gist(usual):
        raise ConfigError(
            f"The benchmark does not use the files that may change: it ran as usual on a copy in "
            f"which all of them were broken ({', '.join(sorted(baseline)[:3])}"
            f"{', ...' * (len(baseline) > 3)}). It may run an installed or prebuilt program. Have "
            f"it run the repository's own code, with --build if that must be compiled, or name the "
            f"right files with --edit."
        )


def _gist(ran: ProcessResult) -> str:
    """Without numbers, which may vary by themselves."""
    return re.sub(r"\S*\d\S*|\s", "", f"{ran.stdout} {ran.stderr}")


def _explanation(verifier: RepositoryVerifier, sentence: str, output: str) -> str:
    recipe, tree = verifier.recipe, verifier.workspace.problem.folder / TREE
    words = dict.fromkeys(re.findall(r"\w[\w./-]*", f"{sentence} {output}"))
    absent = (word for word in words if not os.path.exists(tree / word))  # noqa: PTH110
    ignored = next((word for word in absent if os.path.isfile(Path(recipe.repository, word))), None)  # noqa: PTH113
    cure = "Make it pass on your own files first."
    if ignored and any((tree / p).is_symlink() for p in (ignored, *Path(ignored).parents)):
        cure = (
            f"The link to {ignored} does not work in a copy. Make it a relative link that stays in "
            f"the repository, or give the file's absolute path in the command."
        )
    elif ignored:
        cure = (
            f"The copy lacks {ignored}, which git ignores. Make it with --build, or copy it with "
            f"--include {ignored}"
        )
    elif f"{recipe.repository}/" in output:
        cure = "It names a file of the repository by an absolute path. Make that a relative one."
    elif "not a git repository" in output:
        cure = "The copy has no .git, so leave out the step that needs it."
    elif "not found" in sentence or "No module named" in sentence:
        cure = "Activate the environment that has it, or name the program by its path."
    return printable(
        f"The baseline does not pass, so nothing was spent. {sentence}\n{output}".rstrip()
        + f"\nThe commands run at the root of a copy of {recipe.repository}, in a sandbox with no "
        f"network and an empty home folder. {cure}"
    )
