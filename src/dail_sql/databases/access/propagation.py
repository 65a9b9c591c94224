"""Extend the excluded tables and columns to everything that is derived from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

from dail_sql.databases.access.column_usage import AccessMap, ColumnAccess, count_names
from dail_sql.databases.access.exposure import VIEW_KINDS, Exclusions, may_expose, may_invoke
from dail_sql.databases.access.patterns import Matches
from dail_sql.databases.lineage import Lineage, TableId
from dail_sql.schema import Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.stored_objects import StoredObject


class Propagation:
    """Computes the closure on construction. `tables` is the whole catalog."""

    def __init__(
        self,
        matches: Matches,
        tables: Mapping[TableId, Table],
        lineage: Lineage,
        stored: Sequence[StoredObject],
        dialect: str,
    ) -> None:
        self._tables, self._lineage = tables, lineage
        self._functions = [code for code in stored if code.kind == "function"]
        # A row policy filters rows, and returns no value.
        self._names_by_code = {
            code: set(count_names(code.body, dialect))
            for code in stored
            if code.kind != "row policy of"
        }
        self.hidden_tables = set(matches.tables)
        self.hidden_columns: dict[TableId, set[str]] = defaultdict(set)
        """Column names in lower case."""
        for table_id, names in matches.columns.items():
            self.hidden_columns[table_id].update(map(str.lower, names))
        self._exposing: set[StoredObject] = set()
        relations = {n.lower() for namespace, name in tables for n in (name, f"{namespace}.{name}")}
        columns = {column.name.lower() for table in tables.values() for column in table.columns}
        self.exclusions = Exclusions(dialect, {}, relations, relations | columns)
        # A parent returns its children's rows, so exclusions propagate down and then up.
        # They do not propagate down again: a sibling holds none of the excluded rows.
        downward = [(parent, child) for child, parent in lineage.inheritance]
        for edges in (downward, lineage.inheritance):
            has_grown = self._count_hidden() > 0
            while has_grown:
                has_grown = self._follow_inheritance(edges) or self._follow_derivations()

    def _count_hidden(self) -> int:
        column_count = sum(map(len, self.hidden_columns.values()))
        return len(self.hidden_tables) + column_count + len(self._exposing)

    def _follow_inheritance(self, edges: Sequence[tuple[TableId, TableId]]) -> bool:
        count = self._count_hidden()
        for source, target in edges:
            if source in self.hidden_tables:
                self.hidden_tables.add(target)
            elif names := self.hidden_columns.get(source):
                self.hidden_columns[target].update(filter(self._tables[target].get_column, names))
        return self._count_hidden() > count

    def _follow_derivations(self) -> bool:
        count, dialect = self._count_hidden(), self.exclusions.dialect
        previous, access = self.exclusions.access, self._build_access_map()
        changed = {name for name in access if previous.get(name, ()) != access[name]}
        self.exclusions = replace(self.exclusions, access=access)
        routines = [code for code in self._exposing if code.kind not in VIEW_KINDS]

        def invokes_exposing_code(sql: str) -> bool:
            return any(may_invoke(sql, routine, dialect) for routine in routines)

        for table_id, name, expression in self._lineage.generated_columns:
            hidden = self.hidden_columns.get(table_id, ())
            reads_hidden = hidden and not count_names(expression, dialect).keys().isdisjoint(hidden)
            if reads_hidden or invokes_exposing_code(expression):
                self.hidden_columns[table_id].add(name.lower())
        for table_id, source, names in self._lineage.dependencies:
            if _reads_hidden(source, names, access):
                self.hidden_tables.add(table_id)
        for code, code_names in self._names_by_code.items():
            needs_check = not previous or not changed.isdisjoint(code_names)
            if code not in self._exposing and (
                invokes_exposing_code(code.body)
                or (needs_check and may_expose(code, self._functions, self.exclusions))
            ):
                self._exposing.add(code)
        views = {code.name.lower() for code in self._exposing if code.kind in VIEW_KINDS}
        self.hidden_tables |= {
            table_id
            for table_id, table in self._tables.items()
            if table.is_view and table.name.lower() in views
        }
        return self._count_hidden() > count

    def _build_access_map(self) -> AccessMap:
        """Merge tables of the same name: stored code may resolve it to any of them."""
        rowid_aliases = get_dialect(self.exclusions.dialect).rowid_aliases
        hidden: dict[str, set[str]] = defaultdict(set)
        for table_id, names in self.hidden_columns.items():
            if names and (table := self._tables.get(table_id)):
                hidden[table.name.lower()] |= names
                if len(table.primary_key) == 1 and table.primary_key[0].lower() in names:
                    hidden[table.name.lower()].update(rowid_aliases)
        visible: dict[str, set[str]] = defaultdict(set)
        for table in self._tables.values():
            if names := hidden.get(name := table.name.lower(), set()):
                visible[name] |= {c.name for c in table.columns if c.name.lower() not in names}
        partial = {name: ColumnAccess(visible[name], names) for name, names in hidden.items()}
        return {**partial, **{name.lower(): None for _, name in self.hidden_tables}}


def _reads_hidden(source: str | None, names: Set[str] | None, access: AccessMap) -> bool:
    if source is None or source not in access:
        return source is None
    columns = access[source]
    return columns is None or names is None or not columns.hidden.isdisjoint(names)
