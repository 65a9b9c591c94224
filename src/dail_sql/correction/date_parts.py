"""Translate EXTRACT, YEAR, MONTH and DAY, which a small model also writes where they are absent."""

from sqlglot import exp

from dail_sql.correction.identifiers import FixResult
from dail_sql.errors import QueryError
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.parsing import parse

_FIELDS = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"}


def rewrite_date_parts(sql: str, dialect: str) -> FixResult:
    """It is a guess, because `strftime` reads only dates that are stored in ISO format."""
    if get_dialect(dialect).extracts_date_parts:
        return FixResult(sql)
    try:
        tree = parse(sql, dialect).copy()
    except QueryError:
        return FixResult(sql)
    changes = []
    for node in reversed(list(tree.find_all(exp.Func))):  # The innermost first.
        if isinstance(node, exp.Extract):
            unit, arguments = node.name.lower(), [node.expression]
        elif isinstance(node, exp.Anonymous):
            unit, arguments = node.name.lower(), node.expressions
        else:
            unit, arguments = node.key, [node.this]
        if unit in _FIELDS and len(arguments) == 1:
            field = exp.Literal.string(_FIELDS[unit])
            call = exp.Anonymous(this="strftime", expressions=[field, *arguments])
            node.replace(exp.cast(call, "int", copy=False))
            changes.append(f"Read the {unit} with strftime.")
    return FixResult(tree.sql(dialect), [*dict.fromkeys(changes)]) if changes else FixResult(sql)
