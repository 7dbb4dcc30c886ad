"""The lines of `journal.jsonl`. A change that an older reader would misread is a new FORMAT."""

from math import inf
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

FORMAT = 1

Operator = Literal["baseline", "draft", "debug", "improve", "ensemble"]
Status = Literal["pending", "passing", "failing", "abandoned"]
CandidateId = Annotated[str, Meta(pattern=r"\Ac[0-9]{3,12}\Z")]


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value that the journal stores."""


class Usage(Record, frozen=True):
    """What agent calls consumed. `cost_usd` is None when the price is not known."""

    cost_usd: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            sum(costs) if costs else None,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


NO_USAGE = Usage()


class Limit(Record, frozen=True):
    """A budget's totals; None is unlimited."""

    attempts: Annotated[int, Meta(gt=0)] | None = None
    seconds: Annotated[float, Meta(gt=0)] | None = None
    cost_usd: Annotated[float, Meta(gt=0)] | None = None

    def exceeds(self, other: "Limit") -> bool:
        """Whether any of its totals is the larger."""
        totals = zip(astuple(self), astuple(other), strict=True)
        return any((own or inf) > (theirs or inf) for own, theirs in totals)


class Step(Record, frozen=True):
    """One attempt to make: where it starts, and why."""

    candidate_id: CandidateId
    operator: Operator
    reason: str
    parent_id: str | None = None
    inspiration_ids: tuple[str, ...] = ()
    prompt_context: str = ""
    meta: dict[str, Any] = {}


class Code(Record, frozen=True):
    """A solution, as the hash of each file by its path."""

    files: dict[str, str] = {}
    fingerprint: str | None = None  # equal for solutions that differ only in white space


class Outcome(Record, frozen=True):
    """How a candidate ended."""

    status: Literal["passing", "failing", "abandoned"]
    score: float | None = None
    metrics: dict[str, float] = {}
    instance_scores: dict[str, float] = {}
    error: str | None = None
    feedback: str = ""
    measurements: tuple[float, ...] = ()  # all that `score` is the mean of, if more than one
    promoted: bool = False  # it became the best

    def __post_init__(self) -> None:
        if (self.status == "passing") == (self.score is None) or (
            self.promoted and self.score is None
        ):
            raise ValueError("a score belongs to a passing candidate, and to no other")


class ProblemRecord(Record, frozen=True):
    """What a run keeps of its problem: enough to be read anywhere, and to notice a change."""

    name: str
    source: str  # a bundled problem's name, or an absolute path
    metric: str
    solution: str
    relative_source: str | None = None  # from the run folder, for when both are moved together
    baseline_score: float | None = None  # a baseline that is only a number
    reference_lines: dict[str, float] = {}
    digests: dict[str, str] = {}


class Estimate(Record, frozen=True):
    """A score from measurements that played no part in choosing the candidate."""

    score: float
    interval: tuple[float, float] | None = None  # 95%; None when the measurements agree


class Event(Record, frozen=True, tag_field="event", tag=str.lower):
    """One line."""


class Started(Event, frozen=True):
    format: int
    higher_is_better: bool
    problem: ProblemRecord | None = None


class Configured(Event, frozen=True):
    config: dict[str, Any]
    limit: Limit


class File(Event, frozen=True):
    hash: str
    text: str = ""
    data: bytes = b""  # in place of `text`, for a file that is not UTF-8


class Added(Event, frozen=True):
    step: Step
    code: Code
    outcome: Outcome
    seconds: float


class Asked(Event, frozen=True):
    step: Step
    seconds: float


class Written(Event, frozen=True):
    candidate_id: str
    code: Code
    seconds: float
    usage: Usage = NO_USAGE


class Spent(Event, frozen=True):
    """What an agent call cost that yielded nothing, because it was cut short or lost."""

    candidate_id: str
    usage: Usage


class Told(Event, frozen=True):
    candidate_id: str
    code: Code
    outcome: Outcome
    seconds: float
    usage: Usage = NO_USAGE


class Feature(Event, frozen=True):
    candidate_id: str
    key: str
    value: float | None


class Assessed(Event, frozen=True):
    """A final figure. It is for the user alone: no selector or prompt sees it."""

    candidate_id: str
    split: Literal["validation", "holdout"]
    estimate: Estimate | None = None
    error: str | None = None


class Stopped(Event, frozen=True):
    reason: str


AnyEvent = Configured | File | Added | Asked | Written | Spent | Told | Feature | Assessed | Stopped
