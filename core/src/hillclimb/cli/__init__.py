"""The command line. A command's module is imported only when it is called."""

import logging
import os
import sys
from io import TextIOWrapper

import click

from hillclimb import __version__
from hillclimb.cli.commands import LazyGroup
from hillclimb.errors import HillclimbError
from hillclimb.views.text import printable


class Commands(LazyGroup):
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
    logging.getLogger("hillclimb").setLevel(logging.INFO)
