"""A SQLite file, queried in a worker process."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from dail_sql.databases.backend import VersionedCache, build_range_sample
from dail_sql.databases.base import Database, Row
from dail_sql.databases.in_worker import WorkerDatabase, get_file_stamp
from dail_sql.databases.sqlite import catalog
from dail_sql.errors import QueryFailed, QueryTimeout
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.schema import Column, Table
from dail_sql.sql.guard import guard_query
from dail_sql.sql.quoting import quote_identifier
from dail_sql.workers.pool import SQLITE_WORKERS
from dail_sql.workers.sqlite import DESCRIBE_TABLES
from dail_sql.workers.sqlite_connection import SQLiteSource

_OFFSET_COUNT = 8  # Each offset scans the rows before it.


class SQLiteDatabase(WorkerDatabase):
    dialect = "sqlite"
    allows_double_quoted_strings = False
    """Whether an unknown "name" is a string, as Spider's queries and official scorer assume."""
    read_lineage = staticmethod(catalog.read_lineage)
    _pool = SQLITE_WORKERS

    def __init__(self, path: Path) -> None:
        self._resolved: tuple[list[int], str, Path] | None = None
        self._objects = VersionedCache[tuple[Row, ...]]()
        super().__init__(path)

    def get_version(self) -> str:
        return self._get_source().version

    def validate(self, sql: str) -> None:
        guard_query(sql, self.dialect)
        self.check_compiles(sql)

    def check_compiles(self, sql: str) -> None:
        self.execute(f"EXPLAIN {sql}", 0, DEFAULT_TIMEOUT)

    def _check_readable(self) -> None:
        self.execute("SELECT count(*) FROM sqlite_master", 1, DEFAULT_TIMEOUT)

    def _read_schema_version(self) -> tuple[Row, ...]:
        return self._objects.get_value(
            self.get_version(), lambda: tuple(self._query_catalog(catalog.OBJECTS))
        )

    def _reflect_tables(self) -> tuple[Table, ...]:
        return catalog.reflect_tables(
            self._read_schema_version(), self._query_catalog(DESCRIBE_TABLES)
        )

    def _cast_to_text(self, column: Column, identifier: str) -> str:
        return f"CASE typeof({identifier}) WHEN 'blob' THEN '' ELSE CAST({identifier} AS TEXT) END"

    def _draw_sample(
        self, table: Table, projection: str, row_limit: int, timeout: float
    ) -> tuple[Sequence[Row], int]:
        source = quote_identifier(table.name, self.dialect)
        row_count = 0
        with suppress(QueryTimeout):  # It reads every page of the table or of an index.
            row_count = self.execute(f"SELECT count(*) FROM {source}", 1, timeout / 4).rows[0][0]
        with suppress(QueryFailed):  # WITHOUT ROWID.
            bounds = f"SELECT (SELECT min(rowid) FROM {source}), (SELECT max(rowid) FROM {source})"
            low, high = self.execute(bounds, 1, timeout).rows[0]
            if sql := build_range_sample(source, projection, "rowid", (low, high), row_limit):
                rows = self.execute(sql, None, timeout).rows
                if len(rows) > row_limit // 4:
                    return rows, row_count or high - low + 1
        sql = " UNION ALL ".join(
            f"SELECT * FROM (SELECT {projection} FROM {source} LIMIT "
            f"{row_limit // _OFFSET_COUNT} OFFSET {index * row_count // _OFFSET_COUNT})"
            for index in range(_OFFSET_COUNT)
        )
        return self.execute(sql, None, timeout).rows if row_count else (), row_count

    def _use_source(self) -> AbstractContextManager[SQLiteSource]:
        return nullcontext(self._get_source())

    def _get_source(self) -> SQLiteSource:
        """The result changes with the file's data, which makes a worker reconnect."""
        stamp = get_file_stamp(self._input_path)
        resolved = self._resolved
        if resolved is None or resolved[0] != stamp:  # A symbolic link may have a new target.
            self.path = path = self._input_path.resolve()
            self._resolved = resolved = stamp, build_file_uri(path), path
        _, uri, path = resolved
        with suppress(OSError):  # In WAL mode, a commit touches only the log.
            log = os.stat(f"{path}-wal")  # noqa: PTH116  # Runs for every query.
            stamp = [*stamp, log.st_size, log.st_mtime_ns] if log.st_size else stamp
        return SQLiteSource(
            self._owner, str(stamp), str(path), uri, b"", self.allows_double_quoted_strings
        )


def allow_double_quoted_strings(database: Database) -> Database:
    """Make `database` accept a benchmark's "strings", if it is SQLite, and return it."""
    if isinstance(database, SQLiteDatabase):
        database.allows_double_quoted_strings = True
    return database


def build_file_uri(path: PurePath) -> str:
    """Unlike `Path.as_uri`, keep a UNC host out of the URI's authority, which SQLite rejects."""
    text = path.as_posix()
    if path.drive:
        text = re.sub(r"(?i)^//\?/UNC/", "//", text).removeprefix("//?/")
    prefix = "file://" if text.startswith("/") else "file:///"
    return prefix + quote(os.fsencode(text), safe="/:")
