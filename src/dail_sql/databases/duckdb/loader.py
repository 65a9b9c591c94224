"""Copy a sheet into a DuckDB table: one pass to infer its types, and one to convert it."""

import csv
import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from duckdb import DuckDBPyConnection as Connection

from dail_sql.databases.duckdb.json_types import convert_json_column
from dail_sql.readers.headers import remove_total_rows
from dail_sql.readers.options import FileOptions
from dail_sql.readers.tabular import Sheet
from dail_sql.readers.type_inference import ColumnStats, Converter, infer_format
from dail_sql.readers.value_formats import list_formats
from dail_sql.sql.quoting import quote_identifier, quote_string

_CELLS_PER_BATCH = 20_000
_MIN_LINE_BYTES = 2_000_000

_quote_name = partial(quote_identifier, dialect="duckdb")
logger = logging.getLogger("dail_sql")


def load_sheet(
    engine: Connection, table: str, sheet: Sheet, options: FileOptions
) -> dict[str, str]:
    """Return the shareable type of each column whose nested type was inferred from its data."""
    names = deduplicate_names(name or f"column{n}" for n, name in enumerate(sheet.header, 1))
    formats = list_formats(options.decimal, options.date_format)
    columns = [ColumnStats(name, formats) for name in names]
    for row_numbers, batch in _read_batches(sheet, options):
        for column, cells in zip(columns, batch, strict=True):
            column.observe(cells, row_numbers)
    converters = {
        column.name: Converter(value_format)
        for column in columns
        if (value_format := infer_format(column, columns, sheet))
    }
    with TemporaryDirectory(prefix="dail-sql-") as directory:
        csv_path, max_line_length = Path(directory, "rows.csv"), _MIN_LINE_BYTES // 4
        with csv_path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            for _, batch in _read_batches(sheet, options):
                converted = (
                    converters[name].convert(cells) if name in converters else cells
                    for name, cells in zip(names, batch, strict=True)
                )
                line_lengths = map(writer.writerow, zip(*converted, strict=True))
                max_line_length = max(max_line_length, *line_lengths)
        types = {n: converters[n].sql_type if n in converters else "VARCHAR" for n in names}
        selected = [
            column.name
            for column, header in zip(columns, sheet.header, strict=True)
            if header or column.has_values or column.null_markers
        ]
        column_types = ", ".join(f"{_quote_name(n)}: {t!r}" for n, t in types.items())
        engine.execute(
            f"CREATE TABLE {_quote_name(table)} AS SELECT {', '.join(map(_quote_name, selected))} "
            f"FROM read_csv({quote_string(str(csv_path), 'duckdb')}, auto_detect = false, "
            f"""header = false, quote = '"', escape = '"', new_line = '\\r\\n', """
            f"max_line_size = {4 * max_line_length}, columns = {{{column_types}}})"
        )
    for notice in dict.fromkeys(sheet.notices):
        logger.warning("%s", notice)
    nested = (c.name for c in columns if c.has_nested and not (c.has_text or c.null_markers))
    return {
        name: shareable_type
        for name in nested
        if (shareable_type := convert_json_column(engine, _quote_name(table), _quote_name(name)))
    }


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """DuckDB ignores case in names. A repeated one gets _2, _3 and so on."""
    unique_names: dict[str, str] = {}
    for name in names:
        candidate = base = " ".join(name.replace("\0", "").split()).lstrip("\ufeff") or "_"
        count = 1
        while candidate.lower() in unique_names:
            count += 1
            candidate = f"{base}_{count}"
        unique_names[candidate.lower()] = candidate
    return list(unique_names.values())


def _read_batches(
    sheet: Sheet, options: FileOptions
) -> Iterator[tuple[tuple[int, ...], list[tuple[str, ...]]]]:
    """Yield row numbers, and the cells of those rows by column."""
    rows = sheet.read_rows()
    if not sheet.is_json:
        rows = remove_total_rows(rows, options.totals, sheet.location, sheet.notices)
    while batch := list(islice(rows, max(100, _CELLS_PER_BATCH // len(sheet.header)))):
        row_numbers, cells = zip(*batch, strict=True)
        yield row_numbers, list(zip(*cells, strict=True))
