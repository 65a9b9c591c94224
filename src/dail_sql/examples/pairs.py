"""Read pairs of question and SQL from the records of a file."""

from os import PathLike

from dail_sql.errors import InputError
from dail_sql.examples.example import Example
from dail_sql.limits import MAX_QUESTION_LENGTH, MAX_SQL_BYTES
from dail_sql.readers.records import FileRecord, read_records

# In order of precedence. `query` is the SQL in Spider's files, and the question in some others.
_SQL_KEYS = ("sql", "query", "sql_query", "gold", "answer", "output", "response", "completion")
_QUESTION_KEYS = ("question", "sql_prompt", "instruction", "prompt", "utterance", "input", "query")


def read_pairs(source: str | PathLike[str]) -> list[Example]:
    return [parse_pair(record) for record in read_records(source)]


def parse_pair(record: FileRecord, *, needs_sql: bool = True) -> Example:
    """Convert `record`. Any `evidence` is appended to the question, as the paper does for BIRD."""
    # An empty key still takes precedence: the next one may hold something else entirely.
    text_keys = {key for key, value in record.fields.items() if isinstance(value, str | None)}
    sql_key = next((key for key in _SQL_KEYS if key in text_keys), None)
    question_key = next((key for key in _QUESTION_KEYS if key in text_keys - {sql_key}), None)
    question, sql = record.get_text(question_key), record.get_text(sql_key)
    if not question:
        raise _build_missing_error(record, "question", question_key, _QUESTION_KEYS[:-1])
    if needs_sql and not sql:
        raise _build_missing_error(record, "SQL", sql_key, _SQL_KEYS)
    question = f"{question} {record.get_text('evidence')}".strip()
    if len(question) > MAX_QUESTION_LENGTH or len(sql.encode()) > MAX_SQL_BYTES:
        raise InputError(
            f"{record.location} is past the limit of {MAX_QUESTION_LENGTH:,} characters for a "
            f"question, or of {MAX_SQL_BYTES // 1000} KB for SQL."
        )
    return Example(question, sql, record.get_text("db_id"))


def _build_missing_error(
    record: FileRecord, field: str, key: str | None, accepted_keys: tuple[str, ...]
) -> InputError:
    keys = ", ".join(list(record.fields)[:20]) or "none"
    cause = f"none of {', '.join(accepted_keys)} holds text. Its keys: {keys}"
    return InputError(f"{record.location} has no {field}: {f'{key} is empty' if key else cause}.")
