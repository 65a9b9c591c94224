"""The base class of every engine's backend: schema caching and sampling."""

import re
import time
from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from threading import Lock

from dail_sql.databases.base import MAX_SAMPLED_JSON_LENGTH, Database, Result, Row, Sample
from dail_sql.databases.catalog_scope import reuse_catalog_reads
from dail_sql.errors import QueryError
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.schema import Column, Schema, Table
from dail_sql.sql.explain import parse_explain
from dail_sql.sql.guard import guard_query
from dail_sql.sql.quoting import quote_identifier, quote_table

_NESTED_TYPE = re.compile(r"(?i)^(json|struct\(|map\()|\]$")
_SAMPLE_RANGE_COUNT = 50
_SLOW_REFLECTION_SECONDS = 0.5


class VersionedCache[T]:
    """One value, which is loaded again when its version changes."""

    _entry: tuple[Hashable, T] | None = None

    def get_value(self, version: Hashable, load: Callable[[], T]) -> T:
        entry = self._entry
        if entry is None or entry[0] != version:
            entry = self._entry = version, load()
        return entry[1]


class Backend(Database):
    _reflection_backoff = 0
    """After a slow reflection that finds no change, skip checks for this multiple of its time."""

    def __init__(self) -> None:
        self._schema_lock = Lock()
        self._schema: Schema | None = None
        self._schema_version: Hashable = None
        self._next_schema_check = 0.0

    @abstractmethod
    def _reflect_tables(self) -> tuple[Table, ...]: ...

    @abstractmethod
    def _cast_to_text(self, column: Column, identifier: str) -> str:
        """Return the SQL for the value of `column` as text, in the format of `sample_rows`."""

    @abstractmethod
    def _draw_sample(
        self, table: Table, projection: str, row_limit: int, timeout: float
    ) -> tuple[Sequence[Row], int]:
        """Return `projection` from across a large `table`, and an estimate of its row count.

        A table's first rows are only its oldest. May return no rows if `table` can't be sampled.
        """

    def _read_schema_version(self) -> Hashable:
        """Return a value that changes when the schema may have changed."""
        return self.get_version()

    def get_schema(self) -> Schema:
        with self._schema_lock:
            started = time.monotonic()
            if self._schema is not None and started < self._next_schema_check:
                return self._schema
            version = self._read_schema_version()
            if self._schema is None or version != self._schema_version:
                tables = self._reflect_tables()
                if self._schema is None or tables != self._schema.tables:
                    self._schema = Schema(tables, self.dialect)
                elif (elapsed := time.monotonic() - started) > _SLOW_REFLECTION_SECONDS:
                    self._next_schema_check = started + self._reflection_backoff * elapsed
                self._schema_version = version
            return self._schema

    @reuse_catalog_reads()
    def explain(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> Result:
        prefix, query = parse_explain(sql, self.dialect)
        self.check_query(query, guard_query(query, self.dialect))
        return self._read_plan(f"{prefix} {query}", timeout)

    def _read_plan(self, sql: str, timeout: float) -> Result:
        return self.execute(sql, None, timeout)

    def sample_rows(
        self, table: Table, columns: Sequence[str], row_limit: int, max_length: int, timeout: float
    ) -> Sample:
        by_name = {column.name: column for column in table.columns}
        projection = ", ".join(
            f"{self._build_prefix(by_name.get(name, Column(name)), max_length)} AS c{index}"
            for index, name in enumerate(columns)
        )
        source = quote_table(table, self.dialect)
        head, row_count = f"SELECT {projection} FROM {source}", 0
        if not table.is_view:
            # One query reads a small table whole, and transfers no row of a large one.
            is_small = f"(SELECT 1 FROM {source} LIMIT 1 OFFSET {row_limit}) IS NULL"
            if rows := self.execute(f"{head} WHERE {is_small}", row_limit, timeout).rows:
                return Sample(tuple(columns), rows, False, len(rows))
            with suppress(QueryError):
                drawn, row_count = self._draw_sample(table, projection, row_limit, timeout)
                if len(drawn) > row_limit // 4:
                    rows = _select_evenly(drawn, row_limit)
                    return Sample(tuple(columns), rows, True, max(row_count, row_limit + 1))
        result = self.execute(f"{head} LIMIT {row_limit + 1}", row_limit, timeout)
        row_count = max(row_count, row_limit + 1) if result.truncated else len(result.rows)
        return Sample(tuple(columns), result.rows, result.truncated, row_count)

    def _build_prefix(self, column: Column, max_length: int) -> str:
        text = self._cast_to_text(column, quote_identifier(column.name, self.dialect))
        json_length = max(max_length, MAX_SAMPLED_JSON_LENGTH)
        if _NESTED_TYPE.search(column.type):
            return f"substr({text}, 1, {json_length})"
        if column.kind in ("number", "date"):
            return f"substr({text}, 1, {max_length})"
        is_json = f"substr({text}, 1, 1) IN ('{{', '[')"  # JSON is often stored as text.
        return f"substr({text}, 1, CASE WHEN {is_json} THEN {json_length} ELSE {max_length} END)"


def build_range_sample(source: str, projection: str, key: str, bounds: Row, row_limit: int) -> str:
    """Return SQL that reads evenly spaced ranges of `key`, or "" if `bounds` are not integers."""
    low, high = bounds
    if not isinstance(low, int):
        return ""
    stride = (high - low) // _SAMPLE_RANGE_COUNT + 1
    starts = range(low, high + 1, stride)
    return " UNION ALL ".join(
        f"SELECT * FROM (SELECT {projection} FROM {source} WHERE {key} BETWEEN {start} "
        f"AND {min(start + stride - 1, high)} LIMIT {row_limit // len(starts) + 1}) AS part"
        for start in starts
    )


def _select_evenly(rows: Sequence[Row], row_limit: int) -> tuple[Row, ...]:
    count = min(len(rows), row_limit)
    return tuple(rows[index * len(rows) // count] for index in range(count))
