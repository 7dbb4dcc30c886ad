"""Which commands there are: the built-in ones, and those that packages add."""

import sys
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import click

from hillclimb.errors import ConfigError, did_you_mean

# The command's module under `cli`, and its line in `--help`.
BUILT_IN = {
    "run": ("searching", "Search for a better solution to a problem."),
    "resume": ("searching", "Go on with a run."),
    "hint": ("steering", "Put a text in every later prompt."),
    "add": ("steering", "Verify a solution of your own, and add it to a run."),
    "prune": ("steering", "Withdraw a candidate and all that comes from it."),
    "stop": ("steering", "Stop a search once its attempts in flight have finished."),
    "rescore": ("searching", "Score a run's candidates again, as a new run."),
    "ask": ("steering", "Take a run's next step, as an agent outside."),
    "tell": ("steering", "Have a step from `ask` verified."),
    "skill": ("steering", "Print the skill file for a coding agent."),
    "show": ("reading", "Show a run, or one candidate and why it was made."),
    "export": ("reading", "Print one line for each candidate."),
    "best": ("best", "Copy the best solution out of a run."),
    "init": ("problems", "Make a problem folder that already runs."),
    "verify": ("problems", "Score one solution."),
    "problems": ("problems", "List the installed problems."),
    "plugins": ("plugins", "List, describe, make and check plugins."),
    "doctor": ("doctor", "Check which sandboxes and agents work on this machine."),
}


class LazyGroup(click.Group):
    """Imports a command only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*BUILT_IN, *(name for names in _added().values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in BUILT_IN:
            command = getattr(import_module(f"hillclimb.cli.{BUILT_IN[cmd_name][0]}"), cmd_name)
        else:
            from hillclimb import registry

            if not registry.find("command", cmd_name):
                cure = registry.how_to_install("command", cmd_name)
                cure = cure or did_you_mean(cmd_name, self.list_commands(ctx))
                ctx.fail(f"There is no command {cmd_name!r}.{cure}")
            command = registry.load("command", cmd_name)
        if not isinstance(command, click.Command):
            raise ConfigError(f"The command {cmd_name} is not a click command. Fix its package.")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in BUILT_IN.items()])
        if added := _added():
            with formatter.section("Commands from plugins"):
                formatter.write_dl([(", ".join(names), line) for line, names in added.items()])


def _added() -> dict[str, list[str]]:
    """The names of added commands, by their package's one-line description.

    It reads the two files itself, because importing importlib_metadata would double the time that
    `--help` takes.
    """
    added, seen = defaultdict(list), set(BUILT_IN)
    for folder in sys.path:
        for file in sorted(Path(folder).glob("*.dist-info/entry_points.txt")):
            section = file.read_text("utf-8").partition("[hillclimb.commands]")[2].split("\n[")[0]
            for name in (line.partition("=")[0].strip() for line in section.splitlines()):
                if name and name not in seen:
                    seen.add(name)
                    metadata = file.with_name("METADATA").read_text("utf-8")
                    summary = metadata.partition("\nSummary: ")[2].partition("\n")[0]
                    added[summary or file.parent.stem].append(name)
    return added
