"""The base class of the backends whose engine runs in a worker process."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from dail_sql.databases.backend import Backend
from dail_sql.databases.base import Result, Row, RowConsumer, collect_rows
from dail_sql.errors import DailError, DatabaseError, InputError, QueryError
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.workers.pool import ProcessPool
from dail_sql.workers.protocol import Query


class WorkerDatabase(Backend):
    _pool: ProcessPool

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._input_path = path.absolute()  # A symbolic link may get a new target.
        self.path = path.resolve()
        self.identity = self._owner = str(self.path)
        try:
            self._check_readable()
        except DailError as error:
            self.close()
            raise InputError(str(error)) from None

    @abstractmethod
    def _check_readable(self) -> None: ...

    @abstractmethod
    def _use_source(self) -> AbstractContextManager[object]:
        """Yield what the worker opens to read the current data. Valid until the block ends."""

    def execute(self, sql: str, max_rows: int | None, timeout: float) -> Result:
        with self._use_source() as source:
            consume = partial(collect_rows, max_rows=max_rows)
            return self._pool.execute(source, Query(sql, max_rows, timeout), consume)

    def execute_stream[T](self, sql: str, consume: RowConsumer[T], timeout: float) -> T:
        with self._use_source() as source:
            return self._pool.execute(source, Query(sql, None, timeout), consume)

    def close(self) -> None:
        self._pool.close_source(self._owner)

    def _query_catalog(self, sql: str) -> Sequence[Row]:
        try:
            return self.execute(sql, None, DEFAULT_TIMEOUT).rows
        except QueryError as error:
            raise DatabaseError(f"Can't read the schema of {self.path}: {error}") from None


def get_file_stamp(path: Path) -> list[int]:
    try:
        status = path.stat()
    except OSError as error:
        raise DatabaseError(f"Can't read {path}: {error.strerror}.") from None
    # A replacement may reuse the inode and preserve the size and mtime, but not the ctime.
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
