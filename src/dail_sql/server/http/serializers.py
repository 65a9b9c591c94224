"""Convert answers, schemas and errors to the API's JSON and HTTP statuses."""

import json
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any

from dail_sql.errors import DailError, DatabaseError, InputError, ModelError
from dail_sql.pipeline import Answer
from dail_sql.pipeline.execution import TruncatedReplyError
from dail_sql.schema import Schema, Table
from dail_sql.server.http import schemas
from dail_sql.server.worker_pool import QueueFullError

_HTTP_STATUSES = (
    (InputError, 400),
    (QueueFullError, 429),
    (TruncatedReplyError, None),
    (ModelError, 502),
    (DatabaseError, 503),
)
_ISO_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])(-\d\d([ T]\d\d:.*)?)?")


def get_http_status(failure: DailError | None) -> int | None:
    """Return None unless the request was invalid or a service failed."""
    return next(
        (status for error_type, status in _HTTP_STATUSES if isinstance(failure, error_type)), None
    )


def encode_json(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="replace")


def serialize_answer(answer: Answer, *, details: bool) -> dict[str, Any]:
    body: dict[str, Any] = dict(answer.to_json())
    if details:
        indexes, rows = range(len(answer.columns or ())), answer.rows or ()
        body["kinds"] = [infer_column_kind(row[index] for row in rows) for index in indexes]
        body["explanation"] = answer.explanation() if answer.question else None
    return body


def infer_column_kind(cells: Iterable[Any]) -> str:
    """Classify a column for the page, because JSON encodes decimals and dates as strings.

    >>> list(map(infer_column_kind, ([1, None, Decimal("2.5")], ["2024-05"], ["01234"])))
    ['number', 'date', 'text']
    """
    kinds = {_infer_cell_kind(cell) for cell in cells if cell is not None}
    return kinds.pop() if len(kinds) == 1 else "text"


def _infer_cell_kind(cell: Any) -> str:
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
        return "number"
    is_date = isinstance(cell, date) or (isinstance(cell, str) and _ISO_DATE.fullmatch(cell))
    return "date" if is_date else "text"


def serialize_schema(schema: Schema) -> schemas.Schema:
    return schemas.Schema(dialect=schema.dialect, tables=list(map(_serialize_table, schema.tables)))


def _serialize_table(table: Table) -> schemas.Table:
    targets = {
        column: f"{key.table}.{target}"
        for key in table.foreign_keys
        for column, target in zip(key.columns, key.references, strict=False)
    }
    columns = [
        schemas.Column(
            name=column.name,
            type=column.type,
            comment=column.comment,
            primary_key=column.name in table.primary_key,
            references=targets.get(column.name),
        )
        for column in table.columns
    ]
    return schemas.Table(name=table.key, view=table.is_view, comment=table.comment, columns=columns)
