"""The SQLite worker: runs queries on one connection, and translates their errors."""

import sqlite3
import sys
import time
from contextlib import closing, suppress
from functools import lru_cache
lazy import re
lazy import resource

from dail_sql.errors import DailError, DatabaseError, QueryFailed, QueryRefused
from dail_sql.limits import (
    build_result_size_error,
    build_spill_error,
    build_timeout_error,
    get_query_memory_limit,
    get_spill_limit,
)
from dail_sql.workers.protocol import Cursor, serve_requests
from dail_sql.workers.sqlite_connection import (
    ReadOnlyConnection,
    SQLiteSource,
    get_file_stamps,
    open_connection,
)

DESCRIBE_TABLES = "\0describe tables"
"""A pseudo-query that returns each table's name, `table_xinfo` rows and `foreign_key_list` rows."""

_PROGRESS_INTERVAL_STEPS = 2_000
_QUOTED_TOKEN = r"""(?s)'[^']*'|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?(?:\*/|\Z)|"((?:[^"]|"")*)\""""
_POSIX_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


class SQLiteEngine:
    _source: SQLiteSource

    def __init__(self) -> None:
        self._connection: ReadOnlyConnection | None = None
        self._pattern_error = ""

    def open(self, source: SQLiteSource) -> None:
        self.close()
        self._source = source

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def execute(self, sql: str, timeout: float) -> Cursor:
        deadline = time.monotonic() + timeout
        connection = self._get_connection()
        connection.set_progress_handler(
            lambda: time.monotonic() > deadline, _PROGRESS_INTERVAL_STEPS
        )
        self._pattern_error = ""
        try:
            if sql == DESCRIBE_TABLES:
                yield from _describe_tables(connection)
                return
            if '"' in sql and not self._source.allows_double_quoted_strings:
                _check_quoted_names(connection, sql)
            with closing(connection.execute(sql)) as cursor:
                yield tuple(column[0] for column in cursor.description or ())
                yield from cursor
        except (sqlite3.Error, ValueError) as error:
            raise self._translate_error(error, connection, sql, timeout) from None
        finally:
            # An idle WAL connection stops the last writer from checkpointing and deleting the
            # log, which SQLite would then apply to a file that replaces this one.
            if connection.is_wal:
                self.close()
            stamp = connection.unlocked_stamp
            if stamp and stamp != get_file_stamps(self._source.path):
                raise DatabaseError(f"{self._source.path} changed during the query. Try again.")

    def _get_connection(self) -> ReadOnlyConnection:
        if self._connection is None:
            try:
                self._connection = open_connection(self._source)
            except sqlite3.Error as error:
                raise self._build_read_error(error) from None
            self._connection.create_function("regexp", 2, self._match_regexp, deterministic=True)
        return self._connection

    def _match_regexp(self, pattern: object, value: object) -> bool | None:
        if pattern is None or value is None:
            return None
        try:
            regex = _compile_pattern(_convert_to_text(pattern))
            return regex.search(_convert_to_text(value)) is not None
        except re.PatternError as error:
            self._pattern_error = str(error)
            raise

    def _translate_error(
        self, error: Exception, connection: sqlite3.Connection, sql: str, timeout: float
    ) -> DailError:
        extended_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        code = extended_code & 0xFF
        if code == sqlite3.SQLITE_INTERRUPT:
            return build_timeout_error(timeout)
        if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or "not authorized" in str(error):
            return QueryRefused("Refused: only read-only queries run.")
        if code == sqlite3.SQLITE_TOOBIG:
            return build_result_size_error()
        if code == sqlite3.SQLITE_FULL or extended_code == sqlite3.SQLITE_IOERR_WRITE:
            return build_spill_error()
        if code not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_RANGE):
            return self._build_read_error(error)
        if self._pattern_error:
            cause = "the REGEXP pattern is invalid"
            return QueryFailed(f"{cause}: {self._pattern_error}", cause)
        try:
            connection.execute(f"EXPLAIN {sql}").close()
        except sqlite3.Error, ValueError:  # It failed before reading a row, so it quotes none.
            return QueryFailed(str(error))
        return QueryFailed(str(error), "a function or cast failed on a stored value")

    def _build_read_error(self, error: Exception) -> DatabaseError:
        return DatabaseError(f"Can't read {self._source.path} as a SQLite database: {error}.")


def _check_quoted_names(connection: sqlite3.Connection, sql: str) -> None:
    """Raise if SQLite would read a double-quoted name in `sql` as a string.

    Compiles `sql` with backticks, which always quote a name. Turning off SQLITE_DBCONFIG_DQS_DML
    would also break every stored view that contains a double-quoted string.
    """
    names = set()

    def requote(token: re.Match[str]) -> str:
        if token[1] is None:
            return token[0]
        name = token[1].replace('""', '"')
        names.add(name)
        return " `" + name.replace("`", "``") + "` "

    requoted = re.sub(_QUOTED_TOKEN, requote, sql)
    if not names:
        return
    prefix = "" if re.match(r"(?i)\s*EXPLAIN\b", sql) else "EXPLAIN "
    try:
        connection.execute(prefix + requoted).close()
    except sqlite3.OperationalError as error:
        # Running `sql` itself reports any other error.
        name = str(error).removeprefix("no such column: ")
        if name in names:
            raise QueryFailed(
                f'{error}. "{name}" in double quotes is a name; a string takes single quotes.'
            ) from None


def _describe_tables(connection: sqlite3.Connection) -> Cursor:
    yield "name", "columns", "foreign_keys"
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    for (name,) in connection.execute(listing).fetchall():
        quoted_name = '"' + name.replace('"', '""') + '"'
        try:
            columns = connection.execute(f"PRAGMA table_xinfo({quoted_name})").fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_INTERRUPT):
                raise
            continue  # A view of a dropped table, or a virtual table whose module is missing.
        keys = connection.execute(f"PRAGMA foreign_key_list({quoted_name})").fetchall()
        yield name, columns, keys


@lru_cache(maxsize=64)
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    for posix_class, characters in _POSIX_CLASSES.items():
        pattern = pattern.replace(posix_class, characters)
    return re.compile(pattern)


def _convert_to_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def main(_temp_directory: str) -> None:
    # Half of the limit, because Python copies each value of a row.
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA hard_heap_limit = {get_query_memory_limit() // 2}")
    if sys.platform != "win32":
        with suppress(ValueError):  # The inherited limit is lower.
            resource.setrlimit(resource.RLIMIT_FSIZE, (get_spill_limit(), get_spill_limit()))
    serve_requests(SQLiteEngine())
