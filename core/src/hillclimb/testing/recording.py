"""Simulated searches: played live onto a recording, and replayed from any point of it."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from random import Random
from time import thread_time

from msgspec.structs import replace

from hillclimb.errors import HillclimbError, PluginError
from hillclimb.history import events
from hillclimb.history.events import Step
from hillclimb.history.store import Store
from hillclimb.search import Search
from hillclimb.testing.fake_metrics import FakeMetricsRun
from hillclimb.testing.guards import cpu_time_limit
from hillclimb.testing.plugin_under_test import PluginUnderTest
from hillclimb.testing.scenarios import Scenario

Answer = Step | str  # a text is the error that came instead


class Recording(Store):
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
        return _recording, (self.scenario, self.seed, self.events)

    def until(self, end: int) -> "Recording":
        return _recording(self.scenario, self.seed, self.events[:end])

    def answers(self) -> dict[int, Step]:
        """The plugin's live decisions, by their index on the recording."""
        asked = [(n, e.step) for n, e in enumerate(self.events) if isinstance(e, events.Asked)]
        return dict(asked[self.scenario.inherited :])


def _recording(scenario: Scenario, seed: int, recorded: Sequence[events.AnyEvent]) -> Recording:
    recording = Recording(scenario, seed)
    recording.events = list(recorded)
    Store.append(recording, recorded)
    return recording


def play(tested: PluginUnderTest, recording: Recording) -> Iterator[Step]:
    """Runs the scenario, and pauses after each decision. Steps are told in any order."""
    scenario, rng = recording.scenario, Random(recording.seed)
    planner = tested.start(scenario, recording.seed)
    search = Search.on(recording, planner, scenario.limit)
    if scenario.baseline:
        search.add(**scenario.outcome(rng, 0))
    out: list[Step] = []
    for number in range(1, scenario.attempts + 1):
        if scenario.pruning and rng.random() < scenario.pruning:
            _prune(recording, rng)
        if number <= scenario.inherited:
            parent = rng.choice(search.journal.scored_candidates()).candidate_id
            step = Step(f"c{number:03d}", "improve", "Another selector chose it.", parent)
            recording.append([events.Asked(step, 0)])
        else:
            with cpu_time_limit():
                started = thread_time()
                asked = search.ask()
                recording.costs.append(thread_time() - started)
            if asked is None:
                return
            if planner.named_pruned:
                raise PluginError(
                    f"It named {planner.named_pruned[0]}, which is pruned, so the search left that "
                    f"out. Take ids from the journal's lists, or from what observe was given."
                )
            yield (step := asked)
        out.append(step)
        while out and (len(out) >= scenario.parallel or rng.random() < 0.2):
            step = out.pop(rng.randrange(len(out)))
            search.tell(step, **scenario.outcome(rng, number), cost_usd=0.01)


def _prune(recording: Recording, rng: Random) -> None:
    """One of the top candidates, which are the likeliest to be remembered and to be in use."""
    run = recording.run
    if run.prunes and rng.random() < 0.2:
        recording.append([events.Pruned(rng.choice(list(run.prunes)), "", 0, "", undo=True)])
    elif top := [c for c in run.journal.ranked_candidates()[:3] if c is not run.baseline]:
        recording.append([events.Pruned(rng.choice(top).candidate_id, "", 0, "")])


def replay(
    tested: PluginUnderTest, recording: Recording, indexes: Sequence[int]
) -> dict[int, Answer]:
    """What a new instance answers at these indexes, when it is started just before the first.

    The history stays the recording's whatever it answers, so that every answer can be compared.
    """
    answers: dict[int, Answer] = {}
    store = recording.until(indexes[0])
    index = indexes[0]
    try:
        planner = tested.start(recording.scenario, recording.seed)
        planner.attach(store)
        for index in range(indexes[0], indexes[-1] + 1):
            event = recording.events[index]
            if isinstance(event, events.Asked):
                with cpu_time_limit():
                    answers[index] = planner.decide(event.step.candidate_id)
            store.append([event])
            if isinstance(event, events.Told):
                planner.announce(store.run.journal.get(event.candidate_id))
    except HillclimbError as error:
        answers[min(later for later in indexes if later >= index)] = str(error)
    return answers


def resumed(
    tested: PluginUnderTest, recording: Recording, strides: Sequence[int]
) -> dict[int, Answer]:
    """Every decision again, by a search that is stopped and reopened every few steps.

    The last stretch comes first, so that whatever a class or a module remembers is of no use.
    """
    indexes = list(recording.answers())
    stretches, start = [], 0
    for stride in cycle(strides):
        if start >= len(indexes):
            break
        end = start + stride * (1 + start // 20)  # opening costs more as the history grows
        stretches.append(indexes[start:end])
        start = end
    answers: dict[int, Answer] = {}
    for stretch in reversed(stretches):
        answers |= replay(tested, recording, stretch)
    return answers


def flipped(recording: Recording) -> Recording:
    """The same history, with every score negated and the other direction."""

    def negated(event: events.AnyEvent) -> events.AnyEvent:
        if isinstance(event, events.Told | events.Added) and event.outcome.score is not None:
            each = {name: 0 - score for name, score in event.outcome.instance_scores.items()}
            outcome = replace(event.outcome, score=0 - event.outcome.score, instance_scores=each)
            return replace(event, outcome=outcome)
        return event

    scenario = replace(recording.scenario, higher_is_better=not recording.scenario.higher_is_better)
    return _recording(scenario, recording.seed, [negated(event) for event in recording.events])
