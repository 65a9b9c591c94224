"""Remove hidden names, and the values beside them, from a query plan."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace

from dail_sql.databases.base import Result
from dail_sql.databases.lineage import Lineage
from dail_sql.schema import Schema
from dail_sql.sql.lexer import lex_sql
from dail_sql.sql.stored_objects import StoredObject

REDACTED = "(hidden by include or exclude)"
_MIN_SUBSTRING_LENGTH = 3
_LINE = re.compile(r"(\s*(?:->\s*)?)(.*?)(\s+\(cost=[\d.]+ rows=\d+ width=\d+\))?", re.S)
_WORD = re.compile(r"\w+")
_PARTITIONS_COLUMN = "partitions"  # MySQL's partition names often spell out their keys' values.


def find_hidden_names(
    schema: Schema, lineage: Lineage, visible: Schema, stored: Sequence[StoredObject]
) -> Set[str]:
    """Return the lower-case names to redact from the plan of a query that executes `stored`."""
    tables = (*schema.tables, *lineage.tables)
    hidden = {name.lower() for t in tables for name in (t.name, *(c.name for c in t.columns))}
    hidden -= visible.names
    # A hidden column can share its name with a visible column of another table.
    for table in visible.tables:
        columns = (schema.get_table(table.key) or table).columns
        hidden |= {column.name.lower() for column in columns if not table.get_column(column.name)}
    for code in stored:  # A plan shows the conditions of views and policies, with their literals.
        names = lex_sql(code.body, schema.dialect).names & schema.names
        if any(schema.get_table(name) and not visible.get_table(name) for name in names):
            hidden |= names
    return hidden


def redact_plan(plan: Result, hidden_names: Set[str], visible_names: Set[str]) -> Result:
    """Replace each line that has a hidden name, even as part of a name such as an index's."""

    def remove_visible(word: re.Match[str]) -> str:
        return "" if word[0] in visible_names and word[0] not in hidden_names else word[0]

    def redact_line(line: str) -> str:
        match = _LINE.fullmatch(line)
        assert match
        indentation, text, estimates = match.groups("")
        lowered = text.lower()
        rest = _WORD.sub(remove_visible, lowered)
        parts = set(re.findall(r"[^\W_]+", rest))
        is_hidden = any(
            name in parts
            or (len(name) >= _MIN_SUBSTRING_LENGTH and name in rest)
            or (name in lowered and not _WORD.fullmatch(name))
            for name in hidden_names
        )
        return f"{indentation}{REDACTED}{estimates}" if is_hidden else line

    def redact_cell(column: str, cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        if column == _PARTITIONS_COLUMN:
            return REDACTED
        return "\n".join(map(redact_line, cell.split("\n")))

    rows = (tuple(map(redact_cell, plan.columns, row, strict=True)) for row in plan.rows)
    return replace(plan, rows=tuple(rows))
