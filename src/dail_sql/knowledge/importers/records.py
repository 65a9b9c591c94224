"""Convert a record to an example, a description or a note. Its keys identify its format."""

from typing import NamedTuple

from dail_sql.errors import InputError
from dail_sql.examples.pairs import parse_pair
from dail_sql.knowledge.types import SavedExample
from dail_sql.linking.annotations import Description
from dail_sql.readers.records import FileRecord
from dail_sql.schema import SchemaElement
from dail_sql.text.tokenizer import split_name

_NOTE_KEYS = ("note", "notes", "comment", "evidence")


class InvalidRecord(NamedTuple):
    reason: str
    is_error: bool = True


type ImportItem = SavedExample | Description | str | InvalidRecord  # A `str` is a note.
type ImportRow = tuple[str, ImportItem]  # The item's location in its file, and the item.


def parse_record(record: FileRecord, file_stem: str) -> ImportItem:
    keys = record.fields.keys()
    if "original_column_name" in keys:
        return _parse_bird_description(record, table=file_stem)
    if {"table", "description"} <= keys and "question" not in keys:
        element = SchemaElement(record.get_text("table"), record.get_text("column"))
        return Description(element, record.get_text("description"))
    if "content" in keys and "sql" not in keys:
        return _parse_vanna_record(record)
    return _parse_example(record.fields, record)


def _parse_example(fields: dict[str, object], record: FileRecord) -> SavedExample | InvalidRecord:
    """Take the question and SQL from `fields`, and the note from `record`."""
    try:
        pair = parse_pair(FileRecord("It", {k: fields[k] for k in fields if k not in _NOTE_KEYS}))
    except InputError as error:
        return InvalidRecord(str(error))
    note = " ".join(filter(None, map(record.get_text, _NOTE_KEYS)))
    return SavedExample(pair.question, pair.sql, note)


def _parse_vanna_record(record: FileRecord) -> ImportItem:
    data_type = record.get_text("training_data_type").lower()
    if data_type == "documentation":
        return record.get_text("content") or InvalidRecord("It is empty.")
    if data_type == "ddl":
        return InvalidRecord("It is DDL, and the schema is read from the database.", is_error=False)
    fields = {"question": record.fields.get("question"), "sql": record.fields["content"]}
    return _parse_example(fields, record)


def _parse_bird_description(record: FileRecord, table: str) -> Description:
    column, alias = record.get_text("original_column_name"), record.get_text("column_name")
    text = "; ".join(
        filter(None, map(record.get_text, ("column_description", "value_description")))
    )
    aliases = (alias,) if alias and split_name(alias) != split_name(column) else ()
    return Description(SchemaElement(table, column), " ".join(text.split()), aliases)
