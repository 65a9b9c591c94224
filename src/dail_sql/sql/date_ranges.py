"""Rewrite an example's filters on a formatted date column as ranges, which can use an index."""

import re
from datetime import date, timedelta

from sqlglot import exp

_PERIODS = {"%Y": "year", "%Y-%m": "month", "%Y-%m-%d": "day"}
_PERIOD_LITERALS = {"year": r"[12]\d{3}", "month": r"[12]\d{3}-\d\d", "day": r"[12]\d{3}-\d\d-\d\d"}
_NO_PERIOD = "", exp.Null()


def rewrite_period_filters(tree: exp.Expr) -> None:
    """Replace `strftime('%Y', c) = '2026'` with `c >= '2026-01-01' AND c < '2027-01-01'`."""
    for node in list(tree.find_all(exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)):
        period, column = _parse_period(node.this)
        operands = [operand for operand in node.iter_expressions() if operand is not node.this]
        bounds = [bound for operand in operands if (bound := _get_bounds(operand, period))]
        if not (isinstance(column, exp.Column) and len(bounds) == len(operands)):
            continue
        conditions: list[exp.Expr] = []
        if not isinstance(node, exp.LT | exp.LTE):
            start = bounds[0][isinstance(node, exp.GT)]
            conditions.append(exp.GTE(this=column.copy(), expression=start))
        if not isinstance(node, exp.GT | exp.GTE):
            end = bounds[-1][not isinstance(node, exp.LT)]
            conditions.append(exp.LT(this=column.copy(), expression=end))
        condition = exp.and_(*conditions)
        needs_parentheses = isinstance(node.parent, exp.Binary | exp.Not)
        is_conjunct = isinstance(node.parent, exp.And)
        node.replace(exp.paren(condition) if needs_parentheses and not is_conjunct else condition)


def has_period_filter(tree: exp.Expr) -> bool:
    """Whether a WHERE or ON clause compares the year, month or day of a column to a constant."""
    return any(
        isinstance(node.find_ancestor(exp.Where, exp.Join, exp.Select), exp.Where | exp.Join)
        and isinstance(_parse_period(node.this)[1], exp.Column)
        and len(list(node.find_all(exp.Column))) == 1
        for node in tree.find_all(exp.Predicate)
        if isinstance(node.this, exp.Expr)
    )


def _parse_period(node: exp.Expr) -> tuple[str, exp.Expr]:
    """Return the unit that `node` truncates a time value to, and that value."""
    if isinstance(node, exp.Date) and not node.args.get("zone"):
        return "day", node.this or exp.CurrentTimestamp()
    if isinstance(node, exp.TimeToStr) and (period := _PERIODS.get(node.args["format"].name)):
        return period, node.this.this if isinstance(node.this, exp.TsOrDsToTimestamp) else node.this
    return _NO_PERIOD


def _get_bounds(node: exp.Expr, period: str) -> tuple[exp.Expr, exp.Expr] | None:
    """Return the first day of the `period` that `node` denotes, and of the next one."""
    if not period:
        return None
    if node.is_string and re.fullmatch(_PERIOD_LITERALS[period], node.name):
        try:
            start = date.fromisoformat(f"{node.name}-01-01"[:10])
        except ValueError:
            return None
        end = start + timedelta({"year": 366, "month": 31, "day": 1}[period])
        end = end if period == "day" else end.replace(day=1)
        return exp.Literal.string(start), exp.Literal.string(end)
    node_period, value = _parse_period(node)
    if isinstance(node, exp.CurrentDate | exp.Date) and period == "day":
        node_period, value = period, node
    if node_period != period or value.find(exp.Column):
        return None
    modifiers = [] if period == "day" else [f"start of {period}"]
    return _build_date(value, modifiers), _build_date(value, [*modifiers, f"+1 {period}"])


def _build_date(value: exp.Expr, modifiers: list[str]) -> exp.Expr:
    arguments = [value.copy(), *map(exp.Literal.string, modifiers)]
    return exp.Anonymous(this="date", expressions=arguments)
