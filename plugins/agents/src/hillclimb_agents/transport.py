"""Sends one request to a model's server, with one deadline for all of it."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from threading import Event
from time import monotonic, time
from typing import Any

import httpx2
import openai

from hillclimb.sdk import Cancelled
from hillclimb_agents.errors import ApiError, CallTimeout, TransientError
from hillclimb_agents.request import Request

CONNECT_SECONDS = 15
POLL_SECONDS = 0.1
KEEP_ALIVE_SECONDS = 60  # routers drop a connection that is silent while the model reasons
MAX_RESPONSE_SIZE = 200_000_000  # characters; a stream takes about 300 for each token


@dataclass
class Response:
    parts: list[str] = field(default_factory=list)
    error: ApiError | TransientError | None = None

    @property
    def body(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True)
class Transport:
    url: str
    key: str = field(repr=False)
    seconds: float

    def post(self, request: Request, cancel: Event) -> Response:
        """Whatever ends the call also closes its connection, so that the model stops writing."""
        return asyncio.run(self._until_deadline(request, cancel))

    async def _until_deadline(self, request: Request, cancel: Event) -> Response:
        response, deadline = Response(), monotonic() + self.seconds
        task = asyncio.create_task(self._receive(request, response))
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            if cancel.is_set():
                raise Cancelled
            if monotonic() > deadline:
                late = CallTimeout(f"{self.url} did not finish its reply in {self.seconds:g} s.")
                return Response(response.parts, late)
        try:
            task.result()
        except openai.APIStatusError as error:
            wait = _retry_after(error.response.headers.get("retry-after", ""))
            return Response(
                [error.response.text], ApiError.parse(error.status_code, error.body, wait)
            )
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
            unsent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
            reached = not isinstance(cause, (*unsent, httpx2.UnsupportedProtocol))
            what = "broke off" if reached else "cannot be reached"
            reason = str(cause).rstrip(".") or type(cause).__name__
            response.error = TransientError(f"{self.url} {what}: {reason}.", reached=reached)
        return response

    async def _receive(self, request: Request, response: Response) -> None:
        try:
            http_client = openai.DefaultAsyncHttpxClient(event_hooks={"request": [_trace]})
        except (ValueError, httpx2.InvalidURL) as error:
            raise httpx2.ProxyError("the proxy in the environment cannot be used") from error
        client = openai.AsyncOpenAI(
            base_url=self.url,
            api_key=self.key or "none",
            max_retries=0,  # each try must ask the ledger
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=http_client,
        )
        async with client:
            answer = await client.post(
                request.path, body=request.body, cast_to=httpx2.Response, stream=True
            )
            size = 0
            async for text in answer.aiter_text():
                response.parts.append(text)
                if "data: [DONE]" in text.splitlines():  # the connection may stay open
                    break
                if (size := size + len(text)) > MAX_RESPONSE_SIZE:
                    raise httpx2.ReadError("its reply has no end")


async def _trace(request: httpx2.Request) -> None:
    """A transport with socket options of its own would ignore the user's proxy settings."""
    request.extensions["trace"] = _keep_alive


async def _keep_alive(event: str, info: dict[str, Any]) -> None:
    if event.endswith(".connect_tcp.complete"):
        connection = info["return_value"].get_extra_info("socket")
        idle = getattr(socket, "TCP_KEEPIDLE", None) or vars(socket)["TCP_KEEPALIVE"]  # macOS
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, idle, KEEP_ALIVE_SECONDS)


def _retry_after(value: str) -> float | None:
    """Seconds, or a date."""
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time())
    return None
