"""Build tables from a server's catalog rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dail_sql.schema import Column, ForeignKey, Table
from dail_sql.sql.quoting import quote_string

Key = tuple[Hashable, Sequence[str], Hashable | None, Sequence[str]]
"""The source table and columns, then the target's. A primary key has no target table."""


def attach_keys(tables: Mapping[Any, Table], keys: Iterable[Key]) -> tuple[Table, ...]:
    """Return `tables` with their `keys`, except keys on a missing table or column."""
    primary_keys, foreign_keys = {}, defaultdict(list)

    def has_columns(table_id: Hashable, names: Sequence[str]) -> bool:
        return table_id in tables and all(map(tables[table_id].get_column, names))

    for source, columns, target, references in keys:
        if has_columns(source, columns) and target is None:
            primary_keys[source] = tuple(columns)
        elif has_columns(source, columns) and has_columns(target, references):
            key = ForeignKey(tuple(columns), tables[target].key, tuple(references))
            foreign_keys[source].append(key)
    return tuple(
        replace(
            table,
            primary_key=primary_keys.get(table_id, ()),
            foreign_keys=tuple(dict.fromkeys(foreign_keys[table_id])),
        )
        for table_id, table in tables.items()
    )


def add_enum_labels(column: Column, type_name: str, labels: Sequence[str] | None) -> Column:
    """Append `labels` to the column's comment, which reaches the prompt."""
    if labels is None:
        return column
    literals = ", ".join(quote_string(label, "postgres") for label in labels)  # Standard quoting.
    comment = "; ".join(filter(None, (column.comment, f"{type_name}({literals})")))
    return Column(column.name, type_name, comment)
