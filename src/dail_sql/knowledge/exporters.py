"""Write saved examples in the formats that can be imported."""

import json
from collections.abc import Sequence

from dail_sql.errors import InputError
from dail_sql.knowledge.types import SavedExample
from dail_sql.output.csv import to_csv


def format_examples(examples: Sequence[SavedExample], extension: str) -> str:
    records = [example._asdict() for example in examples]
    if extension == "csv":
        return to_csv(SavedExample._fields, examples)
    if extension == "json":
        return json.dumps(records, indent=2, ensure_ascii=False) + "\n"
    if extension == "jsonl":
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    if extension == "sql":
        return "\n".join(map(_format_statement, examples))
    raise InputError(f"The file extension must be csv, json, jsonl or sql, got {extension!r}.")


def _format_statement(example: SavedExample) -> str:
    labelled = [("Question", example.question), *(("Note", n) for n in example.note.splitlines())]
    comments = (f"-- {label}: {' '.join(text.split())}\n" for label, text in labelled)
    sql = example.sql.rstrip("; ")
    may_end_in_comment = any(marker in sql.rpartition("\n")[2] for marker in ("--", "#"))
    return "".join(comments) + sql + ("\n;\n" if may_end_in_comment else ";\n")
