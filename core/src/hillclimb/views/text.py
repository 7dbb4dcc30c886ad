"""Text from models and strangers, made fit for a terminal."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hillclimb.history.events import BudgetTotals

MOST_DIGITS = 14  # later ones differ between two ways of adding up the same numbers

# Control characters but for tab and newline, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with whatever a terminal would act on spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    line = printable(" ".join(text[: width * 10].split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def number(value: float | None, digits: int = 6) -> str:
    """With `digits` significant digits, or more if that shows a large number whole."""
    if value is None:
        return "none"
    return f"{value:.{max(digits, len(f'{abs(value):.0f}')) if abs(value) < 1e15 else digits}g}"


def score_format(scores: Iterable[float | None]) -> Callable[[float | None], str]:
    """Writes numbers with enough digits to tell these scores apart, but for rounding errors."""
    distinct = {score for score in scores if score is not None}

    def count(digits: int) -> int:
        return len({number(score, digits) for score in distinct})

    wanted = count(MOST_DIGITS)
    return partial(number, digits=next(d for d in range(6, MOST_DIGITS + 1) if count(d) >= wanted))


def duration(seconds: float) -> str:
    is_long = 120 <= seconds < 1e9
    return str(timedelta(seconds=round(seconds))) if is_long else f"{seconds:,.0f} s"


def budget_words(limit: BudgetTotals, times: int = 1) -> str:
    totals = {"{:d} attempts": limit.attempts, "{:g} s": limit.seconds, "${:g}": limit.cost_usd}
    return " or ".join(form.format(total * times) for form, total in totals.items() if total)


def short_path(path: Path) -> str:
    """For a command that the user can paste."""
    here = Path.cwd()
    return printable(shlex.quote(str(path.relative_to(here) if here in path.parents else path)))


def aligned(rows: Mapping[str, object]) -> str:
    """Names and values in two columns, without the empty ones."""
    return "\n".join(
        f"  {name:<13}" + indent(str(value), " " * 15).lstrip()
        for name, value in rows.items()
        if value
    )
