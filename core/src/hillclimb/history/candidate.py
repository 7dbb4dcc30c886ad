"""One program in the history."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from hillclimb.history.events import NO_USAGE, Operator, Status, Usage
from hillclimb.history.files import Files, as_text
from hillclimb.history.readonly import EMPTY


class Candidate(Struct, frozen=True, gc=False):
    """What one attempt yielded, or known work that was added. Its score never changes."""

    candidate_id: str
    position: int  # in journal order, from 0
    parent_id: str | None
    inspiration_ids: tuple[str, ...]
    operator: Operator
    reason: str  # why this step was chosen
    climber_meta: Mapping[str, Any]  # the selector's note
    agent: str | None = None  # the name of the agent that wrote it
    status: Status = "pending"
    val_score: float | None = None
    fitness: float | None = None  # the score, signed so that higher is better
    metrics: Mapping[str, float] = EMPTY
    instance_scores: Mapping[str, float] = EMPTY
    error: str | None = None
    feedback: str = ""  # what the verifier had to say
    measurements: tuple[float, ...] = ()  # when the score is the mean of several
    promoted: bool = False  # it became the best when it finished
    files: Files = EMPTY
    code_hash: str = ""  # equal for identical solutions; empty when there is no code
    usage: Usage = NO_USAGE
    seconds: float | None = None  # the search's time spent when it finished
    run_seconds: float | None = None  # that the solution ran for, in its first measurement
    summary: str = ""  # its idea, in one line
    pruned: bool = False

    @property
    def is_scored(self) -> bool:
        return self.status == "passing"

    @property
    def code(self) -> str:
        """The solution's text; with several files, all of them, each under its path."""
        return as_text(self.files)

    def __hash__(self) -> int:
        return hash(self.candidate_id)
