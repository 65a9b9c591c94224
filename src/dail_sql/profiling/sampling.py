"""Read bounded samples of a table, and select the text values that link to a question."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple, cast

from dail_sql.databases import Database
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.profiling.date_formats import infer_date_format, may_hold_dates
from dail_sql.profiling.types import ColumnProfile
from dail_sql.schema import Column, SchemaElement, Table
from dail_sql.text.sensitivity import is_secret_name, is_sensitive_column, is_sensitive_value
from dail_sql.text.tokenizer import normalize_value

MAX_VALUE_LENGTH = 80
TOTAL_TIMEOUT = 15.0
_MAX_CELLS = 1_500_000
_MAX_VALUES = 250_000
MIN_ROWS_PER_TABLE = 100
_MAX_ROWS_PER_TABLE = 50_000
_MAX_SENSITIVE_CELLS = 20_000
_MAX_SENSITIVE_TABLES = 20
_QUERY_TIMEOUT = 3.0
_PROBE_TIMEOUT = 0.5
_MAX_CODES = 12
_MIN_ROWS_PER_CODE = 20
_MAX_CODE_LENGTH = 29
_LETTER = re.compile(r"[^\W\d_]")

SensitivityOverrides = Mapping[SchemaElement, bool]
"""Columns that the knowledge file marks as sensitive (True) or as not sensitive (False)."""


class ColumnValues(NamedTuple):
    table: str
    column: str
    values: Sequence[str] = ()
    keys: Sequence[str] = ()
    """The result of `normalize_value` for each value."""
    codes: Sequence[str] = ()
    """All values of a category column, if each is too frequent to identify a person."""
    date_format: str = ""
    is_sensitive: bool = False
    """The values are held in memory only, and match only a question that contains them."""
    is_complete: bool = False
    """`values` has every value of the column that has a letter, and the data has not changed."""


class ColumnSample(NamedTuple):
    columns: Mapping[str, Sequence[str | None]]
    is_complete: bool
    row_count: int
    """The size of the table: an estimate, unless `is_complete`."""


def list_tables(database: Database) -> list[Table]:
    """Views come last: their values are in the tables, and reading one may cost a whole query."""
    return sorted(database.get_schema().tables, key=lambda table: table.is_view)


def read_sample(
    database: Database, table: Table, columns: Sequence[str], row_limit: int
) -> ColumnSample | None:
    """Return None if `table` is unreadable. A cell over `MAX_VALUE_LENGTH` may be truncated."""
    timeout = _QUERY_TIMEOUT / (10 if table.is_view else 1)
    try:
        result = database.sample_rows(table, columns, row_limit, MAX_VALUE_LENGTH + 1, timeout)
    except QueryError, DatabaseError:  # A question can be answered without value hints.
        if row_limit <= MIN_ROWS_PER_TABLE:
            return None
        return read_sample(database, table, columns, MIN_ROWS_PER_TABLE)  # Too slow or too large.
    cells = zip(*result.rows, strict=True) if result.rows else [()] * len(columns)
    by_name = dict(zip(columns, cells, strict=True))
    return ColumnSample(by_name, not result.truncated, result.row_count)


def count_values(cells: Sequence[str | None]) -> Counter[str]:
    counts = Counter(cells)
    del counts[None]
    return cast("Counter[str]", counts)


def is_secret(table: Table, column: Column, overrides: SensitivityOverrides) -> bool:
    override = overrides.get(SchemaElement(table.key, column.name))
    return override is not False and is_secret_name(column.name)


class TextSampler:
    """Describes the text and date columns, table by table, within one budget for the database."""

    def __init__(self, database: Database, overrides: SensitivityOverrides) -> None:
        self._database, self._overrides = database, overrides
        self._columns = {
            table.key: [c for c in table.columns if _is_sampled(table, c, overrides)]
            for table in database.get_schema().tables
        }
        self._unread_count = sum(map(len, self._columns.values()))
        self._cell_budget, self._value_budget = _MAX_CELLS, _MAX_VALUES

    def describe_table(
        self,
        table: Table,
        sample: ColumnSample | None = None,
        profiles: Mapping[str, ColumnProfile] | None = None,
    ) -> Iterator[ColumnValues]:
        """Reuse `sample` if it is the whole table. The result holds no sensitive value."""
        if not (columns := self._columns.get(table.key)):
            return
        unread_count, profiles = self._unread_count, profiles or {}
        self._unread_count -= len(columns)
        # A whole JSON document may hold anything. Its labels are in the profile.
        columns = [c for c in columns if not (c.name in profiles and profiles[c.name].json_paths)]
        if not (names := [column.name for column in columns]):
            return
        row_limit = max(self._cell_budget // unread_count, MIN_ROWS_PER_TABLE)
        row_limit = min(row_limit, _MAX_ROWS_PER_TABLE)
        if not (sample and sample.is_complete and sample.row_count <= row_limit):
            sample = read_sample(self._database, table, names, row_limit)
        if sample is None or not sample.columns[names[0]]:
            return
        for column in columns:
            counts = count_values(sample.columns[column.name])
            self._cell_budget -= counts.total()
            # Low-cardinality columns leave their unused budget to the later columns.
            budget = self._value_budget
            value_limit = max(_MAX_CODES, min(budget, 4 * budget // unread_count))
            override = self._overrides.get(SchemaElement(table.key, column.name))
            profile = profiles.get(column.name)
            if profile and profile.is_sensitive:
                override = True
            values = _describe_column(table, column, counts, value_limit, override)
            if values.codes and not self._are_codes_complete(table, values, sample, profile):
                values = values._replace(codes=())
            self._value_budget -= len(values.values)
            is_complete = sample.is_complete and not (values.is_sensitive or table.is_view)
            yield values._replace(is_complete=is_complete and len(counts) <= value_limit)

    def _are_codes_complete(
        self,
        table: Table,
        values: ColumnValues,
        sample: ColumnSample,
        profile: ColumnProfile | None,
    ) -> bool:
        """A sample can miss a rare value, and an incomplete list of codes would mislead."""
        if profile and (profile.has_all_labels or not profile.labels):
            return sorted(profile.labels) == values.codes
        try:
            return sample.is_complete or not self._database.probe_values(
                table, values.column, "not_in", values.codes, _PROBE_TIMEOUT
            )
        except QueryError, DatabaseError:
            return False


def sample_for_masking(database: Database) -> list[ColumnValues]:
    """Sample every column but the secrets. The values must reach no prompt and no file."""
    tables, deadline = list_tables(database), time.monotonic() + TOTAL_TIMEOUT
    overrides = {
        SchemaElement(table.key, column.name): is_secret_name(column.name)
        for table in tables
        for column in table.columns
    }
    sampler = TextSampler(database, overrides)
    return [v for t in tables if time.monotonic() < deadline for v in sampler.describe_table(t)]


def add_sensitive_values(database: Database, columns: Sequence[ColumnValues]) -> list[ColumnValues]:
    """Read a small sample of the sensitive `columns`, whose values the disk cache omits."""
    sensitive = (column for column in columns if column.is_sensitive)
    by_table = groupby(sensitive, key=lambda column: column.table)
    groups = [(key, list(group)) for key, group in islice(by_table, _MAX_SENSITIVE_TABLES)]
    deadline, filled = time.monotonic() + _QUERY_TIMEOUT, {}
    for key, group in groups:
        if (table := database.get_schema().get_table(key)) and time.monotonic() < deadline:
            row_limit = _MAX_SENSITIVE_CELLS // (len(groups) * len(group)) + 1
            if sample := read_sample(database, table, [c.column for c in group], row_limit):
                for column in group:
                    values = _select_values(count_values(sample.columns[column.column]), row_limit)
                    keys = list(map(normalize_value, values))
                    filled[column[:2]] = column._replace(values=values, keys=keys)
    return [filled.get(column[:2], column) for column in columns]


def _is_sampled(table: Table, column: Column, overrides: SensitivityOverrides) -> bool:
    is_text_or_date = column.kind == "text" or may_hold_dates(column)
    return is_text_or_date and not is_secret(table, column, overrides)


def _select_values(counts: Counter[str], limit: int) -> list[str]:
    frequent = (value for value, _ in counts.most_common(limit))
    return [v for v in frequent if len(v) <= MAX_VALUE_LENGTH and _LETTER.search(v)]


def _describe_column(
    table: Table, column: Column, counts: Counter[str], value_limit: int, override: bool | None
) -> ColumnValues:
    profile = ColumnValues(table.key, column.name, date_format=infer_date_format(column, counts))
    if profile.date_format or column.kind != "text":
        return profile
    is_inferred = override is None
    if is_sensitive_column(column.name, counts) if is_inferred else override:
        return profile._replace(is_sensitive=True)

    def is_shareable(value: str) -> bool:
        return not (is_inferred and is_sensitive_value(value))

    values = list(filter(is_shareable, _select_values(counts, value_limit)))
    is_category = len(counts) <= _MAX_CODES and all(
        row_count >= _MIN_ROWS_PER_CODE and len(value) <= _MAX_CODE_LENGTH and is_shareable(value)
        for value, row_count in counts.items()
    )
    codes = sorted(counts) if is_category else ()
    return profile._replace(values=values, keys=list(map(normalize_value, values)), codes=codes)
