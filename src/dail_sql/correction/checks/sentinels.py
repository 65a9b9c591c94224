"""Find a sentinel, such as -1 or 9999-12-31, that a query treats as a real value."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding, ProfiledColumn

_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.DateDiff, exp.TimestampDiff)
_RANGE_TESTS: dict[type, Callable[[float, float], bool]] = {
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_TESTS = {
    **_RANGE_TESTS,
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
}


def check_sentinels(context: CheckContext) -> Iterator[Finding]:
    uses: dict[ProfiledColumn, list[exp.Expr]] = defaultdict(list)
    for node in context.find_nodes(exp.Column):
        column = context.resolve_column(node)
        if column and column.profile.sentinels and _is_exposed(node, column):
            uses[column].append(node)
    for column, nodes in uses.items():
        rewrite = partial(_replace_with_null, column=column)
        if context.prober.changes_result(context.result, nodes, rewrite):
            sentinels = " or ".join(sentinel or "''" for sentinel in column.profile.sentinels)
            reason = (
                f"many rows of {column.element} hold the placeholder {sentinels}, which the query "
                "treats as a real value; the result changes if those rows are left out"
            )
            yield Finding(reason, always_reported=True, is_hint=True)


def _is_exposed(node: exp.Column, column: ProfiledColumn) -> bool:
    """Whether a sentinel can reach an aggregate, a calculation or a numeric threshold."""
    sentinels = column.profile.sentinels
    select = node.find_ancestor(exp.Select)
    where = select.args.get("where") if select else None
    conditions = [] if where is None else [where.this]
    while any(isinstance(condition, exp.And) for condition in conditions):
        conditions = [
            p for c in conditions for p in (c.flatten() if isinstance(c, exp.And) else [c])
        ]
    if any(c.this == node and _evaluate(c, sentinels) is False for c in conditions):
        return False
    if (test := node.parent) and type(test) in _RANGE_TESTS:
        # `valid_to > today` is meant to match 9999-12-31, and `score < 0` to find the sentinel.
        is_measure = column.column.kind == "number" and not column.profile.date_format
        bound = _parse_number(test.expression.sql())
        return is_measure and bound not in (None, 0, *map(_parse_number, sentinels))
    consumer = node.find_ancestor(exp.AggFunc, exp.Predicate, exp.Select, exp.Filter, *_ARITHMETIC)
    if isinstance(consumer, exp.Count | exp.ArrayAgg | exp.GroupConcat | exp.Lag | exp.Lead):
        return False
    return isinstance(consumer, (exp.AggFunc, *_ARITHMETIC))


def _evaluate(test: exp.Expr, sentinels: Sequence[str]) -> bool | None:
    """Whether any sentinel passes a comparison with a number. None for any other test."""
    values = [value for value in map(_parse_number, sentinels) if value is not None]
    bound = _parse_number(test.expression.sql()) if type(test) in _TESTS else None
    if bound is None or len(values) < len(sentinels):
        return None
    return any(_TESTS[type(test)](value, bound) for value in values)


def _replace_with_null(node: exp.Expr, column: ProfiledColumn) -> exp.Expr:
    for sentinel in column.profile.sentinels:
        is_number = column.column.kind == "number" and _parse_number(sentinel) is not None
        literal = exp.Literal.number(sentinel) if is_number else exp.Literal.string(sentinel)
        node = exp.Nullif(this=node, expression=literal)
    return node


def _parse_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
