"""The base class of the server backends: a connection pool, timeouts and retries."""

import socket
import time
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import BoundedSemaphore, Event, Timer
from typing import Any, Protocol

from sqlglot import exp

from dail_sql.databases.backend import Backend
from dail_sql.databases.base import Result, Row, RowConsumer, collect_rows
from dail_sql.databases.urls import ConnectionUrl
from dail_sql.errors import DailError, DatabaseError, InputError, QueryError, QueryFailed
from dail_sql.limits import build_timeout_error
from dail_sql.progress import interrupt_on_cancel
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.stored_objects import check_stored_objects

CONNECT_TIMEOUT = 10
CATALOG_TIMEOUT = 60.0
MAX_TIMEOUT = 2_000_000.0  # Servers store it as 32-bit milliseconds.
_BEGIN_TIMEOUT = 2.0
_GRACE_SECONDS = 1.0
_MAX_ATTEMPTS = 3
_RETRY_DELAY_SECONDS = 0.1
_MAX_ROW_LIMIT = 2**63 - 1
_MAX_CONNECTIONS = 8


class TransientError(DatabaseError):
    """The server aborted a valid query because of concurrent activity. A retry may succeed."""


class _Closable(Protocol):
    def close(self) -> None: ...


class PooledDatabase[Connection: _Closable](Backend):
    is_server = True
    _reflection_backoff = 20  # A new partition changes the version, but not the schema.
    _driver_errors: tuple[type[Exception], ...]

    def __init__(self, url: ConnectionUrl) -> None:
        super().__init__()
        self._url = url
        self._engine_name = get_dialect(self.dialect).display_name
        self._idle_connections: list[Connection] = []
        self._busy_connections: set[Connection] = set()
        self._semaphore = BoundedSemaphore(_MAX_CONNECTIONS)
        try:
            self._idle_connections.append(self._open_connection())
        except DatabaseError as error:
            raise InputError(str(error)) from None

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _begin_query(self, connection: Connection, timeout: float, row_limit: int | None) -> None:
        """Make the connection read-only, and set its statement timeout."""

    @abstractmethod
    def _begin_catalog_query(self, connection: Connection) -> None:
        """Prepare for `_fetch_catalog_rows`, and raise if the connection is broken."""

    @abstractmethod
    def _end_query(self, connection: Connection) -> bool:
        """Reset the connection's state, and return whether it is reusable."""

    @abstractmethod
    def _cancel_query(self, connection: Connection) -> None:
        """Cancel the running query on the server. May be called from another thread."""

    @abstractmethod
    def _get_file_descriptor(self, connection: Connection) -> int: ...

    @abstractmethod
    def _run_query[T](
        self, connection: Connection, sql: str, consume: RowConsumer[T], row_limit: int | None
    ) -> T:
        """Pass the rows to `consume`, which reads at most `row_limit` of them."""

    @abstractmethod
    def _fetch_catalog_rows(
        self, connection: Connection, sql: str, parameters: Any
    ) -> Sequence[Row]:
        """Run the backend's own `sql`, read-only and under `CATALOG_TIMEOUT`."""

    @abstractmethod
    def _translate_error(self, error: Exception, timeout: float) -> DailError: ...

    def get_schema_version(self) -> Hashable:
        self.get_schema()
        return self._schema_version

    def check_query(self, sql: str, tree: exp.Expr | None) -> None:
        check_stored_objects(sql, self.dialect, self.find_stored_objects)

    def execute(self, sql: str, max_rows: int | None, timeout: float) -> Result:
        consume = partial(collect_rows, max_rows=max_rows)
        row_limit = None if max_rows is None else min(max_rows + 1, _MAX_ROW_LIMIT)
        deadline, remaining = time.monotonic() + timeout, timeout
        for _ in range(_MAX_ATTEMPTS - 1):
            try:
                return self._execute_once(sql, consume, row_limit, remaining)
            except TransientError:
                remaining = round(deadline - time.monotonic() - _RETRY_DELAY_SECONDS, 3)
                if remaining <= 0:
                    raise
                time.sleep(_RETRY_DELAY_SECONDS)
        return self._execute_once(sql, consume, row_limit, remaining)

    def execute_stream[T](self, sql: str, consume: RowConsumer[T], timeout: float) -> T:
        """A transient error is not retried, since `consume` may already have written rows."""
        return self._execute_once(sql, consume, None, timeout)

    def _execute_once[T](
        self, sql: str, consume: RowConsumer[T], row_limit: int | None, timeout: float
    ) -> T:
        with self._use_connection(timeout, row_limit) as connection:
            deadline = time.monotonic() + timeout
            result = self._run_query(connection, sql, consume, row_limit)
            if time.monotonic() > deadline:  # MySQL's SLEEP and BENCHMARK stop with no error.
                raise build_timeout_error(timeout)
            return result

    def close(self) -> None:
        for connection in list(self._busy_connections):
            with suppress(*self._driver_errors):
                self._cancel_query(connection)
        with suppress(IndexError):
            while True:
                self._discard_connection(self._idle_connections.pop())

    def _query_catalog(self, sql: str, parameters: Any = None) -> Sequence[Row]:
        with self._use_catalog_connection() as connection:
            return self._fetch_catalog_rows(connection, sql, parameters)

    @contextmanager
    def _use_catalog_connection(self) -> Iterator[Connection]:
        try:
            with self._borrow_connection(self._begin_catalog_query, CATALOG_TIMEOUT) as connection:
                yield connection
        except QueryError as error:
            raise DatabaseError(f"Can't read {self._engine_name}'s catalog: {error}") from None

    @contextmanager
    def _use_connection(self, timeout: float, row_limit: int | None = None) -> Iterator[Connection]:
        timeout = min(timeout, MAX_TIMEOUT)
        begin = partial(self._begin_query, timeout=timeout, row_limit=row_limit)
        with (
            self._borrow_connection(begin, timeout) as connection,
            interrupt_on_cancel(lambda: self._cancel_query(connection)),
        ):
            yield connection

    @contextmanager
    def _borrow_connection(
        self, begin: Callable[[Connection], None], timeout: float
    ) -> Iterator[Connection]:
        with self._semaphore:
            connection, timed_out = self._acquire_connection(begin), Event()
            self._busy_connections.add(connection)
            try:
                with self._enforce_timeout(connection, timeout, timed_out):
                    yield connection
            except self._driver_errors as error:
                if timed_out.is_set():
                    raise build_timeout_error(timeout) from None
                raise self._translate_error(error, timeout) from None
            except UnicodeError:
                raise QueryFailed("The query or its result is not valid Unicode.") from None
            finally:
                self._busy_connections.discard(connection)
                self._release_connection(connection)

    def _acquire_connection(self, begin: Callable[[Connection], None]) -> Connection:
        """Return a connection that is ready for a query, skipping idle ones that are broken."""
        while True:
            try:
                connection, is_new = self._idle_connections.pop(), False
            except IndexError:
                connection, is_new = self._open_connection(), True
            try:
                with self._enforce_timeout(connection, _BEGIN_TIMEOUT, Event()):
                    begin(connection)
            except self._driver_errors as error:
                self._discard_connection(connection)
                if is_new:
                    raise self._build_connection_error(error) from None
            else:
                return connection

    def _release_connection(self, connection: Connection) -> None:
        with suppress(*self._driver_errors):
            if self._end_query(connection):
                self._idle_connections.append(connection)
                return
        self._discard_connection(connection)

    def _discard_connection(self, connection: Connection) -> None:
        with suppress(*self._driver_errors):
            connection.close()

    @contextmanager
    def _enforce_timeout(
        self, connection: Connection, timeout: float, timed_out: Event
    ) -> Iterator[None]:
        """Shut down the socket of a server that has not responded by its own timeout."""

        def shut_down_socket() -> None:
            timed_out.set()
            with suppress(OSError, *self._driver_errors):
                descriptor = socket.dup(self._get_file_descriptor(connection))
                with socket.socket(fileno=descriptor) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)

        timer = Timer(timeout + _GRACE_SECONDS, shut_down_socket)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _open_connection(self) -> Connection:
        failures: tuple[type[Exception], ...] = (*self._driver_errors, OSError, ValueError)
        try:
            return self._connect()
        except failures as error:
            raise self._build_connection_error(error, "Can't connect to") from None

    def _build_connection_error(
        self, error: Exception, summary: str = "Lost the connection to"
    ) -> DatabaseError:
        text = str(error.args[-1] if error.args else error)
        cause = self._url.redact_password(text.strip().partition("\n")[0].rstrip("."))
        return DatabaseError(f"{summary} {self._engine_name}: {cause}.")

    def _build_server_error(self, message: str, *, is_transient: bool) -> DatabaseError:
        """Return the error for a failure that the server's state caused, not the query's text."""
        message = f"{self._engine_name} could not complete the query: {message.rstrip('.')}."
        return TransientError(message) if is_transient else DatabaseError(message)
