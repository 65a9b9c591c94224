"""Read the examples of another knowledge file."""

from pathlib import Path

from dail_sql.errors import InputError
from dail_sql.knowledge.store import KnowledgeFile
from dail_sql.readers.records import FileRecord


def read_knowledge_records(path: Path, _options: object) -> list[FileRecord]:
    knowledge = KnowledgeFile(path).load()
    examples, line_numbers = knowledge.examples, knowledge.line_numbers
    if not examples:
        raise InputError(f"{path} has no examples.")
    return [FileRecord(f"{path}, line {line_numbers[e]}", e._asdict()) for e in examples]
