"""Find a SUM, AVG or COUNT over rows that a join, or the grain of their table, repeats."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding
from dail_sql.correction.checks.cardinality import JoinCardinality
from dail_sql.correction.checks.repetition_probe import RowIdentity, has_repeated_rows
from dail_sql.schema import Table
from dail_sql.sql.equijoins import (
    find_output,
    get_source_select,
    is_aggregated,
    iter_aggregates,
    iter_equalities,
    resolve_local_source,
)
from dail_sql.sql.scopes import Source
from dail_sql.text.tokenizer import split_name

_MAX_PROBES = 3
_MAX_DEPTH = 6
# Such a measure applies to each row that references it: SUM(price) over order lines is revenue.
_UNIT_MEASURE = re.compile(
    r"(?!.*\b(total|tot|sum|limit)\b).*\b(price|prc|cost|rate|fee|fare|unit|per|credit|point|"
    r"weight|calorie|duration|length|distance|minute|second|millisecond|hour)\b"
)
_HISTORY_QUESTION = re.compile(r"\b(histor|version|chang|revis|ever\b|record|rows\b)", re.I)


class _Suspect(NamedTuple):
    identities: Sequence[RowIdentity]
    """The finding holds if all of them repeat."""
    explanation: str


def check_fan_out(context: CheckContext) -> Iterator[Finding]:
    reported: set[str] = set()
    for aggregate, suspect in islice(_iter_suspects(context), _MAX_PROBES):
        if suspect.explanation not in reported and has_repeated_rows(
            aggregate, suspect.identities, context
        ):
            reported.add(suspect.explanation)
            reason = f"{aggregate.sql(context.schema.dialect)} {suspect.explanation}"
            yield Finding(reason, always_reported=True, is_hint=True)


def _iter_suspects(context: CheckContext) -> Iterator[tuple[exp.AggFunc, _Suspect]]:
    for select in context.find_nodes(exp.Select):
        for aggregate in dict.fromkeys(iter_aggregates(select)):
            is_additive = isinstance(aggregate, exp.Sum | exp.Avg | exp.Count)
            if is_additive and aggregate.this and not isinstance(aggregate.this, exp.Distinct):
                columns = _list_value_columns(aggregate.this)
                for suspect in _analyze_select(aggregate, select, columns, (), context):
                    yield aggregate, suspect


def _list_value_columns(expression: exp.Expr) -> list[exp.Column]:
    """Return the columns whose values `expression` adds up, without those in its conditions."""

    def is_condition(node: exp.Expr) -> bool:
        is_test = node.arg_key == "this" and isinstance(node.parent, exp.If | exp.Case)
        return is_test or isinstance(node, exp.Predicate | exp.Query)

    nodes = expression.walk(prune=is_condition)
    return [n for n in nodes if isinstance(n, exp.Column) and not (is_condition(n) or n.is_star)]


def _analyze_select(
    aggregate: exp.AggFunc,
    select: exp.Select,
    columns: Sequence[exp.Column],
    path: tuple[Source, ...],
    context: CheckContext,
) -> Iterator[_Suspect]:
    """`columns` of `select` reach `aggregate` through the subqueries in `path`."""
    owners = [resolve_local_source(column, select, context.schema) for column in columns]
    if not all(owners) or len(path) > _MAX_DEPTH:
        return
    joins = JoinCardinality(select, context)
    aliases = list(dict.fromkeys(owner.alias for owner in owners if owner)) or list(joins.sources)
    # A price times a quantity is a measure of the line, which determines the product.
    roots: list[Source] = []
    for alias in sorted(aliases, key=lambda alias: -len(joins.find_determined(alias))):
        if not any(alias in joins.find_determined(root.alias) for root in roots):
            roots.append(joins.sources[alias])
    if not roots:
        return
    multiplying = joins.find_multiplying(roots[0].alias)
    if multiplying and not _is_intended(aggregate, columns, roots, joins):
        identities = [RowIdentity((*path, root)) for root in roots]
        yield _Suspect(identities, _explain_join(roots[0], multiplying, context))
    if len(roots) > 1:
        return
    root = roots[0]
    names = [c.name for c, o in zip(columns, owners, strict=True) if o and o.alias == root.alias]
    if root.table:
        yield from _analyze_grain(aggregate, root.table, names, (*path, root), context)
    elif (inner := get_source_select(root)) and not (
        is_aggregated(inner) or inner.args.get("distinct")
    ):
        outputs = [find_output(root, name, context.schema) for name in names]
        if all(output and not output.find(exp.Window) for output in outputs):
            inputs = [c for output in outputs if output for c in _list_value_columns(output)]
            yield from _analyze_select(aggregate, inner, inputs, (*path, root), context)


def _is_intended(
    aggregate: exp.AggFunc,
    columns: Sequence[exp.Column],
    roots: Sequence[Source],
    joins: JoinCardinality,
) -> bool:
    """Whether the aggregate is a measure of the many side, or of pairs of rows."""
    if not columns:
        tables = {root.table.key for root in roots if root.table}
        return len(tables) < len(roots)
    if all(map(joins.find_multiplying, joins.sources)):
        return False
    if isinstance(aggregate, exp.Count):  # It counts the rows that found a match.
        return isinstance(join := roots[0].node.parent, exp.Join) and join.side == "LEFT"
    return any(_UNIT_MEASURE.match(" ".join(split_name(column.name))) for column in columns)


def _explain_join(root: Source, multiplying: Sequence[Source], context: CheckContext) -> str:
    advice = "aggregate before joining, or use EXISTS or COUNT(DISTINCT)"
    for table in (source.table for source in multiplying if source.table):
        structure = context.get_table_profile(table).structure
        if structure.version_columns or structure.period_column:
            advice = f"{table.key} has {structure.grain}"
    name, *others = (s.table.key if s.table else s.alias for s in (root, *multiplying))
    others = [other for other in others if other] or ["a subquery"]
    return (
        f"includes rows of {name or 'a subquery'} more than once, because the join with "
        f"{', '.join(others)} repeats them; {advice}"
    )


def _analyze_grain(
    aggregate: exp.AggFunc,
    table: Table,
    names: Sequence[str],
    path: tuple[Source, ...],
    context: CheckContext,
) -> Iterator[_Suspect]:
    """Suspect a header amount, a snapshot over periods, or a history without a version filter."""
    structure = context.get_table_profile(table).structure
    measures = {column.name for name in names if (column := table.get_column(name))}
    entity, period = structure.entity_key, structure.period_column
    if measures and measures <= set(structure.header_columns):
        if not isinstance(aggregate, exp.Count):
            key = structure.header_key
            explanation = (
                f"includes the same value more than once: it repeats in each row of a {key}"
            )
            yield _Suspect([RowIdentity(path, key)], f"{explanation}; take one row per {key}")
    elif measures and measures <= set(structure.snapshot_columns):
        if isinstance(aggregate, exp.Sum) and not _is_averaged(aggregate, period):
            explanation = f"adds up snapshots of the same {entity} from several values of {period}"
            identities = [RowIdentity(path, entity), RowIdentity(path, period, must_vary=True)]
            yield _Suspect(identities, f"{explanation}; filter or group by it")
    elif structure.version_columns and not _selects_versions(table, path[-1], context):
        explanation = f"includes several versions of the same {entity}: {table.key} has"
        yield _Suspect([RowIdentity(path, entity)], f"{explanation} {structure.grain}")


def _is_averaged(aggregate: exp.AggFunc, period_column: str) -> bool:
    """Whether the sum is divided by another aggregate, or by the number of periods."""
    division = aggregate.find_ancestor(exp.Div)
    if division and division.left.find(exp.AggFunc) and division.right.find(exp.AggFunc):
        return True
    counts = aggregate.root().find_all(exp.Count)
    return any(
        c.name.lower() == period_column.lower() for n in counts for c in n.find_all(exp.Column)
    )


def _selects_versions(table: Table, source: Source, context: CheckContext) -> bool:
    """Whether the query or its question deals with the versions in the history `table`."""
    structure, select = context.get_table_profile(table).structure, source.node.parent_select
    versions = set(map(str.lower, structure.version_columns))
    if select is None or _HISTORY_QUESTION.search(context.question.links.question):
        return True
    if any(column.name.lower() in versions for column in select.root().find_all(exp.Column)):
        return True
    operands = (operand for pair in iter_equalities(select, context.schema) for operand in pair)
    columns = filter(None, map(context.resolve_column, operands))
    return any(column.table is table and column.profile.is_unique for column in columns)
