"""A search as it goes: a bar on a terminal, plain lines in a pipe. All on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import monotonic

from hillclimb.history.candidate import Candidate
from hillclimb.history.run import Run
from hillclimb.views.text import one_line, score_format

Listener = Callable[[Candidate], None]


@contextmanager
def progress(run: Run, *, lines: bool = True) -> Iterator[Listener]:
    """Yields the function to call with each candidate that finishes."""

    def print_line(candidate: Candidate) -> None:
        # The reader of a pipe may have gone, as `tee` does on Ctrl-C; the search is worth more.
        with suppress(OSError):
            print(_line(run, candidate), file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield print_line if lines else lambda candidate: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    gauge = _Gauge(run)

    def bar() -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(1.0, _share_spent(run), width=20), Text(gauge.status()))
        return row

    def listen(candidate: Candidate) -> None:
        gauge.failures += candidate.status == "failing"
        if lines and candidate.promoted:
            console.print(Text(_line(run, candidate)), soft_wrap=True)

    console = Console(stderr=True)
    with Live(get_renderable=bar, console=console, transient=True, redirect_stdout=False):
        yield listen


class _Gauge:
    def __init__(self, run: Run) -> None:
        self.failures = sum(c.status == "failing" for c in run.journal.finished_candidates())
        self._run = run
        self._began = monotonic()
        self._share_before = _share_spent(run)

    def status(self) -> str:
        run, best = self._run, self._run.journal.best_candidate()
        total = f"/{run.limit.attempts}" if run.limit.attempts else ""
        parts = [
            f"{run.attempts - len(run.open_steps)}{total} attempts",
            f"best {_score(run, best) if best else 'none'}",
            f"{self.failures} failed",
            *_consumed(run),
        ]
        share = _share_spent(run)
        if share > self._share_before:
            left = (monotonic() - self._began) * (1 - share) / (share - self._share_before)
            parts.append(f"{timedelta(seconds=round(min(left, 1e9)))} left")
        return " · ".join(parts)


def _share_spent(run: Run) -> float:
    """Of the budget that is nearest its end, by finished attempts."""
    limit = run.limit
    spent = (run.attempts - len(run.open_steps), run.seconds, run.usage.cost_usd or 0.0)
    totals = (limit.attempts, limit.seconds, limit.cost_usd)
    return min(1.0, max(part / total for part, total in zip(spent, totals, strict=True) if total))


def _consumed(run: Run) -> list[str]:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    cost = [f"${run.usage.cost_usd:,.3f}"] if run.usage.cost_usd else []
    return cost + ([f"{tokens:,} tokens"] if tokens else [])


def _score(run: Run, candidate: Candidate) -> str:
    """With the digits that tell it from the last two records."""
    rivals = (candidate, *run.journal.records()[-2:])
    return score_format(rival.val_score for rival in rivals)(candidate.val_score)


def _line(run: Run, candidate: Candidate) -> str:
    start = f"{candidate.operator} {candidate.parent_id or ''}"
    if candidate.val_score is None:
        result = f"{candidate.status}: {one_line(candidate.error or '')}"
    else:
        is_gain = candidate.promoted and candidate.operator != "baseline"
        result = _score(run, candidate) + ("  new best" if is_gain else "")
    so_far = f"  ({', '.join(consumed)} so far)" if (consumed := _consumed(run)) else ""
    return f"{candidate.candidate_id}  {start:<14} {result}{so_far}"
