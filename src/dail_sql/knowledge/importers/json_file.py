"""Read JSON, JSON Lines and Parquet records, including pandas' column-oriented JSON."""

from pathlib import Path

from dail_sql.readers.records import FileRecord, read_records


def read_json_records(path: Path, _options: object) -> list[FileRecord]:
    records = read_records(path)
    columns = records[0].fields
    if len(records) > 1 or not columns or not all(isinstance(c, dict) for c in columns.values()):
        return records
    return [
        FileRecord(f"{path}, row {row}", {name: cells.get(row) for name, cells in columns.items()})
        for row in next(iter(columns.values()))
    ]
