"""The rules, and what a check found about each."""

from dataclasses import asdict, dataclass
from textwrap import indent
from typing import Any, Literal

RULES = {
    "loads": "It must import, have the right base class and alone claim its id.",
    "valid-answers": "It must answer validly on empty, all-failed, tied and negative histories.",
    "randomness": "It must draw only from state.rng and state.rng_for.",
    "clock": "Its answers must not depend on the clock.",
    "resume": "It must answer alike live and resumed, so keep no state outside observe and sync.",
    "hash-order": "Its answers must be the same under another hash seed.",
    "direction": "Its choices should stay when scores and direction are both flipped.",
    "pruning": "It should go on after a prune, and never name a pruned candidate.",
    "assumptions": "It should cope with missing metrics and limits, odd code and huge scores.",
    "cost": "The CPU time of one answer, as the history grows.",
}


@dataclass(frozen=True)
class Finding:
    rule: str
    verdict: Literal["ok", "warning", "failed", "skipped"]
    detail: str = ""


class RuleViolation(Exception):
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
