"""The equalities that join a query's sources, and the expressions behind a subquery's outputs."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.schema import Schema
from dail_sql.sql.scopes import Source, find_source_query, get_sources, resolve_source


def iter_conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    stack = [condition] if condition else []
    while stack:
        node = stack.pop().unnest()
        if isinstance(node, exp.And):
            stack += node.right, node.left
        else:
            yield node


def iter_equalities(select: exp.Select, schema: Schema) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Yield the operands of each `=` that ON, USING, NATURAL or WHERE requires."""
    joins, where = select.args.get("joins") or (), select.args.get("where")
    for condition in *(join.args.get("on") for join in joins), where and where.this:
        for test in iter_conjuncts(condition):
            if isinstance(test, exp.EQ | exp.NullSafeEQ):
                yield test.left.unnest(), test.right.unnest()
    sources = get_sources(select, schema)
    for index, (join, source) in enumerate(zip(joins, sources[1:], strict=False), 1):
        names = [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL" and source.table:
            names = [column.name for column in source.table.columns]
        for name in names:
            if left := next((s for s in sources[:index] if s.has_column(name)), None):
                yield build_reference(name, left, select), build_reference(name, source, select)


def build_reference(name: str, source: Source, select: exp.Select) -> exp.Column:
    """Return a column of `source` that resolves as if it were part of `select`."""
    column = exp.column(name, source.alias or None)
    column.parent = select
    return column


def get_source_select(source: Source) -> exp.Select | None:
    """Return the SELECT of a subquery or CTE. None for a table, a function or a set operation."""
    query = find_source_query(source.node)
    return query.this if query and isinstance(query.this, exp.Select) else None


def find_output(source: Source, name: str, schema: Schema) -> exp.Expr | None:
    """Return the expression that a subquery or CTE outputs as `name`."""
    if not (select := get_source_select(source)) or not select.parent:
        return None
    names = select.parent.alias_column_names or [o.alias_or_name for o in select.selects]
    for output_name, output in zip(names, select.selects, strict=False):
        if output_name.lower() == name.lower():
            return output.unalias()
    for star in (output for output in select.selects if output.is_star):
        for inner in get_sources(select, schema):
            if star.text("table").lower() in ("", inner.alias.lower()) and inner.has_column(name):
                return build_reference(name, inner, select)
    return None


def resolve_local_source(node: exp.Expr, select: exp.Select, schema: Schema) -> Source | None:
    """Return the source of `select` that the column `node` belongs to."""
    source = resolve_source(node, schema) if isinstance(node, exp.Column) else None
    return source if source and source.node.parent_select is select else None


def is_aggregated(select: exp.Select) -> bool:
    return bool(select.args.get("group")) or any(iter_aggregates(select))


def iter_aggregates(select: exp.Select) -> Iterator[exp.AggFunc]:
    """Yield the aggregates of `select` itself, without the window functions."""
    for node in select.walk(prune=lambda n: n is not select and isinstance(n, exp.Query)):
        if isinstance(node, exp.AggFunc):
            call = node.parent if isinstance(node.parent, exp.Filter | exp.IgnoreNulls) else node
            if not (isinstance(call.parent, exp.Window) and call.arg_key == "this"):
                yield node
