"""Writes settings.md from the settings' models. Run it after changing one."""

from pathlib import Path

from hillclimb import registry
from hillclimb.catalog import listing
from hillclimb.catalog.describe import description, own_settings, settings
from hillclimb.problem.spec import ProblemSpec
from hillclimb.settings.config import Config, SelectorParams

PAGE = Path(__file__).with_name("settings.md")
ROOT = PAGE.parent.parent

KINDS = ("selector", "feature", "operator", "agent", "executor")  # those that take settings

INTRODUCTION = """\
# Settings

Defaults come first, then `--config FILE`, then flags and `--set dotted.key=YAML_VALUE`.
`hillclimb plugins show ID` prints the settings of any installed plugin.

This page is generated from the settings' models by `python docs/generate_settings.py`."""


def as_markdown(rows) -> str:
    """A default shows its setting's type, so only upper limits are spelled out."""
    lines = ["| setting | default | meaning |", "|---|---|---|"]
    for row in rows:
        default = row.shown_default if row.required else f"`{row.shown_default}`"
        allowed = f" ({row.type.removesuffix(' or null')})" * ("<=" in row.type)
        cells = (f"`{row.name}`", default, row.description + allowed)
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines)


def page() -> str:
    ours = {"hillclimb-core", *(f"hillclimb-{p.name}" for p in (ROOT / "plugins").iterdir())}
    parts = [
        INTRODUCTION,
        "## A search",
        as_markdown(settings(Config)),
        "## The schedule",
        "Under `climber.selector_params`, for every selector. See [the schedule](schedule.md).",
        as_markdown(settings(SelectorParams)),
        "## problem.yaml",
        as_markdown(settings(ProblemSpec)),
    ]
    for found in registry.installed():
        if found.distribution in ours and found.kind in KINDS:
            plugin = listing.load(found.kind, found.id)
            parts += [f"## {found.kind.capitalize()} `{found.id}`", description(plugin)]
            if rows := own_settings(plugin):
                parts += [f"Under `{listing.settings_key(found)}`:", as_markdown(rows)]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
