"""The messages between the pool and a worker, and the worker's request loop."""

import os
import pickle
import signal
import sys
import time
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import islice
from threading import Thread
from typing import IO, Any, NamedTuple, Protocol

from dail_sql.errors import DailError
from dail_sql.limits import MAX_RESULT_BYTES, build_memory_error, build_result_size_error

Row = tuple[Any, ...]
type Cursor = Generator[Row]
"""Yields the column names, then each row."""

_HEADER_BYTES = 8
_BATCH_BYTES = 200_000
_ORPHAN_GRACE_SECONDS = 5


class Query(NamedTuple):
    sql: str
    max_rows: int | None
    timeout: float


class Request(NamedTuple):
    """With a `source`, open it and acknowledge with None. Then answer `query` with batches.

    With neither, close the open source and acknowledge. A `DailError` ends any reply.
    """

    source: Any = None
    query: Query | None = None


class Batch(NamedTuple):
    rows: list[Row]
    is_last: bool


class Engine(Protocol):
    def open(self, source: Any) -> None: ...
    def execute(self, sql: str, timeout: float) -> Cursor: ...
    def close(self) -> None: ...


def send_message(pipe: IO[bytes], message: object) -> None:
    data = pickle.dumps(message)
    if isinstance(message, Batch) and len(data) > MAX_RESULT_BYTES + 2 * _BATCH_BYTES:
        raise build_result_size_error()
    pipe.write(len(data).to_bytes(_HEADER_BYTES))
    pipe.write(data)
    pipe.flush()


def receive_message(pipe: IO[bytes]) -> Any:
    """Raises EOFError if the other process has exited."""
    size = int.from_bytes(pipe.read(_HEADER_BYTES))
    data = pipe.read(size)
    if not size or len(data) < size:
        raise EOFError
    return pickle.loads(data)


def serve_requests(engine: Engine) -> None:
    """Run until the parent process closes standard input."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # On Windows, this ends the parent's read.
    Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # An engine's own output must not corrupt the replies.
    while True:
        try:
            source, query = receive_message(sys.stdin.buffer)
        except EOFError:
            return
        try:
            if source is not None:
                engine.open(source)
                send_message(output, None)
            if query is None:
                engine.close()
                send_message(output, None)
            else:
                _answer_query(engine, query, output)
        except MemoryError:
            send_message(output, build_memory_error())
        except DailError as error:
            send_message(output, error)
        finally:
            _set_exit_timer(0)


def _answer_query(engine: Engine, query: Query, output: IO[bytes]) -> None:
    _set_exit_timer(query.timeout + _ORPHAN_GRACE_SECONDS)
    with closing(engine.execute(query.sql, query.timeout)) as cursor:
        # The column names, `max_rows` rows, and one more that reveals truncation.
        count = None if query.max_rows is None else min(query.max_rows + 2, sys.maxsize)
        remainder = _send_full_batches(islice(cursor, count), output)
    # Sent after the cursor is closed: when the caller continues, no lock is held.
    send_message(output, Batch(remainder, is_last=True))


def _send_full_batches(rows: Iterable[Row], output: IO[bytes]) -> list[Row]:
    batch: list[Row] = []
    byte_count = 0
    for row in rows:
        batch.append(row)
        byte_count += sum(map(sys.getsizeof, row))
        if byte_count > _BATCH_BYTES:
            send_message(output, Batch(batch, is_last=False))
            batch, byte_count = [], 0
    return batch


def _exit_with_parent(parent_id: int) -> None:
    while os.getppid() == parent_id:
        time.sleep(1)
    os._exit(1)


def _set_exit_timer(seconds: float) -> None:
    """SIGALRM terminates an orphaned query even if it holds the GIL. 0 cancels the timer."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)
