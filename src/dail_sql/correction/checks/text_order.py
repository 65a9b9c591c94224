"""Find numbers and dates that are stored as text, and that a query orders or compares as text."""

import re
from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding, ProfiledColumn

_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_SORTABLE_FORMAT = re.compile(r"(YYYY\W?MM|Unix)(?!.* or )")
_ISO_DATE = re.compile(r"\d{4}-\d\d")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def check_text_order(context: CheckContext) -> Iterator[Finding]:
    for user in context.find_nodes(exp.Min, exp.Max, exp.Ordered, *_COMPARISONS):
        for operand in _list_operands(user):
            column = context.resolve_column(operand)
            if (
                reason := _check_column(context, user, operand, column)
                if column
                else _check_json(context, user, operand)
            ):
                yield Finding(reason, always_reported=True, is_hint=True)


def _list_operands(user: exp.Expr) -> list[exp.Expr]:
    """For ORDER BY an alias or a position, the operand is the output's expression."""
    operand, query = user.this, user.parent.parent if user.parent else None
    if isinstance(user, exp.Ordered) and isinstance(query, exp.Select):
        for position, output in enumerate(query.selects, 1):
            is_alias = (
                isinstance(operand, exp.Column)
                and not operand.table
                and operand.name == output.alias
            )
            if is_alias or (operand.is_int and operand.to_py() == position):
                return [output.unalias()]
    return [node for node in (operand, user.args.get("expression")) if node]


def _check_column(
    context: CheckContext, user: exp.Expr, operand: exp.Expr, column: ProfiledColumn
) -> str | None:
    date_format, is_text = column.profile.date_format, column.column.kind != "number"
    if date_format and is_text and not _SORTABLE_FORMAT.match(date_format):
        return (
            f"{column.element} holds dates as text in the format {date_format}, "
            "so it is ordered alphabetically and not by date"
        )
    literals = (node.name for node in user.iter_expressions() if node.is_string)
    if date_format and not date_format.startswith("YYYY-") and any(map(_ISO_DATE.match, literals)):
        return f"{column.element} holds dates as {date_format}, but is compared with YYYY-MM-DD"
    is_numeric = column.profile.is_numeric_text or _has_numeric_bound(user)
    if is_text and is_numeric and not date_format and column.column.kind == "text":
        return _confirm_text_order(context, user, operand, str(column.element))
    return None


def _check_json(context: CheckContext, user: exp.Expr, operand: exp.Expr) -> str | None:
    """`->>` gives text on most engines, even for a JSON number."""
    operand = operand.unnest()
    source = operand.find(exp.Column) if isinstance(operand, exp.JSONExtractScalar) else None
    if not (source and (column := context.resolve_column(source))):
        return None
    keys = [key.name for key in operand.expression.find_all(exp.JSONPathKey)]
    types = {path.type for path in column.profile.json_paths if [*path.keys[-1:]] == keys[-1:]}
    if types & {"integer", "number"} or _has_numeric_bound(user):
        return _confirm_text_order(context, user, operand, operand.sql(context.schema.dialect))
    return None


def _has_numeric_bound(user: exp.Expr) -> bool:
    literals = (node for node in user.iter_expressions() if isinstance(node, exp.Literal))
    return isinstance(user, _COMPARISONS) and any(_NUMBER.fullmatch(node.name) for node in literals)


def _confirm_text_order(
    context: CheckContext, user: exp.Expr, operand: exp.Expr, name: str
) -> str | None:
    is_sort = isinstance(user, exp.Ordered)

    def cast_operand(node: exp.Expr) -> exp.Expr:
        number = exp.cast(operand.copy(), exp.DataType.Type.DOUBLE)
        node.set("this" if is_sort or user.this is operand else "expression", number)
        return node

    if context.prober.changes_result(context.result, [user], cast_operand, ordered=is_sort):
        return (
            f"{name} holds numbers as text, so '9' sorts after '10'; "
            "the result changes if it is cast to a number"
        )
    return None
