"""MySQL and MariaDB: one statement at a time, in a session that is read-only."""

import re
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from math import ceil
from threading import Event, Timer
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from dail_sql.databases.backend import VersionedCache, build_range_sample
from dail_sql.databases.base import Result, Row, RowConsumer, collect_rows
from dail_sql.databases.catalog_scope import read_once
from dail_sql.databases.mysql import catalog, errors, functions, statistics
from dail_sql.databases.mysql.driver import BoundedConnection, set_converters
from dail_sql.databases.mysql.options import build_settings
from dail_sql.databases.pooled import CATALOG_TIMEOUT, CONNECT_TIMEOUT, MAX_TIMEOUT, PooledDatabase
from dail_sql.databases.statistics import Statistics, filter_statistics
from dail_sql.databases.urls import ConnectionUrl
from dail_sql.errors import DailError, DatabaseError, InputError, QueryFailed, QueryRefused
from dail_sql.limits import MAX_RESULT_BYTES, build_timeout_error
from dail_sql.schema import Column, Table
from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.quoting import quote_identifier, quote_table
from dail_sql.sql.stored_objects import StoredObject

type Connection = Any  # Abandoning a result needs PyMySQL's private attributes.

_REFLECTION_INTERVAL_SECONDS = 60
# Others are dropped: ANSI_QUOTES or NO_BACKSLASH_ESCAPES would lex SQL differently from the guard.
_ALLOWED_MODES = {"ONLY_FULL_GROUP_BY", "NO_UNSIGNED_SUBTRACTION", "PIPES_AS_CONCAT"}
_SCHEMA_COUNTERS = tuple(
    """Com_create_table Com_alter_table Com_drop_table Com_rename_table Com_create_view
    Com_drop_view Com_create_db Com_drop_db Com_create_function Com_alter_function
    Com_drop_function Com_grant Com_revoke Com_revoke_all Com_grant_roles Com_grant_role""".split()
)
_DATA_COUNTERS = tuple(
    """Com_insert Com_insert_select Com_replace Com_replace_select Com_update Com_update_multi
    Com_delete Com_delete_multi Com_load Com_truncate Com_commit""".split()
)
_BINARY_TYPE = re.compile(r"blob|binary|geom|point|linestring|polygon|vector")
_MAX_SCANNED_ROWS = 2_000_000
_MAX_RECURSION_DEPTH = 2**32 - 1


class MySQLDatabase(PooledDatabase[Connection]):
    dialect = "mysql"
    read_lineage = staticmethod(catalog.read_lineage)
    _driver_errors = (pymysql.MySQLError,)

    def __init__(self, url: ConnectionUrl) -> None:
        if url.database.lower() in catalog.SYSTEM_DATABASES:
            raise InputError(f"The URL names the system database {url.database!r}. Use another.")
        self._settings = build_settings(url)
        self._server_start_time = 0
        self._functions_query = VersionedCache[str]()
        super().__init__(url)
        connection = self._idle_connections[0]  # An option file may have set these.
        host = connection.unix_socket or f"{connection.host}:{connection.port}"
        user = connection.user.decode() if isinstance(connection.user, bytes) else connection.user
        self.identity = f"mysql://{user}@{host}/{url.database}"

    def get_version(self) -> str:
        return str(self._get_counters(_SCHEMA_COUNTERS + _DATA_COUNTERS))

    def get_namespace(self, table: Table) -> str:
        return table.namespace or self._url.database

    def find_stored_objects(self, fragments: Sequence[LexedSql]) -> list[StoredObject]:
        # Not cached by version: a statement is counted before it changes a definition.
        def fetch(sql: str, parameters: Any = None) -> Sequence[Row]:
            key = self, sql, repr(parameters)
            return read_once(key, lambda: self._query_catalog(sql, parameters))

        def list_registered() -> list[str]:
            counters = self._get_counters(_SCHEMA_COUNTERS)
            sql = self._functions_query.get_value(counters, self._build_functions_query)
            return [name for (name,) in fetch(sql)] if sql else []

        objects = catalog.find_stored_objects(fetch, fragments)
        return objects + functions.find_loadable_functions(list_registered, fragments)

    def _build_functions_query(self) -> str:
        """Return a query of those catalogs of loadable functions that the account can read."""
        readable = []
        for sql in functions.CATALOG_QUERIES:
            with (
                suppress(QueryFailed),
                self._borrow_connection(self._begin_catalog_query, CATALOG_TIMEOUT) as connection,
            ):
                self._fetch_rows(connection, sql)
                readable.append(sql)
        return " UNION ALL ".join(readable)

    def estimate_row_counts(self) -> Mapping[str, int]:
        has_database, schema = bool(self._url.database), self.get_schema()
        rows = self._query_catalog(statistics.build_row_counts_query(has_database=has_database))
        counts = {(table if has_database else f"{ns}.{table}"): n for ns, table, _, n, _ in rows}
        return {key: n for key, n in counts.items() if n is not None and schema.get_table(key)}

    def read_statistics(self, max_length: int, timeout: float) -> Statistics:
        has_database = bool(self._url.database)
        sql = statistics.build_query(has_database=has_database, has_histograms=not self._is_mariadb)
        rows = self.execute(sql, None, timeout).rows
        parsed = statistics.parse_statistics(rows, max_length, has_database=has_database)
        return filter_statistics(parsed, self.get_schema())

    def _read_plan(self, sql: str, timeout: float) -> Result:
        """The optimizer runs constant subqueries, and max_execution_time covers only a SELECT."""
        timed_out = Event()

        def cancel_query() -> None:
            timed_out.set()
            with suppress(pymysql.MySQLError):
                self._cancel_query(connection)

        with self._use_connection(timeout) as connection:
            timer = Timer(min(timeout, MAX_TIMEOUT), cancel_query)
            timer.start()
            try:
                return self._run_query(connection, sql, partial(collect_rows, max_rows=None), None)
            finally:
                timer.cancel()
                timer.join()  # A late KILL would stop the connection's next query.
                if timed_out.is_set():
                    raise build_timeout_error(timeout)

    def _cast_to_text(self, column: Column, identifier: str) -> str:
        if _BINARY_TYPE.search(column.type):
            return f"CASE WHEN {identifier} IS NOT NULL THEN '' END"
        return f"CAST({identifier}{' + 0' if column.type.startswith('bit') else ''} AS CHAR)"

    def _draw_sample(
        self, table: Table, projection: str, row_limit: int, timeout: float
    ) -> tuple[Sequence[Row], int]:
        source = quote_table(table, self.dialect)
        plan = self._read_plan(f"EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM {source}", timeout)
        row_count = int(plan.rows[0][plan.columns.index("rows")] or 0)
        if table.primary_key:
            key = quote_identifier(table.primary_key[0], self.dialect)
            bounds = self.execute(f"SELECT min({key}), max({key}) FROM {source}", 1, timeout)
            if sql := build_range_sample(source, projection, key, bounds.rows[0], row_limit):
                rows = self.execute(sql, None, timeout).rows
                if len(rows) > row_limit // 4:
                    return rows, row_count
        # With no integer key, only a scan reaches the later rows.
        share = row_limit / max(row_limit, min(row_count, _MAX_SCANNED_ROWS))
        sql = f"SELECT {projection} FROM {source} WHERE RAND(0) < {share:f}"
        max_rows = row_limit if row_count > _MAX_SCANNED_ROWS else 2 * row_limit
        return self.execute(sql, max_rows, timeout).rows, row_count

    def _get_counters(self, names: tuple[str, ...]) -> Hashable:
        """Read the server's statement counters, which is much cheaper than polling each table."""
        sql = "SHOW GLOBAL STATUS WHERE Variable_name IN %s"
        all_names = _SCHEMA_COUNTERS + _DATA_COUNTERS
        counts = read_once((self, "counters"), lambda: self._query_catalog(sql, [all_names]))
        return self._server_start_time, *(count for name, count in counts if name in names)

    def _read_schema_version(self) -> Hashable:
        # A statement is counted when it starts, so the end of a long ALTER TABLE is not.
        interval = time.monotonic() // _REFLECTION_INTERVAL_SECONDS
        return self._get_counters(_SCHEMA_COUNTERS), interval

    def _reflect_tables(self) -> tuple[Table, ...]:
        return catalog.reflect_tables(self._query_catalog, self._url.database)

    def _connect(self) -> Connection:
        # The driver's connect_timeout ends before the server's greeting.
        timeout = self._settings["connect_timeout"]
        try:
            connection: Connection = BoundedConnection(**self._settings, read_timeout=timeout)
        except RuntimeError as error:  # A package that the authentication plugin needs is missing.
            raise ValueError(str(error)) from None
        self._is_mariadb = "mariadb" in connection.get_server_info().lower()
        modes, now = self._fetch_rows(connection, "SELECT @@sql_mode, UNIX_TIMESTAMP()")[0]
        uptime = self._fetch_rows(connection, "SHOW GLOBAL STATUS LIKE 'Uptime'")
        self._server_start_time = now - int(uptime[0][1]) if uptime else 0
        # By default, a long GROUP_CONCAT is truncated, and recursion stops at 1,000 iterations.
        statement = f"SET SESSION sql_mode = %s, group_concat_max_len = {MAX_RESULT_BYTES + 1}"
        recursion_limits = ("cte_max_recursion_depth", "max_recursive_iterations")
        names = (*recursion_limits, "transaction_read_only")
        rows = self._fetch_rows(connection, "SHOW VARIABLES WHERE Variable_name IN %s", [names])
        variables = {name for name, _ in rows}
        for name in variables.intersection(recursion_limits):
            statement += f", {name} = {_MAX_RECURSION_DEPTH}"
        has_new_name = "transaction_read_only" in variables  # MariaDB 11.1 renamed it.
        connection.read_only_variable = "transaction_read_only" if has_new_name else "tx_read_only"
        sql_mode = ",".join(_ALLOWED_MODES.intersection(modes.split(",")))
        self._fetch_rows(connection, statement, [sql_mode])
        connection._read_timeout = None
        return connection

    def _begin_query(self, connection: Connection, timeout: float, row_limit: int | None) -> None:
        milliseconds = max(1, ceil(timeout * 1000))  # 0 would mean no limit.
        if self._is_mariadb:
            limit = f"max_statement_time = {milliseconds / 1000}"
        else:
            limit = f"max_execution_time = {milliseconds}"
        connection.has_catalog_settings = False
        connection.query(
            f"SET SESSION {connection.read_only_variable} = 1, {limit}, "
            f"sql_select_limit = {row_limit or 2**63}"
        )

    def _begin_catalog_query(self, connection: Connection) -> None:
        if connection.has_catalog_settings:
            connection.ping(reconnect=False)
        else:
            self._begin_query(connection, CATALOG_TIMEOUT, None)
            connection.has_catalog_settings = True

    def _end_query(self, connection: Connection) -> bool:
        return bool(connection.open)

    def _cancel_query(self, connection: Connection) -> None:
        with closing(pymysql.connect(**self._settings, read_timeout=CONNECT_TIMEOUT)) as control:
            control.query(f"KILL QUERY {connection.thread_id():d}")

    def _get_file_descriptor(self, connection: Connection) -> int:
        return int(connection._sock.fileno()) if connection.open else -1

    def _fetch_catalog_rows(
        self, connection: Connection, sql: str, parameters: Any
    ) -> Sequence[Row]:
        return self._fetch_rows(connection, sql, parameters)

    def _fetch_rows(
        self, connection: Connection, sql: str, parameters: Any = None
    ) -> Sequence[Row]:
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return tuple(cursor.fetchall())

    def _run_query[T](
        self, connection: Connection, sql: str, consume: RowConsumer[T], row_limit: int | None
    ) -> T:
        cursor, has_ended = connection.cursor(SSCursor), False
        try:
            cursor.execute(sql)
            set_converters(connection)
            result = consume([column[0] for column in cursor.description or ()], cursor)
            with suppress(pymysql.MySQLError):
                has_ended = cursor.fetchone() is None  # LIMIT overrides sql_select_limit.
            if has_ended and connection._result.warning_count:
                warnings = self._fetch_rows(connection, "SHOW WARNINGS LIMIT 1024")
                errors.check_warnings(warnings)
            return result
        except pymysql.MySQLError as error:
            has_ended = True
            if errors.is_unclassified(error) and self._fails_to_prepare(connection, sql, error):
                raise errors.build_query_error(error, is_static=True) from None
            raise
        finally:
            # The driver would read all remaining rows when it is closed or garbage-collected.
            cursor.connection = None
            if connection._result:
                connection._result.unbuffered_active = False
            if not has_ended:
                with suppress(pymysql.MySQLError):
                    self._cancel_query(connection)
                self._discard_connection(connection)

    def _fails_to_prepare(self, connection: Connection, sql: str, error: Exception) -> bool:
        """Whether PREPARE, which reads no rows, reproduces `error`."""
        try:
            self._fetch_rows(connection, "PREPARE dail_probe FROM %s", [sql])
            self._fetch_rows(connection, "DEALLOCATE PREPARE dail_probe")
        except pymysql.MySQLError as prepare_error:
            return prepare_error.args == error.args
        return False

    def _translate_error(self, error: Exception, timeout: float) -> DailError:
        code, message = errors.split_error(error)
        if code in errors.TIMED_OUT:
            return build_timeout_error(timeout)
        if code == errors.CANCELLED:
            return DatabaseError("The query was cancelled.")
        if code in errors.CONNECTION_LOST:
            return self._build_connection_error(error)
        if code in errors.TRANSIENT | errors.SERVER_FAULTS:
            return self._build_server_error(message, is_transient=code in errors.TRANSIENT)
        if code in errors.READ_ONLY:
            return QueryRefused("Refused: only read-only queries run.")
        return errors.build_query_error(error, is_static=False)
