"""`compare`: one ordinary run for each selector and seed, in one folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hillclimb.sdk import (
    BudgetTotals,
    Config,
    ConfigError,
    Document,
    Plan,
    Problem,
    SelectorPolicy,
    canonical,
    open_run,
)
from hillclimb_benchmark.compare.record import Comparison, has_begun

# The settings that may change while a comparison is under way.
_FREE = {"budget", "seed", "parallel", "executor", "executor_params", "sandbox"}


@dataclass
class ComparisonPlan:
    """Making one checks the settings of every selector, and changes nothing on disk."""

    problem: Problem
    config: Config
    folder: Path
    selectors: Sequence[str]
    seeds: int

    def __post_init__(self) -> None:
        if len(self.selectors) < 2:
            raise ConfigError("Name at least two selectors, as in --selectors best,adaptive.")
        if self.folder.is_dir() and any(self.folder.iterdir()) and not Comparison.at(self.folder):
            raise ConfigError(f"{self.folder} is not empty. Choose another --run-dir.")
        self._known = {
            selector: set(map(canonical, kind.Params.model_fields))
            for selector in self.selectors
            for kind in [self.config.load("selector", selector, SelectorPolicy, "--selectors")]
        }
        plans = [self._plan(selector, self.config.seed, self.folder) for selector in self.selectors]
        if any(agent.outside for agent in plans[0].context.agents.values()):
            raise ConfigError(
                "A comparison cannot wait for an outside agent. Name another --agent."
            )
        self.limit: BudgetTotals = plans[0].limit
        self.record = Comparison(
            str(self.problem.folder),
            tuple(self.selectors),
            tuple(range(self.config.seed, self.config.seed + self.seeds)),
            self.config.stored(),
        )

        if earlier := Comparison.at(self.folder):
            self._refuse_other_terms(earlier)

    def _refuse_other_terms(self, earlier: Comparison) -> None:
        """Runs made on different terms must not be pooled into one verdict."""
        runs = [open_run(path).run for path in self.folder.glob("*/*") if has_begun(path)]
        begun = [run for run in runs if run.attempts > len(run.open_steps)]
        before, now = (
            Config.resolve(Document(), record.config).model_dump(exclude=_FREE)
            for record in (earlier, self.record)
        )
        changed = [key for key in now if before[key] != now[key]]
        if any(run.limit.exceeds(self.limit) for run in begun):
            changed.append("a lower budget")
        if begun and changed:
            raise ConfigError(
                f"The runs in {self.folder} were made on other terms ({', '.join(changed)}), and "
                f"would not compare with new ones. Drop the change, or choose another --run-dir."
            )

    def plans(self) -> Iterator[Plan]:
        """Seed by seed, so that the pairs are whole whenever it is stopped."""
        self.record.write(self.folder)
        latest = next(filter(has_begun, sorted(self.folder.glob("*/*"))), None)
        for seed in self.record.seeds:
            for label, selector in zip(self.record.labels, self.selectors, strict=True):
                run_dir = self.record.run_dir(self.folder, label, seed)
                plan = self._plan(selector, seed, run_dir)
                if latest and not has_begun(run_dir):  # or two versions' scores would be pooled
                    plan.hold_to(open_run(latest).run)
                yield plan
                latest = run_dir

    def _plan(self, selector: str, seed: int, run_dir: Path) -> Plan:
        # Each gets the settings that it has. One that none has goes to all, to be refused.
        others = set().union(*self._known.values()) - self._known[selector]
        given = self.config.climber.selector_params
        params = {key: value for key, value in given.items() if canonical(key) not in others}
        changes = {"selector_policy": selector, "selector_params": params}
        climber = self.config.climber.model_copy(update=changes)
        config = self.config.model_copy(update={"climber": climber, "seed": seed})
        return Plan(self.problem, config, run_dir)
