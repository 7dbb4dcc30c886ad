"""The live page, on loopback. It reads the journal, and no request can name a file."""

import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from uuid import uuid4

from hillclimb.errors import ConfigError, HillclimbError
from hillclimb_web import document
from hillclimb_web.runs import Runs

HOST = "127.0.0.1"
# Any port, for a tunnel. Any other name is a web site that has pointed its own at this machine.
_OWN_NAME = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


class Server(ThreadingHTTPServer):
    def __init__(self, runs: Runs, port: int) -> None:
        self._runs = runs
        self._page = document.live().encode()
        self._lock = Lock()
        self._version = uuid4().hex
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise ConfigError(
                f"Cannot listen on port {port}: {error.strerror}. Give another --port, or none."
            ) from None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}/"

    def answer(self, target: str) -> tuple[str, bytes] | None:
        """The type and the content, or None if the page has no such part."""
        path, _, query = target.partition("?")
        if path == "/":
            return "text/html", self._page
        with self._lock:
            number = re.fullmatch("/text/([0-9]{1,12})", path)
            try:
                if path == "/data":
                    value = self._news(since=query)
                elif number and int(number[1]) < len(self._runs.texts):
                    value = self._runs.texts.read(int(number[1]))
                else:
                    return None
            except HillclimbError as error:
                value = {"fault": str(error)}
            return "application/json", document.encode(value)

    def _news(self, since: str) -> object:
        if self._runs.refresh():
            self._version = uuid4().hex
        return None if since == self._version else self._runs.data() | {"version": self._version}


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def do_GET(self) -> None:
        if not _OWN_NAME.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, f"Open {self.server.url}")
        elif answer := self.server.answer(self.path):
            kind, content = answer
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.end_headers()
            self.wfile.write(content)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: object) -> None:
        pass
