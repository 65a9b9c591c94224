"""The base class for DuckDB files and data files: catalog checks and sampling."""

from collections.abc import Sequence
from pathlib import Path

from sqlglot import exp

from dail_sql.databases.backend import VersionedCache
from dail_sql.databases.base import Result, Row
from dail_sql.databases.duckdb import catalog
from dail_sql.databases.in_worker import WorkerDatabase
from dail_sql.errors import QueryRefused
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.schema import Column, Table
from dail_sql.sql.dialects.duckdb import DUCKDB
from dail_sql.sql.lexer import LexedSql, lex_sql
from dail_sql.sql.quoting import quote_string, quote_table
from dail_sql.sql.stored_objects import StoredObject
from dail_sql.workers.duckdb_source import PLAN_MARKER
from dail_sql.workers.pool import DUCKDB_WORKERS

_TABLE_FUNCTIONS = """
    SELECT DISTINCT lower(function_name) FROM system.main.duckdb_functions()
    WHERE internal AND function_type IN ('table', 'table_macro')"""
_FILE_SUFFIXES = (".parquet", ".duckdb", ".ddb", ".db")
_MIN_SAMPLED_ROWS = 100_000  # DuckDB samples 2,048 rows at a time, so this is 50 blocks.


class DuckDBBase(WorkerDatabase):
    dialect = "duckdb"
    read_lineage = staticmethod(catalog.read_lineage)
    _pool = DUCKDB_WORKERS

    def __init__(self, path: Path) -> None:
        self._pool.prestart()
        self._macros = VersionedCache[Sequence[Row]]()  # Listing them is slow.
        super().__init__(path)

    def _check_readable(self) -> None:
        self.get_schema()

    def _reflect_tables(self) -> tuple[Table, ...]:
        return catalog.reflect_tables(self._query_catalog)

    def check_query(self, sql: str, tree: exp.Expr | None) -> None:
        if tree is None:
            self._check_tokens(lex_sql(sql, self.dialect))
            return
        for node in tree.find_all(exp.Func, exp.Table):
            if isinstance(node, exp.Table):
                self._check_table(node, tree)
            elif isinstance(node, exp.Func):
                self._check_function(node)

    def _check_tokens(self, tokens: LexedSql) -> None:
        """Without a tree, any call may be a table function and any string a file name."""
        table_functions = {name for (name,) in self._query_catalog(_TABLE_FUNCTIONS)}
        if unknown := (tokens.calls & table_functions) - DUCKDB.pure_table_functions:
            raise QueryRefused(
                f"Refused: {min(unknown)}() is not known to read only this database."
            )
        for token in tokens.sequence:
            name = token.strip("'$")
            if name.endswith(_FILE_SUFFIXES) and name not in self.get_schema().names:
                raise QueryRefused(f"Refused: {name} is not a table, and queries read no files.")

    def _check_table(self, table: exp.Table, tree: exp.Expr) -> None:
        # DuckDB treats an unknown table name as a file path.
        if (
            any(character in table.name for character in "./\\")
            and table.name.lower() not in self.get_schema().names
            and all(table.name != cte.alias for cte in tree.find_all(exp.CTE))
        ):
            raise QueryRefused(f"Refused: {table.name} is not a table, and queries read no files.")

    def _check_function(self, call: exp.Func) -> None:
        name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
        source = call.parent if isinstance(call.parent, exp.Dot) else call
        is_table = isinstance(source.parent, exp.Table | exp.Lateral) and source.arg_key == "this"
        if is_table and name not in DUCKDB.pure_table_functions and not self._is_user_macro(name):
            raise QueryRefused(f"Refused: {name}() is not known to read only this database.")

    def _is_user_macro(self, name: str) -> bool:
        # False if a built-in function has the same name: a qualified call would resolve to it.
        condition = f"lower(function_name) = {quote_string(name, self.dialect)}"
        sql = f"SELECT bool_and(NOT internal) FROM system.main.duckdb_functions() WHERE {condition}"
        return bool(self.execute(sql, 1, DEFAULT_TIMEOUT).rows[0][0])

    def find_stored_objects(self, fragments: Sequence[LexedSql]) -> list[StoredObject]:
        calls = {name for lexed in fragments for name in lexed.names}
        rows = self._macros.get_value(
            self.get_version(), lambda: self.execute(catalog.MACROS, None, DEFAULT_TIMEOUT).rows
        )
        macros = (StoredObject("function", *row) for row in rows if row[0].lower() in calls)
        return [*super().find_stored_objects(fragments), *macros]

    def _read_plan(self, sql: str, timeout: float) -> Result:
        return self.execute(PLAN_MARKER + sql, None, timeout)

    def _cast_to_text(self, column: Column, identifier: str) -> str:
        if column.type == "BLOB":
            return f"CASE WHEN {identifier} IS NOT NULL THEN '' END"
        is_nested = column.type.startswith(("STRUCT", "MAP")) or column.type.endswith("]")
        return f"CAST({f'to_json({identifier})' if is_nested else identifier} AS VARCHAR)"

    def _draw_sample(
        self, table: Table, projection: str, row_limit: int, timeout: float
    ) -> tuple[Sequence[Row], int]:
        source = quote_table(table, self.dialect)
        row_count = self.execute(f"SELECT count(*) FROM {source}", 1, timeout).rows[0][0]
        percent = min(100, 100 * max(row_limit, _MIN_SAMPLED_ROWS) / max(row_count, 1))
        blocks = f"SELECT {projection} FROM {source} TABLESAMPLE {percent:f}% (system, 1)"
        sql = f"SELECT * FROM ({blocks}) USING SAMPLE {row_limit} ROWS (reservoir, 1)"
        return self.execute(sql, row_limit, timeout).rows, row_count
