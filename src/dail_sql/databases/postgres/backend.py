"""PostgreSQL: each query is a subquery in a read-only transaction that is rolled back."""

import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from hashlib import sha256
from math import ceil
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from dail_sql.databases.backend import VersionedCache
from dail_sql.databases.base import Result, Row, RowConsumer, collect_rows
from dail_sql.databases.catalog_scope import read_once
from dail_sql.databases.pooled import CATALOG_TIMEOUT, CONNECT_TIMEOUT, PooledDatabase
from dail_sql.databases.postgres import bounded_query, catalog, statistics, versions
from dail_sql.databases.postgres.stored_objects import StoredObjectIndex
from dail_sql.databases.postgres.values import register_loaders
from dail_sql.databases.statistics import Statistics, filter_statistics
from dail_sql.databases.urls import ConnectionUrl
from dail_sql.errors import DailError, DatabaseError, QueryFailed, QueryRefused
from dail_sql.limits import build_result_size_error, build_timeout_error
from dail_sql.schema import Column, Table
from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.quoting import quote_table
from dail_sql.sql.stored_objects import StoredObject

Connection = psycopg.Connection[Row]

_MAX_MESSAGE_LENGTH = 2_000
# SQLSTATE prefixes. A standby's recovery conflict is 40001 or 40P01.
_TRANSIENT_STATES = ("40", "55P03", "72000")
_SERVER_STATES = ("08", "53000", "53100", "53200", "53300", "57", "58", "F0", "XX001", "XX002")
_SCALAR_TYPE = re.compile(
    r"(text|character( varying)?|jsonb?|(small|big)int|integer|numeric|real|double precision"
    r"|boolean|date|time(stamp)?(tz)?|uuid|enum)(\(.*\))?"
)
_IGNORED_OPTIONS = ("pgbouncer", "connection_limit", "client_encoding")
_SEARCH_PATH_OPTIONS = ("schema", "currentSchema", "search_path")
# Settings are local to the transaction, so that they hold behind a pooler such as PgBouncer.
_SETTINGS = {
    "transaction_read_only": "on",
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "extra_float_digits": "3",
}
# pg_read_all_data can't access files or other sessions. It is set only if it sees the same data.
_DROP_SUPERUSER = """,
CASE WHEN NOT EXISTS (SELECT FROM pg_class WHERE relrowsecurity OR relkind = 'f')
  AND NOT EXISTS (SELECT FROM pg_proc WHERE oid >= 16384 AND probin IS NULL AND proacl IS NOT NULL
    AND NOT has_function_privilege('pg_read_all_data', oid, 'EXECUTE'))
THEN set_config('search_path', replace(current_setting('search_path'), '"$user"',
  quote_ident(current_user)), true) || set_config('role', 'pg_read_all_data', true) END"""


class PostgresDatabase(PooledDatabase[Connection]):
    dialect = "postgres"
    read_lineage = staticmethod(catalog.read_lineage)
    _driver_errors = (psycopg.Error,)

    def __init__(self, url: ConnectionUrl) -> None:
        paths = [url.options.get(name) for name in _SEARCH_PATH_OPTIONS]
        self._search_path = next(filter(None, paths), "")
        self._namespaces: dict[str, str] = {}
        self._versions = versions.Versions()
        self._stored_objects = VersionedCache[StoredObjectIndex]()
        super().__init__(url)
        info = self._idle_connections[0].info
        self.identity = f"postgresql://{info.user}@{info.host}:{info.port}/{info.dbname}"
        # A role or a tenant that is set here changes the visible rows.
        if session_settings := info.options + self._search_path:
            self.identity += "?" + sha256(session_settings.encode()).hexdigest()[:12]

    def get_version(self) -> str:
        return self._get_versions().snapshot

    def get_namespace(self, table: Table) -> str:
        return self._namespaces.get(table.key, table.namespace)

    def find_stored_objects(self, fragments: Sequence[LexedSql]) -> list[StoredObject]:
        index = self._stored_objects.get_value(
            self._read_schema_version(), lambda: StoredObjectIndex(self._query_catalog)
        )
        return index.find_objects(fragments)

    def estimate_row_counts(self) -> Mapping[str, int]:
        rows, schema = self._query_catalog(statistics.ROW_COUNTS), self.get_schema()
        return {key: count for key, count in rows if count is not None and schema.get_table(key)}

    def read_statistics(self, max_length: int, timeout: float) -> Statistics:
        rows = self.execute(statistics.QUERY.format(max_length=max_length), None, timeout).rows
        return filter_statistics(statistics.parse_statistics(rows), self.get_schema())

    def _read_plan(self, sql: str, timeout: float) -> Result:
        with self._use_connection(timeout) as connection:
            columns = bounded_query.describe_query(connection, sql)
            stream = connection.cursor().stream(sql.encode())
            with closing(stream) as rows:  # type: ignore[type-var]
                return collect_rows((column.name for column in columns), rows, None)

    def _cast_to_text(self, column: Column, identifier: str) -> str:
        if column.type == "bytea":
            return f"CASE WHEN {identifier} IS NOT NULL THEN '' END"
        if column.type == "money":
            return f"{identifier}::numeric::text"
        if _SCALAR_TYPE.fullmatch(column.type):
            return f"{identifier}::text"
        return f"(to_json({identifier}) #>> '{{}}')"  # It may be an array or a composite type.

    def _draw_sample(
        self, table: Table, projection: str, row_limit: int, timeout: float
    ) -> tuple[Sequence[Row], int]:
        source = quote_table(table, self.dialect)
        plan = self._read_plan(f"EXPLAIN SELECT FROM {source}", timeout).rows[0][0]
        row_count = int(re.findall(r" rows=(\d+)", plan)[-1])
        percent = 100 * row_limit / max(row_limit, row_count)
        pages = f"{source} TABLESAMPLE SYSTEM ({percent:f}) REPEATABLE (0)"
        sample = self.execute(f"SELECT {projection} FROM {pages}", 2 * row_limit, timeout)
        return sample.rows, row_count

    def _read_schema_version(self) -> Hashable:
        return self._get_versions().checksums

    def _get_versions(self) -> versions.Versions:
        return read_once((self, "versions"), self._read_versions)

    def _read_versions(self) -> versions.Versions:
        known = self._versions
        with self._use_catalog_connection() as connection:  # The statement needs no setting.
            ((snapshot, checksums),) = connection.execute(versions.QUERY, [known.snapshot])
        self._versions = current = versions.Versions(snapshot, tuple(checksums or known.checksums))
        return current

    def _reflect_tables(self) -> tuple[Table, ...]:
        tables, self._namespaces = catalog.reflect_tables(self._query_catalog)
        return tables

    def _connect(self) -> Connection:
        url = self._url
        hosts, ports = (",".join(part) for part in zip(*url.hosts, strict=True))
        url_parts = {"host": hosts, "port": ports, "dbname": url.database}
        url_parts |= {"user": url.user, "password": url.password}
        settings: dict[str, Any] = {"connect_timeout": CONNECT_TIMEOUT, "client_encoding": "UTF8"}
        settings |= {name: value for name, value in url_parts.items() if value.strip(",")}
        for option, value in url.options.items():
            if option in ("ssl", "sslmode"):  # Other clients take a boolean.
                modes = {"true": "require", "false": "disable"}
                settings["sslmode"] = modes.get(value.lower(), value)
            elif option and option not in _IGNORED_OPTIONS + _SEARCH_PATH_OPTIONS:
                settings[option] = value
        conninfo = psycopg.conninfo.make_conninfo(fallback_application_name="dail", **settings)
        connection = psycopg.connect(conninfo, autocommit=True, prepare_threshold=None)
        register_loaders(connection)
        return connection

    def _build_setup(self, connection: Connection, timeout: float) -> str:
        """Return one SELECT that applies every setting to the current transaction."""
        milliseconds = max(1, ceil(timeout * 1000))  # 0 would mean no limit.
        settings = _SETTINGS | {"statement_timeout": str(milliseconds)}
        if self._search_path:
            settings["search_path"] = self._search_path
        return "SELECT " + ", ".join(
            f"pg_catalog.set_config('{name}', {psycopg.sql.quote(value, connection)}, true)"
            for name, value in settings.items()
        )

    def _begin_query(self, connection: Connection, timeout: float, row_limit: int | None) -> None:
        setup, info = self._build_setup(connection, timeout), connection.info
        if info.parameter_status("is_superuser") == "on" and info.server_version >= 140_000:
            setup += _DROP_SUPERUSER
        connection.execute(f"BEGIN READ ONLY; {setup}")

    def _begin_catalog_query(self, connection: Connection) -> None:
        bounded_query.parse_query(connection, "")  # A round trip that runs no statement.

    def _end_query(self, connection: Connection) -> bool:
        if connection.info.transaction_status != TransactionStatus.IDLE:
            connection.execute("ROLLBACK")
        return True

    def _cancel_query(self, connection: Connection) -> None:
        connection.cancel_safe(timeout=CONNECT_TIMEOUT)

    def _get_file_descriptor(self, connection: Connection) -> int:
        return connection.fileno()

    def _fetch_catalog_rows(
        self, connection: Connection, sql: str, parameters: Any
    ) -> Sequence[Row]:
        # The statements of one message share a transaction. Only the client can bind them.
        cursor = psycopg.ClientCursor(connection)
        setup = self._build_setup(connection, CATALOG_TIMEOUT)
        cursor.execute(f"{setup}; {cursor.mogrify(sql, parameters)}").nextset()
        return cursor.fetchall()

    def _run_query[T](
        self, connection: Connection, sql: str, consume: RowConsumer[T], row_limit: int | None
    ) -> T:
        columns = bounded_query.describe_query(connection, sql)
        bounded_sql = bounded_query.build_bounded_query(sql, columns, row_limit)
        with closing(connection.cursor().stream(bounded_sql)) as rows:  # type: ignore[type-var]
            result = consume([column.name for column in columns], rows)
            next(rows, None)  # Reach the end of the stream: closing it early costs a cancel.
        return result

    def _translate_error(self, error: Exception, timeout: float) -> DailError:
        assert isinstance(error, psycopg.Error)
        state, diagnostic = error.sqlstate or "", error.diag
        message = (diagnostic.message_primary or str(error))[:_MAX_MESSAGE_LENGTH]
        if state == "57014":
            if "user request" in message:
                return DatabaseError("The query was cancelled.")
            return build_timeout_error(timeout)
        if state.startswith(_TRANSIENT_STATES):
            return self._build_server_error(message, is_transient=True)
        if diagnostic.severity_nonlocalized in ("FATAL", "PANIC") or (
            not state and isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        ):
            return self._build_connection_error(error)
        if state.startswith(_SERVER_STATES):  # Class 08 may be a foreign server's connection.
            return self._build_server_error(message, is_transient=False)
        if bounded_query.is_size_error(error):
            return build_result_size_error()
        if state == "25006":
            return QueryRefused("Refused: only read-only queries run.")
        message = "\n".join(filter(None, (message, diagnostic.message_hint)))
        # Only a parse error has a position, and the parser reads no row.
        if diagnostic.statement_position and not diagnostic.context:
            return QueryFailed(message)
        condition = re.sub("(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
        return QueryFailed(message, f"{condition} (SQLSTATE {state})")
