"""The check itself. A rule counts as broken only on evidence, which the finding shows."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from statistics import median
from time import thread_time
from typing import Any

from hillclimb.errors import ConfigError, HillclimbError, PluginError
from hillclimb.testing import evidence, guards
from hillclimb.testing.elsewhere import resumed_elsewhere
from hillclimb.testing.playing import Answer, Tape, flipped, play, replay, resumed
from hillclimb.testing.report import RULES, Broken, Finding, Report
from hillclimb.testing.scenarios import SCENARIOS, Scenario
from hillclimb.testing.subject import Subject, subject_for

# Seconds of CPU after which a history stops growing, so that a slow plugin is checked as quickly.
SCENARIO_SECONDS = 0.3
COST_SECONDS = 0.7
COST_SIZES = (100, 300, 1000, 3000, 10_000)

_CURES = {
    "randomness": "Draw from state.rng in select, and from state.rng_for(candidate) in sync and "
    "extract. No other generator is where it was after a resume.",
    "clock": "It reads the clock. Use state.budget, which comes from the journal.",
    "resume": "Keep no counter, cache or generator that select or extract changes, and nothing on "
    "the class or the module. In sync, fold in finished_candidates() one by one, so that one "
    "call over the whole history ends as many calls would.",
    "hash-order": "The order of a set, and hash() of a text, differ between processes. "
    "Use sorted(), a list or a dict, and hashlib.",
    "direction": "If that is not meant, compare candidate.fitness or use ranked_candidates(): "
    "a higher val_score is worse where the problem minimises.",
}


def check(
    plugin: str | type, params: Mapping[str, Any] | None = None, *, kind: str | None = None
) -> Report:
    """Puts a selector or a feature, given by its id or its class, through simulated searches.

    `params` are its settings. `kind` tells a selector and a feature with one id apart.
    """
    subject = subject_for(plugin, params or {}, kind)
    try:
        with _quietly():
            findings = _Check(subject).run()
    except Broken as broken:
        cure = _CURES.get(broken.rule, "")
        findings = [Finding(broken.rule, "failed", f"{broken}\n{cure}".strip())]
    return Report(subject.kind, subject.id, tuple(findings))


class _Check:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.tapes: list[Tape] = []
        self.found = {rule: Finding(rule, "ok") for rule in RULES}

    def run(self) -> list[Finding]:
        plugin = self._load()
        try:
            for seed, scenario in enumerate(SCENARIOS):
                self._live_and_resumed(Tape(scenario, seed))
        except Broken as broken:
            if broken.rule == "valid-answers" and self.tapes:
                self._elsewhere()  # the cause may be what it remembers of an earlier search
            raise
        self._cost()
        if line := guards.global_draw_in_source(plugin):
            raise Broken("randomness", f"{line}, which draws from a global generator.")
        self._elsewhere()
        if self.subject.kind == "selector":
            self._direction()
        else:
            del self.found["direction"]
        return list(self.found.values())

    def _load(self) -> Any:
        try:
            plugin = self.subject.load()
        except ConfigError as error:
            raise Broken("loads", str(error)) from None
        try:
            self.subject.start(SCENARIOS[0], 0)  # a ConfigError here is about the caller's params
        except PluginError as error:
            raise Broken("loads", str(error)) from None
        return plugin

    def _live(self, tape: Tape, seconds: float) -> None:
        deadline = thread_time() + seconds
        generators = guards.GlobalGenerators()
        try:
            for _ in play(self.subject, tape):
                if name := generators.used():
                    before = evidence.history(tape.until(len(tape.events) - 1))
                    raise Broken("randomness", f"{before}\nIt used the global generator of {name}.")
                if thread_time() > deadline and len(tape.costs) >= 10:
                    return
        except HillclimbError as error:
            if not tape.scenario.lenient:
                raise Broken("valid-answers", f"{evidence.history(tape)}\n{error}") from error
            if self.found["assumptions"].verdict == "ok":
                detail = f"On {tape.scenario.name}:\n{str(error).splitlines()[0]}"
                self.found["assumptions"] = Finding("assumptions", "warning", detail)

    def _live_and_resumed(self, tape: Tape) -> None:
        self._live(tape, SCENARIO_SECONDS)
        self._compare(tape, resumed(self.subject, tape, (1, 3, 1, 2, 4)))
        self.tapes.append(tape)

    def _compare(self, tape: Tape, answers: Mapping[int, Answer]) -> None:
        if (place := _first_difference(tape, answers)) is not None:
            detail = evidence.contrast(self.subject.kind, tape, place, "resumed", answers[place])
            raise Broken(self._influence(tape) or "resume", detail)

    def _elsewhere(self) -> None:
        answers = resumed_elsewhere(self.subject, self.tapes, hash_seed=1)
        if answers is None:
            why = "No other process can import this class. Check it by its id, once installed."
            self.found |= {rule: Finding(rule, "skipped", why) for rule in ("hash-order", "clock")}
            return
        differences = [
            (place, tape, theirs[place])
            for tape, theirs in zip(self.tapes, answers, strict=True)
            if (place := _first_difference(tape, theirs)) is not None
        ]
        if differences:
            place, tape, answer = min(differences, key=lambda difference: difference[0])
            rule = self._influence(tape)
            if rule is None:
                again = resumed_elsewhere(self.subject, self.tapes, hash_seed=2)
                rule = "resume" if again == answers else "hash-order"
            raise Broken(
                rule, evidence.contrast(self.subject.kind, tape, place, "in a new process", answer)
            )

    def _influence(self, tape: Tape) -> str | None:
        places = list(tape.answers())[:300]
        return guards.outside_influence(lambda: replay(self.subject, tape, places))

    def _direction(self) -> None:
        for tape in self.tapes:
            if tape.scenario.lenient:
                continue
            answers = replay(self.subject, flipped(tape), list(tape.answers()))
            if (place := _first_difference(tape, answers, evidence.choice)) is not None:
                label = "with scores and direction flipped"
                detail = evidence.contrast(self.subject.kind, tape, place, label, answers[place])
                detail += "\n" + _CURES["direction"]
                self.found["direction"] = Finding("direction", "warning", detail)
                return

    def _cost(self) -> None:
        scenario = Scenario("a very long history", attempts=COST_SIZES[-1])
        tape = Tape(scenario, len(SCENARIOS))
        self._live(tape, COST_SECONDS)
        # Thousands of answers also show a counter or a generator that seldom has a say.
        places = list(tape.answers())
        self._compare(tape, replay(self.subject, tape, places[len(places) // 3 :]))
        self.found["cost"] = Finding("cost", "ok", _growth(tape.costs))


def _growth(costs: list[float]) -> str:
    sizes = [size for size in COST_SIZES if size * 1.5 <= len(costs)] + [len(costs)]
    times = [median(costs[size * 3 // 4 : size]) for size in sizes]
    figures = [f"{1000 * t:.2f} ms at {size:,}" for size, t in zip(sizes, times, strict=True)]
    trend = ""
    if len(sizes) > 1:
        trend = f": {times[-1] / times[0]:.1f}x the time for {sizes[-1] / sizes[0]:.0f}x as many"
    return f"{', '.join(figures)} candidates{trend}."


def _first_difference(
    tape: Tape, answers: Mapping[int, Answer], key: Callable[[Answer], object] = lambda a: a
) -> int | None:
    live = tape.answers()
    return min((n for n, answer in answers.items() if key(answer) != key(live[n])), default=None)


@contextmanager
def _quietly() -> Iterator[None]:
    """A plugin that prints or logs would do so thousands of times."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            yield
    finally:
        logging.disable(before)
