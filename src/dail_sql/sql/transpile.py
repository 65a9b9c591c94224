"""Translate an example's SQLite query to another dialect."""

import re
from functools import lru_cache

from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from dail_sql.errors import DailError, QueryError
from dail_sql.schema import Schema
from dail_sql.sql.date_ranges import has_period_filter, rewrite_period_filters
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.dialects.base import DateSyntax
from dail_sql.sql.parsing import get_sqlglot_dialect, parse
from dail_sql.sql.scopes import find_scope_columns, resolve_table

EXAMPLE_DIALECT = "sqlite"
"""The dialect of the queries in an example pool."""

_OFFSET_MODIFIER = re.compile(r"([-+]?)(\d+) (day|month|year)s?")
_PORTABLE_FORMAT = re.compile(r"(%[YmdHMS]|[-/: ])+")
# sqlglot copies unknown functions unchanged, and mistranslates SQLite's date functions.
_PORTABLE_FUNCTIONS = (
    *(exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.GroupConcat, exp.Round, exp.Abs),
    *(exp.RowNumber, exp.Rank, exp.DenseRank, exp.Lag, exp.Lead, exp.Ntile),
    *(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Cast, exp.Exists, exp.Connector),
    *(exp.Lower, exp.Upper, exp.Length, exp.Trim, exp.Replace, exp.Substring),
)


class _UntranslatableError(DailError):
    pass


@lru_cache(maxsize=4_096)
def transpile_example(sql: str, dialect: str, schema: Schema) -> str | None:
    """Return None if `sql` has no equivalent in `dialect`. `schema` is the example's schema."""
    try:
        tree = parse(sql, EXAMPLE_DIALECT).copy()
        for select in tree.find_all(exp.Select):
            _check_grouping(select)
        rewrite_period_filters(tree)
        if has_period_filter(tree):
            return None
        tree = tree.transform(lambda node: _translate_dates(node, dialect, schema), copy=False)
        for node in list(tree.walk()):
            _adapt_node(node, dialect)
        for negation in reversed(list(tree.find_all(exp.Not))):
            _rewrite_negation(negation, dialect)
        return _generate_sql(tree, dialect)
    except _UntranslatableError, QueryError, SqlglotError:
        return None


def _generate_sql(node: exp.Expr, dialect: str) -> str:
    return node.sql(dialect, unsupported_level=ErrorLevel.RAISE, comments=False)


def _rewrite_negation(negation: exp.Not, dialect: str) -> None:
    """Replace sqlglot's `NOT a IN (...)` with the idiomatic `a NOT IN (...)`."""
    predicate = negation.this
    if isinstance(predicate, exp.In | exp.Is | exp.Between | exp.Like | exp.ILike):
        suffix = " IS" if isinstance(predicate, exp.Is) else ""
        head = _generate_sql(predicate.this, dialect) + suffix
        text = _generate_sql(predicate, dialect)
        if text.startswith(head) and not predicate.args.get("negate"):
            negation.replace(exp.Var(this=f"{head} NOT{text.removeprefix(head)}"))


def _get_date_syntax(dialect: str) -> DateSyntax:
    if syntax := get_dialect(dialect).date_syntax:
        return syntax
    raise _UntranslatableError


def _translate_dates(node: exp.Expr, dialect: str, schema: Schema) -> exp.Expr:
    """Replace a SQLite date expression with a node that sqlglot emits verbatim."""
    is_subtraction = isinstance(node, exp.Sub)
    if is_subtraction and all(_is_call(side, "julianday") for side in node.iter_expressions()):
        operands = node.this.expressions, node.expression.expressions
        syntax = _get_date_syntax(dialect)
        if all(len(side) == 1 and _is_date(side[0], schema) for side in operands):
            end, start = (_render_time_value(side, dialect) for side in operands)
            return exp.Var(this=syntax.date_difference.format(start=start, end=end))
        end, start = (_render_timestamp(side, dialect, schema) for side in operands)
        return exp.Var(this=syntax.timestamp_difference.format(start=start, end=end))
    if isinstance(node, exp.TimeToStr):
        value = node.this.this if isinstance(node.this, exp.TsOrDsToTimestamp) else node.this
        return _translate_strftime(node.args["format"], [value], dialect, schema)
    if _is_call(node, "strftime"):
        return _translate_strftime(node.expressions[0], node.expressions[1:], dialect, schema)
    if isinstance(node, exp.Date | exp.CurrentDate) or _is_call(node, "date"):
        return exp.Var(this=_render_time_value([node], dialect))
    return node


def _is_call(node: exp.Expr, name: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == name and bool(node.expressions)


def _is_now(node: exp.Expr) -> bool:
    operand = node.this if isinstance(node, exp.AtTimeZone) else node
    is_now_literal = node.is_string and node.name.lower() == "now"
    return is_now_literal or isinstance(operand, exp.CurrentTimestamp)


def _get_declared_type(node: exp.Expr, schema: Schema) -> str:
    """Return the lower-case type of the column whose values `node` returns."""
    while isinstance(node, exp.Min | exp.Max | exp.Window | exp.Lag | exp.Lead):
        node = node.this
    table = resolve_table(node, schema) if isinstance(node, exp.Column) else None
    column = table and table.get_column(node.name)
    return column.type.lower() if column else ""


def _is_date(node: exp.Expr, schema: Schema) -> bool:
    if isinstance(node, exp.Date):
        return not node.args.get("zone")
    return isinstance(node, exp.CurrentDate) or _get_declared_type(node, schema) == "date"


def _render_timestamp(arguments: list[exp.Expr], dialect: str, schema: Schema) -> str:
    text = _render_time_value(arguments, dialect)
    is_typed = _is_now(arguments[0]) or "time" in _get_declared_type(arguments[0], schema)
    return text if is_typed else _get_date_syntax(dialect).timestamp_cast.format(value=text)


def _translate_strftime(
    pattern: exp.Expr, arguments: list[exp.Expr], dialect: str, schema: Schema
) -> exp.Expr:
    if not (arguments and pattern.is_string and _PORTABLE_FORMAT.fullmatch(pattern.name)):
        raise _UntranslatableError
    syntax = _get_date_syntax(dialect)
    fields = re.sub("%.", lambda m: syntax.format_fields.get(m[0], m[0]), pattern.name)
    operand = arguments[0]
    is_text = operand.is_string or re.search("char|text", _get_declared_type(operand, schema))
    if is_text:
        value = _render_timestamp(arguments, dialect, schema)
    else:
        value = _render_time_value(arguments, dialect)
    return exp.Var(this=syntax.format_call.format(value=value, format=fields))


def _render_time_value(arguments: list[exp.Expr], dialect: str, *, as_date: bool = False) -> str:
    """Render a time value with its modifiers, such as `'now', 'start of month', '-1 day'`."""
    base, *modifiers = arguments
    syntax = _get_date_syntax(dialect)
    if isinstance(base, exp.Date):
        inner = [base.this or exp.CurrentTimestamp(), base.args.get("zone"), *base.expressions]
        text = _render_time_value([node for node in inner if node], dialect, as_date=True)
    elif _is_call(base, "date"):
        text = _render_time_value(base.expressions, dialect, as_date=True)
    elif _is_now(base) or isinstance(base, exp.CurrentDate):
        text = "CURRENT_DATE" if as_date or not _is_now(base) else "CURRENT_TIMESTAMP"
    else:
        for node in list(base.walk()):
            _adapt_node(node, dialect)
        text = f"CAST({base.sql(dialect)} AS DATE)" if as_date else base.sql(dialect)
    for modifier in modifiers:
        text = _apply_modifier(text, modifier.name.lower() if modifier.is_string else "", syntax)
    return text


def _apply_modifier(text: str, modifier: str, syntax: DateSyntax) -> str:
    truncations = {"start of month": syntax.month_start, "start of year": syntax.year_start}
    if modifier in truncations:
        return truncations[modifier].format(value=text)
    if offset := _OFFSET_MODIFIER.fullmatch(modifier):
        sign, count, unit = offset.groups()
        duration = modifier.lstrip("+-")
        interval = syntax.interval.format(text=duration, count=count, unit=unit.upper())
        return f"{text} {sign or '+'} {interval}"
    raise _UntranslatableError


def _adapt_node(node: exp.Expr, dialect: str) -> None:
    """Rewrite `node` in place in the idiom of `dialect`, or raise `_UntranslatableError`."""
    rules, sqlglot_dialect = get_dialect(dialect), get_sqlglot_dialect(dialect)
    if isinstance(node, exp.Func | exp.Glob) and not isinstance(node, _PORTABLE_FUNCTIONS):
        raise _UntranslatableError
    if isinstance(node, exp.Var) and isinstance(node.parent, exp.Sub) and " INTERVAL " in node.name:
        raise _UntranslatableError  # In SQLite, that subtracts the years.
    if isinstance(node, exp.Div):  # Otherwise sqlglot wraps the operands in CAST and NULLIF.
        node.set("typed", sqlglot_dialect.TYPED_DIVISION)
        node.set("safe", False)
    elif isinstance(node, exp.Ordered):
        # NULL must not sort first in descending order, where it would appear to be the maximum.
        is_descending = bool(node.args.get("desc"))
        if rules.sorts_nulls_high:
            node.set("nulls_first", is_descending and isinstance(node.this, exp.Count))
        else:
            sorts_nulls_low = sqlglot_dialect.NULL_ORDERING == "nulls_are_small"
            node.set("nulls_first", sorts_nulls_low and not is_descending)
    elif isinstance(node, exp.Like) and not rules.like_ignores_case:
        node.replace(exp.ILike(**node.args))
    elif isinstance(node, exp.Round) and rules.rounds_only_decimals and node.args.get("decimals"):
        decimal = exp.Cast(this=node.this, to=exp.DataType.build("decimal"))
        node.replace(exp.Anonymous(this="ROUND", expressions=[decimal, node.args["decimals"]]))
    elif isinstance(node, exp.Subquery):
        is_source = isinstance(node.parent, exp.From | exp.Join) and node.arg_key == "this"
        if is_source and not node.alias:
            node.set("alias", exp.TableAlias(this=exp.to_identifier("sub")))
        is_limited_list = isinstance(node.parent, exp.In) and node.this.args.get("limit")
        if is_limited_list and not rules.allows_limit_under_in:
            raise _UntranslatableError
    elif isinstance(node, exp.Sum | exp.Avg) and isinstance(node.this.unnest(), exp.Predicate):
        raise _UntranslatableError


def _check_grouping(select: exp.Select) -> None:
    """Reject a column that is neither grouped nor aggregated, which only SQLite accepts."""
    group = select.args.get("group")
    keys = group.expressions if group else []
    keys = [select.selects[int(k.name) - 1] if k.is_int else k for k in keys]
    grouped = {column.name.lower() for key in keys for column in key.find_all(exp.Column)}
    aliases = {output.alias.lower() for output in select.selects if output.alias}
    for output in select.selects:
        if output.alias.lower() in grouped:
            grouped |= {column.name.lower() for column in output.find_all(exp.Column)}
    is_aggregate = group or any(
        call.find_ancestor(exp.Select, exp.Window) is select
        for call in select.find_all(exp.AggFunc)
    )
    references = [(c, c.name.lower(), _get_clause(c)) for c in find_scope_columns(select)]
    selected = {name for _, name, clause in references if clause == "expressions"}
    if is_aggregate and select.is_star:
        raise _UntranslatableError
    for column, name, clause in references:
        is_sort_alias = clause == "order" and name in aliases
        if is_sort_alias or clause not in ("expressions", "having", "order"):
            continue
        is_bare = column.find_ancestor(exp.AggFunc, exp.Select) is select
        if is_aggregate and is_bare and name not in grouped:
            raise _UntranslatableError
        if select.args.get("distinct") and clause == "order" and name not in selected:
            raise _UntranslatableError


def _get_clause(node: exp.Expr) -> str | None:
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node.arg_key
