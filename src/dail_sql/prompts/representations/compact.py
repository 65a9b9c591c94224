"""The compact prompt. Its constant part comes first, for a server's prefix cache to reuse."""

import re
from collections.abc import Sequence
from functools import lru_cache

from dail_sql.examples.example import Example
from dail_sql.models import Message
from dail_sql.prompts.ddl import to_single_line
from dail_sql.prompts.representations.base import PromptContent
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.edits import format_for_prompt
from dail_sql.sql.lexer import find_string_literals
from dail_sql.sql.quoting import quote_string
from dail_sql.sql.transpile import EXAMPLE_DIALECT

_FOLLOW_UP_RULE = "If the next question follows on, change the last query to answer it."
_MISSING_DATA_RULE = "If the tables lack the data, say so instead."
_ASSUMPTION_RULE = "If the question is ambiguous, begin with -- Assumed: your reading."
_SMALL_MODEL_RULE = " Select only the requested columns, and write one line."
_CLARIFY_RULE = " Only if no reading is likely, reply with Clarify: your question."
_OMITTED_TABLE_RULE = "If you need one of them, reply with only its name.\n"
_COMPARISON_END = re.compile(r"(?:[=<>]|\blike) *$", re.I)
_REDUNDANT_SPACE = re.compile(r"(?<=\() +| +(?=[,)])|(?<= ) +")


class CompactFormat:
    prefers_stored_ddl = False
    shows_profiles = True

    def render_static_text(self, content: PromptContent) -> str:
        return "".join(f"{content.render_table(table)}\n" for table in content.schema.tables)

    def render(self, content: PromptContent, examples: Sequence[Example]) -> Sequence[Message]:
        """The best example goes last, next to the question."""
        engine = get_dialect(content.schema.dialect).display_name
        rule = f"Answer with one {engine} query and no explanation."
        tables = self.render_static_text(content) or "\n"
        notes = [*content.context.notes, *content.hints]
        if content.is_on_device:
            rule += _SMALL_MODEL_RULE
            notes += [_MISSING_DATA_RULE] if content.may_decline else []
        elif content.may_decline:
            rule += f" {_MISSING_DATA_RULE} {_ASSUMPTION_RULE}"
        rule += _CLARIFY_RULE if content.may_ask else ""
        pooled = "".join(_render_example(e) for e in reversed(examples) if e.source != "team")
        saved = "".join(_render_example(e) for e in reversed(examples) if e.source == "team")
        turns = "".join(f"Question: {t.question}\n{t.sql};\n" for t in content.context.history)
        facts = "".join(f"{line}\n" for line in content.fact_lines)
        sections = (
            f"{tables}{_render_omitted_tables(content)}\n",
            facts and f"Stored values:\n{facts}\n",
            pooled and f"Examples from other databases:\n{pooled}\nNow use the tables above.\n",
            saved and f"Examples on this database:\n{saved}\n",
            turns and f"Earlier in this conversation:\n{turns}\n{_FOLLOW_UP_RULE}\n",
            *(f"-- {note}\n" for note in notes),
            f"Question: {content.question}",
        )
        return Message("system", rule), Message("user", "".join(sections))


def _render_omitted_tables(content: PromptContent) -> str:
    if not content.omitted_names:
        return ""
    unnamed_count = content.omitted_count - len(content.omitted_names)
    suffix = f" and {unnamed_count} more" if unnamed_count else ""
    return f"Tables not shown: {', '.join(content.omitted_names)}{suffix}.\n{_OMITTED_TABLE_RULE}"


def _render_example(example: Example) -> str:
    note = f"-- {to_single_line(example.note)}\n" if example.note else ""
    return f"{note}Question: {to_single_line(example.question)}\n{example.sql};\n"


@lru_cache(maxsize=4_096)
def normalize_example_sql(sql: str) -> str:
    """Put a pool's query on one line, with no redundant spaces, and strings in single quotes."""
    sql, pieces, position = format_for_prompt(sql, EXAMPLE_DIALECT), [], 0
    for start, end, value in find_string_literals(sql, EXAMPLE_DIALECT, include_quoted_names=True):
        code, literal = sql[position:start], sql[start:end]
        if literal[0] == '"' and _COMPARISON_END.search(code) and not sql.startswith(".", end):
            literal = quote_string(value, EXAMPLE_DIALECT)
        pieces += [_REDUNDANT_SPACE.sub("", code), literal]
        position = end
    return "".join(pieces) + _REDUNDANT_SPACE.sub("", sql[position:])
