"""Decide what a column of a view, or a generated column, inherits from its inputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from enum import IntEnum

from dail_sql.databases import Database
from dail_sql.databases.access.column_usage import count_names
from dail_sql.databases.access.exposure import VIEW_KINDS
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.profiling.sampling import SensitivityOverrides
from dail_sql.profiling.types import ColumnProfile, JsonPath
from dail_sql.schema import SchemaElement, Table
from dail_sql.sql.quoting import quote_identifier
from dail_sql.sql.stored_objects import find_reachable_objects
from dail_sql.sql.view_inputs import ColumnId, Inputs, list_words, trace_view
from dail_sql.text.sensitivity import (
    is_person_name,
    is_secret_name,
    is_secret_path,
    is_sensitive_name,
)


class Restriction(IntEnum):
    NONE = 0
    NO_LABELS = 1
    SENSITIVE = 2
    SECRET = 3


class Derivations:
    """Tables of the same name are merged: a definition may resolve the name to any of them."""

    def __init__(self, database: Database, overrides: SensitivityOverrides) -> None:
        self._database, self._overrides = database.get_unrestricted(), overrides
        self._tables: dict[str, list[Table]] = defaultdict(list)
        for table in self._database.get_schema().tables:
            self._tables[table.name.lower()].append(table)
        self._generated: dict[ColumnId, list[str]] = defaultdict(list)
        self._definitions: dict[str, list[str]] = defaultdict(list)
        self._functions: set[str] = set()
        self._views: dict[str, dict[str, Inputs]] = {}
        self._profiles: dict[ColumnId, list[ColumnProfile]] = defaultdict(list)
        self._restrictions: dict[ColumnId, Restriction] = defaultdict(lambda: Restriction.NONE)
        self._is_catalog_readable = True
        try:
            self._read_catalog()
        except QueryError, DatabaseError:
            self._is_catalog_readable = False

    def record_profiles(
        self, table: Table, profiles: Mapping[str, ColumnProfile], party_columns: Set[str]
    ) -> None:
        """`party_columns` hold the names of people or customers."""
        for name, profile in profiles.items():
            self._profiles[column_id := (table.name.lower(), name.lower())].append(profile)
            if profile.is_sensitive:
                self._restrictions[column_id] = Restriction.SENSITIVE
            elif name in party_columns and not self._restrictions[column_id]:
                self._restrictions[column_id] = Restriction.NO_LABELS

    def find_restrictions(self, table: Table) -> dict[str, Restriction]:
        """Return what the columns of `table` inherit from the profiles recorded so far."""
        return {
            column.name: restriction
            for column in table.columns
            if self._overrides.get(SchemaElement(table.key, column.name)) is not False
            if (restriction := self._find_restriction((table.name.lower(), column.name.lower())))
        }

    def _read_catalog(self) -> None:
        database = self._database
        lineage = database.read_lineage(
            lambda sql: database.execute(sql, None, DEFAULT_TIMEOUT).rows, database.get_schema()
        )
        for table in lineage.tables:  # Those that only a view can read.
            if table.name.lower() not in self._tables:
                self._tables[table.name.lower()].append(table)
        for (_, table_name), name, expression in lineage.generated_columns:
            self._generated[table_name.lower(), name.lower()].append(expression)
        views = (table for table in database.get_schema().tables if table.is_view)
        roots = "\n;".join(quote_identifier(view.name, database.dialect) for view in views)
        if not roots:
            return
        for code in find_reachable_objects(roots, database.dialect, database.find_stored_objects):
            if code.kind in VIEW_KINDS:
                self._definitions[code.name.lower()].append(code.body)
            elif code.kind == "function":
                self._functions |= list_words(code.name)

    def _find_restriction(self, column_id: ColumnId) -> Restriction:
        inputs = self._find_inputs(column_id)
        if inputs is None:
            return Restriction.NONE if self._is_catalog_readable else Restriction.SENSITIVE
        pending, visited, stored = list(inputs.columns), {column_id}, set()
        while pending:
            if (source := pending.pop()) not in visited and not self._is_allowed(source):
                visited.add(source)
                if indirect := self._find_inputs(source):
                    inputs.merge(indirect)
                    pending += indirect.columns
                else:
                    stored.add(source)
        # A stored function may read any table, and an expression can disguise any format.
        is_unknown = inputs.is_unknown or not self._functions.isdisjoint(inputs.words)
        is_unknown |= bool(inputs.words) and not all(map(self._profiles.get, stored))
        inherited = [self._classify_input(s, inputs.words) for s in visited - {column_id}]
        return max([Restriction.SENSITIVE if is_unknown else Restriction.NONE, *inherited])

    def _find_inputs(self, column_id: ColumnId) -> Inputs | None:
        """Return the direct inputs, or None if the column is not derived."""
        (table_name, name), inputs = column_id, Inputs()
        tables = self._tables.get(table_name, ())
        for expression in self._generated.get(column_id, ()):
            for input_name in count_names(expression, self._database.dialect):
                if any(table.get_column(input_name) for table in tables):
                    inputs.columns.add((table_name, input_name))
                    inputs.words |= list_words(expression)
        if any(table.is_view and table.get_column(name) for table in tables):
            if table_name not in self._views:
                self._views[table_name] = self._trace_views(table_name)
            inputs.merge(self._views[table_name][name])
            return inputs
        return inputs if inputs.columns else None

    def _trace_views(self, name: str) -> dict[str, Inputs]:
        traces = [
            trace_view(definition, self._database.dialect, self._list_columns)
            for definition in self._definitions[name]
        ]
        by_column: dict[str, Inputs] = defaultdict(Inputs)
        for view in (table for table in self._tables[name] if table.is_view):
            matches = [trace for trace in traces if trace and len(trace) == len(view.columns)]
            for index, column in enumerate(view.columns):
                inputs = by_column[column.name.lower()]
                inputs.is_unknown |= not (matches and all(traces))
                for trace in matches:
                    inputs.merge(trace[index])
        return by_column

    def _list_columns(self, table_name: str) -> Sequence[str]:
        """Return nothing if the name is ambiguous, so that `*` is not expanded wrongly."""
        tables = self._tables.get(table_name, ())
        layouts = {tuple(column.name.lower() for column in table.columns) for table in tables}
        return layouts.pop() if len(layouts) == 1 else ()

    def _list_overrides(self, column_id: ColumnId) -> set[bool | None]:
        return {
            self._overrides.get(SchemaElement(table.key, column.name))
            for table in self._tables.get(column_id[0], ())
            if (column := table.get_column(column_id[1]))
        }

    def _is_allowed(self, column_id: ColumnId) -> bool:
        return self._list_overrides(column_id) == {False}

    def _classify_input(self, column_id: ColumnId, words: Set[str]) -> Restriction:
        table_name, name = column_id
        # The original case separates the words of a name such as `userPin`.
        columns = (table.get_column(name) for table in self._tables.get(table_name, ()))
        names = [column.name for column in columns if column]
        if any(map(is_secret_name, names)):
            return Restriction.SECRET
        if not names or True in self._list_overrides(column_id):
            return Restriction.SENSITIVE
        if profiles := self._profiles.get(column_id):
            if words and any(_may_read_sensitive_path(p.json_paths, words) for p in profiles):
                return Restriction.SENSITIVE
            return self._restrictions[column_id]
        if any(map(is_sensitive_name, names)):
            return Restriction.SENSITIVE
        return Restriction.NO_LABELS if any(map(is_person_name, names)) else Restriction.NONE


def _may_read_sensitive_path(paths: Sequence[JsonPath], words: Set[str]) -> bool:
    """An expression that names no scalar path may read the whole document."""
    if not paths:
        return False
    scalars = [path for path in paths if path.type not in ("object", "array")]
    named = [path for path in scalars if list_words(" ".join(path.keys)) <= words]
    is_private = any(path.is_sensitive or "*" in path.keys for path in named or scalars)
    return is_private or any(is_secret_path([word]) for word in words)
