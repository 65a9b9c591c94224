"""What the shape of a query says of its conditions: which are alternatives, and which held."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks.filters.predicates import Predicate
from dail_sql.databases import Result
from dail_sql.sql.scopes import find_source_query

_SCALING = (exp.Alias, exp.Paren, exp.Round, exp.Cast, exp.Div, exp.Mul, exp.Filter)
_BOUNDARIES = (exp.Query, exp.Where, exp.Having, exp.Join, exp.If, exp.Case, exp.AggFunc)


class Filter(NamedTuple):
    """Alternatives: the filter has an effect if a stored row matches any of them."""

    predicates: Sequence[Predicate]
    is_satisfied: bool
    """The result proves a match, or another alternative is not a test of stored values."""


def group_alternatives(
    predicates: Sequence[Predicate], tree: exp.Expr, result: Result
) -> list[Filter]:
    groups: dict[tuple[int, Hashable], list[Predicate]] = defaultdict(list)
    anchors: dict[int, exp.Expr] = {}
    for predicate in predicates:
        anchor, is_per_column = _find_anchor(predicate)
        operand, anchors[id(anchor)] = predicate.operand, anchor
        key = (operand.column, predicate.is_negated) if is_per_column else None
        groups[id(anchor), key].append(predicate)
    true_ids = {id(condition) for condition in _find_true_conditions(tree, result)}
    tested_ids = {id(node) for p in predicates for node in _iter_ancestors(p.node)}
    filters = []
    for (anchor_id, column_key), members in groups.items():
        anchor = anchors[anchor_id]
        alternatives = [anchor] if column_key else _flatten(anchor, exp.Or, exp.Coalesce)
        has_null_test = any(isinstance(node, exp.Is) for node in alternatives)
        is_strict = not (column_key or has_null_test or any(p.is_accessor for p in members))
        has_other = any(
            id(node) not in tested_ids and node.find(exp.Column) and not isinstance(node, exp.Is)
            for node in alternatives
        )
        filters.append(Filter(members, has_other or (is_strict and anchor_id in true_ids)))
    return filters


def _find_anchor(predicate: Predicate) -> tuple[exp.Expr, bool]:
    """Return the node that holds the alternatives, and whether they must share a column.

    Alternatives are the operands of OR and COALESCE, the branches of CASE, and exclusions.
    """
    anchor, is_per_column, is_conjunct = predicate.node, predicate.is_negated, False
    for node in _iter_ancestors(predicate.node):
        if isinstance(node, exp.If) and len(getattr(node.parent, "args", {}).get("ifs", ())) > 1:
            return node.parent or node, True
        if isinstance(node, _BOUNDARIES):
            break
        if isinstance(node, exp.Or | exp.Coalesce):
            anchor, is_per_column = node, is_per_column or is_conjunct
        elif isinstance(node, exp.And):
            anchor, is_conjunct = node if predicate.is_negated else anchor, True
    return anchor, is_per_column


def _find_true_conditions(select: exp.Expr, result: Result) -> Iterator[exp.Expr]:
    """Yield the conditions that some row must have met for the query to give its result."""
    if not (isinstance(select, exp.Select) and result.rows):
        return
    cells = zip(select.selects, result.rows[0], strict=False)
    has_input = not _is_total(select) or any(
        cell and _is_aggregate(output) for output, cell in cells
    )
    pending, visited = [select] if has_input else [], set[int]()
    for query in pending:
        joins = query.args.get("joins") or []
        if id(query) in visited or any(join.side in ("RIGHT", "FULL") for join in joins):
            continue
        visited.add(id(query))
        inner = [join for join in joins if not join.side and join.kind != "ANTI"]
        clauses = [query.args.get("where"), query.args.get("having")]
        roots = [*(c.this for c in clauses if c), *filter(None, (j.args.get("on") for j in inner))]
        conditions = [condition for root in roots for condition in _flatten(root, exp.And)]
        yield from conditions
        sources = [find_source_query(c.this) for c in (query.args.get("from_"), *inner) if c]
        for condition in conditions:
            if isinstance(condition, exp.Exists):
                sources.append(condition)
            elif isinstance(condition, exp.In | exp.EQ):
                sources += (n for n in condition.iter_expressions() if isinstance(n, exp.Subquery))
        nested = (source.this for source in sources if source)
        pending += [q for q in nested if isinstance(q, exp.Select) and not _is_total(q)]


def _is_total(select: exp.Select) -> bool:
    """Whether `select` may give a row even if no row meets its conditions."""
    if group := select.args.get("group"):
        return bool(group.find(exp.Rollup, exp.Cube, exp.GroupingSets))
    return any(output.find(exp.AggFunc) for output in select.selects)


def _is_aggregate(node: exp.Expr) -> bool:
    """Whether `node` is 0 or NULL unless it aggregates at least one row."""
    while isinstance(node, _SCALING):
        node = node.expression if node.this.is_number and node.expression else node.this
    return isinstance(node, exp.Count | exp.Sum | exp.Avg | exp.Min | exp.Max)


def _flatten(root: exp.Expr, *types: type[exp.Expr]) -> list[exp.Expr]:
    branches: tuple[type[exp.Expr], ...] = (exp.Paren, *types)
    nodes = root.walk(prune=lambda node: not isinstance(node, branches))
    return [node for node in nodes if not isinstance(node, branches)]


def _iter_ancestors(node: exp.Expr | None) -> Iterator[exp.Expr]:
    while node:
        yield node
        node = node.parent
