"""One paid call of a model on an OpenAI-compatible server."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from math import ceil
from typing import Any
from urllib.parse import urlsplit

from hillclimb.sdk import AgentUnavailable, Attempt, CallFailed, Usage
from hillclimb_agents.completion import Completion, Counts, parse_completion
from hillclimb_agents.errors import ApiError, TransientError
from hillclimb_agents.keys import ApiKey
from hillclimb_agents.prices import Price, Tokens, max_cost, tokens_in, usage_of
from hillclimb_agents.reasoning import without_reasoning
from hillclimb_agents.request import Messages, RequestBuilder
from hillclimb_agents.transport import Response, Transport

DEFAULT_LIMIT = 64_000  # tokens of a reply, under a cost budget
SMALLEST_LIMIT = 1000  # however little of the budget is left
MAX_EMPTY_REPLIES = 3  # in a row, after the first that had an answer

PaidCall = Callable[[Attempt, float | None, float], AbstractContextManager[float | None]]


class Endpoint:
    def __init__(
        self,
        transport: Transport,
        key: ApiKey,
        requests: RequestBuilder,
        price: Price | None,
        paid_call: PaidCall,
    ) -> None:
        self._transport, self._url = transport, transport.url
        self._key = key
        self._requests = requests
        self._price = price
        self._paid_call = paid_call
        self._empty_replies_left = 1

    def ask(self, attempt: Attempt, messages: Messages) -> Completion:
        attempt.keep_secret(self._key.variable, self._key.value)
        prompt = "".join(message["content"] for message in messages)
        most = self._requests.users_limit or DEFAULT_LIMIT
        while True:
            cost = self._max_cost(prompt, most) if self._requests.limit_name else None
            overrun = self._max_cost(prompt, min(most, SMALLEST_LIMIT)) or 0
            with self._paid_call(attempt, cost, overrun) as left:
                limit = self._requests.users_limit if left is None else self._limit(most, left)
                request = self._requests.build(messages, limit)
                response = self._transport.post(request, attempt.cancel)
                completion = parse_completion(response.body)
                error = _error_of(response, completion)
                if usage := self._usage(attempt, prompt, completion, error):
                    attempt.spend(usage)
            if error is None:
                break
            if isinstance(error, TransientError):
                raise error
            if not self._requests.adapt(request, error):
                raise self._exception(attempt, error)
        if completion.reasoning:
            attempt.log(f"[reasoning]\n{completion.reasoning}")
        attempt.log(f"[model]\n{completion.text or completion.refusal}")
        self._check_prompt_was_read(prompt, completion)
        if limit in (None, most):  # otherwise it is the budget that ended the reply
            self._check_has_answer(completion, request.limit)
        return completion

    def _max_cost(self, prompt: str, output: int) -> float | None:
        requests = self._requests
        read = len(prompt.encode())  # no token is shorter than a byte, and digits are no longer
        tokens = Tokens(requests.model, read, output, service_tier=requests.tier)
        return max_cost(tokens, self._price, self._url)

    def _limit(self, most: int, dollars: float) -> int:
        """The tokens of reply that these dollars buy."""
        cost = self._max_cost("", most) or 0
        return (
            most if cost <= dollars else min(most, max(SMALLEST_LIMIT, ceil(most * dollars / cost)))
        )

    def _usage(
        self,
        attempt: Attempt,
        prompt: str,
        completion: Completion,
        error: ApiError | TransientError | None,
    ) -> Usage | None:
        """None if the call was cut off, so that nobody knows what the provider will charge."""
        counts, reply = completion.usage or Counts(), completion.text + completion.reasoning
        if error and not (counts.input or counts.total_tokens or counts.reported_cost):
            has_reached = isinstance(error, TransientError) and error.reached
            return None if reply or completion.has_begun or has_reached else Usage()
        if isinstance(error, TransientError) and not completion.finish_reason:
            return None  # some servers count as they go
        read, written = counts.input, counts.output
        if not read:
            written = written or tokens_in(reply)
            read = max(0, counts.total_tokens - written) or tokens_in(prompt)
            attempt.log("[tokens] None were reported, so they are estimated.")
        written = max(written, counts.total_tokens - read)  # some count reasoning only there
        cache_read = min(counts.cache_read, read)
        cache_write = min(counts.cache_write, read - cache_read)
        tier = completion.service_tier or self._requests.tier
        tokens = Tokens(self._requests.model, read, written, cache_read, cache_write, tier)
        return usage_of(tokens, self._price, counts.reported_cost, self._url)

    def _exception(self, attempt: Attempt, error: ApiError) -> Exception:
        said = " ".join(attempt.redact(error.message).split())[:600]
        if error.status == 404 and not urlsplit(self._url).path:
            said += ". Most servers need /v1 at the end of agent_params.base_url"
        message = f"{self._url} answered {error.status}: {said}"
        return replace(error, message=message).exception(self._key.cure)

    def _check_prompt_was_read(self, prompt: str, completion: Completion) -> None:
        """Ollama silently cuts a prompt to its context or to half of it, a power of two by default.

        A low count alone proves nothing, because some gateways leave cached tokens out of it.
        """
        read = completion.usage.input if completion.usage else 0
        is_ollama = completion.fingerprint == "fp_ollama" or urlsplit(self._url).port == 11434
        is_a_context_size = any(abs(read - 2**power) <= 8 for power in range(9, 19))
        if (is_ollama or is_a_context_size) and 0 < 5 * read < len(re.sub(r"\s+", " ", prompt)):
            sent = tokens_in(prompt)
            raise AgentUnavailable(
                f"The server read only {read:,} tokens of a prompt of about {sent:,}, so the model "
                "did not see all of its task.\nGive the server a larger context, and resume. For "
                f"Ollama, start it with OLLAMA_CONTEXT_LENGTH={2 ** (sent + 8000).bit_length()}."
            )

    def _check_has_answer(self, completion: Completion, limit: int | None) -> None:
        if not completion.is_cut_off or without_reasoning(completion.text).strip():
            self._empty_replies_left = MAX_EMPTY_REPLIES
            return
        self._empty_replies_left -= 1
        tokens = f"all of its {limit:,} tokens" if limit else "all the tokens that it may write"
        cause = f"The model used {tokens} on reasoning, and gave no answer."
        if self._empty_replies_left > 0:
            raise CallFailed(cause)
        raise AgentUnavailable(
            f"{cause}\nRaise agent_params.max_tokens or lower "
            "agent_params.extra_body.reasoning_effort, and resume."
        )


def _error_of(response: Response, completion: Completion) -> ApiError | TransientError | None:
    if isinstance(response.error, ApiError):
        return response.error
    if completion.is_complete and (completion.usage or not response.error):
        return None
    if completion.error:  # a server that has begun its answer can no longer change the status
        return ApiError.parse(_status_of(completion.error), completion.error)
    if response.error or completion.text or completion.reasoning or "data:" in response.body:
        return response.error or TransientError("The reply broke off before its end.")
    if response.body.lstrip()[:1] in ("", "{") and not response.body.rstrip().endswith("}"):
        return TransientError("The reply broke off before its end.")
    return ApiError(502, f"its answer is no chat completion: {response.body[:2000]}")


def _status_of(error: Any) -> int:
    match error:
        case {"code": int(status)} if 400 <= status < 600:
            return status
        case {"type": "invalid_request_error"} | {"code": "invalid_prompt"}:
            return 400
    return 502
