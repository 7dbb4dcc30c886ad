"""A simulated verifier that reports any name asked for: a plugin may be written for a real one."""

from typing import Any
from zlib import crc32

from msgspec.structs import replace

from hillclimb.history.candidate import Candidate
from hillclimb.history.readonly import FrozenDict
from hillclimb.history.run import Run


class _Numbers(FrozenDict[float]):
    """Under a name that it lacks, it has one of its other values."""

    def __missing__(self, name: object) -> float:
        return list(self.values())[crc32(str(name).encode()) % len(self)]

    def __contains__(self, name: object) -> bool:
        return True

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


class FakeMetricsRun(Run):
    def _put(self, candidate: Candidate) -> Candidate:
        if candidate.metrics:
            metrics, instances = _Numbers(candidate.metrics), _Numbers(candidate.instance_scores)
            candidate = replace(candidate, metrics=metrics, instance_scores=instances)
        return super()._put(candidate)
