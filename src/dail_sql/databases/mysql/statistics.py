"""Read the row estimates, index cardinalities and histograms of MySQL or MariaDB, in one query."""

import json
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from dail_sql.databases.base import Row
from dail_sql.databases.mysql.catalog import SYSTEM_DATABASES
from dail_sql.databases.statistics import ColumnStatistics, Statistics, TableStatistics

_SCOPES = {True: "= DATABASE()", False: f"NOT IN {SYSTEM_DATABASES}"}
_ROW_COUNTS = """
SELECT table_schema, table_name, NULL, table_rows, NULL
FROM information_schema.tables WHERE table_schema {scope} AND table_type <> 'VIEW'"""
_CARDINALITIES = """
UNION ALL SELECT table_schema, table_name, column_name, cardinality, NULL
FROM information_schema.statistics
WHERE table_schema {scope} AND seq_in_index = 1 AND sub_part IS NULL AND column_name IS NOT NULL"""
# MariaDB keeps its histograms in mysql.column_stats, which few accounts can read.
_HISTOGRAMS = """
UNION ALL SELECT schema_name, table_name, column_name, NULL, CAST(histogram AS CHAR)
FROM information_schema.column_statistics WHERE schema_name {scope}"""


def build_row_counts_query(*, has_database: bool) -> str:
    return _ROW_COUNTS.format(scope=_SCOPES[has_database])


def build_query(*, has_database: bool, has_histograms: bool) -> str:
    template = _ROW_COUNTS + _CARDINALITIES + (_HISTOGRAMS if has_histograms else "")
    return template.format(scope=_SCOPES[has_database])


def parse_statistics(rows: Iterable[Row], max_length: int, *, has_database: bool) -> Statistics:
    row_counts = {}
    columns: dict[str, dict[str, ColumnStatistics]] = defaultdict(dict)
    for namespace, table, column, count, histogram in rows:
        key = table if has_database else f"{namespace}.{table}"
        if column is None:
            row_counts[key] = None if count is None else int(count)
        elif histogram:
            columns[key][column] = _parse_histogram(json.loads(histogram), max_length)
        elif count:
            columns[key].setdefault(column, ColumnStatistics(int(count)))
    return {key: TableStatistics(count, columns[key]) for key, count in row_counts.items()}


def _parse_histogram(histogram: dict[str, Any], max_length: int) -> ColumnStatistics:
    buckets, null_share = histogram["buckets"], histogram["null-values"]
    if histogram["histogram-type"] != "singleton":
        return ColumnStatistics(sum(bucket[3] for bucket in buckets), null_share)
    # An ENUM's buckets hold ordinals, and a time's are formatted differently from a sample's.
    if histogram["data-type"] not in ("string", "int", "uint", "date"):
        return ColumnStatistics(len(buckets), null_share)
    pairs = []
    for (_, previous_share), (value, cumulative_share) in pairwise([(None, 0.0), *buckets]):
        try:
            if histogram["data-type"] == "string":  # "base64:type254:" and the value.
                value = b64decode(str(value).split(":", 2)[2]).decode()
        except UnicodeDecodeError:
            return ColumnStatistics(len(buckets), null_share)
        pairs.append((str(value)[:max_length], cumulative_share - previous_share))
    return ColumnStatistics(len(buckets), null_share, sorted(pairs, key=lambda pair: -pair[1]))
