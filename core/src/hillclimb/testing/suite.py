"""The check itself. A rule counts as broken only on evidence, which the finding shows."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from time import thread_time
from typing import Any

from hillclimb.errors import ConfigError, HillclimbError, PluginError
from hillclimb.testing import formatting, guards
from hillclimb.testing.plugin_under_test import PluginUnderTest, find_plugin
from hillclimb.testing.recording import Answer, Recording, flipped, play, replay, resumed
from hillclimb.testing.report import RULES, Finding, Report, RuleViolation
from hillclimb.testing.scenarios import SCENARIOS, Scenario
from hillclimb.testing.subprocess_replay import replay_in_subprocess

# Seconds of CPU after which a history stops growing, so that a slow plugin is checked as quickly.
SCENARIO_SECONDS = 0.3
COST_SECONDS = 0.7
COST_SIZES = (100, 300, 1000, 3000, 10_000)

_ADVICE = {
    "randomness": "Draw from state.rng in select, and from state.rng_for(candidate) in observe, "
    "sync and extract. No other generator survives a resume.",
    "clock": "It reads the clock. Use state.budget, which comes from the journal.",
    "resume": "Keep no counter, cache or generator that select or extract changes, and nothing on "
    "the class or the module. Change state only in observe, which a resumed search "
    "calls for the whole history.",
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
    tested = find_plugin(plugin, params or {}, kind)
    try:
        with _quietly():
            findings = _Check(tested).run()
    except RuleViolation as broken:
        advice = _ADVICE.get(broken.rule, "")
        findings = [Finding(broken.rule, "failed", f"{broken}\n{advice}".strip())]
    return Report(tested.kind, tested.id, tuple(findings))


class _Check:
    def __init__(self, tested: PluginUnderTest) -> None:
        self.tested = tested
        self.recordings: list[Recording] = []
        self.found = {rule: Finding(rule, "ok") for rule in RULES}

    def run(self) -> list[Finding]:
        self._load()
        try:
            for seed, scenario in enumerate(SCENARIOS):
                self._live_and_resumed(Recording(scenario, seed))
        except RuleViolation as broken:
            if broken.rule == "valid-answers" and self.recordings:
                self._replay_in_subprocess()  # the cause may be state from an earlier search
            raise
        self._cost()
        self._replay_in_subprocess()
        if self.tested.kind == "selector":
            self._direction()
        else:
            del self.found["direction"]
        return list(self.found.values())

    def _load(self) -> None:
        try:
            self.tested.load()
        except ConfigError as error:
            raise RuleViolation("loads", str(error)) from None
        try:
            self.tested.start(SCENARIOS[0], 0)  # a ConfigError here is about the caller's params
        except PluginError as error:
            raise RuleViolation("loads", str(error)) from None

    def _live(self, recording: Recording, seconds: float) -> None:
        deadline = thread_time() + seconds
        generators = guards.GlobalGenerators()
        try:
            for _ in play(self.tested, recording):
                if name := generators.used():
                    before = formatting.history(recording.until(len(recording.events) - 1))
                    raise RuleViolation(
                        "randomness", f"{before}\nIt used the global generator of {name}."
                    )
                if thread_time() > deadline and len(recording.costs) >= 10:
                    return
        except HillclimbError as error:
            if not recording.scenario.lenient:
                raise RuleViolation(
                    "valid-answers", f"{formatting.history(recording)}\n{error}"
                ) from error
            rule = "pruning" if recording.scenario.pruning else "assumptions"
            if self.found[rule].verdict == "ok":
                detail = f"On {recording.scenario.name}:\n{str(error).splitlines()[0]}"
                self.found[rule] = Finding(rule, "warning", detail)

    def _live_and_resumed(self, recording: Recording) -> None:
        self._live(recording, SCENARIO_SECONDS)
        self._compare(recording, resumed(self.tested, recording, (1, 3, 1, 2, 4)))
        self.recordings.append(recording)

    def _compare(self, recording: Recording, answers: Mapping[int, Answer]) -> None:
        if (index := _first_difference(recording, answers)) is not None:
            detail = formatting.difference(
                self.tested.kind, recording, index, "resumed", answers[index]
            )
            indexes = list(recording.answers())[:60]
            first, second = (replay(self.tested, recording, indexes) for _ in range(2))
            raise RuleViolation("resume" if first == second else self._cause(recording), detail)

    def _replay_in_subprocess(self) -> None:
        answers = replay_in_subprocess(self.tested, self.recordings)
        if answers is None:
            why = "No other process can import this class. Check it by its id, once installed."
            self.found |= {rule: Finding(rule, "skipped", why) for rule in ("hash-order", "clock")}
            return
        differences = [
            (index, recording, theirs[index])
            for recording, theirs in zip(self.recordings, answers, strict=True)
            if (index := _first_difference(recording, theirs)) is not None
        ]
        if differences:
            index, recording, answer = min(differences, key=lambda difference: difference[0])
            label = "in a new process"
            detail = formatting.difference(self.tested.kind, recording, index, label, answer)
            raise RuleViolation(self._cause(recording), detail)

    def _cause(self, recording: Recording) -> str:
        """The rule that explains differing answers, found by changing one condition at a time."""
        again = partial(replay_in_subprocess, self.tested, [recording])
        reference = again()
        if reference is None:
            return "resume"
        if again() != reference:
            return "randomness"
        if any(again(hash_seed=seed) != reference for seed in range(2, 12)):  # two may agree
            return "hash-order"
        return "clock" if again(fake_clock=False) != reference else "resume"

    def _direction(self) -> None:
        for recording in self.recordings:
            if recording.scenario.lenient:
                continue
            answers = replay(self.tested, flipped(recording), list(recording.answers()))
            if (index := _first_difference(recording, answers, formatting.choice)) is not None:
                label = "with scores and direction flipped"
                detail = formatting.difference(
                    self.tested.kind, recording, index, label, answers[index]
                )
                detail += "\n" + _ADVICE["direction"]
                self.found["direction"] = Finding("direction", "warning", detail)
                return

    def _cost(self) -> None:
        scenario = Scenario("a very long history", attempts=COST_SIZES[-1])
        recording = Recording(scenario, len(SCENARIOS))
        self._live(recording, COST_SECONDS)
        # Thousands of answers also show a counter or a generator that seldom has a say.
        indexes = list(recording.answers())
        self._compare(recording, replay(self.tested, recording, indexes[len(indexes) // 3 :]))
        self.found["cost"] = Finding("cost", "ok", _growth(recording.costs))


def _growth(costs: list[float]) -> str:
    sizes = [size for size in COST_SIZES if size * 1.5 <= len(costs)] + [len(costs)]
    times = [median(costs[size * 3 // 4 : size]) for size in sizes]
    figures = [f"{1000 * t:.2f} ms at {size:,}" for size, t in zip(sizes, times, strict=True)]
    trend = ""
    if len(sizes) > 1:
        trend = f": {times[-1] / times[0]:.1f}x the time for {sizes[-1] / sizes[0]:.0f}x as many"
    return f"{', '.join(figures)} candidates{trend}."


def _first_difference(
    recording: Recording,
    answers: Mapping[int, Answer],
    key: Callable[[Answer], object] = lambda a: a,
) -> int | None:
    live = recording.answers()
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
