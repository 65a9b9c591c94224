"""Spider's four levels of hardness, counted on the outermost query."""

from functools import lru_cache

from sqlglot import exp

from dail_sql.errors import QueryError
from dail_sql.evaluation.datasets.base import Question
from dail_sql.sql.parsing import parse


def get_question_hardness(question: Question) -> str:
    return question.difficulty or classify_hardness(question.gold)


@lru_cache(maxsize=64)
def classify_hardness(sql: str) -> str:
    """
    >>> classify_hardness("SELECT name, age FROM singer WHERE age > 30")
    'medium'
    """
    try:
        query = parse(sql, "sqlite").unnest()
    except QueryError:
        return "unknown"
    nested = int(isinstance(query, exp.SetOperation))
    while isinstance(query, exp.SetOperation):
        query = query.this.unnest()
    if not isinstance(query, exp.Select):
        return "unknown"

    joins = query.args.get("joins") or []
    where, having = (_list_nodes(query.args.get(name)) for name in ("where", "having"))
    conditions = [*where, *having, *(n for join in joins for n in _list_nodes(join.args.get("on")))]
    nested += _count_nodes(conditions, exp.Query) + len(query.ctes)
    clauses = sum(bool(query.args.get(name)) for name in ("where", "group", "order", "limit"))
    clauses += len(joins) + _count_nodes(conditions, exp.Or) + _count_nodes(conditions, exp.Like)

    group = query.args.get("group")
    aggregates = sum(isinstance(item.unalias(), exp.AggFunc) for item in query.expressions)
    aggregates += _count_nodes(_list_nodes(query.args.get("order")), exp.AggFunc)
    # The official labels count these as aggregates, and none of those inside a condition.
    aggregates += sum(map(_is_negated, where + having)) + _count_nodes(having, exp.Connector)
    extras = sum(
        (
            aggregates > 1,
            len(query.expressions) > 1,
            _count_nodes(where, exp.Connector) > 0,
            bool(group and len(group.expressions) > 1),
        )
    )
    return _get_level(clauses, extras, nested)


def _get_level(clauses: int, extras: int, nested: int) -> str:
    is_simple = clauses <= 1 and extras == 0
    if nested:
        return "hard" if is_simple and nested == 1 else "extra"
    if is_simple:
        return "easy"
    if (clauses <= 1 and extras <= 2) or (clauses <= 2 and extras <= 1):
        return "medium"
    if (clauses <= 2 and extras > 2) or (clauses == 3 and extras <= 2):
        return "hard"
    return "extra"


def _list_nodes(clause: exp.Expr | None) -> list[exp.Expr]:
    """List the nodes of `clause`, without descending into subqueries."""
    return list(clause.walk(prune=lambda node: isinstance(node, exp.Query))) if clause else []


def _count_nodes(nodes: list[exp.Expr], node_type: type) -> int:
    return sum(isinstance(node, node_type) for node in nodes)


def _is_negated(node: exp.Expr) -> bool:
    return isinstance(node, exp.Not) or bool(node.args.get("negate"))
