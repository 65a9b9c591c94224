"""The DuckDB worker: runs one SELECT at a time, on an engine that can open no other file."""

import os
import re
import time
from contextlib import closing, suppress
from threading import Timer

import duckdb

from dail_sql.errors import DailError, DatabaseError, QueryFailed, QueryRefused
from dail_sql.limits import (
    build_memory_error,
    build_spill_error,
    build_timeout_error,
    get_query_memory_limit,
    get_spill_limit,
)
from dail_sql.workers.duckdb_source import ENGINE_CONFIG, PLAN_MARKER, DuckDBSource, get_first_line
from dail_sql.workers.duckdb_values import fetch_rows
from dail_sql.workers.protocol import Cursor, serve_requests

_LOCK_TIMEOUT = 2.0
_BUFFER_FRACTION = 0.7
"""The rest of the memory limit is for the interpreter and DuckDB's untracked allocations."""
_MIN_BYTES_PER_THREAD = 125_000_000  # DuckDB's documented minimum.
_QUERY_STARTS = (b"select", b"with", b"from", b"pivot", b"(")
_PLAN_PREFIX = re.compile(rf"{PLAN_MARKER}(EXPLAIN \(FORMAT \w+\) )")
_LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".wal.recovery")


class DuckDBEngine:
    _source: DuckDBSource

    def __init__(self, temp_directory: str) -> None:
        self._temp_directory = temp_directory
        self._engine: duckdb.DuckDBPyConnection | None = None
        self._catalog: str | None = None
        """The quoted name of the attached file, if one is attached."""
        self._detach_timer: Timer | None = None

    def open(self, source: DuckDBSource) -> None:
        self._cancel_detach()
        if self._engine:
            if _list_allowed_paths(source) != _list_allowed_paths(self._source):
                self.close()
            elif source.version != self._source.version:
                self._detach_file()
        self._source = source
        self._engine = self._engine or self._create_engine()
        self._catalog = self._catalog or self._attach_file(self._engine)

    def close(self) -> None:
        self._cancel_detach()
        if self._engine:
            self._engine.close()
        self._engine = self._catalog = None

    def execute(self, sql: str, timeout: float) -> Cursor:
        assert self._engine
        try:
            with closing(self._engine.cursor()) as cursor:
                cursor.execute(f"USE {self._catalog}")
                yield from self._run_select(cursor, sql, timeout)
        finally:
            if self._source.detach_delay == 0:
                self._detach_file()
            elif self._source.detach_delay:
                self._detach_timer = Timer(self._source.detach_delay, self._detach_file)
                self._detach_timer.start()

    def _run_select(self, cursor: duckdb.DuckDBPyConnection, sql: str, timeout: float) -> Cursor:
        prefix = ""
        if match := _PLAN_PREFIX.match(sql):
            prefix, sql = match[1], sql[match.end() :]
        try:
            # A read-only database still lets COPY, ATTACH and several statements through.
            statements = cursor.extract_statements(sql)
            if len(statements) != 1 or not _is_query(statements[0]):
                raise QueryRefused("Refused: only one read-only query runs.")
            milliseconds = max(1, round(timeout * 1000))
            cursor.execute(
                f"BEGIN TRANSACTION READ ONLY; SET SESSION max_execution_time = {milliseconds}"
            )
            if not prefix:
                yield from fetch_rows(cursor, statements[0])
            elif statements[0].type.name == "SELECT":
                rows = cursor.execute(prefix + sql).fetchall()
                yield tuple(column[0] for column in cursor.description)
                yield from rows
            else:
                raise QueryRefused("Refused: EXPLAIN of a PIVOT needs an IN list.")
        except (duckdb.Error, RuntimeError, ValueError, OverflowError, TypeError) as error:
            raise self._translate_error(error, cursor, sql, timeout) from None

    def _create_engine(self) -> duckdb.DuckDBPyConnection:
        buffer_bytes = int(get_query_memory_limit() * _BUFFER_FRACTION)
        thread_count = min(os.process_cpu_count() or 1, buffer_bytes // _MIN_BYTES_PER_THREAD)
        engine = duckdb.connect(
            config={
                **ENGINE_CONFIG,
                "temp_directory": self._temp_directory,
                "memory_limit": f"{buffer_bytes}B",
                "threads": max(1, thread_count),
            }
        )
        paths = ", ".join(_quote_text(path, "'") for path in _list_allowed_paths(self._source))
        return engine.execute(
            f"SET max_temp_directory_size = '{get_spill_limit()}B'; SET allowed_paths = [{paths}];"
            "SET allowed_configs = ['max_execution_time'];"
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    def _attach_file(self, engine: duckdb.DuckDBPyConnection) -> str:
        deadline = time.monotonic() + _LOCK_TIMEOUT
        path, name = self._source.display_path, self._source.name
        path_literal = _quote_text(self._source.path, "'")
        while True:
            # Views may reference the file's name, so it is the catalog name unless a schema has it.
            catalog = _quote_text(name, '"')
            try:
                if name.lower() not in ("memory", "main", "system", "temp"):
                    engine.execute(f"ATTACH {path_literal} AS {catalog} (READ_ONLY)")
                    conflict = f"lower(schema_name) = lower({_quote_text(name, "'")})"
                    if not engine.execute(f"FROM duckdb_schemas() WHERE {conflict}").fetchall():
                        return catalog
                    engine.execute(f"DETACH {catalog}")
                name += "_db"
            except duckdb.Error as error:
                if not any(text in str(error) for text in ("set lock", "handle conflict")):
                    raise DatabaseError(f"Can't read {path}: {get_first_line(error)}.") from None
                if time.monotonic() > deadline:
                    raise DatabaseError(
                        f"{path} is locked: a program has it open for writing. "
                        "Close that connection, or open it with read_only."
                    ) from None
                time.sleep(0.1)

    def _detach_file(self) -> None:
        catalog, self._catalog = self._catalog, None
        if self._engine and catalog:
            try:
                self._engine.execute(f"DETACH {catalog}")
            except duckdb.Error:  # A fatal error invalidated the engine.
                self._engine.close()
                self._engine = None

    def _cancel_detach(self) -> None:
        if self._detach_timer:
            self._detach_timer.cancel()
            self._detach_timer.join()

    def _translate_error(
        self, error: Exception, cursor: duckdb.DuckDBPyConnection, sql: str, timeout: float
    ) -> DailError:
        message = str(error).partition("\n\nLINE ")[0].strip()
        if isinstance(error, duckdb.InterruptException) or "maximum execution time" in message:
            return build_timeout_error(timeout)
        if isinstance(error, duckdb.PermissionException):
            return QueryRefused("Refused: the query reaches outside the database.")
        if isinstance(error, duckdb.TransactionException) or "read-only mode" in message:
            return QueryRefused("Refused: only read-only queries run.")
        if isinstance(error, duckdb.IOException | duckdb.FatalException):
            return DatabaseError(
                f"Can't read {self._source.display_path}: {get_first_line(error)}."
            )
        if isinstance(error, duckdb.OutOfMemoryException) or "Out of Memory Error" in message:
            is_spill = "max_temp_directory_size" in message
            return build_spill_error() if is_spill else build_memory_error()
        with suppress(duckdb.Error):
            cursor.rollback()
        try:
            cursor.sql(sql)  # Binds names and types, and reads no row.
        except (duckdb.Error, TypeError) as bind_error:
            # The later lines suggest names, which may be those of hidden columns.
            return QueryFailed(message, get_first_line(bind_error))
        return QueryFailed(message, "a function or cast failed on a value")


def _is_query(statement: duckdb.Statement) -> bool:
    if statement.type.name != "MULTI":
        return statement.type.name == "SELECT"
    # A PIVOT with no IN list first creates a temporary type. So does a COPY of one.
    start = duckdb.tokenize(statement.query)[0][0]
    return statement.query.encode()[start:].lower().startswith(_QUERY_STARTS)


def _list_allowed_paths(source: DuckDBSource) -> list[str]:
    logs = (source.path + suffix for suffix in _LOG_SUFFIXES)
    return [source.path, *logs, *source.readable_paths]


def _quote_text(text: str, quote_character: str) -> str:
    return quote_character + text.replace(quote_character, quote_character * 2) + quote_character


def main(temp_directory: str) -> None:
    serve_requests(DuckDBEngine(temp_directory))
