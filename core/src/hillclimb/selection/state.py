"""What a plugin sees of a search."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from hillclimb.history.candidate import Candidate
from hillclimb.history.events import Step
from hillclimb.history.run import Run
from hillclimb.selection.budget import BudgetLeft
from hillclimb.settings.config import SelectorParams

if TYPE_CHECKING:
    from numpy.random import Generator

FeatureSource = Callable[[str, Candidate], float | None]


class SearchState:
    """A read-only view that is good for the current call."""

    def __init__(
        self,
        run: Run,
        seed: int,
        params: SelectorParams,
        feature: FeatureSource,
        agents: tuple[str, ...] = (),
        *,
        deciding: bool = False,
    ) -> None:
        self.journal = run.journal
        self.higher_is_better = run.higher_is_better
        self.selector_params = params
        self.agents = agents  # their names; empty for a search through ask and tell
        self.combinations = run.combinations  # tried since the budget was last raised
        self._run = run
        self._seed = seed
        self._feature = feature
        self._deciding = deciding

    @property
    def inflight(self) -> tuple[Step, ...]:
        """The steps that have been asked for and not yet told, oldest first."""
        run = self._run
        if not run.prunes:
            return tuple(run.open_steps.values())
        return tuple(step for name, step in run.open_steps.items() if not run.get(name).pruned)

    @property
    def budget(self) -> BudgetLeft:
        return BudgetLeft.of(self._run)

    @cached_property
    def rng(self) -> Generator:
        """Fixed by the search's seed and the step: the randomness that a decision may use."""
        return _generator(self.step_seed)

    @property
    def step_seed(self) -> int:
        """The seed of `rng`, for a generator of another kind, such as `random.Random`."""
        if not self._deciding:
            raise RuntimeError(
                "state.rng belongs to one decision, and a resumed search does not replay those. "
                "In sync and in features, use state.rng_for(candidate)."
            )
        return (self._seed << 64) + 2 * len(self._run.candidates)

    def rng_for(self, candidate: Candidate) -> Generator:
        """A new generator, fixed by the seed and the candidate. For `sync`."""
        return _generator((self._seed << 64) + 2 * candidate.position + 1)

    def feature(self, name: str, candidate: Candidate) -> float | None:
        """The verifier's number of this name, else the installed feature's; None if neither."""
        value = candidate.metrics.get(name)
        return self._feature(name, candidate) if value is None else value


def _generator(seed: int) -> Generator:
    # Imported here, so that a selector that draws nothing never waits for numpy.
    from numpy.random import PCG64, Generator

    return Generator(PCG64(seed))
