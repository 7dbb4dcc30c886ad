"""Errors that reach a user. Each message names the cause and the cure."""

from collections.abc import Iterable
from traceback import format_exception


class HillclimbError(Exception):
    """Something went wrong that the message explains, so no traceback is shown."""

    exit_status = 1


class ConfigError(HillclimbError, ValueError):
    """Wrong usage, settings or problem files."""

    exit_status = 2


class JournalError(HillclimbError):
    """The journal is damaged, locked, from a newer version or cannot be written."""


class RunLocked(JournalError):
    """Another process is writing to the run."""


class BaselineError(HillclimbError):
    """The baseline cannot be scored, so the search has not begun."""


class PluginError(HillclimbError):
    """A plugin raised an exception or broke a rule."""

    @classmethod
    def raised_by(cls, plugin: str, error: BaseException) -> "PluginError":
        """The plugin's name with its traceback, which is what its author needs."""
        trace = "".join(format_exception(error)).rstrip()
        return cls(f"The plugin {plugin} raised {type(error).__name__}: {error}\n\n{trace}")


class AgentUnavailable(HillclimbError):
    """The agent cannot work at all now: the search stops, and the attempt is not used up."""


class AttemptFailed(Exception):
    """The agent produced nothing usable: the attempt is spent, and the search goes on."""


class CallFailed(AttemptFailed):
    """The call itself failed, as in an outage. That says nothing about the attempt's parent."""


class AttemptDeclined(AttemptFailed):
    """The agent works, but has nothing to try on this parent. Another agent may well have."""


class BudgetSpent(Exception):
    """The cost budget allows no further paid call. The step stays open for a resume."""


class WorkerLost(Exception):
    """The worker that held a job died, and nothing is known of the job's outcome."""


class Cancelled(BaseException):
    """The search is stopping now. Not an `Exception`, so that no agent swallows it."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a space before it; or nothing."""
    from difflib import get_close_matches  # which `--help` should not wait for

    nearest = get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
