"""Simulated searches: played live onto a tape, and replayed from any point of it."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random
from time import thread_time

from msgspec.structs import replace

from hillclimb.errors import HillclimbError
from hillclimb.history import events
from hillclimb.history.events import Step
from hillclimb.history.store import Store
from hillclimb.search import Search
from hillclimb.testing.fake_metrics import FakeMetricsRun
from hillclimb.testing.guards import patience
from hillclimb.testing.scenarios import Scenario
from hillclimb.testing.subject import Subject

Answer = Step | str  # a text is the error that came instead


class Tape(Store):
    """Keeps a search's events. Each ask and tell takes one second, whatever the clock says."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        started = events.Started(events.FORMAT, scenario.higher_is_better)
        super().__init__(started)
        self.run = FakeMetricsRun(started, self._read_file)
        self.scenario = scenario
        self.seed = seed
        self.events: list[events.AnyEvent] = []
        self.costs: list[float] = []  # the CPU seconds of each live decision

    def append(self, batch: Sequence[events.AnyEvent], *, sync: bool = True) -> None:
        for event in batch:
            if isinstance(event, events.Asked | events.Told | events.Added):
                event = replace(event, seconds=self.run.seconds + 1)
            self.events.append(event)
            super().append([event])

    def __reduce__(self) -> tuple[object, ...]:
        return _tape, (self.scenario, self.seed, self.events)

    def until(self, end: int) -> "Tape":
        return _tape(self.scenario, self.seed, self.events[:end])

    def answers(self) -> dict[int, Step]:
        """The plugin's live decisions, by their place on the tape."""
        asked = [(n, e.step) for n, e in enumerate(self.events) if isinstance(e, events.Asked)]
        return dict(asked[self.scenario.inherited :])


def _tape(scenario: Scenario, seed: int, recorded: Sequence[events.AnyEvent]) -> Tape:
    tape = Tape(scenario, seed)
    tape.events = list(recorded)
    Store.append(tape, recorded)
    return tape


def play(subject: Subject, tape: Tape) -> Iterator[Step]:
    """Runs the tape's scenario, and pauses after each decision. Steps are told in any order."""
    scenario, rng = tape.scenario, Random(tape.seed)
    search = Search.on(tape, subject.start(scenario, tape.seed), scenario.limit)
    if scenario.baseline:
        search.add(**scenario.outcome(rng, 0))
    out: list[Step] = []
    for number in range(1, scenario.attempts + 1):
        if number <= scenario.inherited:
            parent = rng.choice(search.journal.scored_candidates()).candidate_id
            step = Step(f"c{number:03d}", "improve", "Another selector chose it.", parent)
            tape.append([events.Asked(step, 0)])
        else:
            with patience():
                started = thread_time()
                asked = search.ask()
                tape.costs.append(thread_time() - started)
            if asked is None:
                return
            yield (step := asked)
        out.append(step)
        while out and (len(out) >= scenario.parallel or rng.random() < 0.2):
            step = out.pop(rng.randrange(len(out)))
            search.tell(step, **scenario.outcome(rng, number), cost_usd=0.01)


def replay(subject: Subject, tape: Tape, places: Sequence[int]) -> dict[int, Answer]:
    """What a new instance answers at these places, when it is started just before the first.

    The history stays the tape's whatever it answers, so that every answer can be compared.
    """
    answers: dict[int, Answer] = {}
    store = tape.until(places[0])
    place = places[0]
    try:
        planner = subject.start(tape.scenario, tape.seed)
        planner.attach(store)
        for place in range(places[0], places[-1] + 1):
            event = tape.events[place]
            if isinstance(event, events.Asked):
                with patience():
                    answers[place] = planner.decide(event.step.candidate_id)
            store.append([event])
            if isinstance(event, events.Told):
                planner.announce(store.run.journal.get(event.candidate_id))
    except HillclimbError as error:
        answers[min(later for later in places if later >= place)] = str(error)
    return answers


def resumed(subject: Subject, tape: Tape, strides: Sequence[int]) -> dict[int, Answer]:
    """Every decision again, by a search that is stopped and reopened every few steps.

    The last stretch comes first, so that whatever a class or a module remembers is of no use.
    """
    places = list(tape.answers())
    stretches, start = [], 0
    for stride in cycle(strides):
        if start >= len(places):
            break
        end = start + stride * (1 + start // 20)  # opening costs more as the history grows
        stretches.append(places[start:end])
        start = end
    answers: dict[int, Answer] = {}
    for stretch in reversed(stretches):
        answers |= replay(subject, tape, stretch)
    return answers


def flipped(tape: Tape) -> Tape:
    """The same history, with every score negated and the other direction."""

    def negated(event: events.AnyEvent) -> events.AnyEvent:
        if isinstance(event, events.Told | events.Added) and event.outcome.score is not None:
            each = {name: 0 - score for name, score in event.outcome.instance_scores.items()}
            outcome = replace(event.outcome, score=0 - event.outcome.score, instance_scores=each)
            return replace(event, outcome=outcome)
        return event

    scenario = replace(tape.scenario, higher_is_better=not tape.scenario.higher_is_better)
    return _tape(scenario, tape.seed, [negated(event) for event in tape.events])
