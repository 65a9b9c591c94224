"""Resolve the tables in a SELECT's scope. Unlike sqlglot's qualifier, accept invalid queries."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from dail_sql.schema import Schema, Table
from dail_sql.sql.dialects import get_dialect


class Source(NamedTuple):
    """A table, subquery or table function in a FROM clause."""

    alias: str
    node: exp.Expr
    table: Table | None  # None for a subquery, a CTE, a function or an unknown table.
    outputs: frozenset[str] | None = None  # The columns of a subquery or CTE, if it lists them.

    def has_column(self, column: str) -> bool:
        """Return True unless `column` is known to be missing."""
        if self.table:
            return self.table.get_column(column) is not None or column.lower() == "rowid"
        return self.outputs is None or column.lower() in self.outputs


def get_sources(select: exp.Select, schema: Schema) -> list[Source]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [_build_source(clause.this, schema) for clause in clauses if clause]


def _iter_scopes(select: exp.Select, schema: Schema) -> Iterator[list[Source]]:
    """Yield the sources of `select`, then those of each enclosing query."""
    level: exp.Select | None = select
    while level is not None:
        yield get_sources(level, schema)
        enclosing = level.find_ancestor(exp.Select, exp.CTE, exp.From)
        level = enclosing if isinstance(enclosing, exp.Select) else None


def find_scope_columns(select: exp.Select) -> Iterator[exp.Column]:
    for node in select.walk(prune=lambda n: n is not select and isinstance(n, exp.Query)):
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            yield node


def find_table_nodes(tree: exp.Expr) -> Iterator[exp.Table]:
    """Yield the references to stored tables, excluding CTEs and table functions."""
    for node in tree.find_all(exp.Table):
        if isinstance(node.this, exp.Identifier) and (node.db or _find_cte(node) is None):
            yield node


def find_candidate_sources(column: exp.Column, schema: Schema) -> list[Source]:
    """Return the visible sources that match the qualifier of `column`, innermost first."""
    select, qualifier = column.find_ancestor(exp.Select), column.table.lower()
    visible = [s for level in _iter_scopes(select, schema) for s in level] if select else []
    return [s for s in visible if s.alias.lower() == qualifier][:1] if qualifier else visible


def is_alias_reference(column: exp.Column, dialect: str) -> bool:
    """Whether `column` may refer to an output alias of its own query."""
    query = column.find_ancestor(exp.Select, exp.SetOperation)
    if column.table or query is None:
        return False
    clause = column.parent.parent if isinstance(column.parent, exp.Ordered) else column.parent
    is_sort_key = isinstance(clause, exp.Order | exp.Group) and clause.parent is query
    is_key = is_sort_key or isinstance(clause, exp.Tuple)
    if not (is_key or get_dialect(dialect).allows_aliases_in_expressions):
        return False
    enclosing = column.find_ancestor(exp.Alias)
    return any(
        output is not enclosing and output.alias.lower() == column.name.lower()
        for output in query.selects
    )


def resolve_table(column: exp.Column, schema: Schema) -> Table | None:
    """Return the table of `column`, or None if it is unknown or ambiguous."""
    source = resolve_source(column, schema)
    return source.table if source else None


def resolve_source(column: exp.Column, schema: Schema) -> Source | None:
    select = column.find_ancestor(exp.Select)
    for level in _iter_scopes(select, schema) if select else ():
        matches = [s for s in level if column.table.lower() in ("", s.alias.lower())]
        if matches := [source for source in matches if source.has_column(column.name)]:
            return matches[0] if len(matches) == 1 else None
    return None


def find_source_query(node: exp.Expr) -> exp.Expr | None:
    """Return the subquery or the CTE that a FROM source stands for."""
    if isinstance(node, exp.Table):
        return None if node.db else _find_cte(node)
    return node if isinstance(node, exp.Subquery) else None


def _build_source(node: exp.Expr, schema: Schema) -> Source:
    query = find_source_query(node)
    if query is None and isinstance(node, exp.Table):
        table = schema.get_table(f"{node.db}.{node.name}") or schema.get_table(node.name)
        return Source(node.alias_or_name, node, table)
    if query is None or not isinstance(query.this, exp.Query) or query.this.is_star:
        return Source(node.alias_or_name, node, None)
    names = query.alias_column_names or query.this.named_selects
    return Source(node.alias_or_name, node, None, frozenset(name.lower() for name in names))


def _find_cte(table: exp.Table) -> exp.Expr | None:
    node: exp.Expr | None = table
    while node := node and node.parent:
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            if cte.alias.lower() == table.name.lower():
                return cte
    return None


def find_compared_strings(tree: exp.Expr, schema: Schema) -> Iterator[tuple[exp.Column, exp.Expr]]:
    """Yield (column, string literal) for each =, != or IN comparison between the two."""
    for predicate in tree.find_all(exp.EQ, exp.NEQ, exp.In):
        right = predicate.expressions if isinstance(predicate, exp.In) else [predicate.expression]
        operands = [predicate.this, *right]
        strings = [operand for operand in operands if operand.is_string and "start" in operand.meta]
        columns = [operand for operand in operands if isinstance(operand, exp.Column)]
        if len(columns) == 1:
            yield from ((columns[0], node) for node in strings)
