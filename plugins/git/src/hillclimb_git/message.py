"""The message of the commit that `best --branch` makes."""

from textwrap import fill, indent

from hillclimb.sdk import Candidate, RunReader, lineage, one_line, printable

from .recipe import Recipe

WIDTH = 72


def commit_message(reader: RunReader, candidate: Candidate, recipe: Recipe, stat: str) -> str:
    steps = [step for step in lineage(reader.journal, candidate) if step.summary][::-1]
    ideas = (
        fill(f"- {one_line(step.summary, 200)}", WIDTH, subsequent_indent="  ") for step in steps
    )
    commands = (f"{name + ':':<7}{command}" for name, command in recipe.commands.items())
    paragraphs = [
        "Speed up the benchmark",
        reader.describe(),
        "\n".join(ideas),
        f"Found by hillclimb as {candidate.candidate_id}, with:\n"
        + indent("\n".join(commands), "  "),
        stat.rstrip(),
    ]
    return printable("\n\n".join(filter(None, paragraphs))) + "\n"
