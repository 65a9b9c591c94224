"""A DuckDB database file, which other programs may write between queries."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dail_sql.databases.duckdb.base import DuckDBBase
from dail_sql.databases.in_worker import get_file_stamp
from dail_sql.errors import DatabaseError
from dail_sql.workers.duckdb_source import DuckDBSource

_LARGE_TABLE_COUNT = 100
_DETACH_DELAY_SECONDS = 0.5


class DuckDBDatabase(DuckDBBase):
    """A read lock blocks all writers, so the file is attached only during queries."""

    def get_version(self) -> str:
        path = self._input_path.resolve()
        stamp = get_file_stamp(path)
        with suppress(DatabaseError):  # Until a checkpoint, a commit touches only the log.
            stamp += get_file_stamp(Path(f"{path}.wal"))
        return str(stamp)

    @contextmanager
    def _use_source(self) -> Iterator[DuckDBSource]:
        version, path = self.get_version(), str(self._input_path.resolve())
        # A large catalog is slow to load, and queries come in bursts.
        is_large = self._schema and len(self._schema.tables) > _LARGE_TABLE_COUNT
        delay = _DETACH_DELAY_SECONDS if is_large else 0
        yield DuckDBSource(self._owner, version, path, self._input_path.stem, path, (), delay)
