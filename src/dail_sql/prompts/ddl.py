"""A one-line CREATE TABLE that keeps the keys, and the types and values that matter."""

import re
from collections.abc import Mapping

from dail_sql.schema import Column, ForeignKey, Schema, Table
from dail_sql.sql.quoting import format_identifier, format_table

_SIZE = re.compile(r"\s*\([\d, ]*\)")


def to_single_line(text: str) -> str:
    """Remove line breaks and comment terminators, so that `text` stays inside its comment."""
    return " ".join(text.split()).replace("*/", "* /")


def render_table(table: Table, schema: Schema, facts: Mapping[str, str]) -> str:
    """`facts` holds a text about each column's data by name, and about the table under ""."""
    dialect = schema.dialect
    inline_keys = {key.columns[0]: key for key in table.foreign_keys if len(key.columns) == 1}
    parts = []
    for column in table.columns:
        key = inline_keys.get(column.name)
        is_primary = table.primary_key == (column.name,)
        comment = _join_comments(column.comment, facts.get(column.name, ""))
        words = [
            format_identifier(column.name, dialect),
            "" if key or is_primary else _format_type(column),
            "PRIMARY KEY" if is_primary else "",
            _format_reference(key, schema) if key else "",
            f"/* {comment} */" if comment else "",
        ]
        parts.append(" ".join(filter(None, words)))
    if len(table.primary_key) > 1:
        parts.append(f"PRIMARY KEY ({_format_names(table.primary_key, dialect)})")
    parts += [
        f"FOREIGN KEY ({_format_names(key.columns, dialect)}) {_format_reference(key, schema)}"
        for key in table.foreign_keys
        if inline_keys.get(key.columns[0]) != key
    ]
    definition = f"CREATE TABLE {format_table(table, dialect)} ({', '.join(parts)});"
    comment = _join_comments(table.comment, facts.get("", ""))
    return f"{definition} -- {comment}" if comment else definition


def _format_names(names: tuple[str, ...], dialect: str) -> str:
    return ", ".join(format_identifier(name, dialect) for name in names)


def _format_type(column: Column) -> str:
    """Omit text types. Keep whether a number is an integer, which decides how `/` divides."""
    declared = _SIZE.sub("", column.type).lower()
    if column.kind == "text":
        return ""
    if column.kind == "number":
        return "int" if "int" in declared else declared.partition(" ")[0]
    return to_single_line(declared)


def _format_reference(key: ForeignKey, schema: Schema) -> str:
    target = schema.get_table(key.table)
    name = format_table(target, schema.dialect) if target else key.table
    return f"REFERENCES {name}({_format_names(key.references, schema.dialect)})" + (
        " /* guess */" if key.is_inferred else ""
    )


def _join_comments(*comments: str) -> str:
    return to_single_line("; ".join(filter(None, comments)))
