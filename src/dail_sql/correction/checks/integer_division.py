"""Find a division of integers whose truncated fraction changes the result."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext, Finding


def check_integer_division(context: CheckContext) -> Iterator[Finding]:
    divisions = [
        division
        for division in context.find_nodes(exp.Div)
        if division.args.get("typed")  # sqlglot sets this where the engine truncates.
        and _may_be_integer(context, division)
        and not _is_deliberate(context, division)
    ]
    if divisions and context.prober.changes_result(context.result, divisions, _divide_exactly):
        reason = (
            f"{divisions[0].sql(context.schema.dialect)} divides integers, which drops the "
            "fraction; the result changes if the dividend is multiplied by 1.0"
        )
        yield Finding(reason, always_reported=True, is_hint=True)


def _may_be_integer(context: CheckContext, node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Literal):
        return node.is_int
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.INTEGER_TYPES, exp.DataType.Type.DECIMAL)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return _may_be_integer(context, node.left) and _may_be_integer(context, node.right)
    if isinstance(node, exp.Sum | exp.Min | exp.Max | exp.Nullif | exp.Filter | exp.Window):
        return _may_be_integer(context, node.this)
    if column := context.resolve_column(node):
        return not any(name in column.column.type.lower() for name in ("real", "floa", "doub"))
    return not isinstance(node, exp.Avg)


def _is_deliberate(context: CheckContext, division: exp.Div) -> bool:
    """Truncation is the purpose when it makes buckets, or takes a part of a YYYYMMDD integer."""
    column = context.resolve_column(division.left)
    if column and column.profile.date_format:
        return True
    consumer = division.parent
    while isinstance(consumer, exp.Paren):
        consumer = consumer.parent
    if isinstance(consumer, exp.Mul) and division.right in (consumer.left, consumer.right):
        return True
    if isinstance(consumer, exp.Mod | exp.Floor | exp.EQ | exp.In):
        return True
    if division.find_ancestor(exp.Group, exp.Limit, exp.Offset):
        return True
    select = division.find_ancestor(exp.Select)
    is_group_key = not (division.find(exp.AggFunc) or division.find_ancestor(exp.AggFunc))
    return bool(select and select.args.get("group") and is_group_key)


def _divide_exactly(division: exp.Expr) -> exp.Expr:
    division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))
    return division
