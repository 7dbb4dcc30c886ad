"""The conformance suite for selectors and features: `hillclimb plugins check`, from Python."""

from collections.abc import Mapping
from typing import Any

from hillclimb.testing.report import Finding, Report
from hillclimb.testing.suite import check

__all__ = ["Finding", "Report", "assert_conforms", "check"]


def assert_conforms(
    plugin: str | type, params: Mapping[str, Any] | None = None, *, kind: str | None = None
) -> Report:
    """For a test: `check`, with a broken rule as an AssertionError that holds the report."""
    __tracebackhide__ = True
    report = check(plugin, params, kind=kind)
    if not report.passed:
        raise AssertionError(str(report))
    return report
