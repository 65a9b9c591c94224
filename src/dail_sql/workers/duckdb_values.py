"""Fetches DuckDB rows without the driver's lossy conversion of intervals and infinite dates.

The driver counts a month as 30 days, and turns infinity into year 9999. Each column that can hold
such a value is therefore also fetched as text, which replaces the value where the value is wrong.
"""

import json
from datetime import date, timedelta
from itertools import chain
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from dail_sql.workers.protocol import Cursor

_ROWS_PER_FETCH = 256


def fetch_rows(cursor: duckdb.DuckDBPyConnection, statement: duckdb.Statement) -> Cursor:
    relation = cursor.sql(statement)  # Binds the column types.
    yield tuple(relation.columns)
    column_count = len(relation.columns)
    text_expressions = {
        index: expression
        for index, column_type in enumerate(relation.types)
        if (expression := _build_text_expression(f"#{index + 1}", column_type))
    }
    if text_expressions:
        references = (f"#{index + 1}" for index in range(column_count))
        selection = ", ".join([*references, *text_expressions.values()])
        cursor.execute(f"SELECT {selection} FROM ({_remove_semicolons(statement.query)}\n)")
    else:
        cursor.execute(statement)
    for row in chain.from_iterable(iter(lambda: cursor.fetchmany(_ROWS_PER_FETCH), [])):
        if not text_expressions:
            yield row
            continue
        cells = list(row[:column_count])
        for index, text in zip(text_expressions, row[column_count:], strict=True):
            if text is not None:
                cells[index] = _restore_value(cells[index], text)
        yield tuple(cells)


def _remove_semicolons(sql: str) -> str:
    data = bytearray(sql.encode())
    for offset, _ in duckdb.tokenize(sql):
        if data[offset : offset + 1] == b";":
            data[offset : offset + 1] = b" "
    return data.decode()


def _build_text_expression(column: str, column_type: DuckDBPyType) -> str | None:
    if _is_date_type(column_type):
        comparable = column if column_type.id == "date" else f"{column}::TIMESTAMP"
        return f"CASE WHEN isinf({comparable}) THEN {column}::VARCHAR END"
    text_type = _build_text_type(column_type)
    return text_type and f"CAST({column} AS {text_type})"


def _is_date_type(column_type: DuckDBPyType) -> bool:
    return column_type.id == "date" or column_type.id.startswith("timestamp")


def _build_text_type(column_type: DuckDBPyType) -> str | None:
    """`column_type` with VARCHAR for each interval and date in it. None if it has none."""
    kind = column_type.id
    if kind == "variant":
        return "JSON"
    if kind == "interval" or _is_date_type(column_type):
        return "VARCHAR"
    if kind not in ("list", "array", "map", "struct", "tuple", "union"):
        return None
    children: list[Any] = column_type.children
    children = children[:1] if kind == "array" else children[1:] if kind == "union" else children
    replaced = [_build_text_type(child) for _, child in children]
    if not any(replaced):
        return None
    types = [text or str(child) for text, (_, child) in zip(replaced, children, strict=True)]
    if kind in ("list", "array"):
        return f"{types[0]}[]"
    if kind in ("struct", "union"):
        names = ('"' + name.replace('"', '""') + '"' for name, _ in children)
        types = [f"{name} {field_type}" for name, field_type in zip(names, types, strict=True)]
    return f"{kind}({', '.join(types)})"


def _is_json(text: Any) -> bool:
    return isinstance(text, str) and text.startswith(('"', "[", "{"))


def _restore_value(value: Any, text: Any) -> Any:
    """`text` has the structure of `value`, with strings for its intervals and dates."""
    if isinstance(value, timedelta | date | list | dict) and _is_json(text):  # A VARIANT.
        text = json.loads(text)
    if isinstance(value, timedelta):
        return text if "year" in text or "month" in text else value
    if isinstance(value, date):
        return text if text.endswith("infinity") else value
    if isinstance(value, list | tuple) and isinstance(text, list | tuple):
        return type(value)(map(_restore_value, value, text, strict=True))
    if isinstance(value, dict) and isinstance(text, dict):
        if len(value) != len(text):  # Keys such as 1 month and 30 days collided.
            return text
        return dict(map(_restore_value, value.items(), text.items(), strict=True))
    return value
