"""An OpenAI-compatible server on loopback that returns scripted responses."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Scripted:
    """A scripted HTTP response."""

    text: Any = "SELECT 1"
    """The message's content."""
    finish_reason: str = "stop"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None
    """The whole response, as bytes or a JSON value, in place of a completion of `text`."""
    usage: Mapping[str, Any] | None = None
    """None reports a token for every four characters."""
    delay: float = 0.0
    tool_calls: Sequence[Any] = ()
    hang_up: bool = False
    """Close the connection half way through the response."""


def failure(status: int, message: str = "It failed.", headers=None, **fields: Any) -> Scripted:
    """Build an OpenAI error response. `fields` are error keys, such as `code` and `param`."""
    body = {"error": {"message": message, **fields}}
    return Scripted(status=status, headers=headers or {}, body=body)


def call_tools(*calls: tuple[str, Any]) -> Scripted:
    """Build a reply of tool calls from names and arguments. A dict is encoded as JSON."""
    functions = (
        {"name": name, "arguments": json.dumps(value) if isinstance(value, dict) else value}
        for name, value in calls
    )
    tool_calls = [
        {"id": f"call_{index}", "type": "function", "function": function}
        for index, function in enumerate(functions)
    ]
    return Scripted(None, "tool_calls", tool_calls=tool_calls)


ScriptEntry = str | Scripted | Callable[[dict[str, Any]], str | Scripted]


class ScriptedServer:
    """Each choice consumes one script entry, so `n=3` consumes three. The last entry repeats."""

    def __init__(self) -> None:
        self.requests: list[dict[str, Any]] = []
        self.headers: list[dict[str, str]] = []
        self.ignores_n = False
        self._script: list[ScriptEntry] = ["SELECT 1"]
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self) -> ScriptedServer:
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def set_script(self, *replies: ScriptEntry) -> None:
        """Replace the script."""
        with self._lock:
            self._script = list(replies)

    def _pop_reply(self, request: dict[str, Any]) -> Scripted:
        with self._lock:
            entry = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        reply = entry(request) if callable(entry) else entry
        return Scripted(reply) if isinstance(reply, str) else reply

    def _respond(self, request: dict[str, Any], headers: dict[str, str]) -> tuple[Scripted, Any]:
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
        first = self._pop_reply(request)
        if first.delay:
            self._closing.wait(first.delay)
        if first.body is not None or first.status != 200:
            return first, b"" if first.body is None else first.body
        extra_count = 0 if self.ignores_n else request.get("n", 1) - 1
        return first, _build_completion(
            request, [first, *(self._pop_reply(request) for _ in range(extra_count))]
        )


def _build_completion(request: dict[str, Any], replies: list[Scripted]) -> dict[str, Any]:
    estimate = {
        "prompt_tokens": sum(len(message["content"]) for message in request["messages"]) // 4 + 1,
        "completion_tokens": sum(len(str(reply.text)) // 4 + 1 for reply in replies),
    }
    choices = [
        {
            "index": index,
            "message": {"role": "assistant", "content": reply.text}
            | ({"tool_calls": reply.tool_calls} if reply.tool_calls else {}),
            "finish_reason": reply.finish_reason,
        }
        for index, reply in enumerate(replies)
    ]
    usage = estimate if replies[0].usage is None else dict(replies[0].usage)
    return {
        "object": "chat.completion",
        "model": request["model"],
        "choices": choices,
        "usage": usage,
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    scripted: ScriptedServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # A client that timed out has disconnected.
            super().handle()

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply, body = self.server.scripted._respond(request, headers)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if reply.hang_up else content)
        self.close_connection = reply.hang_up

    def log_message(self, *_: object) -> None:
        pass
