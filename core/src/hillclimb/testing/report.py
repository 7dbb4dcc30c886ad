"""The rules, and what a check found about each."""

from dataclasses import asdict, dataclass
from textwrap import indent
from typing import Any, Literal

RULES = {
    "loads": "It imports, has the right base class and alone claims its id.",
    "valid-answers": "It answers validly on empty, all-failed, tied and negative histories.",
    "randomness": "It draws only from state.rng and state.rng_for.",
    "clock": "Its answers do not depend on the clock.",
    "resume": "A resumed search answers as the live one: no state is kept outside sync.",
    "hash-order": "Its answers are the same under another hash seed.",
    "direction": "Its choices stay when scores and direction are both flipped.",
    "assumptions": "It copes without metrics, limits or notes of its own, and with any code.",
    "cost": "The CPU time of one answer, as the history grows.",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    verdict: Literal["ok", "warning", "failed", "skipped"]
    detail: str = ""


class Broken(Exception):
    """Ends a check: once one rule is broken, what the others would find cannot be trusted."""

    def __init__(self, rule: str, detail: str) -> None:
        super().__init__(detail)
        self.rule = rule


@dataclass(frozen=True)
class Report:
    kind: str
    id: str
    findings: tuple[Finding, ...]

    @property
    def broken_rule(self) -> str | None:
        return next((f.rule for f in self.findings if f.verdict == "failed"), None)

    @property
    def passed(self) -> bool:
        return self.broken_rule is None

    @property
    def warnings(self) -> list[str]:
        """The rules that it may break on purpose."""
        return [finding.rule for finding in self.findings if finding.verdict == "warning"]

    def as_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    def __str__(self) -> str:
        lines = []
        for finding in self.findings:
            verdict = "FAILED" if finding.verdict == "failed" else finding.verdict
            lines.append(f"{verdict:8}{finding.rule:15}{RULES[finding.rule]}")
            lines.append(indent(finding.detail, " " * 8))
        outcome = "passes" if self.passed else f"breaks the rule {self.broken_rule}"
        if self.warnings:
            outcome += f", with a warning on {' and '.join(self.warnings)}"
        return "\n".join(filter(None, lines)) + f"\n\nThe {self.kind} {self.id} {outcome}."
