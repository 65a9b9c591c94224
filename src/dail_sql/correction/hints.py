"""Hints for the repair of a failed query. They hold schema names and no stored value."""

from collections.abc import Iterator
from itertools import chain, islice

from sqlglot import exp

from dail_sql.correction.references import (
    find_similar_names,
    find_unknown_tables,
    find_unresolved_columns,
)
from dail_sql.errors import QueryError
from dail_sql.linking.join_graph import is_many_to_one
from dail_sql.linking.linker import Linker
from dail_sql.schema import Table
from dail_sql.sql.parsing import parse
from dail_sql.sql.quoting import format_identifier, format_table
from dail_sql.sql.scopes import find_candidate_sources, get_sources

_MAX_REFERENCES = 5
_MAX_TABLES_PER_COLUMN = 3
_MAX_PATH_LENGTH = 3


def build_name_hints(sql: str, linker: Linker) -> list[str]:
    """Return one line for each unknown table or column in `sql`."""
    schema = linker.schema
    try:
        tree = parse(sql, schema.dialect)
    except QueryError:
        return []
    tables = {node.name: node for node in find_unknown_tables(tree, schema)}
    columns = {(c.table, c.name): c for c in find_unresolved_columns(tree, schema)}
    hints = chain(
        (_describe_table(name, linker) for name in tables),
        (" ".join(_describe_column(column, linker)) for column in columns.values()),
    )
    return list(filter(None, islice(hints, _MAX_REFERENCES)))


def _describe_table(name: str, linker: Linker) -> str:
    schema = linker.schema
    tables = {table.key: table for table in schema.tables}
    similar = [
        format_table(tables[key], schema.dialect) for key in find_similar_names(name, tables)
    ]
    return f"Tables with a name like {name}: {', '.join(similar)}." if similar else ""


def _describe_column(column: exp.Column, linker: Linker) -> Iterator[str]:
    schema, select = linker.schema, column.parent_select
    sources = get_sources(select, schema) if select else []
    for source in sources:
        is_renamed = source.alias.lower() != column.table.lower() == source.node.name.lower()
        if column.table and is_renamed:
            yield f"The query gives {column.table} the alias {source.alias}."
    for source in find_candidate_sources(column, schema):
        if table := source.table:
            yield f"{format_table(table, schema.dialect)} has no column {column.name}."
            if similar := find_similar_names(column.name, (c.name for c in table.columns)):
                names = ", ".join(format_identifier(name, schema.dialect) for name in similar)
                yield f"Its columns with a similar name: {names}."
    keys = [source.table.key for source in sources if source.table]
    owners = [table for table in schema.tables if table.get_column(column.name)]
    for table in sorted(owners, key=lambda t: t.key not in keys)[:_MAX_TABLES_PER_COLUMN]:
        yield f"{format_table(table, schema.dialect)} has a column of that name."
        yield from _describe_join(keys, table, linker)
    if owners:
        yield "Use another table's column only if it means what the question asks."


def _describe_join(keys: list[str], target: Table, linker: Linker) -> Iterator[str]:
    schema = linker.schema

    def format_column(key: str, name: str) -> str:
        table = schema.get_table(key)
        qualifier = format_table(table, schema.dialect) if table else key
        return f"{qualifier}.{format_identifier(name, schema.dialect)}"

    all_paths = linker.joins.find_shortest_paths(keys, [target.key], _MAX_PATH_LENGTH)
    paths = [path for path in all_paths if path][:2]
    conditions = [
        " AND ".join(
            f"{format_column(edge.source, left)} = {format_column(edge.target, right)}"
            for edge in path
            for left, right in edge.on
        )
        for path in paths
    ]
    if conditions:
        yield f"It joins on {', or on '.join(conditions)}."
    if not all(is_many_to_one(edge, schema) for path in paths for edge in path):
        yield "That join can repeat rows, so filter with EXISTS or IN before an aggregate."
