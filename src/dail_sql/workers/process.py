"""One worker process, with a watchdog thread that kills it at its time or memory limit."""

import io
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

lazy import psutil

from dail_sql.errors import DailError, DatabaseError
from dail_sql.limits import build_memory_error, get_query_memory_limit
from dail_sql.workers.protocol import Request, receive_message, send_message

_POLL_SECONDS = 0.02
_MEMORY_CHECK_DELAY = 0.07
"""Seconds. A shorter query can't reach the memory limit, and need not import psutil."""
_SIGNAL_POLL_MILLISECONDS = 100
_IDLE_TIMEOUT = 60.0
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[2:]; from {} import main; main(sys.argv[1])"


class _Limit(NamedTuple):
    started: float
    timeout: float
    build_error: Callable[[], DailError]


class _PollingReader(io.RawIOBase):
    """Wakes up while it waits, so that a signal which another thread received is handled."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._poll.poll(_SIGNAL_POLL_MILLISECONDS):
            pass
        return os.readinto(self._descriptor, buffer)


class Worker:
    def __init__(self, module: str, on_idle: Callable[[Worker], object]) -> None:
        """Start `module.main(temp_directory)`. `on_idle` is called after _IDLE_TIMEOUT unused."""
        self.source: Any = None
        """The source that the process has open."""
        self._memory_limit = get_query_memory_limit()
        self._on_idle = on_idle
        self._limit: _Limit | None = None
        self._kill_reason: DailError | None = None
        self._peak_memory = 0
        self._is_killed = False
        self._activity, self._lock = Event(), Lock()
        paths = [*filter(None, sys.path), str(Path(__file__).parents[2])]
        self._cleanup = ExitStack()
        temp_directory, self._log_path = "", Path(os.devnull)
        with suppress(OSError):  # A read-only container may have no temporary directory.
            temp_directory = self._cleanup.enter_context(
                TemporaryDirectory(prefix="dail-sql-", ignore_cleanup_errors=True)
            )
            self._log_path = Path(temp_directory, "stderr.log")
        arguments = [_BOOTSTRAP.format(module), temp_directory, *paths]
        try:
            with self._log_path.open("wb") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-S", "-P", "-c", *arguments],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                    # Under pythonw.exe, which has no stdin, no console window must open.
                    creationflags=0 if sys.stdin else getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            self._cleanup.close()
            raise DatabaseError(f"Can't start the query process: {error}.") from None
        self._replies = self._process.stdout
        if self._replies and sys.platform != "win32":
            self._replies = io.BufferedReader(_PollingReader(self._replies.fileno()))
        Thread(target=self._enforce_limits, name="dail-sql-watchdog", daemon=True).start()

    def is_reusable(self) -> bool:
        """False after a large query too: an allocator may keep the memory that it freed."""
        is_running = not self._is_killed and self._process.poll() is None
        return is_running and self._peak_memory < self._memory_limit / 3

    def set_timeout(self, seconds: float, build_error: Callable[[], DailError]) -> None:
        self._limit = _Limit(time.monotonic(), seconds, build_error)
        self._activity.set()

    def clear_timeout(self) -> None:
        with self._lock:
            self._limit = None

    def send(self, request: Request) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `receive` reports why the process exited.
            send_message(self._process.stdin, request)

    def receive(self) -> Any:
        assert self._replies
        try:
            return receive_message(self._replies)
        except EOFError:
            raise self._kill_reason or self._build_exit_error() from None

    def kill(self) -> None:
        """Safe to call from any thread."""
        self._is_killed = True
        self._process.kill()
        self._activity.set()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:  # Closes the pipes and reaps the process.
            pass
        self._cleanup.close()

    def _build_exit_error(self) -> DatabaseError:
        message = f"The query process ({sys.executable}) exited with status {self._process.wait()}."
        with suppress(OSError, IndexError):
            message += " " + self._log_path.read_text("utf-8", "replace").splitlines()[-1]
        return DatabaseError(message)

    def _enforce_limits(self) -> None:
        while not self._is_killed:
            if not self._activity.wait(_IDLE_TIMEOUT):
                self._on_idle(self)
            time.sleep(_POLL_SECONDS)
            with self._lock:
                limit = self._limit
                if limit is None:
                    self._activity.clear()
                    if self._limit:  # `set_timeout` ran meanwhile.
                        self._activity.set()
                    continue
                elapsed = time.monotonic() - limit.started
                if elapsed > limit.timeout:
                    self._kill_reason = limit.build_error()
                elif elapsed > _MEMORY_CHECK_DELAY and self._measure_memory() > self._memory_limit:
                    self._kill_reason = build_memory_error()
                if self._kill_reason:
                    self.kill()

    def _measure_memory(self) -> int:
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            # On Windows, a virtual environment's python.exe runs the interpreter as its child.
            children = process.children() if sys.platform == "win32" else []
            resident_bytes = sum(p.memory_info().rss for p in [process, *children])
            self._peak_memory = max(self._peak_memory, resident_bytes)
        return self._peak_memory
