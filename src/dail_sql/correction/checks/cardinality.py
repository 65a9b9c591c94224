"""Prove from keys and profiles, without a query, that a join does not repeat a source's rows."""

from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext
from dail_sql.schema import Table
from dail_sql.sql.equijoins import (
    get_source_select,
    is_aggregated,
    iter_equalities,
    resolve_local_source,
)
from dail_sql.sql.scopes import Source, get_sources

type ColumnKey = tuple[str, str]
"""A source's alias, and a column name in lower case."""


class JoinCardinality:
    """The functional dependencies between the sources of one SELECT."""

    def __init__(self, select: exp.Select, context: CheckContext) -> None:
        self._select, self._schema = select, context.schema
        self.sources = {source.alias: source for source in get_sources(select, context.schema)}
        self._keys = {alias: _list_unique_keys(s, context) for alias, s in self.sources.items()}
        self._rules: list[tuple[set[ColumnKey], ColumnKey]] = []
        for left, right in iter_equalities(select, context.schema):
            for operand, other in (left, right), (right, left):
                target = operand.this if isinstance(operand, exp.Cast) else operand
                if key := self._resolve(target):
                    inputs = filter(None, map(self._resolve, other.find_all(exp.Column)))
                    self._rules.append((set(inputs), key))
        self._constants = set(filter(None, map(self._resolve, _list_group_keys(select))))
        for join, alias in zip(
            select.args.get("joins") or (), list(self.sources)[1:], strict=False
        ):
            if join.kind in ("SEMI", "ANTI") or join.method == "ASOF":
                self._keys[alias] = [set()]

    def find_determined(self, alias: str) -> set[str]:
        """Return the sources of which a row of `alias` meets at most one row in a group."""
        aliases, columns = {alias}, set(self._constants)
        while True:
            size = len(aliases) + len(columns)
            for inputs, target in self._rules:
                if all(column[0] in aliases or column in columns for column in inputs):
                    columns.add(target)
            for other, keys in self._keys.items():
                if any(all((other, name) in columns for name in key) for key in keys):
                    aliases.add(other)
            if size == len(aliases) + len(columns):
                return aliases

    def find_multiplying(self, alias: str) -> list[Source]:
        """Return the sources that may repeat the rows of `alias`."""
        determined = self.find_determined(alias)
        return [source for source in self.sources.values() if source.alias not in determined]

    def _resolve(self, node: exp.Expr) -> ColumnKey | None:
        source = resolve_local_source(node, self._select, self._schema)
        return (source.alias, node.name.lower()) if source else None


def iter_table_keys(table: Table, context: CheckContext) -> Iterator[tuple[str, ...]]:
    if table.primary_key:
        yield table.primary_key
    profile = context.get_table_profile(table)
    yield from ((name,) for name, column in profile.columns.items() if column.is_unique)


def _list_unique_keys(source: Source, context: CheckContext) -> list[set[str]]:
    if source.table:
        return [set(map(str.lower, key)) for key in iter_table_keys(source.table, context)]
    select = get_source_select(source)
    if select is None or (select.parent and select.parent.alias_column_names):
        return []
    names = {output.unalias(): output.alias_or_name.lower() for output in select.selects}
    if is_aggregated(select):
        keys = _list_group_keys(select)
        is_complete = bool(keys) == bool(select.args.get("group")) and set(keys) <= names.keys()
        return [{names[key] for key in keys}] if is_complete else []
    return [set(names.values())] if select.args.get("distinct") else []


def _list_group_keys(select: exp.Select) -> list[exp.Expr]:
    """Return the GROUP BY expressions, with the ordinals resolved."""
    group = select.args.get("group")
    outputs = {str(index): output.unalias() for index, output in enumerate(select.selects, 1)}
    return [outputs.get(k.name, k) if k.is_int else k for k in group.expressions] if group else []
