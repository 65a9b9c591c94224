"""Paths between tables, along foreign keys."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from dail_sql.schema import Schema


class JoinEdge(NamedTuple):
    """A join from one table to another, on pairs of their columns."""

    source: str
    target: str
    on: tuple[tuple[str, str], ...]


def is_many_to_one(edge: JoinEdge, schema: Schema) -> bool:
    """Whether `edge` matches at most one row, because it covers the target's primary key."""
    target = schema.get_table(edge.target)
    columns = {column for _, column in edge.on}
    return bool(target and target.primary_key and columns.issuperset(target.primary_key))


class JoinGraph:
    def __init__(self, schema: Schema) -> None:
        self._edges: dict[str, list[JoinEdge]] = defaultdict(list)
        for table in schema.tables:
            for key in table.foreign_keys:
                pairs = tuple(zip(key.columns, key.references, strict=True))
                self._edges[table.key].append(JoinEdge(table.key, key.table, pairs))
                reverse = tuple((target, source) for source, target in pairs)
                self._edges[key.table].append(JoinEdge(key.table, table.key, reverse))

    def get_edges(self, table: str) -> list[JoinEdge]:
        return self._edges.get(table, [])

    def find_shortest_paths(
        self, sources: Collection[str], targets: Collection[str], max_length: int = 4
    ) -> list[tuple[JoinEdge, ...]]:
        """Return the shortest path from `sources` to `targets`; at least two if there is a tie."""
        if any(source in targets for source in sources):
            return [()]
        frontier: dict[str, list[tuple[JoinEdge, ...]]] = {source: [()] for source in sources}
        visited = set(sources)
        for _ in range(max_length):
            reached: dict[str, list[tuple[JoinEdge, ...]]] = defaultdict(list)
            for table, paths in frontier.items():
                for edge in self.get_edges(table):
                    if edge.target not in visited and len(reached[edge.target]) < 2:
                        reached[edge.target] += [(*path, edge) for path in paths[:2]]
            matches = [p for table, paths in reached.items() if table in targets for p in paths]
            if matches or not reached:
                return matches
            visited.update(reached)
            frontier = reached
        return []
