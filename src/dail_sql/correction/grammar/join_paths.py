"""Enumerate the FROM clauses that a question could need, following foreign keys."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dail_sql.linking.join_graph import JoinEdge
from dail_sql.linking.mentions import Mentions

_MAX_TABLES = 10
_MAX_TABLES_PER_PATH = 4
_MAX_PATHS = 600
_MAX_SELECTED_PATHS = 24
_SHORT_KEYWORDS = frozenset(
    "all and any as asc at by do end for if in is not of on or set to".split()
)


class JoinPath(NamedTuple):
    tables: tuple[str, ...]
    edges: tuple[JoinEdge, ...]


def find_nearby_paths(mentions: Mentions) -> list[JoinPath]:
    """List the short join paths, in every order, that have at most one unreferenced table."""
    joins, referenced = mentions.linker.joins, mentions.referenced_tables
    neighbors = [edge.target for table in mentions.tables for edge in joins.get_edges(table)]
    fallback = [table.key for table in mentions.linker.schema.tables[:_MAX_TABLES]]
    candidates = [*mentions.tables, *sorted(referenced), *neighbors, *fallback]
    keys = list(dict.fromkeys(candidates))[:_MAX_TABLES]
    paths = [JoinPath((key,), ()) for key in keys]
    for tables, edges in paths:
        if len(tables) == (_MAX_TABLES_PER_PATH if referenced else 2) or len(paths) > _MAX_PATHS:
            break
        for edge in (edge for key in tables for edge in joins.get_edges(key)):
            extended = (*tables, edge.target)
            is_relevant = not referenced or len(set(extended) - referenced) <= 1
            if is_relevant and edge.target in keys and edge.target not in tables:
                paths.append(JoinPath(extended, (*edges, edge)))
    return paths


def select_likely_paths(
    paths: Sequence[JoinPath], mentions: Mentions, has_join: bool, is_only: bool, has_filter: bool
) -> list[JoinPath]:
    """Select the lowest-cost paths. A query's only SELECT (`is_only`) must cover every mention."""
    value_tables = {stored.element.table for stored in mentions.links.stored_values}
    referenced = mentions.referenced_tables

    def compute_cost(path: JoinPath) -> tuple[int, ...]:
        if is_only:
            return mentions.count_uncovered(path.tables), len(set(path.tables) - referenced)
        return (has_filter and not mentions.numbers and value_tables.isdisjoint(path.tables),)

    def find_cheapest(is_join: bool) -> list[JoinPath]:
        costs = {path: compute_cost(path) for path in paths if bool(path.edges) == is_join}
        min_cost = min(costs.values(), default=None)
        cheapest = [path for path in costs if costs[path] == min_cost]
        return sorted(cheapest, key=lambda p: len(set(p.tables) - referenced))[:_MAX_SELECTED_PATHS]

    predicted = find_cheapest(has_join)
    # The predictor does not see the schema, so the links may contradict `has_join`.
    alternatives = find_cheapest(not has_join) if is_only else []
    if alternatives and predicted:
        is_cheaper = compute_cost(alternatives[0]) < compute_cost(predicted[0])
        if not (len(referenced) == 1 if has_join else is_cheaper):
            return predicted
    return predicted + alternatives


def list_alias_schemes(path: JoinPath) -> list[dict[str, str]]:
    """List the common alias conventions, each as a mapping from table key to alias."""
    words = [re.findall("[a-z]+", key.rpartition(".")[2].lower()) or ["t"] for key in path.tables]
    letters = _number_duplicates(name[0][0] for name in words)
    initials = _number_duplicates("".join(word[0] for word in name) for name in words)
    schemes = [[""] * len(words), letters]
    if path.edges:
        schemes += [[f"T{index + 1}" for index in range(len(words))], [*map(str.upper, letters)]]
    if initials != letters and _SHORT_KEYWORDS.isdisjoint(initials):
        schemes.append(initials)
    return [dict(zip(path.tables, scheme, strict=True)) for scheme in schemes]


def _number_duplicates(names: Iterable[str]) -> list[str]:
    aliases: list[str] = []
    for name in names:
        aliases.append(f"{name}{len(aliases) + 1}" if name in aliases else name)
    return aliases
