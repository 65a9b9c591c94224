"""Find the references in a query that the schema lacks, and the names similar to them."""

from collections.abc import Iterable

from sqlglot import exp
lazy from rapidfuzz.fuzz import ratio

from dail_sql.schema import Schema
from dail_sql.sql.scopes import find_candidate_sources, find_table_nodes, is_alias_reference
from dail_sql.text.tokenizer import split_name

_MIN_SIMILARITY = 80
_MAX_SIMILAR_NAMES = 3


def is_unresolved(column: exp.Column, schema: Schema) -> bool:
    """Whether `column` is certainly in none of the sources that it can refer to."""
    return (
        isinstance(column.this, exp.Identifier)
        and isinstance(column.find_ancestor(exp.Select, exp.SetOperation), exp.Select)
        and not is_alias_reference(column, schema.dialect)
        and not any(s.has_column(column.name) for s in find_candidate_sources(column, schema))
    )


def find_unresolved_columns(tree: exp.Expr, schema: Schema) -> list[exp.Column]:
    return [c for c in tree.find_all(exp.Column, bfs=False) if is_unresolved(c, schema)]


def find_unknown_tables(tree: exp.Expr, schema: Schema) -> list[exp.Table]:
    return [
        node
        for node in find_table_nodes(tree)
        if not (schema.get_table(f"{node.db}.{node.name}") or schema.get_table(node.name))
    ]


def get_stem(name: str) -> str:
    """Return `name` without case, separators or inflections."""
    return "".join(split_name(name))


def find_similar_names(name: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that resemble `name` or share a word with it, the closest first."""
    stem, words = get_stem(name), set(split_name(name)) - {"id"}
    scores = {other: ratio(stem, get_stem(other)) for other in names}
    similar = [
        other
        for other, score in scores.items()
        if score >= _MIN_SIMILARITY or not words.isdisjoint(split_name(other))
    ]
    return sorted(similar, key=lambda other: (-scores[other], other))[:_MAX_SIMILAR_NAMES]
