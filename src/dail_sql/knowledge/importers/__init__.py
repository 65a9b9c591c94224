"""Read examples, descriptions and notes from files. The file extension selects the reader."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dail_sql.errors import InputError
from dail_sql.knowledge.importers.json_file import read_json_records
from dail_sql.knowledge.importers.knowledge_file import read_knowledge_records
from dail_sql.knowledge.importers.records import ImportRow, InvalidRecord, parse_record
from dail_sql.knowledge.importers.spreadsheet import read_spreadsheet_records
from dail_sql.knowledge.importers.sql_script import read_sql_script
from dail_sql.knowledge.store import check_file_size
from dail_sql.readers.options import FileOptions
from dail_sql.readers.records import FileRecord
from dail_sql.readers.tabular import DELIMITED_EXTENSIONS, WORKBOOK_EXTENSIONS

_RECORD_READERS: dict[str, Callable[[Path, FileOptions | None], list[FileRecord]]] = {
    **dict.fromkeys((".yaml", ".yml"), read_knowledge_records),
    **dict.fromkeys((*DELIMITED_EXTENSIONS, *WORKBOOK_EXTENSIONS), read_spreadsheet_records),
}


def read_import_rows(
    path: Path, dialect: str, options: FileOptions | None = None
) -> Iterator[ImportRow]:
    """`path` is a file, or a directory of files such as BIRD's database_description."""
    files = sorted(f for f in path.glob("[!.]*") if f.is_file()) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} is empty.")
    for file in files:
        try:
            if file.suffix.lower() == ".sql":
                _check_file(file)
                yield from read_sql_script(file, dialect)
            else:
                for record in read_import_records(file, options):
                    yield record.location, parse_record(record, file.stem)
        except InputError as error:
            if file is path:
                raise
            yield str(file), InvalidRecord(str(error))


def read_import_records(path: Path, options: FileOptions | None = None) -> list[FileRecord]:
    _check_file(path)
    return _RECORD_READERS.get(path.suffix.lower(), read_json_records)(path, options)


def _check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file at {path}.")
    check_file_size(path, path.stat().st_size)
