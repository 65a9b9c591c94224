"""Read a CSV file, a workbook or JSON Lines as a header and rows of text, without DuckDB."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TextIO

from dail_sql.errors import InputError, import_extra
from dail_sql.limits import MAX_RESULT_BYTES
from dail_sql.readers.headers import SAMPLE_ROW_COUNT, NumberedRow, find_header
from dail_sql.readers.options import FileOptions
from dail_sql.readers.records import parse_json_lines

DELIMITED_EXTENSIONS = (".csv", ".tsv")
WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm")
JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")


class NumberText(str):
    """A cell that the file types as a number, so its decimal separator is a point."""

    __slots__ = ()


class JsonText(str):
    """A JSON object or array."""

    __slots__ = ()


@dataclass(frozen=True)
class Sheet:
    name: str
    location: str
    header: tuple[str, ...]
    """Unmodified: a name may be empty or repeated."""
    read_rows: Callable[[], Iterator[NumberedRow]]
    """Each call rereads the data. A row is as wide as the header, and never all empty."""
    notices: list[str]
    """Warnings about skipped or padded data. Complete once the rows have been read."""
    delimiter: str = ""
    is_json: bool = False


def read_sheets(path: Path, options: FileOptions | None = None) -> list[Sheet]:
    """Return the non-empty sheets of `path`. A file with an unknown extension is read as CSV."""
    options = options or FileOptions()
    if path.suffix.lower() in WORKBOOK_EXTENSIONS:
        return _read_workbook(path, options)
    if path.suffix.lower() in JSON_LINES_EXTENSIONS:
        return _read_json_lines(path, options)
    skip_rows = options.skip_rows or 0
    with _open_text(path, options) as file:
        sample = list(islice(file, skip_rows, skip_rows + SAMPLE_ROW_COUNT))
    delimiter = options.delimiter or _detect_delimiter(path, sample)
    read_all_rows = partial(_read_delimited_rows, path, options, delimiter)
    return _build_sheets(path.stem, str(path), read_all_rows, options, delimiter)


def _build_sheets(
    name: str,
    location: str,
    read_all_rows: Callable[[], Iterator[NumberedRow]],
    options: FileOptions,
    delimiter: str = "",
) -> list[Sheet]:
    def read_nonempty_rows(after: int) -> Iterator[NumberedRow]:
        return (row for row in read_all_rows() if row[0] > after and any(row[1]))

    sample = list(islice(read_nonempty_rows(options.skip_rows or 0), SAMPLE_ROW_COUNT))
    if not sample:
        return []
    start_row, header = find_header(sample, location) if options.skip_rows is None else sample[0]
    notices = []
    if start_row != sample[0][0]:
        notices.append(f"{location}: the header is taken from row {start_row}.")
    width, named_width = len(header), max(n for n, cell in enumerate(header, 1) if cell)

    def read_rows() -> Iterator[NumberedRow]:
        short_rows = []
        for row_number, cells in read_nonempty_rows(start_row):
            if len(cells) != width:
                if any(cells[width:]):
                    raise InputError(
                        f"{location}, row {row_number}, has {len(cells)} fields, and the header "
                        f"in row {start_row} has {width}. Quote any value that contains "
                        f"{delimiter!r}, or set `delimiter` or `skip_rows`."
                    )
                if len(cells) < named_width:
                    short_rows.append(row_number)
                cells = (cells + [""] * width)[:width]
            yield row_number, cells
        if short_rows:
            notices.append(
                f"{location}: {len(short_rows)} row(s), first row {short_rows[0]}, have fewer "
                "fields than the header. The missing ones are read as empty."
            )

    return [Sheet(name, location, tuple(header), read_rows, notices, delimiter)]


@contextmanager
def _open_text(path: Path, options: FileOptions) -> Iterator[TextIO]:
    try:
        with path.open(encoding=options.encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. Set its encoding, "
            "such as `encoding='cp1252'` or `encoding='utf-16'`."
        ) from None
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


def _detect_delimiter(path: Path, sample: list[str]) -> str:
    """Return the delimiter that splits the most rows into the same number of fields."""
    if sample and (declaration := re.fullmatch(r"sep=(.)\s*", sample[0])):  # Excel's convention.
        return declaration[1]
    if path.suffix.lower() == ".tsv":
        return "\t"
    csv.field_size_limit(MAX_RESULT_BYTES)
    scores = {}
    for delimiter in ",;\t|":
        reader = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in reader if row]
        for width, row_count in Counter(width for width in widths if width > 1).most_common(1):
            if 2 * row_count > len(widths) or (row_count > 1 and widths[-1] == width):
                # A title's commas don't count, since the header below it breaks their run.
                run_length = len(list(takewhile(width.__eq__, reversed(widths))))
                scores[delimiter] = run_length, row_count, width
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        delimiters = " or ".join(map(repr, best))
        raise InputError(f"The fields of {path} could be split at {delimiters}. Set `delimiter`.")
    return best[0] if best else ","


def _read_delimited_rows(path: Path, options: FileOptions, delimiter: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(MAX_RESULT_BYTES)
    with _open_text(path, options) as file:
        # Skipped unparsed, since a title may contain a stray quote.
        skipped_count = last_line = sum(1 for _ in islice(file, options.skip_rows or 0))
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if last_line or not (cells and cells[0].startswith("sep=")):
                    yield last_line + 1, list(map(str.strip, cells))
                last_line = skipped_count + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"{path}, row {last_line + 1}, has a quote that is misplaced or never closed "
                f"({error}). Inside a quoted value, a quote is written twice."
            ) from None


def _read_workbook(path: Path, options: FileOptions) -> list[Sheet]:
    calamine = import_extra("python_calamine", "duckdb", "A workbook")
    sheets = []
    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            for metadata in workbook.sheets_metadata:
                is_visible = metadata.visible == calamine.SheetVisibleEnum.Visible
                if is_visible and metadata.typ == calamine.SheetTypeEnum.WorkSheet:
                    sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
                    grid = _read_worksheet(sheet, calamine.CellError)
                    location = f"{path}, sheet {metadata.name}"
                    sheets += _build_sheets(metadata.name, location, grid.__iter__, options)
    except (calamine.CalamineError, OSError) as error:
        raise InputError(f"Can't read {path} as a workbook: {error}.") from None
    return sheets


def _read_worksheet(sheet: Any, error_type: type[Any]) -> list[NumberedRow]:
    def format_cell(cell: Any) -> str:
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, int | float):
            return NumberText(repr(cell).removesuffix(".0"))
        return str(cell.value if isinstance(cell, error_type) else cell).strip()

    first_row, first_column = sheet.start or (0, 0)
    grid = [list(map(format_cell, row)) for row in sheet.to_python(preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        # Copy a vertically merged label to each row. A copied number would inflate sums.
        rows, column = grid[max(top - first_row, 0) : bottom - first_row + 1], left - first_column
        if rows and 0 <= column < len(rows[0]) and not isinstance(rows[0][column], NumberText):
            for row in filter(any, rows[1:]):
                row[column] = rows[0][column]
    return list(enumerate(grid, first_row + 1))


def _read_json_lines(path: Path, options: FileOptions) -> list[Sheet]:
    decoder = json.JSONDecoder(parse_float=NumberText, parse_int=NumberText, parse_constant=str)

    def read_objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with _open_text(path, options) as file:
            for row_number, record in parse_json_lines(file, path, decode=decoder.decode):
                if not isinstance(record, dict):
                    raise InputError(f"{path}, line {row_number}, is not a JSON object.")
                yield row_number, record

    header = tuple(dict.fromkeys(key for _, record in read_objects() for key in record))

    def read_rows() -> Iterator[NumberedRow]:
        for row_number, record in read_objects():
            yield row_number, [_format_json_cell(record.get(key)) for key in header]

    return [Sheet(path.stem, str(path), header, read_rows, [], is_json=True)] if header else []


def _format_json_cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return str(value).lower() if isinstance(value, bool) else JsonText(_serialize_json(value))


def _serialize_json(value: Any) -> str:
    """Like `json.dumps`, but write each `NumberText` unquoted, with its original digits."""
    if isinstance(value, dict):
        members = (f"{_serialize_json(key)}:{_serialize_json(item)}" for key, item in value.items())
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_serialize_json, value))}]"
    return value if isinstance(value, NumberText) else json.dumps(value, ensure_ascii=False)
