"""The simulated searches that a plugin is put through, and how their attempts end."""

from collections.abc import Callable, Mapping
from random import Random
from typing import Any

from msgspec import Struct

from hillclimb.history.events import BudgetTotals

NO_SCHEDULE = {"num_drafts": 0, "debug": False, "ensemble": False}  # every step is the selector's

_SCORES: dict[str, Callable[[Random, int], float]] = {
    "rising": lambda rng, n: round(0.95 - 0.4 * rng.random() - 5 / (n + 10), 4),
    "equal": lambda rng, n: 1.0,
    "zero": lambda rng, n: 0.0,
    "few": lambda rng, n: rng.randint(1, 3),
    "negative": lambda rng, n: round(-1 - 9 * rng.random(), 3),
    "mixed": lambda rng, n: round(rng.uniform(-3, 3), 1),
    "wide": lambda rng, n: rng.choice((-1, 1)) * 10 ** rng.uniform(-9, 9),
}
_METRICS = ("runtime_ms", "memory_mb", "accuracy", "size")
_STATEMENTS = (
    "total += {n} * len(items)",
    "total -= max(items, default={n})",
    "for item in items:\n        total += item % {n}",
    "if total > {n}:\n        total = math.sqrt(total)",
    "while total > {n}:\n        total /= 2",
    "items = [item + {n} for item in sorted(items)]  # shift",
)
_ODD_CODE = ("", "\n", "int main(void) { return 0; }\n", "def broken(:\n", "# größe ✓\r\n")


class Scenario(Struct, frozen=True):
    name: str
    scores: str = "rising"
    higher_is_better: bool = True
    attempts: int = 24
    parallel: int = 1
    baseline: bool = False
    failing: float = 0.15  # the share of attempts
    abandoned: float = 0.08
    schedule: Mapping[str, Any] = {}
    # A plugin may rightly count on what these take away, so an error there is only a warning.
    budgets: tuple[str, ...] = ("attempts", "time", "cost")
    metrics: bool = True
    odd_code: bool = False
    inherited: int = 0  # the first steps are another selector's
    pruning: float = 0  # the chance, before each step, that the user prunes or undoes a prune

    @property
    def lenient(self) -> bool:
        unusual = self.odd_code or self.inherited > 0 or self.pruning > 0 or self.scores == "wide"
        return unusual or len(self.budgets) < 3 or not self.metrics

    @property
    def limit(self) -> BudgetTotals:
        return BudgetTotals(
            self.attempts if "attempts" in self.budgets else None,
            2.0 * self.attempts + 9 if "time" in self.budgets else None,
            0.01 * self.attempts + 0.2 if "cost" in self.budgets else None,
        )

    def outcome(self, rng: Random, position: int) -> dict[str, Any]:
        """The keywords for `tell`."""
        lines = [rng.choice(_STATEMENTS) for _ in range(rng.randint(1, 9))]
        body = "".join(f"    {line.format(n=rng.randint(2, 99))}\n" for line in lines)
        code = f"import math\n\n\ndef solve(items):\n    total = 0\n{body}    return total\n"
        if self.odd_code and rng.random() < 0.6:
            code = rng.choice(_ODD_CODE)
        chance = rng.random() if position or not self.baseline else 1
        if chance < self.failing:
            return {"code": code, "error": "ZeroDivisionError: division by zero"}
        if chance < self.failing + self.abandoned:
            return {"abandoned": True}
        draw = _SCORES[self.scores]
        result = {"code": code, "score": draw(rng, position)}
        if self.metrics:
            most = 1 if self.scores == "equal" else 40
            result["metrics"] = {name: rng.randint(1, most) / 50 for name in _METRICS}
            result["instance_scores"] = {name: draw(rng, position) for name in "0123"}
        return result


SCENARIOS = (
    Scenario("an ordinary history", attempts=40, baseline=True),
    Scenario("a history that starts empty", schedule=NO_SCHEDULE),
    Scenario("an all-failed history", attempts=10, failing=1, schedule=NO_SCHEDULE),
    Scenario("an all-abandoned history", baseline=True, attempts=10, failing=0, abandoned=1),
    Scenario("a mostly failed history", failing=0.6, baseline=True, schedule=NO_SCHEDULE),
    Scenario("a tied history", "equal", baseline=True, parallel=2),
    Scenario("a history tied at zero", "zero", higher_is_better=False),
    Scenario("a history with many ties", "few", attempts=40, parallel=3, schedule=NO_SCHEDULE),
    Scenario("a negative history", "negative"),
    Scenario("a negative history", "negative", higher_is_better=False, baseline=True, parallel=2),
    Scenario("a positive history", higher_is_better=False, parallel=3),
    Scenario("a history of mixed signs", "mixed", baseline=True, parallel=6, schedule=NO_SCHEDULE),
    Scenario("a long history", attempts=260, baseline=True, parallel=3, failing=0.05),
    Scenario("a history without metrics or instance scores", metrics=False),
    Scenario("a search limited by attempts alone", budgets=("attempts",)),
    Scenario("a search limited by time alone", budgets=("time",)),
    Scenario("a history with empty code and code that is not Python", odd_code=True),
    Scenario("a history begun by another selector", baseline=True, inherited=12),
    Scenario("a history with scores from 1e-9 to 1e9", "wide"),
    Scenario(
        "a history with pruned candidates", attempts=50, baseline=True, parallel=3, pruning=0.2
    ),
)
