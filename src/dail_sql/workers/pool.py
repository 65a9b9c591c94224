"""The idle workers of one engine, shared by all databases and threads of this process."""

import atexit
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from threading import Lock
from typing import Any

from dail_sql.errors import DailError, DatabaseError
from dail_sql.limits import build_timeout_error
from dail_sql.progress import interrupt_on_cancel
from dail_sql.workers.process import Worker
from dail_sql.workers.protocol import Query, Request, Row

_OPEN_TIMEOUT = 120.0
_MAX_TIMEOUT = 10.0**6
_KILL_GRACE_SECONDS = 0.1
"""Lets the engine stop the query itself, which keeps the process reusable."""


class ProcessPool:
    def __init__(self, module: str, *, always_reopen: bool = False) -> None:
        """`always_reopen` is for an engine that may close its source between queries."""
        self._module, self._always_reopen = module, always_reopen
        self._idle: list[Worker] = []
        self._inherited: list[Worker] = []
        self._lock = Lock()
        atexit.register(self._close_idle)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._reset_after_fork)

    def prestart(self) -> None:
        """Start a worker without waiting for it, if none is idle."""
        self._return_worker(self._take_worker(None))

    def execute[T](
        self, source: Any, query: Query, consume: Callable[[Sequence[str], Iterable[Row]], T]
    ) -> T:
        """Run `query` on `source`. A worker keeps its connection while `source` compares equal."""
        worker = self._take_worker(source)
        is_reply_complete = False

        def receive() -> Any:
            nonlocal is_reply_complete
            message = worker.receive()
            if isinstance(message, DailError):
                is_reply_complete = True
                raise message
            return message

        def read_rows() -> Iterator[Row]:
            nonlocal is_reply_complete
            while not is_reply_complete:
                batch, is_reply_complete = receive()
                yield from batch

        try:
            with interrupt_on_cancel(worker.kill):
                limited = query._replace(timeout=min(query.timeout, _MAX_TIMEOUT))
                if self._always_reopen or worker.source != source:
                    worker.source = None
                    worker.set_timeout(_OPEN_TIMEOUT, _build_open_timeout_error)
                    worker.send(Request(source, limited))
                    receive()
                    worker.source = source
                else:
                    worker.send(Request(None, limited))
                worker.set_timeout(
                    limited.timeout + _KILL_GRACE_SECONDS,
                    lambda: build_timeout_error(query.timeout),
                )
                rows = read_rows()
                result = consume(next(rows), rows)
                if query.max_rows is not None:
                    next(rows, None)  # The end of the reply may follow the last row.
                return result
        finally:
            if not is_reply_complete:
                worker.kill()
            self._return_worker(worker)

    def close_source(self, owner: str) -> None:
        """Make idle workers close their connections to sources with this `owner`."""
        with self._lock:
            workers = [w for w in self._idle if w.source and w.source.owner == owner]
            self._idle = [w for w in self._idle if w not in workers]
        for worker in workers:
            worker.source = None
            worker.set_timeout(_OPEN_TIMEOUT, _build_open_timeout_error)
            worker.send(Request())
            with suppress(DailError):  # An exited process holds no connection.
                worker.receive()
            self._return_worker(worker)

    def _take_worker(self, source: Any) -> Worker:
        while True:
            with self._lock:
                if not self._idle:
                    break
                matches = (w for w in reversed(self._idle) if w.source == source)
                worker = next(matches, self._idle[-1])
                self._idle.remove(worker)
            if worker.is_reusable():
                return worker
            worker.close()
        return Worker(self._module, self._retire_worker)

    def _return_worker(self, worker: Worker) -> None:
        worker.clear_timeout()
        if not worker.is_reusable():
            worker.close()
            return
        with self._lock:
            self._idle.append(worker)

    def _retire_worker(self, worker: Worker) -> None:
        with self._lock:
            if worker not in self._idle:
                return
            self._idle.remove(worker)
        worker.close()

    def _close_idle(self) -> None:
        for worker in list(self._idle):
            self._retire_worker(worker)

    def _reset_after_fork(self) -> None:
        # Still referenced: finalizing a worker would delete the parent's temporary directory.
        self._inherited += self._idle
        self._idle, self._lock = [], Lock()


def _build_open_timeout_error() -> DatabaseError:
    return DatabaseError(f"Opening the database timed out after {_OPEN_TIMEOUT:g} s.")


SQLITE_WORKERS = ProcessPool("dail_sql.workers.sqlite")
DUCKDB_WORKERS = ProcessPool("dail_sql.workers.duckdb", always_reopen=True)


def prestart_worker(location: str) -> None:
    """Start the worker that `location` is likely to need, while the caller imports the rest."""
    if location == "demo" or location.endswith((".db", ".sqlite", ".sqlite3")):
        SQLITE_WORKERS.prestart()
