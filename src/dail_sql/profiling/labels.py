"""Select labels: the values that many rows repeat, as opposed to those of single rows."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from dail_sql.databases import Database
from dail_sql.databases.statistics import ColumnStatistics
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.profiling.sampling import MAX_VALUE_LENGTH
from dail_sql.profiling.types import ColumnProfile
from dail_sql.schema import Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.quoting import quote_identifier, quote_string, quote_table
from dail_sql.text.sensitivity import is_sensitive_value

MAX_LABELS = 64
MIN_REPEATS = 3
_MIN_ROWS = 10
_MIN_REPEATED_SHARE = 0.8
_MAX_CODE_LENGTH = 4
_MAX_PARTIAL_LABELS = 20
_MAX_RARE_ROWS = 4 * MAX_LABELS
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def select_labels(counts: Counter[str], *, is_trusted: bool = False) -> list[str]:
    """Return a category's values, or the most frequent of many short codes, or nothing.

    `is_trusted` keeps the values that have a sensitive format.

    >>> select_labels(Counter(paid=40, void=1)), select_labels(Counter(Ann=2, Ben=1, Cy=1))
    (['paid', 'void'], [])
    """
    repeated_count = sum(count for count in counts.values() if count >= MIN_REPEATS)
    if repeated_count < max(_MIN_ROWS, _MIN_REPEATED_SHARE * counts.total()):
        return []
    if len(counts) <= MAX_LABELS:
        values = sorted(counts, key=lambda value: (-counts[value], value))
        # Many single values beside a frequent default are entries of rows, not rare labels.
        if sum(count == 1 for count in counts.values()) > max(MIN_REPEATS, len(counts) / 2):
            values = [value for value in values if counts[value] >= MIN_REPEATS]
    elif all(len(value) <= _MAX_CODE_LENGTH and value.isupper() for value in counts if value):
        values = [value for value, _ in counts.most_common(_MAX_PARTIAL_LABELS)]
    else:
        return []
    return [v for v in values if _is_label(v, counts[v], is_trusted=is_trusted)]


def select_repeated_values(counts: Counter[str], *, is_trusted: bool = False) -> list[str]:
    """Return the JSON values or array elements that many rows repeat."""
    repeated = [value for value, count in counts.most_common() if count >= MIN_REPEATS]
    if sum(map(counts.__getitem__, repeated)) < max(_MIN_ROWS, counts.total() / 2):
        return []
    if len(repeated) > MAX_LABELS:
        repeated = [value for value in repeated[:_MAX_PARTIAL_LABELS] if counts[value] >= _MIN_ROWS]
    return [value for value in repeated if is_shareable(value, is_trusted=is_trusted)]


def add_common_labels(profile: ColumnProfile, statistics: ColumnStatistics) -> ColumnProfile:
    """The engine's statistics come from a larger sample, and cost no scan."""
    common = (value for value, _ in statistics.common_values if is_shareable(value))
    labels = list(dict.fromkeys((*profile.labels, *common)))
    return replace(profile, labels=labels) if len(labels) <= MAX_LABELS else profile


def is_shareable(value: str, *, is_trusted: bool = False) -> bool:
    return len(value) <= MAX_VALUE_LENGTH and (is_trusted or not is_sensitive_value(value))


def _is_label(value: str, row_count: int, *, is_trusted: bool = False) -> bool:
    """A number that a single row holds is that row's data."""
    is_single_number = row_count == 1 and _NUMBER.fullmatch(value)
    return not is_single_number and is_shareable(value, is_trusted=is_trusted)


def add_rare_labels(
    database: Database, table: Table, categories: Mapping[str, ColumnProfile], timeout: float
) -> dict[str, ColumnProfile]:
    """Scan `table` for the values that the sample of its `categories` missed."""
    try:
        rows = database.execute(
            _build_rare_value_query(database.dialect, table, categories), _MAX_RARE_ROWS, timeout
        )
    except QueryError, DatabaseError:
        return {}
    profiles = {}
    for index, (name, profile) in enumerate(categories.items()):
        rare = Counter[str]()
        for row in rows.rows:
            if row[index] is not None:
                rare[str(row[index])] += row[-1]
        if len(profile.labels) + len(rare) <= MAX_LABELS:
            labels = [*profile.labels, *(v for v in sorted(rare) if _is_label(v, rare[v]))]
            has_all = len(labels) == len(profile.labels) + len(rare) and not rows.truncated
            profiles[name] = replace(profile, labels=labels, has_all_labels=has_all)
    remaining = {name: categories[name] for name in profiles}
    if rows.truncated and 0 < len(remaining) < len(categories):
        return add_rare_labels(database, table, remaining, timeout / 2)
    return profiles


def _build_rare_value_query(
    dialect: str, table: Table, categories: Mapping[str, ColumnProfile]
) -> str:
    outputs, conditions = [], []
    for name, profile in categories.items():
        text = f"CAST({quote_identifier(name, dialect)} AS {get_dialect(dialect).text_type})"
        literals = ", ".join(quote_string(label, dialect) for label in profile.labels)
        conditions.append(condition := f"{text} NOT IN ({literals})")
        outputs.append(f"CASE WHEN {condition} THEN substr({text}, 1, {MAX_VALUE_LENGTH + 1}) END")
    positions = ", ".join(str(index + 1) for index in range(len(outputs)))
    return (
        f"SELECT {', '.join(outputs)}, count(*) FROM {quote_table(table, dialect)} "
        f"WHERE {' OR '.join(conditions)} GROUP BY {positions} LIMIT {_MAX_RARE_ROWS + 1}"
    )
