"""The interface of a database, and the guard and result limits that all engines share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from sys import getsizeof
from typing import Any, Literal

from sqlglot import exp

from dail_sql.databases.catalog_scope import reuse_catalog_reads
from dail_sql.databases.lineage import FetchRows, Lineage
from dail_sql.databases.statistics import Statistics
from dail_sql.errors import QueryTimeout
from dail_sql.limits import (
    DEFAULT_MAX_ROWS,
    DEFAULT_TIMEOUT,
    MAX_RESULT_BYTES,
    build_result_size_error,
)
from dail_sql.schema import Schema, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.guard import guard_query
from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.quoting import quote_identifier, quote_string, quote_table
from dail_sql.sql.stored_objects import StoredObject

Row = tuple[Any, ...]
type RowConsumer[T] = Callable[[Sequence[str], Iterable[Row]], T]
"""Called once with the column names and a row iterator that is valid only during the call."""

type ValueMatch = Literal["equal", "not_in", "ignore_case"]

MAX_SAMPLED_JSON_LENGTH = 4_000
_VALIDATION_TIMEOUT = 0.5
_CELL_BYTES = 8
_MAX_RESULT_OBJECT_BYTES = 600_000_000
"""A small value takes several times its data size as a Python object."""


@dataclass(frozen=True)
class Result:
    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    truncated: bool = False
    """Whether rows beyond `max_rows` were dropped."""


@dataclass(frozen=True)
class Sample(Result):
    """Rows of text and NULLs. `truncated` means that the table has other rows too."""

    row_count: int = 0
    """The table's size. If `truncated`, it is an estimate, or only a lower bound for a view."""


class Database(ABC):
    """A read-only database. Thread-safe."""

    dialect: str
    identity: str
    """The cache key of this database. Contains no secret. If empty, nothing is cached."""
    is_server = False
    """Whether `get_version` also changes with writes to the server's other databases."""

    @abstractmethod
    def get_schema(self) -> Schema:
        """Return the same object until the schema changes. Called for every question."""

    @abstractmethod
    def get_version(self) -> str:
        """Return a value that changes with the schema or the data. Called for every question."""

    @abstractmethod
    def execute(self, sql: str, max_rows: int | None, timeout: float) -> Result:
        """Run `sql` without the guard, under only the engine's read-only mode. Prefer `run`."""

    @abstractmethod
    def sample_rows(
        self, table: Table, columns: Sequence[str], row_limit: int, max_length: int, timeout: float
    ) -> Sample:
        """Return up to `row_limit` rows of `columns` from across the table, as text.

        Values are cut to `max_length` characters. Arrays, structs and maps are JSON text, which is
        cut to `MAX_SAMPLED_JSON_LENGTH` instead. A binary value is an empty string.
        """

    def read_statistics(self, max_length: int, timeout: float) -> Statistics:
        """Return the engine's statistics, if it keeps any, with values cut to `max_length`."""
        return {}

    def estimate_row_counts(self) -> Mapping[str, int]:
        """Return a server's current estimates by `Table.key`, without scanning any table."""
        return {}

    @abstractmethod
    def read_lineage(self, fetch: FetchRows, schema: Schema) -> Lineage: ...

    @abstractmethod
    def close(self) -> None: ...

    @reuse_catalog_reads()
    def run(
        self, sql: str, max_rows: int | None = DEFAULT_MAX_ROWS, timeout: float = DEFAULT_TIMEOUT
    ) -> Result:
        """Check and run one untrusted query."""
        self.check_query(sql, guard_query(sql, self.dialect))
        return self.execute(sql, max_rows, timeout)

    @reuse_catalog_reads()
    def stream[T](self, sql: str, consume: RowConsumer[T], timeout: float = DEFAULT_TIMEOUT) -> T:
        """Like `run`, but pass all rows to `consume` as they arrive. `timeout` includes its time.

        The query may fail after `consume` has read some rows, or all of them.
        """
        self.check_query(sql, guard_query(sql, self.dialect))
        return self.execute_stream(sql, consume, timeout)

    @abstractmethod
    def execute_stream[T](self, sql: str, consume: RowConsumer[T], timeout: float) -> T:
        """Like `stream`, without the guard."""

    @abstractmethod
    def explain(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Return the plan for the untrusted `EXPLAIN <query>` in `sql`, which `run` refuses.

        The query must pass the checks of `run`. ANALYZE, which would run it, is refused.
        """

    def validate(self, sql: str) -> None:
        """Raise `QueryError` unless the guard and the engine accept `sql`."""
        with suppress(QueryTimeout):  # It compiled and started to run.
            self.run(sql, 1, _VALIDATION_TIMEOUT)

    def check_compiles(self, sql: str) -> None:
        """Like `validate`, but skip the slower guard if the engine can compile without running."""
        self.validate(sql)

    def probe_values(
        self, table: Table, column: str, match: ValueMatch, values: Sequence[str], timeout: float
    ) -> int:
        """Count the distinct values of `column` that match `values`, in the whole table.

        The count stops at 2 for "ignore_case" and at 1 otherwise. "equal" takes one value.
        """
        identifier = quote_identifier(column, self.dialect)
        literals = [quote_string(value, self.dialect) for value in values]
        projection, limit = "1", 1
        if match == "ignore_case":
            projection, limit = f"DISTINCT {identifier}", 2
            text_type = get_dialect(self.dialect).text_type
            lowered = ", ".join(f"lower({literal})" for literal in literals)
            condition = f"lower(CAST({identifier} AS {text_type})) IN ({lowered})"
        elif match == "not_in":
            condition = f"{identifier} NOT IN ({', '.join(literals)})"
        else:
            condition = f"{identifier} = {literals[0]}"
        source = quote_table(table, self.dialect)
        sql = f"SELECT {projection} FROM {source} WHERE {condition} LIMIT {limit}"
        return len(self.execute(sql, limit, timeout).rows)

    def check_query(self, sql: str, tree: exp.Expr | None) -> None:  # noqa: B027
        """Raise if `sql` is unsafe in a way that only the engine's catalog reveals."""

    def get_schema_version(self) -> Hashable:
        """Return a value that changes with any definition, even if `get_schema()` is equal."""
        return self.get_version()

    def get_unrestricted(self) -> Database:
        """Return this database without `include` and `exclude` applied."""
        return self

    def get_namespace(self, table: Table) -> str:
        """Return the schema or database of `table`, even if its name needs no qualifier."""
        return table.namespace or "main"

    def find_stored_objects(self, fragments: Sequence[LexedSql]) -> list[StoredObject]:
        """Return the views and functions that `fragments` may reference."""
        names = {name for lexed in fragments for name in lexed.names}
        views = (table for table in self.get_schema().tables if table.is_view)
        return [StoredObject("view", v.name, v.ddl) for v in views if v.name.lower() in names]


def collect_rows(columns: Iterable[str], rows: Iterable[Row], max_rows: int | None) -> Result:
    """Read at most `max_rows` + 1 of `rows`: the extra row reveals truncation."""
    collected: list[Row] = []
    size = object_size = 0
    for row in islice(rows, None if max_rows is None else max_rows + 1):
        size += _CELL_BYTES * len(row)
        object_size += getsizeof(row) + sum(map(getsizeof, row))
        for cell in row:
            if isinstance(cell, str | bytes):
                size += len(cell)
            elif isinstance(cell, list | dict | tuple):
                text_size = len(repr(cell))
                size += text_size
                object_size += _CELL_BYTES * text_size
        if size > MAX_RESULT_BYTES or object_size > _MAX_RESULT_OBJECT_BYTES:
            raise build_result_size_error()
        collected.append(row)
    truncated = max_rows is not None and len(collected) > max_rows
    return Result(tuple(columns), tuple(collected[:max_rows]), truncated)
