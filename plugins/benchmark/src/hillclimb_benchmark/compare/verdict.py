"""Which selector did better, with no more certainty than the seeds give."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import Any

from hillclimb.sdk import RunReader, columns, interval, number, open_run, printable, score_format
from hillclimb_benchmark.compare.record import Comparison

UNCLEAR = "no clear difference"
FEWEST_SEEDS = 3  # two differences are too often equal by chance, which looks like certainty


def comparison(folder: Path, record: Comparison) -> dict[str, Any]:
    """The figures of a finished comparison. The first selector is the reference."""
    runs = {
        label: [open_run(record.run_dir(folder, label, seed)) for seed in record.seeds]
        for label in record.labels
    }
    reference, *rivals = record.labels
    rows = [_row(label, runs[label], runs[reference], len(rivals)) for label in record.labels]
    rows[0].update(difference=None, difference_interval=None, verdict="the reference")
    clear = [
        f"{row['selector']} is {row['verdict']}" for row in rows[1:] if row["verdict"] != UNCLEAR
    ]
    return {
        "run_dir": str(folder.absolute()),
        "state": "finished",
        "seeds": list(record.seeds),
        "higher_is_better": runs[reference][0].run.higher_is_better,
        "selectors": rows,
        "verdict": f"{' and '.join(clear)} than {reference}" if clear else UNCLEAR,
    }


def describe(figures: dict[str, Any]) -> str:
    rows = figures["selectors"]
    reference = rows[0]["selector"]
    table = [["selector", "final score (95%)", f"against {reference}", "attempts to match", ""]]
    score = score_format(row["mean_score"] for row in rows)
    for row in rows:
        needed = row["attempts_to_reach"]
        reached = f"reached in {row['seeds_reached']} of {len(figures['seeds'])}"
        table.append(
            [
                row["selector"],
                _with_interval(row["mean_score"], row["interval"], score),
                _with_interval(row["difference"], row["difference_interval"], number),
                f"{'-' if needed is None else f'{needed:g}'} ({reached})",
                row["verdict"],
            ]
        )
    advice = " More seeds can show a smaller one."
    if len(figures["seeds"]) < FEWEST_SEEDS:
        advice = f" It takes at least {FEWEST_SEEDS} seeds to show one."
    direction = "Higher" if figures["higher_is_better"] else "Lower"
    lines = [
        columns(table),
        "",
        f"{direction} is better. Attempts to match: the median needed to reach {reference}'s final "
        f"score on the same seed.",
        f"Verdict: {figures['verdict']}." + (advice if figures["verdict"] == UNCLEAR else ""),
    ]
    return printable("\n".join(lines))


def _row(
    label: str, runs: list[RunReader], references: list[RunReader], rivals: int
) -> dict[str, Any]:
    scores, targets = ([_final_score(run) for run in group] for group in (runs, references))
    known = [score for score in scores if score is not None]
    gaps = [a - b for a, b in zip(scores, targets, strict=True) if a is not None and b is not None]
    # Wider with each rival, so that one in twenty does not look better by luck.
    bounds = interval(gaps, miss=0.05 / rivals)
    verdict = UNCLEAR
    if bounds and len(gaps) >= FEWEST_SEEDS and not bounds[0] <= 0 <= bounds[1]:
        verdict = "better" if runs[0].run.fitness(bounds[0]) > 0 else "worse"
    needed = [_attempts_to_match(*each) for each in zip(runs, scores, targets, strict=True)]
    typical = median(float("inf") if count is None else count for count in needed)
    return {
        "selector": label,
        "scores": scores,
        "mean_score": fmean(known) if known else None,
        "interval": interval(known),
        "difference": fmean(gaps) if gaps else None,
        "difference_interval": bounds,
        "attempts_to_reach": None if typical == float("inf") else typical,
        "seeds_reached": len(needed) - needed.count(None),
        "cost_usd": sum(reader.run.usage.cost_usd or 0.0 for reader in runs),
        "verdict": verdict,
    }


def _final_score(run: RunReader) -> float | None:
    """Of a noisy score, the fresh figure: the search's own is flattered by having been chosen."""
    figures = run.summary()
    score: float | None = figures["baseline_score" if figures["best_id"] is None else "best_score"]
    return score


def _attempts_to_match(reader: RunReader, final: float | None, target: float | None) -> int | None:
    """None unless the final figure bears it out, so that a lucky measurement is no match."""
    run = reader.run
    if final is None or target is None or run.fitness(final) < run.fitness(target):
        return None
    attempts = 0
    for candidate in run.journal.finished_candidates():
        attempts += candidate.operator != "baseline"
        matches = candidate.promoted and (candidate.fitness or 0.0) >= run.fitness(target)
        if matches or candidate is run.best:
            return attempts
    return 0  # the run's score is the one that the problem gives for its baseline


def _with_interval(
    mean: float | None, bounds: tuple[float, float] | None, write: Callable[[float], str]
) -> str:
    if mean is None:
        return "-"
    if bounds is None:
        return write(mean)
    half_width = float(f"{(bounds[1] - bounds[0]) / 2:.2g}")
    return f"{write(mean)} ± {number(half_width)}"
