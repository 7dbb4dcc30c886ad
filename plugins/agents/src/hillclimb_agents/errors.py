"""Sorts a provider's errors: retry the call, give up this attempt, or stop the search.

An error's code decides where there is one. Claude Code, Codex and many compatible servers pass on
only a sentence, so its words decide otherwise.
"""

import re
from dataclasses import dataclass
from typing import Any

from hillclimb.sdk import AgentUnavailable, CallFailed

_QUOTA_CODE = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_(not_active|error)"
    r"|(spend|usage)_limit_(exceeded|reached)|PerDay"
)
_QUOTA = re.compile(
    r"(?<!check )quota|credit balance|usage.limit|spend(ing)? (cap|limit)"
    r"|out of (credits|(extra )?usage)|(hit|reached) your (?!.{,30}rate).{,30}limit",
    re.I,
)
_NO_MODEL = re.compile(
    r"model.not.found|(unknown|invalid|no such|valid) model|model \S+ (not found|does not exist)",
    re.I,
)
_STATUS = re.compile(r"(?:status|API Error|HTTP):? ([45]\d\d)\b")
_LOGGED_OUT = re.compile(
    r"(sign|log)\w* in again|refresh token|/login|not logged in|unauthorized", re.I
)
_TRANSIENT = re.compile(
    r"disconnected|connection|timed out|high demand|capacity|overloaded|rate.limit|too many req",
    re.I,
)
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)", re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_TOO_LONG = re.compile(
    r"context.(length|window|size)|prompt is too long|request too large|maximum context", re.I
)
_REFUSED = re.compile(
    r"content.(filter|policy|management)|usage polic|invalid.prompt|flagged|moderation"
    r"|(bio|cyber|misalignment)_policy",
    re.I,
)


class TransientError(Exception):
    """The same call may work later."""

    def __init__(self, message: str, wait: float | None = None, *, reached: bool = True) -> None:
        super().__init__(message)
        self.wait = wait  # the seconds that the server asked for
        self.reached = reached


class CallTimeout(TransientError):
    """The reply was not complete by its deadline."""


class PromptTooLong(CallFailed):
    """The prompt does not fit in the model's context."""


class BadRequest(AgentUnavailable):
    """The fault of the settings, unless other requests like it have been answered."""


@dataclass(frozen=True)
class ApiError:
    status: int
    message: str
    codes: tuple[str, ...] = ()  # the provider's own names for it
    param: str = ""  # the field of the request that it objects to
    wait: float | None = None  # the seconds that the server asked for

    @classmethod
    def parse(cls, status: int, body: Any, wait: float | None = None) -> "ApiError":
        match body:
            case [dict(inner), *_] | {"error": dict(inner)}:  # Gemini's come in a list
                return cls.parse(status, inner, wait)
            case {"message": message}:
                names = [body.get("code"), body.get("type"), body.get("status"), *_quotas(body)]
                codes = tuple(dict.fromkeys(name for name in names if isinstance(name, str)))
                if isinstance(metadata := body.get("metadata"), dict) and metadata.get("raw"):
                    message = f"{message}: {metadata['raw']}"  # what OpenRouter's provider said
                return cls(status, str(message), codes, str(body.get("param") or ""), wait)
        return cls(status, str(body), wait=wait)

    @property
    def names_unknown_model(self) -> bool:
        return bool(_NO_MODEL.search(" ".join([self.message, *self.codes])))

    def exception(self, login_cure: str) -> Exception:
        """What to raise. Later prompts may quote a CallFailed, so it has no advice for the user."""
        status = self.status
        message = self.message.strip().rstrip(".")
        message += f" ({', '.join(self.codes)})." if self.codes else "."
        wait = _wait_in(message) if self.wait is None else self.wait
        if self._is_out_of_quota(wait):
            return AgentUnavailable(f"The quota is spent: {message}\nResume when there is more.")
        if status in (400, 422) and self.names_unknown_model:
            status = 404
        if status == 413 or _TOO_LONG.search(message):
            return PromptTooLong(f"The prompt is too long for the model: {message}")
        if status in (408, 409, 425, 429) or status >= 500:
            return TransientError(message, wait)
        if _REFUSED.search(message):
            return CallFailed(f"The model refused: {message}")
        if status in (401, 403) or re.search("(?i)api.key", message):
            return AgentUnavailable(
                f"The login or key was refused: {message}\n{login_cure} Then resume."
            )
        return (BadRequest if status in (400, 422) else AgentUnavailable)(
            f"The request was refused: {message}\n"
            "Check agent_params.model, the server's address and the other settings, and resume. "
            "Setting one to null removes it."
        )

    def _is_out_of_quota(self, wait: float | None) -> bool:
        if self.status == 402 or _QUOTA_CODE.search(" ".join([*self.codes, self.message])):
            return True
        if "RESOURCE_EXHAUSTED" in self.codes:  # Gemini calls every rate limit a quota
            return "limit: 0," in self.message
        # So do others, but they also say when to come back.
        return self.status in (400, 403, 429) and wait is None and bool(_QUOTA.search(self.message))


def error_in(message: str, login_cure: str) -> Exception | None:
    """What to raise for a program's sentence, or None if the sentence does not tell."""
    if status := _STATUS.search(message):
        return ApiError(int(status[1]), message).exception(login_cure)
    if _LOGGED_OUT.search(message):
        return ApiError(401, message).exception(login_cure)
    error = ApiError(400, message).exception(login_cure)
    if _TRANSIENT.search(message) and not isinstance(error, PromptTooLong):
        return TransientError(message, reached="error sending request" not in message)
    return None if isinstance(error, BadRequest) else error


def _quotas(error: dict[str, Any]) -> list[Any]:
    """Gemini's names for the limits that were passed, which tell a day's from a minute's."""
    return re.findall(r"'quotaId': '([\w-]+)'", str(error.get("details")))


def _wait_in(message: str) -> float | None:
    """From words like "retry in 812ms" and "try again in 6m30s"."""
    if not (asked := _WAIT.search(message)):
        return None
    parts = re.findall(r"([\d.]+) ?(ms|[hms])", asked[1].lower())
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
