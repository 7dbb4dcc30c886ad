"""A model server on loopback that says what a test tells it to, in three protocols."""

import json
import sys
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Event, Thread
from time import monotonic

KEY = "dummy-key-0123456789"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 200  # of every reply
_serial = count()


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    time: float = field(default_factory=monotonic)
    output_tokens: int = OUTPUT_TOKENS  # of the reply to a program

    @property
    def text(self):
        return json.dumps(self.body)

    @property
    def tool_results(self):
        """What the program has sent back from the tools that the model called."""
        results = [item["output"] for item in self.body.get("input", []) if "output" in item]
        for message in self.body.get("messages", []):
            blocks = message["content"] if isinstance(message["content"], list) else []
            results += [block["content"] for block in blocks if block["type"] == "tool_result"]
        return [str(result) for result in results]


@dataclass
class Say:
    text: str | None
    finish: str = "stop"
    usage: dict | None = field(
        default_factory=lambda: {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    )


@dataclass
class Call:
    tool: str
    arguments: dict | str


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def refuse(status, message, kind="error", **headers):
    error = {"type": kind, "code": kind, "message": message}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"type": "error", "error": error}, headers)


def code(text):
    return Say(f"Here you are:\n```python\n{text}\n```")


def edit(search, replace, path=""):
    return Say(f"{path}\n<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE")


def counting():
    numbers = count(1)
    return lambda request: code(f"print({next(numbers)})")


def stream(*chunks, end="data: [DONE]\n\n"):
    events = "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
    return Raw(200, f": hello\n\n{events}{end}", {"content-type": "text/event-stream"})


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


HANG = object()
KEEP_ALIVE = object()  # a body of white space that never ends
DROP = object()  # the connection is closed with no answer


class Server(ThreadingHTTPServer):
    """`script` is a function from a Request to a reply, or a list whose last reply repeats."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.script = []
        self.requests = []
        self.closing = Event()
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reply_to(self, request):
        self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        return self.script.pop(0) if len(self.script) > 1 else self.script[0]

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._send(Raw(426 if self.headers["upgrade"] else 404, {}))  # 426: no web sockets

    def do_POST(self):
        size = int(self.headers["content-length"] or 0)
        if not size or len(content := self.rfile.read(size)) < size:
            raise ConnectionError("the client was killed while it sent its request")
        path = self.path.partition("?")[0]
        protocol = _PROTOCOLS.get(path.rpartition("/")[2])
        if protocol is None and path != "/oauth/token":
            return self._send(Raw(404, {}))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(path, headers, json.loads(content))
        reply = self.server.reply_to(request)
        if reply in (HANG, DROP):
            self.close_connection = True
            return reply is HANG and self.server.closing.wait()
        return self._send(reply if isinstance(reply, Raw) else protocol(request, reply))

    def _send(self, raw):
        if raw.body is KEEP_ALIVE:
            self.send_response(200)
            self.end_headers()
            while not self.server.closing.wait(0.02):
                self.wfile.write(b"\n")
            return
        content = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        usual = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (usual | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def _stream(*events):
    lines = (f"event: {kind}\ndata: {json.dumps({'type': kind, **e})}\n\n" for kind, e in events)
    return Raw(200, "".join(lines), {"content-type": "text/event-stream"})


def _chat(request, reply):
    message = {"role": "assistant", "content": reply.text}
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    return Raw(200, {"model": request.body["model"], "choices": [choice], "usage": reply.usage})


def _messages(request, reply):
    serial = next(_serial)
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
        stop = "tool_use"
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
        stop = "end_turn" if reply.finish == "stop" else reply.finish
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "content": []}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    end = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": request.output_tokens}}
    return _stream(
        ("message_start", {"message": message | {"model": request.body["model"], "usage": usage}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", end),
        ("message_stop", {}),
    )


def _responses(request, reply):
    serial = next(_serial)
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{serial}", "content": content}
    elif isinstance(reply.arguments, str):
        item = {"type": "custom_tool_call", "input": reply.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    if isinstance(reply, Call):
        item |= {"name": reply.tool, "call_id": f"call_{serial}"}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": request.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    return _stream(
        ("response.created", {"response": {"id": f"resp_{serial}"}}),
        ("response.output_item.done", {"item": item}),
        ("response.completed", {"response": {"id": f"resp_{serial}", "usage": usage}}),
    )


_PROTOCOLS = {"completions": _chat, "messages": _messages, "responses": _responses}
