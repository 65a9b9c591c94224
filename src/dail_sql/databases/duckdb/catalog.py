"""Read DuckDB's catalog, in a constant number of queries."""

from collections import defaultdict

from dail_sql.databases.lineage import Dependency, FetchRows, GeneratedColumn, Lineage
from dail_sql.databases.reflection import Key, attach_keys
from dail_sql.schema import Column, Schema, Table

_IS_CURRENT = "database_name = current_database()"
_TABLE_KEY = "(schema_name, table_name)"  # An OID changes each time that the file is attached.
_TABLES = f"""
    SELECT * FROM (
        SELECT {_TABLE_KEY}, schema_name, table_name, false, comment, ''
        FROM duckdb_tables() WHERE {_IS_CURRENT}
        UNION ALL
        SELECT (schema_name, view_name), schema_name, view_name, true, comment, sql
        FROM duckdb_views() WHERE {_IS_CURRENT} AND NOT internal
    ) ORDER BY schema_name != 'main', schema_name, table_name"""
_COLUMNS = f"""
    SELECT {_TABLE_KEY}, column_name, data_type, coalesce(comment, '')
    FROM duckdb_columns() WHERE {_IS_CURRENT} AND column_name IS NOT NULL
    ORDER BY table_oid, column_index"""
_KEYS = f"""
    SELECT {_TABLE_KEY}, constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE {_IS_CURRENT}
      AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY') ORDER BY constraint_index"""
_COLUMN_EXPRESSIONS = f"""
    SELECT schema_name, table_name, column_name, column_default
    FROM duckdb_columns() WHERE {_IS_CURRENT} AND column_default IS NOT NULL"""
MACROS = f"""
    SELECT function_name, macro_definition FROM system.main.duckdb_functions()
    WHERE {_IS_CURRENT} AND macro_definition IS NOT NULL"""


def reflect_tables(fetch: FetchRows) -> tuple[Table, ...]:
    columns = defaultdict(list)
    for table_id, *column in fetch(_COLUMNS):
        columns[table_id].append(Column(*column))
    tables = {
        table_id: Table(
            name,
            tuple(columns[table_id]),
            namespace="" if schema == "main" else schema,
            is_view=is_view,
            comment=comment or "",
            ddl=ddl,
        )
        for table_id, schema, name, is_view, comment, ddl in fetch(_TABLES)
        if table_id in columns
    }
    # A foreign key can't cross schemas, and may name its target in a different case.
    ids = {(schema, name.lower()): (schema, name) for schema, name in tables}
    keys: list[Key] = [
        (source, names, ids.get((source[0], target.lower()), ()) if target else None, references)
        for source, names, target, references in fetch(_KEYS)
    ]
    return attach_keys(tables, keys)


def read_lineage(fetch: FetchRows, schema: Schema) -> Lineage:
    """The catalog lists a generated column's expression as its default."""
    generated = [GeneratedColumn((a, b), *rest) for a, b, *rest in fetch(_COLUMN_EXPRESSIONS)]
    # The fts extension keeps each index in the tables of a schema named after the indexed table.
    indexed = {f"fts_{t.namespace or 'main'}_{t.name}": t.name.lower() for t in schema.tables}
    dependencies = [
        Dependency((table.namespace, table.name), indexed[table.namespace])
        for table in schema.tables
        if table.namespace in indexed
    ]
    return Lineage(generated_columns=generated, dependencies=dependencies)
