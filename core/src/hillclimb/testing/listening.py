"""Finds the metrics and instances that a plugin asks for by name, so that they can be given."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from hillclimb import registry
from hillclimb.errors import HillclimbError
from hillclimb.history.candidate import Candidate
from hillclimb.history.index import Index
from hillclimb.history.journal import Journal
from hillclimb.testing.playing import Tape, play
from hillclimb.testing.scenarios import Scenario
from hillclimb.testing.subject import Subject


class _Obliging(dict[str, float]):
    """Has every name that no installed feature has, and notes which were asked for."""

    asked: dict[str, None]

    def __missing__(self, name: str) -> float:
        if name not in self:
            raise KeyError(name)
        return 1.0

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and not registry.find("feature", name):
            self.asked[name] = None
        return name in self.asked

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


class _Listener(Index):
    def __init__(self) -> None:
        super().__init__()
        self.asked: dict[str, dict[str, None]] = {"metrics": {}, "instance_scores": {}}

    def finish(self, candidate: Candidate) -> None:
        for field, asked in self.asked.items() if candidate.is_scored else ():
            numbers = _Obliging(getattr(candidate, field))
            numbers.asked = asked
            candidate = msgspec.structs.replace(candidate, **{field: numbers})
        super().finish(candidate)


def with_the_numbers_it_reads(subject: Subject) -> Subject:
    """A plugin that is written for one verifier is no worse for it."""
    tape = Tape(Scenario("a first look", baseline=True, attempts=30), seed=0)
    tape.run.index = listener = _Listener()
    tape.run.journal = Journal(listener)
    with suppress(HillclimbError):  # the scenarios will show it
        list(play(subject, tape))
    return replace(
        subject,
        metrics=tuple(dict.fromkeys([*subject.metrics, *listener.asked["metrics"]])),
        instances=tuple(dict.fromkeys([*subject.instances, *listener.asked["instance_scores"]])),
    )
