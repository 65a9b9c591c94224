"""Detect the header row and the totals row of a sheet."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from dail_sql.errors import InputError

NumberedRow = tuple[int, list[str]]
"""A row's 1-based number in its file, and its cells."""

SAMPLE_ROW_COUNT = 60
NUMERIC_LIKE = re.compile(r"[-+−(]?[$€£]? ?\d[\d.,/:\sT+-]*[%€)Z]?")
"""Matches text that resembles a number or a date."""

_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL_LABEL = re.compile(
    r"((grand )?total(s|e|es)?|sum|summe|gesamt(summe)?|totaal|итого|合计|合計|总计) ?:?", re.I
)


def find_header(sample: list[NumberedRow], location: str) -> NumberedRow:
    """Return the first row that spans the table. `sample` holds the first non-empty rows."""
    widths = [sum(map(bool, cells)) for _, cells in sample]
    max_width = max(widths)
    index = next(
        index
        for index, width in enumerate(widths)
        # pandas writes the index column without a name.
        if 2 * width > max_width or (width + 1 == max_width and not sample[index][1][0])
    )
    row_number, header = sample[index]
    next_row_number, next_row = sample[index + 1] if index + 1 < len(sample) else (0, [])
    if index and widths[index - 1] > 1 and sample[index - 1][0] == row_number - 1:
        raise _build_ambiguity_error(location, row_number - 1, row_number)
    for name, cell in zip_longest(header, next_row, fillvalue=""):
        is_year_label = _YEAR.fullmatch(name) and not _YEAR.fullmatch(cell)
        if NUMERIC_LIKE.fullmatch(name) and not is_year_label:
            raise InputError(
                f"{location}, row {row_number}, looks like data and not a header: it contains "
                f"{name!r}. Add a row of column names, or set `skip_rows={row_number - 1}` if it "
                "is one. If its fields are split wrongly, set `delimiter`."
            )
    has_gaps = any(cell and not name for name, cell in zip_longest(header[1:], next_row[1:]))
    next_is_text = not any(map(NUMERIC_LIKE.fullmatch, next_row))
    if has_gaps and next_is_text and widths[index + 1] == max_width:
        raise _build_ambiguity_error(location, row_number, next_row_number)
    return row_number, header


def _build_ambiguity_error(location: str, first_row: int, second_row: int) -> InputError:
    return InputError(
        f"The header of {location} could be row {first_row} or row {second_row}. "
        f"Set `skip_rows={first_row - 1}` or `skip_rows={second_row - 1}`."
    )


def remove_total_rows(
    rows: Iterator[NumberedRow], totals: str | None, location: str, notices: list[str]
) -> Iterator[NumberedRow]:
    """Yield `rows`, applying `totals` to a final totals row, which would double every sum."""
    last_row = None
    for index, row in enumerate(rows):
        if last_row:
            yield last_row
        last_row, is_only_row = row, not index
    if last_row is None:
        return
    label, *values = [cell for cell in last_row[1] if cell] or [""]
    is_total = _TOTAL_LABEL.fullmatch(label) and values and all(map(NUMERIC_LIKE.fullmatch, values))
    if not is_total or is_only_row or totals == "keep":
        yield last_row
    elif totals == "drop":
        notices.append(f"{location}: row {last_row[0]} ({label}) is skipped.")
    else:
        raise InputError(
            f"{location}, row {last_row[0]}, looks like a row of totals ({label!r}), which would "
            "be counted as data. Set `totals='drop'` or `totals='keep'`."
        )
