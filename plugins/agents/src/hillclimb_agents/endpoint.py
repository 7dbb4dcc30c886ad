"""One chat completion from an OpenAI-compatible server."""

import os
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from threading import Thread
from time import time
from typing import Any
from urllib.parse import urlsplit

import openai

from hillclimb.sdk import AgentUnavailable, Attempt, Cancelled
from hillclimb_agents.completion import Cache, Counts, completion_in
from hillclimb_agents.outages import Outage, error_for
from hillclimb_agents.prices import Price, Tokens, usage_of

CHARACTERS_PER_TOKEN = 3  # on the dear side, for calls whose tokens nobody reports


@dataclass(frozen=True)
class Answer:
    text: str
    cut_off: bool
    refused: bool


class Endpoint:
    def __init__(
        self, url: str, key_name: str | None, model: str, price: Price | None, seconds: float
    ) -> None:
        self._url, self._model, self._price = url, model, price
        self._key_name = key_name or _usual_key_name(url)
        self._key = os.environ.get(self._key_name, "").strip()
        self._login_cure = f"Set {self._key_name} (agent_params.api_key_env names it), and resume."
        if not self._key and (key_name or urlsplit(url).hostname == "api.openai.com"):
            raise AgentUnavailable(f"There is no key for {url}. {self._login_cure}")
        if not (self._key.isascii() and self._key.isprintable()):
            raise AgentUnavailable(f"The key has characters that no key has. {self._login_cure}")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            max_retries=0,  # its pauses cannot be cancelled, and it retries a spent quota
            timeout=openai.Timeout(seconds, connect=15),
        )

    def ask(self, attempt: Attempt, messages: list[Any], options: dict[str, Any]) -> Answer:
        attempt.keep_secret(self._key_name, self._key)
        sent = sum(len(message["content"]) for message in messages)
        try:
            body = self._post(attempt, messages, options)
        except openai.APIStatusError as error:
            pause = _retry_after(error.response.headers)
            raise self._error(attempt, error.status_code, error.body, pause) from None
        except openai.APIConnectionError as error:
            cause = type(error.__cause__).__name__
            if cause == "ReadTimeout":  # the provider may well charge for it
                self._spend(attempt, Counts(), sent, 0)
                raise Outage(f"{self._url} did not answer within agent_params.timeout.") from None
            message = f"{self._url} cannot be reached: {error.__cause__ or error}."
            raise Outage(
                message, reached=not cause.startswith(("Connect", "Unsupported"))
            ) from None
        except Cancelled:
            self._spend(attempt, Counts(), sent, 0)
            raise
        completion = completion_in(body)
        if not completion.choices:
            if completion.usage:
                self._spend(attempt, completion.usage, sent, 0)
            # A gateway that has begun its answer can no longer change the status.
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            problem = completion.error or f"its answer is no chat completion: {body}"
            raise self._error(attempt, code if isinstance(code, int) else 502, problem, None)
        said, finish = completion.choices[0].message, completion.choices[0].finish_reason
        text = said.content or said.refusal
        self._spend(attempt, completion.usage or Counts(), sent, len(text) + len(said.reasoning))
        if said.reasoning:
            attempt.log(f"[reasoning]\n{said.reasoning}")
        attempt.log(f"[model]\n{text}")
        refused = bool(said.refusal) or finish == "content_filter"
        return Answer(text, finish in ("length", "max_tokens"), refused)

    def _post(self, attempt: Attempt, messages: list[Any], options: dict[str, Any]) -> str:
        """On a thread that is left behind if the search stops."""
        body: Future[str] = Future()

        def post() -> None:
            create = self._client.chat.completions.with_raw_response.create
            try:
                response = create(model=self._model, messages=messages, extra_body=options)
                body.set_result(response.text)
            except Exception as error:
                body.set_exception(error)

        Thread(target=post, daemon=True).start()
        while not wait([body], timeout=0.1).done:
            if attempt.cancel.is_set():
                raise Cancelled
        return body.result()

    def _spend(self, attempt: Attempt, usage: Counts, sent: int, received: int) -> None:
        read, written = usage.prompt_tokens, usage.completion_tokens
        if not read:
            written = written or received // CHARACTERS_PER_TOKEN
            read = max(0, usage.total_tokens - written) or sent // CHARACTERS_PER_TOKEN
            attempt.log("[tokens] None were reported, so they are estimated.")
        written = max(written, usage.total_tokens - read)  # some count reasoning only there
        cached = (usage.prompt_tokens_details or Cache()).cached_tokens
        tokens = Tokens(self._model, read, written, min(cached, read))
        attempt.spend(usage_of(tokens, self._price, usage.cost or None, self._url))

    def _error(self, attempt: Attempt, status: int, body: Any, pause: float | None) -> Exception:
        if isinstance(body, dict) and "message" in body:
            body = f"{body['message']} ({body.get('code') or body.get('type') or status})"
        said = " ".join(attempt.redact(str(body)).split())[:600]
        if status == 404 and not urlsplit(self._url).path:
            said += ". Most servers need /v1 at the end of agent_params.base_url"
        return error_for(status, f"{self._url} answered {status}: {said}", self._login_cure, pause)


def _usual_key_name(url: str) -> str:
    """OpenAI's key is not sent to other providers: openrouter.ai gets OPENROUTER_API_KEY."""
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        host = "localhost" if ip_address(host).is_loopback else "llm.example"
    if host == "localhost" or url == os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/"):
        return "OPENAI_API_KEY"
    return f"{host.split('.')[-2:][0].upper().replace('-', '_')}_API_KEY"


def _retry_after(headers: Any) -> float | None:
    """Seconds, or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time())
    return None
