"""Whose fault an error is: the moment's, the attempt's or the account's."""

import logging
import random
import re
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from hillclimb.sdk import AgentUnavailable, Attempt, AttemptFailed, Cancelled

LONGEST_PAUSE = 60  # seconds, unless the server asks for more

Result = TypeVar("Result")

log = logging.getLogger("hillclimb")

_SPENT = re.compile(
    r"quota|credit balance|usage.limit|(hit|reached) your (?!.{,30}rate).{,30}limit", re.I
)
_NO_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such|valid) model|model \S+ (not found|does not exist)",
    re.I,
)
_STATUS = re.compile(r"(?:status|API Error|HTTP):? ([45]\d\d)\b")
_LOGGED_OUT = re.compile(
    r"(sign|log)\w* in again|refresh token|/login|not logged in|unauthorized", re.I
)
_PASSING = re.compile(
    r"disconnected|connection|timed out|high demand|capacity|overloaded|rate.limit|too many req",
    re.I,
)
_WAIT = re.compile(r"(?:try again|retry) in (\d+(?:\.\d+)?) ?s", re.I)
_TOO_LONG = re.compile(
    r"context.(length|window|size)|prompt is too long|request too large|maximum context", re.I
)
_REFUSED = re.compile(
    r"content.(filter|policy|management)|usage polic|invalid.prompt|flagged|moderation", re.I
)


class Outage(Exception):
    """The same call may work later."""

    def __init__(self, message: str, wait: float | None = None, *, reached: bool = True) -> None:
        super().__init__(message)
        self.wait = wait  # the seconds that the server asked for
        self.reached = reached


class TooLong(AttemptFailed):
    """The prompt does not fit in the model's context."""


class Rejected(AgentUnavailable):
    """A bad request: the settings' fault, unless others like it have been answered."""


def error_for(status: int, message: str, login_cure: str, wait: float | None = None) -> Exception:
    """What to raise for a provider's answer."""
    message = message.strip().rstrip(".") + "."
    if wait is None and (asked := _WAIT.search(message)):
        wait = float(asked[1])
    # Some providers call a limit for each minute a quota, but they also say when to come back.
    spent = _SPENT.search(message) and wait is None and status in (400, 403, 429)
    if spent or status == 402 or "insufficient_quota" in message:
        return AgentUnavailable(f"The quota is spent: {message}\nResume when there is more.")
    if status in (400, 422) and _NO_MODEL.search(message):
        status = 404
    if status == 413 or _TOO_LONG.search(message):
        return TooLong(f"The prompt is too long for the model: {message}")
    if status in (408, 409, 425, 429) or status >= 500:
        return Outage(message, wait)
    if _REFUSED.search(message):
        return AttemptFailed(f"The model refused: {message}")
    if status in (401, 403) or re.search("(?i)api.key", message):
        return AgentUnavailable(f"The login or key was refused: {message}\n{login_cure}")
    return (Rejected if status in (400, 422) else AgentUnavailable)(
        f"The request was refused: {message}\n"
        "Check agent_params.model, the server's address and the other settings, and resume."
    )


def error_in(message: str, login_cure: str) -> Exception | None:
    """The same for a program's sentence, which only sometimes has the status. None: no telling."""
    if status := _STATUS.search(message):
        return error_for(int(status[1]), message, login_cure)
    if _LOGGED_OUT.search(message):
        return error_for(401, message, login_cure)
    error = error_for(400, message, login_cure)
    if _PASSING.search(message) and not isinstance(error, TooLong):
        return Outage(message, reached="error sending request" not in message)
    return None if isinstance(error, Rejected) else error


class Patience:
    """Retries through outages. It has little for a server that has never answered."""

    def __init__(self, seconds: float) -> None:
        self.answered = False
        self._seconds = seconds

    def call(self, attempt: Attempt, function: Callable[[], Result]) -> Result:
        tries, began = 0, 0.0
        while True:
            progress = attempt.usage.output_tokens
            try:
                result = function()
            except Rejected as error:
                if self.answered:
                    raise AttemptFailed(str(error).rpartition("\n")[0]) from None
                raise
            except Outage as outage:
                if attempt.usage.output_tokens > progress and monotonic() > began + LONGEST_PAUSE:
                    tries = 0  # it worked in between, so this is another outage
                tries, began = tries + 1, began if tries else monotonic()
                self._pause(attempt, outage, tries, monotonic() - began)
            else:
                self.answered = True
                return result

    def _pause(self, attempt: Attempt, outage: Outage, tries: int, waited: float) -> None:
        backoff = min(2 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)
        pause = max(backoff, outage.wait or 0)
        hopeless = not self.answered and tries == (6 if outage.reached else 3)
        if hopeless or waited + pause > self._seconds:
            asked = f" It asks for a pause of {outage.wait:,.0f} s." if outage.wait else ""
            raise AgentUnavailable(
                f"The model cannot be used now: {outage}{asked}\n"
                f"That was try {tries}, after {waited:.0f} s. Resume when it is back."
            ) from None
        notice = attempt.redact(f"{outage} Trying again in {pause:.0f} s.")
        attempt.log(f"[outage] {notice}")
        log.warning("%s: %s", attempt.brief.candidate_id, notice)
        if attempt.cancel.wait(pause):
            raise Cancelled from None
