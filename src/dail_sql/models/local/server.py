"""A llama.cpp server in a child process, which only this process can reach."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

lazy import httpx2
lazy import psutil

from dail_sql.errors import InputError, ModelError, ModelUnavailable

_SCRIPT_PATH = Path(__file__).with_name("server_process.py")
_INVALID_FILE = re.compile("gguf_|error loading model(?!.*allocate)")
_UNIX_SCHEME = "unix://"


class LoadError(ModelUnavailable):
    """llama.cpp rejected the weights file."""


class LlamaServer:
    """It listens on a Unix socket in a private directory, or on Windows on a loopback port.

    Either way it requires a random key. The process exits with this object, or with this process.
    """

    def __init__(self, weights_path: Path, context_size: int, state_directory: Path) -> None:
        thread_count, api_key = _get_thread_count(), secrets.token_urlsafe()
        socket_directory = tempfile.mkdtemp(prefix="dail-")
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", _SCRIPT_PATH],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            start_new_session=True,  # Ctrl-C cancels the request, and keeps the model loaded.
        )
        self.close = weakref.finalize(self, _stop_process, process, self._log, socket_directory)
        settings = {
            "weights_path": str(weights_path),
            "context_size": context_size,
            "thread_count": thread_count,
            "host": "127.0.0.1" if os.name == "nt" else f"{socket_directory}/llama.sock",
            "api_key": api_key,
            "socket_directory": socket_directory,
            "state_directory": str(state_directory),
        }
        try:
            self._client = self._connect(settings)
        except BaseException:
            self.close()
            raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def get(self, path: str) -> Any:
        with self._send("GET", path, None) as response:
            return json.loads(response.read())

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with self._send("POST", path, body) as response:
            return json.loads(response.read())

    def stream(self, path: str, body: dict[str, Any]) -> Generator[dict[str, Any]]:
        """Yield the server-sent events. Closing the iterator cancels the request."""
        with self._send("POST", path, body | {"stream": True}) as response:
            pending = b""
            for chunk in response.iter_bytes():  # `iter_lines` also splits at U+2028.
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data: "):
                        yield _check_reply(json.loads(line.removeprefix(b"data: ")))

    def read_log(self) -> str:
        """Return what the process logged since the last call."""
        self._log.seek(0)
        content = self._log.read()
        self._log.truncate(0)
        return content.decode(errors="replace")

    def _connect(self, settings: dict[str, Any]) -> httpx2.Client:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            print(json.dumps(settings), file=self._process.stdin, flush=True)
        transport_class = httpx2.HTTPTransport  # Imported while the model loads.
        if not (address := self._process.stdout.readline().strip()):
            cause = self._describe_exit()
            cause += ". Set TMPDIR to a shorter path." if "couldn't bind" in cause else ""
            error_class = LoadError if _INVALID_FILE.search(cause) else ModelUnavailable
            raise error_class(f"Can't load {settings['weights_path']}: {cause}")
        is_unix = address.startswith(_UNIX_SCHEME)
        socket_path = address.removeprefix(_UNIX_SCHEME) if is_unix else None
        # The server closes a connection after a stream, so none is reused. There is no TLS.
        limits = httpx2.Limits(max_keepalive_connections=0)
        return httpx2.Client(
            transport=transport_class(uds=socket_path, limits=limits, verify=False),
            base_url="http://localhost" if is_unix else address,
            headers={"Authorization": f"Bearer {settings['api_key']}"},
            timeout=None,
            trust_env=False,
        )

    @contextmanager
    def _send(
        self, method: str, path: str, body: dict[str, Any] | None
    ) -> Iterator[httpx2.Response]:
        try:
            with self._client.stream(method, path, json=body) as response:
                if response.is_error:
                    _check_reply(json.loads(response.read()))
                yield response
        except httpx2.TransportError as error:
            raise ModelError(f"The embedded model stopped: {self._describe_exit()}") from error

    def _describe_exit(self) -> str:
        """Stop the process, if it still runs, and return the first error that it logged."""
        try:
            if self._process.wait(timeout=2) == -9:
                return "the process was killed, probably for lack of memory."
        except subprocess.TimeoutExpired:
            self._process.kill()
        lines = self.read_log().splitlines()
        errors = [line.partition(" E ")[2] for line in lines if " E " in line] or lines[-1:]
        return errors[0].strip() if errors else f"exit status {self._process.wait()}."


def _check_reply(reply: dict[str, Any]) -> dict[str, Any]:
    if error := reply.get("error"):
        raise ModelError(f"The embedded model failed: {error['message']}")
    return reply


def _get_thread_count() -> int:
    """llama.cpp is slower with more threads than physical cores."""
    if not (text := os.environ.get("DAIL_THREADS")):
        return min(os.process_cpu_count() or 1, psutil.cpu_count(logical=False) or 1)
    if not (text.isdecimal() and 0 < int(text) <= 512):
        raise InputError(f"DAIL_THREADS must be an integer from 1 to 512, got {text!r}.")
    return int(text)


def _stop_process(process: subprocess.Popen[str], log: IO[bytes], socket_directory: str) -> None:
    with suppress(OSError), process, log:
        process.kill()
    shutil.rmtree(socket_directory, ignore_errors=True)
