"""The command line. A command's module is imported only when it is called."""

import logging
import os
import sys
from importlib import import_module
from io import TextIOWrapper

import click

from hillclimb import __version__
from hillclimb.errors import HillclimbError, did_you_mean
from hillclimb.views.text import printable

# The command's module under `cli`, and its line in `--help`.
COMMANDS = {
    "run": ("searching", "Search for a better solution to a problem."),
    "resume": ("searching", "Go on with a run."),
    "compare": ("comparing", "Find out which selector is better on a problem."),
    "show": ("reading", "Show a run, or one candidate and why it was made."),
    "export": ("reading", "Print one line for each candidate."),
    "best": ("reading", "Copy the best solution out of a run."),
    "report": ("page", "Write runs as one HTML file."),
    "watch": ("page", "Follow a run in the browser."),
    "init": ("problems", "Make a problem folder that already runs."),
    "verify": ("problems", "Score one solution."),
    "problems": ("problems", "List the bundled problems."),
    "plugins": ("plugins", "List, describe, make and check plugins."),
    "benchmark": ("benchmark", "Measure selectors on simulated searches."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"There is no command {cmd_name!r}.{did_you_mean(cmd_name, COMMANDS)}")
        module = import_module(f"hillclimb.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(0)
        except HillclimbError as error:
            _fail(str(error), error.exit_status)
        except OSError as error:
            _fail(f"{error.filename or 'The system refused'}: {error.strerror or error}.", 1)
        return None


def _fail(message: str, status: int) -> None:
    click.echo(printable(f"error: {message}".replace("\n", "\n       ")), err=True)
    sys.exit(status)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Through sys.stderr as it is now, which a progress bar may have taken over.
        print(printable(f"note: {record.getMessage()}"), file=sys.stderr)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hillclimb")
def main() -> None:
    """Search for better programs. Try: hillclimb run bin-packing"""
    if isinstance(sys.stdout, TextIOWrapper):  # a model's text may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("hillclimb").addHandler(_Notices())
