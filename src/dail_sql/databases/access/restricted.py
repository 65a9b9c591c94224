"""A database wrapper that hides tables and columns from prompts and queries."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Lock

from dail_sql.databases.access import patterns
from dail_sql.databases.access.exposure import VIEW_KINDS, Exclusions, may_expose
from dail_sql.databases.access.patterns import Patterns, match_patterns
from dail_sql.databases.access.plans import find_hidden_names, redact_plan
from dail_sql.databases.access.propagation import Propagation
from dail_sql.databases.access.rewrite import TableAccess, check_unparsed, restrict_query
from dail_sql.databases.base import Database, Result, Row, RowConsumer, Sample
from dail_sql.databases.catalog_scope import reuse_catalog_reads
from dail_sql.databases.lineage import FetchRows, Lineage, TableId
from dail_sql.databases.statistics import Statistics, filter_statistics
from dail_sql.errors import DatabaseError, QueryError, QueryFailed, QueryRefused
from dail_sql.limits import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT
from dail_sql.schema import Schema, Table
from dail_sql.sql.explain import build_explain_prefix, parse_explain
from dail_sql.sql.guard import guard_query
from dail_sql.sql.lexer import lex_sql
from dail_sql.sql.quoting import quote_identifier
from dail_sql.sql.stored_objects import StoredObject, find_reachable_objects


@dataclass(frozen=True)
class _Catalog:
    """Everything that visibility depends on."""

    schema: Schema
    lineage: Lineage
    stored: Sequence[StoredObject]


@dataclass(frozen=True)
class _Visibility:
    catalog: _Catalog
    schema: Schema
    """The visible tables and columns."""
    by_name: Mapping[str, Sequence[TableAccess]]
    exclusions: Exclusions
    """What no view or function may expose. They may expose what is merely not included."""
    restricted_tables: Set[str]
    """The lower-case names of the catalog's tables that are not fully visible."""
    hidden_names: Set[str]
    """Names that only hidden tables and columns have."""


def restrict_database(
    database: Database, include: Patterns = None, exclude: Patterns = None
) -> Database:
    include, exclude = patterns.list_patterns(include), patterns.list_patterns(exclude)
    return RestrictedDatabase(database, include, exclude) if include or exclude else database


class RestrictedDatabase(Database):
    def __init__(self, database: Database, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._database, self._include, self._exclude = database, include, exclude
        self.dialect, self.is_server = database.dialect, database.is_server
        self.identity = database.identity and f"{database.identity} {include} {exclude}"
        self._lock = Lock()
        self._schema_version = self._database.get_schema_version()
        catalog = self._read_catalog()
        self._report_unused_patterns(catalog)
        self._visibility = self._compute_visibility(catalog)

    def get_schema(self) -> Schema:
        return self._get_visibility().schema

    def get_version(self) -> str:
        return self._database.get_version()

    @reuse_catalog_reads()
    def run(
        self, sql: str, max_rows: int | None = DEFAULT_MAX_ROWS, timeout: float = DEFAULT_TIMEOUT
    ) -> Result:
        with self._restrict_sql(sql) as restricted_sql:
            return self._database.run(restricted_sql, max_rows, timeout)

    @reuse_catalog_reads()
    def stream[T](self, sql: str, consume: RowConsumer[T], timeout: float = DEFAULT_TIMEOUT) -> T:
        with self._restrict_sql(sql) as restricted_sql:
            return self._database.stream(restricted_sql, consume, timeout)

    @reuse_catalog_reads()
    def validate(self, sql: str) -> None:
        with self._restrict_sql(sql) as restricted_sql:
            self._database.validate(restricted_sql)

    @reuse_catalog_reads()
    def explain(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> Result:
        """The options are ignored: only the default format can be redacted line by line."""
        query, prefix = parse_explain(sql, self.dialect).query, build_explain_prefix(self.dialect)
        with self._restrict_sql(query) as restricted_sql:
            plan = self._database.explain(f"{prefix} {restricted_sql}", timeout)
        visibility, stored = self._get_visibility(), self._find_reachable(query)
        hidden = find_hidden_names(
            visibility.catalog.schema, visibility.catalog.lineage, visibility.schema, stored
        )
        return redact_plan(plan, hidden, visibility.schema.names)

    def execute(self, sql: str, max_rows: int | None, timeout: float) -> Result:
        return self._database.execute(sql, max_rows, timeout)

    def execute_stream[T](self, sql: str, consume: RowConsumer[T], timeout: float) -> T:
        return self._database.execute_stream(sql, consume, timeout)

    def sample_rows(
        self, table: Table, columns: Sequence[str], row_limit: int, max_length: int, timeout: float
    ) -> Sample:
        visible = self.get_schema().get_table(table.key)
        if visible is None or not all(map(visible.get_column, columns)):
            raise QueryRefused(f"Refused: the sample of {table.key} reads a hidden column.")
        return self._database.sample_rows(table, columns, row_limit, max_length, timeout)

    def read_statistics(self, max_length: int, timeout: float) -> Statistics:
        statistics = self._database.read_statistics(max_length, timeout)
        return filter_statistics(statistics, self.get_schema())

    def estimate_row_counts(self) -> Mapping[str, int]:
        counts = self._database.estimate_row_counts()
        return {t.key: counts[t.key] for t in self.get_schema().tables if t.key in counts}

    def read_lineage(self, fetch: FetchRows, schema: Schema) -> Lineage:
        return self._database.read_lineage(fetch, schema)

    def get_unrestricted(self) -> Database:
        return self._database.get_unrestricted()

    def get_namespace(self, table: Table) -> str:
        return self._database.get_namespace(table)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _restrict_sql(self, sql: str) -> Iterator[str]:
        """Yield the SQL to run instead of `sql`, and remove hidden names from its errors."""
        tree, visibility = guard_query(sql, self.dialect), self._get_visibility()
        restricted = sql
        if tree is None:
            check_unparsed(sql, visibility.restricted_tables, visibility.exclusions)
        else:
            restricted = restrict_query(sql, tree, visibility.catalog.schema, visibility.by_name)
        if visibility.exclusions.access:
            self._check_functions(sql, visibility)
        try:
            yield restricted
        except QueryFailed as failure:
            hidden = visibility.hidden_names - lex_sql(sql, self.dialect).names
            raise QueryFailed(
                _remove_hints(str(failure), hidden), _remove_hints(failure.shareable, hidden)
            ) from None

    def _check_functions(self, sql: str, visibility: _Visibility) -> None:
        stored = self._find_reachable(sql)
        functions = [code for code in stored if code.kind == "function"]
        if not functions:
            return
        # A function can read a view that the schema omits, and that has not been checked.
        views = {code for code in stored if code.kind in VIEW_KINDS}
        for code in (*functions, *sorted(views.difference(visibility.catalog.stored))):
            if may_expose(code, stored, visibility.exclusions):
                raise QueryRefused(
                    f"Refused: the {code.kind} {code.name} may read something that is hidden "
                    "by exclude."
                )

    def _get_visibility(self) -> _Visibility:
        with self._lock:
            # A view can be redefined and keep its columns, so the schema alone is not enough.
            if (version := self._database.get_schema_version()) != self._schema_version:
                if (catalog := self._read_catalog()) != self._visibility.catalog:
                    self._visibility = self._compute_visibility(catalog)
                self._schema_version = version
            return self._visibility

    def _read_catalog(self) -> _Catalog:
        schema = self._database.get_schema()
        lineage = self.read_lineage(self._query_catalog, schema)
        roots = [quote_identifier(t.name, self.dialect) for t in schema.tables if t.is_view]
        roots += [column.expression for column in lineage.generated_columns]
        stored = self._find_reachable("\n;".join(roots)) if self._exclude and roots else []
        return _Catalog(schema, lineage, stored)

    def _find_reachable(self, sql: str) -> list[StoredObject]:
        return list(find_reachable_objects(sql, self.dialect, self._database.find_stored_objects))

    def _query_catalog(self, sql: str) -> Sequence[Row]:
        try:
            return self._database.execute(sql, None, DEFAULT_TIMEOUT).rows
        except QueryError as error:
            raise DatabaseError(f"Can't read the catalog for include or exclude: {error}") from None

    def _index_tables(self, catalog: _Catalog) -> tuple[dict[TableId, Table], dict[TableId, Table]]:
        """Return the schema's tables, and those plus all that only a view may be able to read."""
        # A MySQL URL may name its database in a different case from the catalog.
        namespaces = {table.namespace for table in catalog.lineage.tables}
        exact_names = {n.lower(): n for n in namespaces} | {n: n for n in namespaces}
        tables = {}
        for table in catalog.schema.tables:
            namespace = self.get_namespace(table)
            namespace = exact_names.get(namespace) or exact_names.get(namespace.lower(), namespace)
            tables[namespace, table.name] = table
        all_tables = dict(tables)
        for table in catalog.lineage.tables:
            reflected = tables.get(table_id := (table.namespace, table.name), table)
            all_tables[table_id] = replace(table, primary_key=reflected.primary_key)
        return tables, all_tables

    def _report_unused_patterns(self, catalog: _Catalog) -> None:
        tables, all_tables = self._index_tables(catalog)
        children = {child for child, _ in catalog.lineage.inheritance}
        names = {name for code in catalog.stored for name in lex_sql(code.body, self.dialect).names}
        reachable = {
            table_id: table
            for table_id, table in all_tables.items()
            if table_id in tables or table_id in children or table.name.lower() in names
        }
        match_patterns(self._include, tables, is_exclusion=False).report_unused("include")
        match_patterns(self._exclude, reachable, is_exclusion=True).report_unused("exclude")

    def _compute_visibility(self, catalog: _Catalog) -> _Visibility:
        tables, all_tables = self._index_tables(catalog)
        included = match_patterns(self._include or ["*"], tables, is_exclusion=False)
        matches = match_patterns(self._exclude, all_tables, is_exclusion=True)
        excluded = Propagation(matches, all_tables, catalog.lineage, catalog.stored, self.dialect)

        columns: dict[str, Set[str]] = {}  # The visible ones, by `Table.key`.
        for table_id, table in tables.items():
            hidden = excluded.hidden_columns.get(table_id, ())
            names = {column.name for column in table.columns if column.name.lower() not in hidden}
            if table_id not in included.tables:
                names.intersection_update(included.columns.get(table_id, ()))
            if names and table_id not in excluded.hidden_tables:
                columns[table.key] = names
        visible_tables = [table for table in tables.values() if table.key in columns]
        visible_names = {table.name.lower() for table in visible_tables}
        visible_names |= {name.lower() for names in columns.values() for name in names}
        hidden_names = catalog.schema.names - visible_names
        visible = {t.key: patterns.restrict_table(t, columns, hidden_names) for t in visible_tables}
        by_name = defaultdict(list)
        for (namespace, name), table in tables.items():
            by_name[name.lower()].append(TableAccess(table, namespace, visible.get(table.key)))
        restricted_tables = {
            table.name.lower()
            for table_id, table in (all_tables | tables).items()
            if table_id not in tables or len(columns.get(table.key, ())) < len(table.columns)
        }
        schema = Schema(tuple(visible.values()), self.dialect)
        return _Visibility(
            catalog, schema, dict(by_name), excluded.exclusions, restricted_tables, hidden_names
        )


def _remove_hints(message: str, hidden_names: Set[str]) -> str:
    """An engine may suggest a hidden name instead of a mistyped one."""
    lines = [s for s in message.splitlines() if not patterns.mentions_any(s, hidden_names)]
    return "\n".join(lines) or "The query failed."
