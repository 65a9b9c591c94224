"""Tables of query results and of metrics."""

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dail_sql.cli.views.console import escape_control_characters
lazy from dail_sql.output.csv import format_cell

_MAX_CELL_LENGTH = 200
_MIN_COLUMN_WIDTH = 8
_COLUMN_GAP = 3


def show_result(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(columns):
        is_number = all(isinstance(row[index], int | float | Decimal | None) for row in rows)
        _add_column(table, name, align_right=is_number)
    console = Console()
    # A pipe has no width limit. A terminal wraps a table whose columns would be too narrow.
    console.width = (
        max(console.width, (_MIN_COLUMN_WIDTH + _COLUMN_GAP) * len(columns))
        if console.is_terminal
        else (_MAX_CELL_LENGTH * 2 + _COLUMN_GAP + 1) * len(columns)
    )
    cells = [list(map(_render_cell, row)) for row in rows]
    if cells and _fits_width([list(map(Text, columns)), *cells], console.width):
        # rich lays out each cell separately, which is slow: pass one cell per column.
        cells = [[Text("\n").join(column) for column in zip(*cells, strict=True)]]
    for row in cells:
        table.add_row(*row)
    console.print(table)


def _add_column(table: Table, heading: str, *, align_right: bool) -> None:
    header = Text(escape_control_characters(heading))
    table.add_column(header, justify="right" if align_right else "left", overflow="fold")


def _render_cell(cell: Any) -> Text:
    if cell is None:
        return Text("NULL", "dim")
    if isinstance(cell, float):
        return Text(f"{cell:.15g}")  # Hides rounding error, as the sqlite3 shell does.
    text = format_cell(cell)
    if len(text) > _MAX_CELL_LENGTH:
        text = f"{text[:_MAX_CELL_LENGTH]}…"
    return Text(escape_control_characters(text))


def _fits_width(rows: Sequence[Sequence[Text]], width: int) -> bool:
    """Return whether every row fits on one line of `width` cells."""
    columns = [[cell.plain for cell in column] for column in zip(*rows, strict=True)]
    is_plain = all("".join(column).isprintable() for column in columns)
    return is_plain and sum(max(map(cell_len, column)) + _COLUMN_GAP for column in columns) <= width


def show_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table of metrics: the first column is a label, and the others are right-aligned."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        _add_column(table, heading, align_right=index > 0)
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 1_000).print(table)
