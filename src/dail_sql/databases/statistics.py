"""The optimizer statistics that an engine keeps. They are estimates, and may be stale."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dail_sql.schema import Schema


class ColumnStatistics(NamedTuple):
    distinct_count: int | None = None
    null_share: float | None = None
    common_values: Sequence[tuple[str, float]] = ()
    """Stored values, sensitive or not, with their share of the rows, most frequent first.

    They are text, as in a sample. For an array column they are its elements.
    """


class TableStatistics(NamedTuple):
    row_count: int | None
    columns: Mapping[str, ColumnStatistics]


type Statistics = Mapping[str, TableStatistics]
"""By `Table.key`."""


def filter_statistics(statistics: Statistics, schema: Schema) -> Statistics:
    """Keep only the tables and columns of `schema`."""
    filtered = {}
    for table in schema.tables:
        if entry := statistics.get(table.key):
            names = (column.name for column in table.columns if column.name in entry.columns)
            filtered[table.key] = entry._replace(columns={n: entry.columns[n] for n in names})
    return filtered
