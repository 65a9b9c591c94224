"""Read the rows of a delimited file or a workbook as records."""

import re
from pathlib import Path

from dail_sql.errors import InputError
from dail_sql.readers.options import FileOptions
from dail_sql.readers.records import FileRecord
from dail_sql.readers.tabular import read_sheets

_FORMULA_ESCAPE = re.compile("^'(?=[-=+@＝＋－＠])")  # Added by the CSV export.


def read_spreadsheet_records(path: Path, options: FileOptions | None) -> list[FileRecord]:
    records = []
    for sheet in read_sheets(path, options):
        keys = ["_".join(name.lower().split()) for name in sheet.header]
        if duplicates := [key for key in keys if key and keys.count(key) > 1]:
            raise InputError(f"{sheet.location} has two columns called {duplicates[0]}.")
        for row_number, cells in sheet.read_rows():
            fields = dict(zip(keys, (_FORMULA_ESCAPE.sub("", c) for c in cells), strict=True))
            records.append(FileRecord(f"{sheet.location}, row {row_number}", fields))
    if not records:
        raise InputError(f"{path} has no rows below a header.")
    return records
