"""Which candidates have been the best, and the comparisons that made them so."""

from collections.abc import Callable, Iterable

from hillclimb.history.candidate import Candidate


class Records:
    """Candidates are known by their positions in the run."""

    def __init__(
        self, candidates: list[Candidate], beats: Callable[[float, Candidate | None], bool]
    ) -> None:
        self.positions: list[int] = []  # the last is the best
        self.unverified: set[int] = set()  # which can never be the best
        self._candidates = candidates
        self._beats = beats
        self._comparisons: list[tuple[int, int | None, bool]] = []  # candidate, rival, it won

    @property
    def best(self) -> Candidate | None:
        return self._candidates[self.positions[-1]] if self.positions else None

    def note_comparison(self, position: int, rival: int | None, won: bool) -> None:
        self._comparisons.append((position, rival, won))

    def replay(self, *, noisy: bool) -> None:
        """Finds the records again, after a prune.

        A comparison stands if its rival is still the best before it. Otherwise the scores decide,
        except that a noisy candidate which lost must be measured again.
        """
        self.positions = []
        for position, rival, won in self._comparisons:
            candidate, best = self._candidates[position], self.best
            if best is None or rival != best.position:
                is_certain = best is None or won or not noisy
                won = is_certain and self._beats(candidate.val_score or 0.0, best)
            if won and not (candidate is best or candidate.pruned or position in self.unverified):
                self.positions.append(position)

    def unsettled(self, others: Iterable[Candidate]) -> list[Candidate]:
        """Those that lead the best by their figures, but last lost to a pruned candidate."""
        rivals = {position: rival for position, rival, _ in self._comparisons}
        return [
            candidate
            for candidate in others
            if self._beats(candidate.val_score or 0.0, self.best)
            and rivals[candidate.position] not in self.positions
            and candidate.position not in self.unverified
        ]

    def gains(self, last: int = 0) -> dict[str, float]:
        """By id: how far each record, or each of the `last`, was above the one before it there."""
        records = [self._candidates[position] for position in self.positions[-last:]]
        return {
            new.candidate_id: max(0.0, (new.fitness or 0.0) - (old.fitness or 0.0))
            for old, new in zip(records[:1] + records, records, strict=False)
        }
