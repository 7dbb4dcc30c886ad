"""Builds requests, and adapts them to what the server says that it does not support."""

import logging
import re
from dataclasses import dataclass
from math import inf
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from hillclimb_agents.errors import ApiError

LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_UNSUPPORTED = re.compile(
    r"unsupported|not (currently )?support|n't support|unknown (name|param|field|arg)"
    r"|unrecogni[sz]ed|not permitted|extra_forbidden|deprecated",
    re.I,
)
_RESPONSES_ONLY = re.compile(r"v1/responses|responses API|not a chat model|chatCompletion op", re.I)
_ABOUT_LENGTH = re.compile(r"tokens|context|too large", re.I)
# Reasoning models accept only the default value of these. Another's bad value is a user's slip.
_ANY_VALUE_MAY_GO = ("temperature", "top_p", "stream")

log = logging.getLogger("hillclimb")


Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Request:
    is_responses: bool  # for the Responses API, and not for Chat Completions
    model: str
    messages: Messages
    fields: dict[str, Any]

    @property
    def path(self) -> str:
        return "/responses" if self.is_responses else "/chat/completions"

    @property
    def limit(self) -> int | None:
        return next((self.fields[name] for name in LIMIT_NAMES if name in self.fields), None)

    @property
    def body(self) -> dict[str, Any]:
        name = "input" if self.is_responses else "messages"
        return {"model": self.model, name: self.messages} | self.fields


class RequestBuilder:
    """Remembers what the server has refused, for all later calls."""

    def __init__(self, url: str, model: str, options: dict[str, Any]) -> None:
        self.model = model
        self.tier = str(options.get("service_tier") or "")
        limits = (options.get(name) for name in reversed(LIMIT_NAMES))
        self.users_limit = next((n for n in limits if isinstance(n, int) and n > 0), None)
        self._options = {k: v for k, v in _without_none(options).items() if k not in LIMIT_NAMES}
        self._is_responses = False
        self._dropped: set[str] = set()
        self._refused_limit: float = inf
        self._lock = Lock()
        # OpenAI's newer models know only the new name, and many other servers only the old.
        is_openai = (urlsplit(url).hostname or "").endswith(("openai.com", "azure.com"))
        is_new = is_openai or options.get("max_completion_tokens")
        self._limit_names = LIMIT_NAMES[1::-1] if is_new else LIMIT_NAMES[:2]

    @property
    def limit_name(self) -> str | None:
        """The field that limits the reply's tokens, if the server takes one."""
        names = LIMIT_NAMES[2:] if self._is_responses else self._limit_names
        return next((name for name in names if name not in self._dropped), None)

    def build(self, messages: Messages, limit: int | None) -> Request:
        fields = {"stream": True} | self._options
        if self._is_responses:
            fields.setdefault("store", False)
            if effort := fields.pop("reasoning_effort", None):
                fields.setdefault("reasoning", {"effort": effort})
            if verbosity := fields.pop("verbosity", None):
                fields.setdefault("text", {"verbosity": verbosity})
        elif fields["stream"] and "stream" not in self._dropped:
            fields.setdefault("stream_options", {"include_usage": True})
        if limit and limit < self._refused_limit and (name := self.limit_name):
            fields[name] = limit
        kept = {name: value for name, value in fields.items() if name not in self._dropped}
        return Request(self._is_responses, self.model, messages, kept)

    def adapt(self, request: Request, error: ApiError) -> bool:
        """Whether the next request will avoid this error. Each change is announced once."""
        if error.status not in (400, 404, 413, 422) or error.names_unknown_model:
            return False
        with self._lock:
            if name := _unsupported_field(request, error):
                if name not in self._dropped:
                    self._dropped.add(name)
                    other = self.limit_name if name in LIMIT_NAMES else None
                    change = f"sent as {other}" if other else "left out"
                    log.warning("The server does not support %s, so it is %s.", name, change)
                return True
            if not self.users_limit and _ABOUT_LENGTH.search(error.message):
                # The server's own limit is lower than ours, unless it objects without ours too.
                self._refused_limit = request.limit or inf
                return bool(request.limit)
            if request.is_responses:
                return False
            if error.status == 404 or _RESPONSES_ONLY.search(error.message):
                self._is_responses = True
                return True
        return False


def _unsupported_field(request: Request, error: ApiError) -> str | None:
    words = " ".join([error.message, *error.codes])
    if not _UNSUPPORTED.search(words) or "v1/responses" in words:
        return None
    # Some servers write top_p as topP.
    named = [n for n in request.fields if re.search(rf"(?i)\b{_loosely(n)}\b", error.message)]
    if (param := error.param.partition(".")[0]) in request.fields:
        named = [param]
    if not named and "stream" in request.fields and re.search(r"(?i)\bstreaming\b", words):
        named = ["stream"]
    if len(named) != 1 or re.search(r"(?i)too (large|high)|at most|maximum", words):
        return None
    is_about_value = re.search("(?i)unsupported.value", words)
    return None if is_about_value and named[0] not in _ANY_VALUE_MAY_GO else named[0]


def _loosely(name: str) -> str:
    return re.escape(name).replace("_", "_?")


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_none(value) if isinstance(value, dict) else value
        for name, value in fields.items()
        if value is not None
    }
