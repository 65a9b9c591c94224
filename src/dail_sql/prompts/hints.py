"""Lines that tell the model what a question's phrases refer to."""

import re
from collections import defaultdict
from datetime import date

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.mentions import Mentions
from dail_sql.prompts.ddl import to_single_line
from dail_sql.prompts.facts import format_json_path
from dail_sql.schema import Schema
from dail_sql.sql.quoting import format_identifier, format_table, quote_string
from dail_sql.text.relative_dates import is_relative

_CURRENT_DATE = re.compile(r"Today is \w+ \d{4}-\d\d-\d\d")
_MAX_ALIAS_TARGETS = 3


def build_value_hints(links: Links, schema: Schema) -> list[str]:
    """The stored values that the question contains, and today's date if the question needs it."""
    dialect = schema.dialect
    lines = [
        f"{format_table(table, dialect)}.{format_identifier(element.column, dialect)} = "
        + quote_string(value, dialect)
        for element, value in links.stored_values
        if (table := schema.get_table(element.table)) and value.isprintable()
    ]
    if is_relative(links.question):
        lines.append(f"Today is {date.today():%A %Y-%m-%d}.")
    return lines


def build_related_hints(links: Links, schema: Schema, max_count: int) -> list[str]:
    """The stored values that the question may word differently, one line for each phrase."""
    dialect, conditions = schema.dialect, defaultdict(list)
    for related in links.related[:max_count]:
        table, column = schema.get_table(related.element.table), related.element.column
        if table and related.value.isprintable():
            target = f"{format_table(table, dialect)}.{format_identifier(column, dialect)}"
            if related.path == ("[]",):
                target += " has"
            else:
                target += f" at {format_json_path(related.path)} =" if related.path else " ="
            conditions[related.phrase].append(f"{target} {quote_string(related.value, dialect)}")
    return [
        f'"{to_single_line(phrase)}" may mean {" or ".join(texts)}'
        for phrase, texts in conditions.items()
    ]


def build_table_hints(mentions: Mentions, shown: Schema) -> list[str]:
    """The tables that the question's words need. A small model tends to join every table."""
    tables = [shown.get_table(key) for key in mentions.joined_tables]
    names = [format_table(table, shown.dialect) for table in tables if table]
    if not names or len(names) < len(tables) or len(shown.tables) == 1:
        return []
    if len(names) == 1:
        return [f"Use only the table {names[0]}, with no join."]
    return [f"Use the tables {', '.join(names)}."]


def remove_current_date(prompt: str) -> str:
    return _CURRENT_DATE.sub("", prompt)


def build_alias_hints(links: Links, linker: Linker) -> list[str]:
    """The table or column behind each of the team's aliases that the question uses."""
    lines = []
    for link in links.names if linker.names.aliases else ():
        key = "".join(word.lemma for word in links.words[link.start : link.end])
        if elements := linker.names.aliases.get(key):
            targets = " or ".join(map(str, elements[:_MAX_ALIAS_TARGETS]))
            lines.append(to_single_line(f'"{links.get_text(link)}" means {targets}'))
    return list(dict.fromkeys(lines))
