"""Read examples from a SQL script, in which a comment above each statement is its question."""

import re
from collections.abc import Iterator
from pathlib import Path

from sqlglot.tokenizer_core import TokenType

from dail_sql.errors import InputError
from dail_sql.knowledge.importers.records import ImportRow, InvalidRecord
from dail_sql.knowledge.types import SavedExample
from dail_sql.readers.records import read_text
from dail_sql.sql.parsing import tokenize

_COMMENT = re.compile(r"/\*(.*?)\*/|((?:(?:--|#)[^\n]*\n[ \t]*)+)", re.DOTALL)
_LABEL = re.compile(r"(?i)(?:^|(?<=\n))(question|q|note)\s*:")


def read_sql_script(path: Path, dialect: str) -> Iterator[ImportRow]:
    text = read_text(path)
    tokens, is_complete = tokenize(text, dialect)
    if not tokens:
        raise InputError(f"{path} holds no SQL.")
    previous_end, start, line, line_offset = 0, None, 1, 0
    for token in tokens:
        is_semicolon = token.token_type == TokenType.SEMICOLON
        if start is None and not is_semicolon:
            start = token.start
            line, line_offset = line + text.count("\n", line_offset, start), start
        if is_semicolon or token is tokens[-1]:
            if start is not None and (is_semicolon or is_complete):
                sql = text[start : token.start if is_semicolon else token.end + 1]
                prefix = text[previous_end:start]
                # A comment on the line where a statement ends belongs to that statement.
                prefix = prefix.partition("\n")[2] if previous_end and "\n" in prefix else prefix
                yield f"{path}, line {line}", _parse_example(prefix, sql)
            previous_end, start = token.end + 1, None
    if not is_complete:
        yield f"{path}, line {line}", InvalidRecord("An unterminated quote or comment follows it.")


def _parse_example(prefix: str, sql: str) -> SavedExample | InvalidRecord:
    """Parse the last comment in `prefix`, which may have `Question:` and `Note:` labels."""
    comments = _COMMENT.findall(prefix)
    lines = "".join(comments[-1]).splitlines() if comments else []
    question, *labelled = _LABEL.split("\n".join(line.strip().strip("-#*= ") for line in lines))
    note_lines = []
    for label, text in zip(labelled[::2], labelled[1::2], strict=True):
        if label.lower() == "note":
            note_lines.append(" ".join(text.split()))
        else:
            question = text
    if not question.strip():
        return InvalidRecord("It has no question. Put one in a comment above it.")
    return SavedExample(" ".join(question.split()), sql.strip(), "\n".join(note_lines))
