"""Find a join, IN subquery or EXISTS whose two sides share no value, whatever the filters."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding, ProfiledColumn
from dail_sql.profiling.key_formats import list_shapes
from dail_sql.profiling.key_inference import has_key_name
from dail_sql.schema import SchemaElement
from dail_sql.sql.equijoins import find_output, iter_equalities
from dail_sql.sql.quoting import quote_table
from dail_sql.sql.scopes import Source, resolve_source

_MAX_PROBES = 3
_MAX_DEPTH = 6
_SHAPE_SAMPLE_SIZE = 100
_PLAIN_SHAPE = re.compile(r"[Aa ]*")


class _Operand(NamedTuple):
    column: ProfiledColumn
    expression: exp.Expr
    """In terms of the unqualified stored column."""
    source: Source

    def build_select(self, dialect: str) -> str:
        table = quote_table(self.column.table, dialect)
        return f"SELECT {self.expression.sql(dialect)} FROM {table}"


def check_empty_join(context: CheckContext) -> Iterator[Finding]:
    dialect = context.schema.dialect
    for left, right, is_negated in islice(_iter_unverified_joins(context), _MAX_PROBES):
        test = f"({left.expression.sql(dialect)}) IN ({right.build_select(dialect)})"
        # Without IS TRUE, LIMIT makes a planner choose a nested loop, which is quadratic here.
        sql = f"{left.build_select(dialect)} WHERE ({test}) IS TRUE LIMIT 1"
        matches = context.prober.run(sql)
        if matches is None or matches.rows:
            continue
        samples = [_sample_values(operand, context) for operand in (left, right)]
        if not all(samples):
            continue
        evidence = [
            *_compare_formats(left, right, samples),
            *_list_known_joins(left, right, context),
        ]
        # Two attributes that never agree, or an anti-join that excludes nothing, can be the answer.
        if evidence or (not is_negated and (_is_key(left.column) or _is_key(right.column))):
            reason = (
                f"the join of {left.column.element} with {right.column.element} matches no rows, "
                "even without the filters"
            )
            is_hint = context.question.linker.has_values
            yield Finding("; ".join([reason, *evidence]), always_reported=True, is_hint=is_hint)


def _iter_unverified_joins(context: CheckContext) -> Iterator[tuple[_Operand, _Operand, bool]]:
    """Yield the joins that neither the keys nor the result show to match, and their negation."""
    rows = context.result.rows
    is_blank = not rows or not all(map(any, zip(*rows, strict=True)))
    for select in context.find_nodes(exp.Select):
        is_outer = any(join.side or join.kind == "ANTI" for join in select.args.get("joins") or ())
        pairs = (
            []
            if select is context.tree and not (is_blank or is_outer)
            else [*iter_equalities(select, context.schema)]
        )
        is_negated = _is_anti_join(select)
        if (operand := _get_tested_operand(select)) and len(select.selects) == 1:
            pairs.append((operand, select.selects[0].unalias()))
        for pair in pairs:
            left, right = (_trace_operand(node, context) for node in pair)
            if left and right and not _is_known_to_match(left, right, context):
                yield left, right, is_negated


def _get_tested_operand(select: exp.Select) -> exp.Expr | None:
    """Return `x` if `select` is the subquery of `x IN (...)` or `x = ANY (...)`."""
    node = select.parent
    while isinstance(node, exp.Subquery | exp.Any):
        if isinstance(node, exp.Any) and isinstance(node.parent, exp.EQ):
            return node.parent.left
        node = node.parent
    return node.this if isinstance(node, exp.In) else None


def _is_anti_join(select: exp.Select) -> bool:
    where, joins = select.args.get("where"), select.args.get("joins") or ()
    if any(join.kind == "ANTI" or (join.side and where and where.find(exp.Is)) for join in joins):
        return True
    return isinstance(select.find_ancestor(exp.Not, exp.Select), exp.Not)


def _trace_operand(node: exp.Expr, context: CheckContext, depth: int = 0) -> _Operand | None:
    """Express `node` in terms of one stored column, through subqueries and CTEs."""
    columns = list(node.find_all(exp.Column))
    if (
        len(set(columns)) != 1
        or depth > _MAX_DEPTH
        or node.find(exp.AggFunc, exp.Window, exp.Query)
    ):
        return None
    if not (source := resolve_source(columns[0], context.schema)):
        return None
    if source.table and (column := context.resolve_column(columns[0])):
        inner = _Operand(column, exp.column(column.column.name, quoted=True), source)
    elif (output := find_output(source, columns[0].name, context.schema)) and (
        traced := _trace_operand(output, context, depth + 1)
    ):
        inner = traced
    else:
        return None
    is_plain = isinstance(inner.expression, exp.Column)
    replacement = inner.expression if is_plain else exp.paren(inner.expression)
    expression = node.transform(lambda n: replacement.copy() if isinstance(n, exp.Column) else n)
    return _Operand(inner.column, expression, source)


def _is_known_to_match(left: _Operand, right: _Operand, context: CheckContext) -> bool:
    if left.column == right.column or left.source.node is right.source.node:
        return True
    if not all(isinstance(operand.expression, exp.Column) for operand in (left, right)):
        return False
    return not _find_targets(left.column, context).isdisjoint(_find_targets(right.column, context))


def _find_targets(column: ProfiledColumn, context: CheckContext) -> set[SchemaElement]:
    """Return `column`, and the columns that it is declared or confirmed to reference as it is."""
    name, targets = column.column.name, {column.element}
    for key in column.table.foreign_keys:
        if name in key.columns and not key.is_inferred:
            targets.add(SchemaElement(key.table, key.references[key.columns.index(name)]))
    reference = context.get_table_profile(column.table).structure.get_reference(name)
    if reference and not reference.condition:
        targets.add(SchemaElement(reference.table, reference.target_column))
    return targets


def _is_key(column: ProfiledColumn) -> bool:
    return column.table.is_key(column.column.name) or has_key_name(column.column.name)


def _sample_values(operand: _Operand, context: CheckContext) -> set[str]:
    dialect = context.schema.dialect
    test = f"({operand.expression.sql(dialect)}) IS NOT NULL"
    sql = f"{operand.build_select(dialect)} WHERE {test} LIMIT {_SHAPE_SAMPLE_SIZE}"
    result = context.prober.run(sql, _SHAPE_SAMPLE_SIZE)
    return {str(row[0]) for row in result.rows} if result else set()


def _compare_formats(left: _Operand, right: _Operand, samples: list[set[str]]) -> Iterator[str]:
    first, second = (
        list_shapes(values, keep_prefix=not operand.column.profile.is_sensitive)
        for operand, values in zip((left, right), samples, strict=True)
    )
    if first and second and set(first).isdisjoint(second):
        is_word = all(_PLAIN_SHAPE.fullmatch(shapes[0]) for shapes in (first, second))
        if not is_word or _is_key(left.column) or _is_key(right.column):
            yield f"their formats are '{first[0]}' and '{second[0]}', where 9 is any digit"


def _list_known_joins(left: _Operand, right: _Operand, context: CheckContext) -> Iterator[str]:
    """Describe the keys that do join either column, or that join the two tables."""
    for operand, other in (left, right), (right, left):
        table = operand.column.table
        structure = context.get_table_profile(table).structure
        for key in table.foreign_keys:
            reference = structure.get_reference(key.columns[0])
            is_related = key.table == other.column.table.key or key.columns == (
                operand.column.column.name,
            )
            if is_related and (reference or not key.is_inferred):
                pairs = zip(key.columns, key.references, strict=True)
                plain = " AND ".join(f"{table.key}.{c} = {key.table}.{r}" for c, r in pairs)
                yield f"{table.key} joins on {(reference and reference.condition) or plain}"
