"""Truncate an answer to fit an agent's context, and report each truncation."""

from typing import Any

from dail_sql.output.csv import format_cell
from dail_sql.output.json import to_json_value
from dail_sql.pipeline import Answer
from dail_sql.server.http.serializers import encode_json

MAX_ROWS = 100
MAX_CELL_LENGTH = 500
MAX_RESULT_LENGTH = 20_000
_RESERVED_NOTE_LENGTH = 200


def truncate_answer(answer: Answer) -> str:
    """Return JSON of at most `MAX_RESULT_LENGTH` characters, unless the SQL alone is longer."""
    columns, rows = answer.columns or (), answer.rows or ()
    result: dict[str, Any] = {"sql": answer.sql} if answer.question else {}
    details = {"doubts": answer.doubts, "assumption": answer.assumption, "fixes": answer.fixes}
    result |= {key: value for key, value in details.items() if value}
    result |= {} if answer.confidence is None else {"confidence": answer.confidence}
    column_names = _take_prefix(MAX_RESULT_LENGTH // 4, [_truncate_cell(name) for name in columns])
    selected_rows = [row[: len(column_names)] for row in rows[:MAX_ROWS]]
    cells = [[_truncate_cell(cell) for cell in row] for row in selected_rows]
    max_length = (
        MAX_RESULT_LENGTH - len(_to_json_text([result, column_names])) - _RESERVED_NOTE_LENGTH
    )
    included_rows = _take_prefix(max_length, cells)

    notes = []
    if answer.truncated or len(included_rows) < len(rows):
        row_count = f"{len(rows)}+" if answer.truncated else len(rows)
        notes.append(f"Only the first {len(included_rows)} rows of {row_count}.")
    if len(column_names) < len(columns):
        notes.append(f"Only the first {len(column_names)} columns of {len(columns)}.")
    source_rows = (columns[: len(column_names)], *selected_rows[: len(included_rows)])
    if any(_is_too_long(cell) for row in source_rows for cell in row):
        notes.append(f"Cells are cut at {MAX_CELL_LENGTH} characters.")
    result |= {"columns": column_names, "rows": included_rows, "truncated": bool(notes)}
    return _to_json_text(result | ({"note": " ".join(notes)} if notes else {}))


def _truncate_cell(cell: Any) -> Any:
    if _is_too_long(cell):
        return f"{format_cell(cell)[:MAX_CELL_LENGTH]}…"
    return to_json_value(cell)


def _is_too_long(cell: Any) -> bool:
    return len(format_cell(cell)) > MAX_CELL_LENGTH


def _take_prefix(max_length: int, values: list[Any]) -> list[Any]:
    for count, value in enumerate(values):
        max_length -= len(_to_json_text(value)) + 1
        if max_length < 0:
            return values[:count]
    return values


def _to_json_text(value: Any) -> str:
    return encode_json(value).decode()
