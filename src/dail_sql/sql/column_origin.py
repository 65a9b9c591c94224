"""Trace a column reference to a stored column, through subqueries and CTEs that pass it on."""

from sqlglot import exp

from dail_sql.schema import Column, Schema, Table
from dail_sql.sql.scopes import find_candidate_sources, find_source_query, resolve_source

_MAX_DEPTH = 10


def find_origin(node: exp.Expr, schema: Schema, depth: int = 0) -> tuple[Table, Column] | None:
    """Return the stored column that `node` is, or None if it is computed or ambiguous."""
    node = node.unnest()
    if not isinstance(node, exp.Column) or not (source := resolve_source(node, schema)):
        return None
    if source.table:
        column = source.table.get_column(node.name)
        return (source.table, column) if column else None
    return _find_output_origin(source.node, node.name, schema, depth + 1)


def _find_output_origin(
    source_node: exp.Expr, name: str, schema: Schema, depth: int
) -> tuple[Table, Column] | None:
    query = find_source_query(source_node)
    if depth > _MAX_DEPTH or query is None or not isinstance(select := query.this, exp.Select):
        return None
    names = query.alias_column_names or [output.alias_or_name for output in select.selects]
    for output_name, output in zip(names, select.selects, strict=False):
        if output_name.lower() == name.lower():
            return find_origin(output.unalias(), schema, depth)
    origins = []
    for star in (output for output in select.selects if output.is_star):
        reference = exp.column(name, table=star.args.get("table"))
        reference.parent = select
        if find_candidate_sources(reference, schema):
            origins.append(find_origin(reference, schema, depth))
    return next(filter(None, origins), None)
