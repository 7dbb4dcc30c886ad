"""The base class of operator policies, which turn a step into a prompt."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from hillclimb.attempt.brief import Brief
from hillclimb.attempt.listing import differing
from hillclimb.history.files import MANY_FILES, Files, StoredFiles
from hillclimb.problem.folder import Problem
from hillclimb.settings.model import Configurable


@dataclass(frozen=True)
class Prompt:
    constant: str  # the same for a whole search, and first, so that providers can cache it
    variable: str

    def __str__(self) -> str:
        return f"{self.constant}\n\n{self.variable}\n"


class OperatorPolicy(Configurable):
    def prompt(self, problem: Problem, brief: Brief) -> Prompt:
        """What the agent is asked, for `brief.operator`."""
        raise NotImplementedError(f"{type(self).__name__} must define prompt")


def inspiration_name(problem: Problem, number: int) -> str:
    """What an inspiration is called in the candidate's folder, counting from 1."""
    suffix = "" if problem.solution_is_folder else PurePosixPath(problem.solution).suffix
    return f"candidate_{number}{suffix}"


def with_inspirations(problem: Problem, brief: Brief) -> Files:
    """What an agent's folder starts with. Of many files, an inspiration has only its own."""
    added = {}
    is_large = problem.project or len(brief.files) > MANY_FILES
    for number, other in enumerate(brief.inspirations, 1):
        name = inspiration_name(problem, number)
        for path, text in (
            differing(other.files, brief.files) if is_large else other.files
        ).items():
            inside = PurePosixPath(path).relative_to(problem.solution)
            added[str(name / inside)] = text
    start = StoredFiles.of(brief.files)
    return start.edited({path: text for path, text in added.items() if path not in start})
