"""The `mutate` agent: genetic programming on a solution's Python source."""

from difflib import unified_diff
from threading import Lock

from hillclimb.sdk import (
    Agent,
    Attempt,
    AttemptDeclined,
    Budget,
    ConfigError,
    Problem,
    Settings,
    write_files,
)

from .choose import make_child
from .program import read_program
from .sites import find_sites

_ONE_AT_A_TIME = Lock()  # the caches are shared, and threads would gain nothing on this work
_OTHER_AGENTS = "choose an agent that writes code with --agent (`hillclimb plugins` lists them)"


class Mutate(Agent):
    """Change numbers, operators and subtrees of Python code. Needs no model, key or network."""

    class Params(Settings):
        numbers_only: bool = False
        """Change nothing but numbers, as when it tunes the programs that a model writes."""

    memory = 100
    sandbox_optional = True

    @property
    def only_tunes(self) -> bool:
        return bool(self.params.numbers_only)

    def check(self, problem: Problem, budget: Budget) -> None:
        is_python = problem.solution_is_folder or problem.solution.lower().endswith(".py")
        if self.params.numbers_only and is_python:
            return  # another agent may yet write the numbers
        if not problem.baseline_files:
            raise ConfigError(
                "mutate edits existing code, and this problem has no baseline code to start from. "
                f"Name a file under `baseline:` in problem.yaml, or {_OTHER_AGENTS}."
            )
        program = read_program(problem.baseline_files)
        if not program.sources:
            raise ConfigError(
                f"mutate only edits Python, and {problem.solution} has none that may change. "
                f"Instead, {_OTHER_AGENTS}."
            )
        # A baseline that does not parse is left to the verifier, whose message names the line.
        if all(s.tree for s in program.sources.values()) and not find_sites(program).nodes:
            raise ConfigError(
                f"mutate finds nothing to change in the baseline of {problem.solution}. Give it a "
                "number or an expression, between the EVOLVE-BLOCK markers if it has them, or "
                f"{_OTHER_AGENTS}."
            )

    def write(self, attempt: Attempt) -> None:
        brief = attempt.brief
        with _ONE_AT_A_TIME:
            child = make_child(brief, attempt.seed, numbers_only=self.params.numbers_only)
        if child is None:
            raise AttemptDeclined(
                "mutate found no number to tune in this code."
                if self.params.numbers_only
                else "mutate found no edit of this code that has not been tried."
            )
        attempt.summary = child.summary
        attempt.log(f"move: {child.move}\n")
        for path, text in child.program.files.items():
            before = brief.files.get(path, "")
            if text != before:
                write_files(attempt.folder, {path: text})
                diff = unified_diff(before.splitlines(), text.splitlines(), path, path, lineterm="")
                attempt.log("\n".join(diff) + "\n")
