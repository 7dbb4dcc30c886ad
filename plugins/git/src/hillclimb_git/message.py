"""The message of the commit that `best --branch` makes."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from textwrap import fill, indent
from typing import NamedTuple

import click

from hillclimb.sdk import (
    Candidate,
    Config,
    Document,
    Files,
    HillclimbError,
    Run,
    RunReader,
    Verdict,
    Workspace,
    interval,
    lineage,
    load_problem,
    number,
    one_line,
    printable,
)

from .recipe import Recipe
from .verifier import RepositoryVerifier

WIDTH = 72
ROUNDS = 8


class Figures(NamedTuple):
    before: float
    after: float
    gain_interval: tuple[float, float] | None  # 95%; None if the score repeats exactly


def commit_message(reader: RunReader, candidate: Candidate, folder: Path, stat: str) -> str:
    """`folder` is the problem's, and `stat` lists the changed files."""
    recipe, name = Recipe.read(folder), candidate.candidate_id
    if candidate.val_score is None:
        subject, result = f"Apply {name}, which fails", one_line(candidate.error or "", 500)
    else:
        subject, result = _gain(recipe, name, _figures(reader.run, candidate, folder))
    steps = reversed([step for step in lineage(reader.run.journal, candidate) if step.summary])
    ideas = (_wrapped(f"- {one_line(step.summary, 200)}", "  ") for step in steps)
    commands = "\n".join(f"{step + ':':<7}{command}" for step, command in recipe.commands.items())
    paragraphs = [
        subject,
        _wrapped(result),
        "\n".join(ideas),
        stat.rstrip(),
        f"Found by hillclimb as {name}, with these commands:\n{indent(commands, '  ')}",
    ]
    return printable("\n\n".join(filter(None, paragraphs))) + "\n"


def _gain(recipe: Recipe, name: str, figures: Figures) -> tuple[str, str]:
    """The subject, and the first paragraph."""
    before, after, bounds = figures
    what, unit = (one_line(recipe.metric), "") if recipe.metric else ("time", " s")
    gain = after - before if recipe.goal == "max" else before - after

    def amount(value: float) -> str:
        return f"{value / abs(before):.1%}" if before else number(value, 3)

    digits = 4 if bounds else 10
    text = (
        f"The benchmark's {what} went from {number(before, digits)}{unit} to "
        f"{number(after, digits)}{unit}, a gain of {amount(gain)}"
    )
    if bounds:
        text += f" (95% interval {amount(bounds[0])} to {amount(bounds[1])})"
    if (bounds[0] if bounds else gain) <= 0:
        return f"Apply {name}, which has no confirmed gain", f"{text}."
    verb = "Raise" if recipe.goal == "max" else "Reduce"
    return f"{verb} the benchmark's {what} by {amount(gain)}", f"{text}."


def _figures(run: Run, candidate: Candidate, folder: Path) -> Figures:
    """The search's final measurement if it has one. Its other figures may owe much to luck."""
    verdict, recipe = Verdict.of(run, candidate), Recipe.read(folder)
    assert verdict.baseline and verdict.best and run.baseline
    if verdict.gain_interval or (recipe.metric and not run.noisy):
        return Figures(verdict.baseline.score, verdict.best.score, verdict.gain_interval)
    click.echo(f"Measuring the baseline and {candidate.candidate_id} in turns.", err=True)
    config = Config.resolve(Document(), run.config)
    with TemporaryDirectory() as scratch:
        workspace = Workspace(load_problem(folder, config.problem), config, Path(scratch))
        before, after = _in_turns(
            RepositoryVerifier(workspace), run.baseline.files, candidate.files
        )
    gains = [run.fitness(new - old) for old, new in zip(before, after, strict=True)]
    return Figures(fmean(before), fmean(after), interval(gains))


def _in_turns(verifier: RepositoryVerifier, *solutions: Files) -> list[list[float]]:
    scores: list[list[float]] = [[] for _ in solutions]
    turns = list(zip(solutions, scores, strict=True))
    for replicate in range(1, ROUNDS + 1):
        for files, own in turns[:: 1 if replicate % 2 else -1]:
            result = verifier.measure(files, replicate)
            if result.score is None:
                raise HillclimbError(
                    f"The gain cannot be measured, so no branch was made. {result.error} "
                    f"--patch gives the change without measuring it."
                )
            own.append(result.score)
    return scores


def _wrapped(text: str, hanging: str = "") -> str:
    return fill(text, WIDTH, subsequent_indent=hanging, break_long_words=False)
