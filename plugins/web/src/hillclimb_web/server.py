"""The live page, on loopback. It reads the journal, and no request can name a file."""

import os
import re
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from time import monotonic
from uuid import uuid4
from zlib import crc32

from hillclimb.sdk import ConfigError, HillclimbError
from hillclimb_web import document
from hillclimb_web.data import page_data
from hillclimb_web.runs import Runs
from hillclimb_web.texts import Texts

HOST = "127.0.0.1"
DEFAULT_PORTS = range(20_000, 30_000)  # below those that a system hands out by itself
# Any port, for a tunnel. Any other name is a web site that has pointed its own at this machine.
_OWN_NAME = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def listen(runs: Runs, port: int | None) -> "Server":
    """Without a port, the runs' paths choose it, so that a tab finds a restarted server."""
    paths = b"\0".join(sorted(map(os.fsencode, runs.paths)))
    usual = DEFAULT_PORTS[crc32(paths) % len(DEFAULT_PORTS)]
    for choice in range(usual, usual + 20) if port is None else [port]:
        try:
            return Server(runs, choice)
        except OSError as error:
            cause = error.strerror
    raise ConfigError(f"Cannot listen on port {choice}: {cause}. Give another --port.")


class Server(ThreadingHTTPServer):
    def __init__(self, runs: Runs, port: int) -> None:
        super().__init__((HOST, port), _Handler)
        self._runs = runs
        self._texts = Texts()
        self._page = document.live().encode()
        self._lock = Lock()
        self._mark: object = None
        self._version = ""

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}/"

    def answer(self, target: str) -> tuple[str, bytes] | None:
        """The type and the content, or None if the page has no such part."""
        path, _, query = target.partition("?")
        if path == "/":
            return "text/html", self._page
        with self._lock:
            number = re.fullmatch(f"/text/{self._texts.id}/([0-9]{{1,12}})", path)
            try:
                if path == "/data":
                    value = self._data(since=query)
                elif number and int(number[1]) < len(self._texts):
                    value = self._texts.read(int(number[1]))
                else:
                    return None
            except (HillclimbError, OSError) as error:  # a run may be deleted at any moment
                value = {"fault": str(error)}
            return "application/json", document.encode(value)

    def _data(self, since: str) -> object:
        """None if the page has this version already."""
        if (mark := self._runs.refresh()) != self._mark:
            self._mark, self._version = mark, uuid4().hex
        if since == self._version:
            return None
        began = monotonic()
        data = page_data(self._runs, self._texts)
        taken = monotonic() - began
        return data | {"version": self._version, "texts": self._texts.id, "seconds_taken": taken}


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
