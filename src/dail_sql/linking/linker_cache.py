"""Cache a database's linker until its schema, data or annotations change."""

from collections.abc import Callable
from dataclasses import replace
from threading import Lock

from dail_sql.databases import Database
from dail_sql.databases.duckdb.json_types import remove_struct_keys
from dail_sql.linking.annotations import NO_ANNOTATIONS, Annotations, resolve_element
from dail_sql.linking.linker import Linker
from dail_sql.profiling.store import DatabaseProfile, ProfileStore
from dail_sql.schema import Schema, SchemaElement, Table


class LinkerCache:
    def __init__(self, database: Database, *, values: bool) -> None:
        self._database = database
        self._store = ProfileStore(database) if values else None
        self._linker: Linker | None = None
        self._schema: Schema | None = None
        self._profile: DatabaseProfile | None = None
        self._overrides: dict[SchemaElement, bool] = {}
        self._lock = Lock()

    def get_linker(self, annotations: Annotations = NO_ANNOTATIONS) -> Linker:
        schema = self._database.get_schema()
        with self._lock:
            linker = self._linker
            if linker is None or self._schema is not schema or linker.annotations != annotations:
                linker = self._linker = None
                self._overrides = {
                    element: is_sensitive
                    for annotated, is_sensitive in annotations.sensitivity
                    if (element := resolve_element(annotated, schema))
                }
            profile = self._store.get_profile(schema, self._overrides) if self._store else None
            if linker is None or profile is not self._profile:
                linker = self._linker = self._build_linker(schema, annotations, profile)
                self._schema, self._profile = schema, profile
            return linker

    def _build_linker(
        self, schema: Schema, annotations: Annotations, profile: DatabaseProfile | None
    ) -> Linker:
        if profile is None:
            return Linker(_redact_json_keys(schema), (), annotations)
        sensitive = {element for element, is_sensitive in self._overrides.items() if is_sensitive}
        redacted = _redact_json_keys(schema, sensitive.__contains__) if sensitive else schema
        return Linker(
            redacted, profile.columns, annotations, profile.tables, database=self._database
        )


def _redact_json_keys(
    schema: Schema, is_private: Callable[[SchemaElement], bool] = lambda _: True
) -> Schema:
    """Remove the JSON keys that were read from the data from the types of private columns."""

    def redact_table(table: Table) -> Table:
        columns = (
            column._replace(type=remove_struct_keys(column.type))
            if is_private(SchemaElement(table.key, column.name))
            else column
            for column in table.columns
        )
        return replace(table, columns=tuple(columns))

    tables = (redact_table(t) if t.has_inferred_types else t for t in schema.tables)
    return replace(schema, tables=tuple(tables))
