"""Retries a call through an outage."""

import logging
import random
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from hillclimb.sdk import AgentUnavailable, Attempt, CallFailed, Cancelled
from hillclimb_agents.errors import BadRequest, CallTimeout, TransientError

LONGEST_PAUSE = 60  # seconds, unless the server asks for more
MAX_TIMEOUTS = 3  # of one call; each is paid for

Result = TypeVar("Result")

log = logging.getLogger("hillclimb")


class Retrier:
    """Retries for `seconds`, but only a few times if the server has never answered."""

    def __init__(self, seconds: float) -> None:
        self.answered = False
        self._seconds = seconds
        self._gave_up = False

    def call(self, attempt: Attempt, function: Callable[[], Result]) -> Result:
        tries, began = 0, 0.0
        timeouts: list[float] = []
        while True:
            progress = attempt.usage.output_tokens
            try:
                result = function()
            except BadRequest as error:
                if self.answered:
                    raise CallFailed(str(error).rpartition("\n")[0]) from None
                raise
            except CallTimeout as error:
                timeouts.append(monotonic())
                if timeouts[-1] - timeouts[0] > self._seconds or len(timeouts) == MAX_TIMEOUTS:
                    raise self._give_up(error) from None
                tries = 0
                _announce(attempt, f"{error} Trying again.")
            except TransientError as error:
                if attempt.usage.output_tokens > progress and monotonic() > began + LONGEST_PAUSE:
                    tries = 0  # it worked in between, so this is another outage
                tries, began = tries + 1, began if tries else monotonic()
                self._pause(attempt, error, tries, monotonic() - began)
            else:
                self.answered = True
                return result

    def _give_up(self, error: CallTimeout) -> Exception:
        """Another prompt may well be answered in time."""
        is_first, self._gave_up = not self._gave_up, True
        if self.answered or is_first:
            return CallFailed(str(error))
        return AgentUnavailable(
            f"{error} No call has been answered.\n"
            "Check the server or raise agent_params.timeout, and resume."
        )

    def _pause(self, attempt: Attempt, error: TransientError, tries: int, waited: float) -> None:
        backoff = min(2 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)
        pause = max(backoff, error.wait or 0)
        is_hopeless = not self.answered and tries >= (6 if error.reached else 3)
        if is_hopeless or waited + pause > self._seconds:
            asked = f" It asks for a pause of {error.wait:,.0f} s." if error.wait else ""
            raise AgentUnavailable(
                f"The model cannot be used now: {error}{asked}\n"
                f"That was try {tries}, after {waited:.0f} s. Resume when it is back."
            ) from None
        _announce(attempt, f"{error} Trying again in {pause:.0f} s.")
        if attempt.cancel.wait(pause):
            raise Cancelled from None


def _announce(attempt: Attempt, text: str) -> None:
    notice = attempt.redact(text)
    attempt.log(f"[outage] {notice}")
    log.warning("%s: %s", attempt.brief.candidate_id, notice)
