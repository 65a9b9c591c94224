"""Format cells as text, and write rows as CSV."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

from dail_sql.errors import QueryRefused
from dail_sql.limits import MAX_EXPORT_BYTES
from dail_sql.output.json import to_json_value

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_MAX_SPOOL_MEMORY_BYTES = 4_000_000

RowConsumer = Callable[[Sequence[str], Iterable[Sequence[Any]]], int]
"""Takes column names and rows, and returns the row count."""


class CsvExport(NamedTuple):
    file: IO[bytes]
    """A temporary UTF-8 file, positioned at its start. The caller closes it, which deletes it."""
    row_count: int


def format_cell(cell: Any) -> str:
    value = to_json_value(cell)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return CSV text, with an apostrophe before text that a spreadsheet would evaluate."""
    text = io.StringIO()
    _write_rows(text, columns, rows)
    return text.getvalue()


def export_csv(stream_rows: Callable[[RowConsumer], int]) -> CsvExport:
    """Stream rows to a temporary file, so that a failure exposes no partial CSV."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(SpooledTemporaryFile(_MAX_SPOOL_MEMORY_BYTES))
        try:
            row_count = stream_rows(partial(_write_rows, _LimitedWriter(file)))
            file.seek(0)
        except OSError as error:
            raise QueryRefused(f"Can't write the export's temporary file: {error}.") from None
        on_failure.pop_all()
    return CsvExport(file, row_count)


class _LimitedWriter:
    """Encodes text into `file`, and raises `QueryRefused` above `MAX_EXPORT_BYTES`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._byte_count = file, 0

    def write(self, text: str) -> None:
        data = text.encode(errors="replace")
        self._byte_count += len(data)
        if self._byte_count > MAX_EXPORT_BYTES:
            raise QueryRefused(
                f"The export is larger than the limit of {MAX_EXPORT_BYTES / 10**9:g} GB. "
                "Select fewer rows or columns."
            )
        self._file.write(data)


def _write_rows(
    output: io.StringIO | _LimitedWriter, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> int:
    writer = csv.writer(output)
    writer.writerow(map(_escape_formula, columns))
    row_count = 0
    for row in rows:
        writer.writerow(map(_escape_formula, row))
        row_count += 1
    return row_count


def _escape_formula(cell: Any) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_PREFIXES) else cell
    return str(cell) if type(cell) is int else format_cell(cell)
