"""Look up tables and stored values, as bounded text that a remote model may see."""

import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

lazy from rapidfuzz import process

from dail_sql.correction.references import get_stem
from dail_sql.databases import Database
from dail_sql.errors import InputError
from dail_sql.linking import value_search
from dail_sql.linking.linker import Linker
from dail_sql.prompts import facts
from dail_sql.prompts.ddl import render_table
from dail_sql.schema import Column, Schema, SchemaElement, Table
from dail_sql.sql.quoting import format_identifier, format_table, quote_string
from dail_sql.unicode import replace_surrogates

MAX_RESULT_LENGTH = 6_000

_MAX_ARGUMENT_LENGTH = 200
_MAX_SUMMARY_LENGTH = 80
_MAX_NEAREST_NAMES = 5
_QUOTES = re.compile(r"""["'`\[\]]""")


def list_tables(linker: Linker, pattern: str = "") -> str:
    """List the tables, each with its description or its first columns if there is room.

    `pattern` is a substring or a glob. Tables whose name matches come before those with a matching
    column or description.
    """
    schema = linker.schema
    glob = f"*{_validate_argument('pattern', pattern).lower().replace('%', '*')}*"

    def matches(*texts: str) -> bool:
        return any(fnmatchcase(text.lower(), glob) for text in texts)

    tables = [t for t in schema.tables if matches(t.key, t.comment, *(c.name for c in t.columns))]
    if not tables:
        return f"No table matches {pattern!r}.{_suggest_names(pattern, _list_keys(schema))}"
    tables.sort(key=lambda table: not matches(table.key))
    names = [format_table(table, schema.dialect) for table in tables]
    if sum(map(len, names)) < MAX_RESULT_LENGTH:
        text = "\n".join(f"{n}: {_summarize_table(t)}" for n, t in zip(names, tables, strict=True))
        if len(text) <= MAX_RESULT_LENGTH:
            return text
    return _join_names(names, MAX_RESULT_LENGTH, "; narrow the pattern")


def describe_table(
    linker: Linker, name: str, max_length: int = MAX_RESULT_LENGTH, *, shows_profile: bool = True
) -> str:
    """Return the definition and profile of a table, or of one column if `name` is table.column."""
    table, column = resolve_name(linker.schema, name)
    columns = (column,) if column else table.columns

    def render(count: int) -> str:
        part = replace(table, columns=columns[:count])
        if shows_profile:
            return facts.describe_table(linker, part)
        return render_table(part, linker.schema, {})

    text = render(count := len(columns))
    if len(text) <= max_length:
        return text
    while len(text) > max_length // 2 and count > 1:
        count = max(count * (max_length // 2) // len(text), 1)
        text = render(count)
    if count < len(columns):
        text = f"{text[: max_length // 2]}\n-- Other columns (describe one as table.column): "
        names = [format_identifier(c.name, linker.schema.dialect) for c in columns[count:]]
        text += _join_names(names, max_length - len(text))
    return truncate_text(text, max_length)


def search_values(
    linker: Linker, database: Database, text: str, column: str = "", *, question: str | None = None
) -> str:
    """List the stored values nearest to `text`. `column` is a table, or table.column.

    If a model wrote `text`, pass the user's `question`, which decides what may be disclosed.
    """
    if not (text := _validate_argument("text", text)):
        raise InputError("`text` is empty.")
    schema, element = linker.schema, None
    if column.strip():
        scope_table, scope_column = resolve_name(schema, column)
        element = SchemaElement(scope_table.key, scope_column.name if scope_column else "")
    if not linker.has_values:
        return "Stored values are not available: `values` is off."
    found = value_search.search_values(text, linker, database, element, question=question or text)
    lines = [f"{stored.element} = {quote_string(stored.value, schema.dialect)}" for stored in found]
    return truncate_text("\n".join(lines), MAX_RESULT_LENGTH) or (
        f"Found no value like {text!r}. The search is bounded and skips private values, "
        "so one may still be stored."
    )


def resolve_name(schema: Schema, name: str) -> tuple[Table, Column | None]:
    """Resolve a table, table.column, or a column of only one table. Raise `InputError` if none."""
    key = _QUOTES.sub("", name := _validate_argument("name", name))
    if table := schema.get_table(name) or _find_table(schema, key):
        return table, None
    prefix, _, column_name = key.rpartition(".")
    if table := _find_table(schema, prefix):
        if column := table.get_column(column_name):
            return table, column
        suggestion = _suggest_names(column_name, (c.name for c in table.columns))
        raise InputError(f"{table.key} has no column {column_name!r}.{suggestion}")
    owners = [table for table in schema.tables if table.get_column(key)]
    if len(owners) == 1:
        return owners[0], owners[0].get_column(key)
    names = [f"{table.key}.{key}" for table in owners] or _list_keys(schema)
    raise InputError(f"There is no table {name!r}.{_suggest_names(key, names)}")


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max(max_length - 3, 0)]}..."


def _find_table(schema: Schema, key: str) -> Table | None:
    """Accept a missing namespace if the name is unique, and a namespace that `key` can omit."""
    if table := schema.get_table(key):
        return table
    namespace, _, name = key.lower().rpartition(".")
    if namespace:
        return None if _find_table(schema, namespace) else schema.get_table(name)
    tables = [table for table in schema.tables if table.name.lower() == name]
    return tables[0] if len(tables) == 1 else None


def _list_keys(schema: Schema) -> list[str]:
    return [table.key for table in schema.tables]


def _suggest_names(name: str, names: Iterable[str]) -> str:
    nearest = process.extract(name, list(names), processor=get_stem, limit=_MAX_NEAREST_NAMES)
    return f" Nearest names: {', '.join(match[0] for match in nearest)}." if nearest else ""


def _summarize_table(table: Table) -> str:
    summary = table.comment or ", ".join(column.name for column in table.columns)
    return ("view; " if table.is_view else "") + truncate_text(
        " ".join(summary.split()), _MAX_SUMMARY_LENGTH
    )


def _join_names(names: list[str], max_length: int, advice: str = "") -> str:
    if len(text := ", ".join(names)) <= max_length:
        return text
    template, count, length = f", and {{:,}} more{advice}", 0, 0
    while (length := length + len(names[count]) + 2) <= max_length - len(template) - 10:
        count += 1
    return ", ".join(names[:count]) + template.format(len(names) - count)


def _validate_argument(name: str, value: str) -> str:
    if len(value) > _MAX_ARGUMENT_LENGTH:
        raise InputError(f"`{name}` exceeds the limit of {_MAX_ARGUMENT_LENGTH} characters.")
    return replace_surrogates(value.strip())
