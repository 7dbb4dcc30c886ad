"""The feature dimensions `complexity`, `diversity` and `score`."""

from typing import NamedTuple

from hillclimb.sdk import Candidate, FeatureDimension, SearchState

DEFAULT_REFERENCE_SIZE = 20
_ASCII = bytes(range(128))


class Complexity(FeatureDimension):
    """The length of the solution, in characters."""

    def extract(self, candidate: Candidate, state: SearchState) -> float:
        return sum(map(len, candidate.files.values()))


class Score(FeatureDimension):
    """The score, signed so that higher is better."""

    def extract(self, candidate: Candidate, state: SearchState) -> float | None:
        return candidate.fitness


class _Shape(NamedTuple):
    code_hash: str
    length: int
    lines: int
    alphabet: int  # a bit for each character that occurs

    @classmethod
    def of(cls, candidate: Candidate) -> "_Shape":
        text = "".join(candidate.files.values())
        return cls(candidate.code_hash, len(text), text.count("\n"), _alphabet(text))


def _alphabet(text: str) -> int:
    if text.isascii():  # several times faster than a set
        absent = _ASCII.translate(None, text.encode())
        return sum([1 << code for code in _ASCII.translate(None, absent)])
    return sum([1 << ord(character) for character in set(text)])


class Diversity(FeatureDimension):
    """How unlike the first scored candidates the solution is, in length, lines and characters.

    Only those that finished before it count, so the value is the same whenever it is asked for.
    """

    selector_settings = ("diversity_reference_size",)

    def __init__(self) -> None:
        self._references: list[_Shape] = []
        self._references_before: dict[str, int] = {}  # of each that finished while there was room

    def extract(self, candidate: Candidate, state: SearchState) -> float:
        self._gather(state)
        code_hash, length, lines, alphabet = _Shape.of(candidate)
        earlier = self._references[: self._references_before.get(candidate.candidate_id)]
        distances = [
            0.1 * abs(length - its_length)
            + 10 * abs(lines - its_lines)
            + 0.5 * (alphabet ^ its_alphabet).bit_count()
            for its_hash, its_length, its_lines, its_alphabet in earlier
            if its_hash != code_hash
        ]
        return sum(distances) / len(distances) if distances else 0.0

    def _gather(self, state: SearchState) -> None:
        size = getattr(state.selector_params, "diversity_reference_size", DEFAULT_REFERENCE_SIZE)
        finished = state.journal.finished_candidates()
        while len(self._references) < size and len(self._references_before) < len(finished):
            candidate = finished[len(self._references_before)]
            count = len(self._references)
            if candidate.is_scored:
                self._references.append(_Shape.of(candidate))
            self._references_before[candidate.candidate_id] = count
