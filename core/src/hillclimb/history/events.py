"""The lines of `journal.jsonl`. A change that an older reader would misread is a new FORMAT."""

from math import inf
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple

FORMAT = 2
BASELINE_ID = "c000"
EXTERNAL = "external"  # the name of an agent outside
WAITING = "waiting"  # the stop reason of a search that an outside agent goes on with

Operator = Literal["baseline", "draft", "debug", "improve", "ensemble"]
Status = Literal["pending", "passing", "failing", "abandoned"]
CandidateId = Annotated[str, Meta(pattern=r"\Ac[0-9]{3,12}\Z")]
UnixTime = Annotated[float, Meta(ge=0, lt=1e11)]


class NewerFormat(Exception):
    """The run is in a format that this release does not know. The argument is its version."""


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """A value that the journal stores."""


class Usage(Record, frozen=True):
    """What agent calls consumed. `cost_usd` is None when the price is not known."""

    cost_usd: float | None = None
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        if self is NO_USAGE:
            return other
        own, added = self.cost_usd, other.cost_usd
        return Usage(
            added if own is None else own + (added or 0.0),
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
        )


NO_USAGE = Usage()


class BudgetTotals(Record, frozen=True):
    """A budget's totals; None is unlimited."""

    attempts: Annotated[int, Meta(gt=0)] | None = None
    seconds: Annotated[float, Meta(gt=0)] | None = None
    cost_usd: Annotated[float, Meta(gt=0)] | None = None

    def exceeds(self, other: "BudgetTotals") -> bool:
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
    agent: str | None = None  # its name; None in a search that has no agents
    sections: dict[str, str] = {}  # that plugins add to the prompt, by title


class Code(Record, frozen=True):
    """A solution, as the hash of each file by its path."""

    files: dict[str, str] = {}
    fingerprint: str | None = None  # equal for solutions that differ only in white space
    # `files` has only the changes from the run's first solution with many files, as in `Run.base`.
    relative: bool = False


class Outcome(Record, frozen=True):
    """How a candidate ended."""

    status: Literal["passing", "failing", "abandoned"]
    score: float | None = None
    metrics: dict[str, float] = {}
    instance_scores: dict[str, float] = {}
    error: str | None = None
    feedback: str = ""
    measurements: tuple[float, ...] = ()  # if several; `score` is their mean, corrected for drift
    promoted: bool = False  # it became the best
    call_failed: bool = False  # it was abandoned because the agent's call failed
    unverified: bool = False  # the score was told from Python, in a run that has a verifier
    run_seconds: float | None = None  # that the solution ran for, in its first measurement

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
    # The same for logs, reports and settings, which count only if the verifier reads them.
    notes: dict[str, str] | None = None  # None in format 1


class Estimate(Record, frozen=True):
    """A score from measurements that played no part in choosing the candidate."""

    score: float
    interval: tuple[float, float] | None = None  # 95%; None when the measurements agree


class Event(Record, frozen=True, tag_field="event", tag=str.lower):
    """One line.

    `seconds` is the search's own clock, which decisions see, and `time` is Unix time, which they do
    not. `request` is the id of the command that caused the event, so that none is obeyed twice.
    """


class Started(Event, frozen=True):
    format: int
    higher_is_better: bool
    problem: ProblemRecord | None = None
    rescored_from: str | None = None  # the folder of the run that its candidates come from


class Configured(Event, frozen=True):
    config: dict[str, Any]
    limit: BudgetTotals


class File(Event, frozen=True):
    hash: str
    text: str = ""
    data: bytes = b""  # in place of `text`, for a file that is not UTF-8
    # In place of `text`, for an edited file: new texts, and ranges of the file with this hash.
    base: str = ""
    pieces: tuple[str | tuple[int, int], ...] = ()


class Opened(Event, frozen=True):
    """A search starts or resumes. A run of an older format goes on in this one from here."""

    format: int
    time: UnixTime


class Repinned(Event, frozen=True):
    """The problem's files changed, and its scores did not."""

    problem: ProblemRecord


class Added(Event, frozen=True):
    step: Step
    code: Code
    outcome: Outcome
    seconds: float
    time: UnixTime = 0.0
    summary: str = ""
    request: str | None = None


class Asked(Event, frozen=True):
    step: Step
    seconds: float
    time: UnixTime = 0.0
    request: str | None = None  # only for a step that is handed to an outside agent

    @property
    def candidate_id(self) -> str:
        return self.step.candidate_id


class Assigned(Event, frozen=True):
    """An open step passes to another agent."""

    candidate_id: str
    agent: str
    time: UnixTime
    request: str | None = None  # only for an outside agent


class Reserved(Event, frozen=True):
    """A paid call is about to start. None for `cost_usd` means that its cost has no known bound."""

    candidate_id: str
    call: str
    cost_usd: float | None = None


class Spent(Event, frozen=True):
    """What a call consumed. It ends the reservation of `call`."""

    candidate_id: str
    usage: Usage
    call: str | None = None


class Written(Event, frozen=True):
    candidate_id: str
    code: Code
    seconds: float
    usage: Usage = NO_USAGE
    time: UnixTime = 0.0
    summary: str = ""


class Told(Event, frozen=True):
    candidate_id: str
    code: Code
    outcome: Outcome
    seconds: float
    usage: Usage = NO_USAGE
    time: UnixTime = 0.0
    summary: str = ""
    request: str | None = None


class Reopened(Event, frozen=True):
    """A candidate failed while the verifier was broken, and is to be scored again."""

    candidate_id: str
    code: Code


class Excused(Event, frozen=True):
    """These attempts came to nothing in an outage of the agent, so selectors do not see them."""

    candidate_ids: tuple[str, ...]


class Promoted(Event, frozen=True):
    """After a prune, a finished candidate was compared with the new best."""

    candidate_id: str
    rival_id: str | None
    won: bool


class Hinted(Event, frozen=True):
    text: str  # empty to remove all hints
    time: UnixTime
    request: str


class Pruned(Event, frozen=True):
    candidate_id: str
    reason: str
    time: UnixTime
    request: str
    undo: bool = False


class StopRequested(Event, frozen=True):
    """By the command `stop` or by a plugin. No attempt starts until the search is resumed."""

    reason: str
    time: UnixTime
    request: str | None = None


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
    beside: str | None = None  # the best of the time, which was measured in turn with the baseline
    difference: Estimate | None = None  # the best's score minus the baseline's, pair by pair


class Measured(Event, frozen=True):
    """More scores of a finished candidate, which show its spread and how the machine drifts."""

    candidate_id: str
    scores: tuple[float, ...]


class Probed(Event, frozen=True):
    """Verifiers were run side by side, to see whether they change each other's scores."""

    slots: int
    noisy: bool
    disturbance: str = ""  # what differed, if anything did


class Stopped(Event, frozen=True):
    reason: str
    seconds: float | None = None
    time: UnixTime = 0.0
    details: str = ""  # the whole of an error, with its cure


AnyEvent = (
    (Configured | Opened | Repinned | File | Feature | Stopped)
    | (Measured | Probed | Assessed)
    | (Added | Asked | Assigned | Reserved | Spent | Written | Told)
    | (Reopened | Excused | Promoted | Hinted | Pruned | StopRequested)
)
