"""Read the catalog of MySQL or MariaDB, in a constant number of queries."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dail_sql.databases.base import Row
from dail_sql.databases.lineage import Dependency, FetchRows, GeneratedColumn, Lineage
from dail_sql.databases.reflection import Key, add_enum_labels, attach_keys
from dail_sql.schema import Column, Schema, Table
from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.stored_objects import StoredObject

SYSTEM_DATABASES = ("mysql", "information_schema", "performance_schema", "sys")
_TABLES = """
SELECT table_schema, table_name, table_type, table_comment FROM information_schema.tables
WHERE {} AND table_type NOT IN ('SEQUENCE', 'TEMPORARY')"""
_COLUMNS = """
SELECT table_schema, table_name, ordinal_position, column_name, column_type, column_comment
FROM information_schema.columns WHERE {} AND INSTR(privileges, 'select')"""
_KEYS = """
SELECT table_schema, table_name, constraint_name, ordinal_position, column_name,
  referenced_table_schema, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE {} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)"""
_VIEWS = """
SELECT 'view', '', CONVERT(table_name USING utf8mb4), CONVERT(view_definition USING utf8mb4), ''
FROM information_schema.views WHERE table_schema NOT IN %s AND LOWER(table_name) IN %s"""
_FUNCTIONS = """
UNION ALL SELECT 'function', CONVERT(routine_schema USING utf8mb4),
  CONVERT(routine_name USING utf8mb4), CONVERT(routine_definition USING utf8mb4),
  CONVERT(sql_data_access USING utf8mb4)
FROM information_schema.routines WHERE routine_type = 'FUNCTION' AND routine_name IN %s"""
_ALL_TABLES = f"""
SELECT table_schema, table_name, table_type = 'VIEW', engine FROM information_schema.tables
WHERE table_schema NOT IN {SYSTEM_DATABASES}"""
_ALL_COLUMNS = f"""
SELECT table_schema, table_name, column_name, generation_expression, column_default
FROM information_schema.columns WHERE table_schema NOT IN {SYSTEM_DATABASES}"""
_QUOTED_NAME = re.compile(r"`(?:[^`]|``)+`")
_ENUM_TYPE = re.compile(r"(enum|set)\((.*)\)", re.S)


def reflect_tables(fetch: FetchRows, database: str) -> tuple[Table, ...]:
    """Return the tables of `database`, or of every non-system database if it is empty."""
    where = "table_schema = %s" if database else "table_schema NOT IN %s"

    def fetch_sorted(sql: str) -> list[Row]:
        # Sorted here, since the catalog's collation treats `Orders` and `orders` as equal.
        rows = fetch(sql.format(where), [database or SYSTEM_DATABASES])
        return sorted(rows, key=lambda row: row[:4])

    columns = defaultdict(list)
    for namespace, table, _, name, type_name, comment in fetch_sorted(_COLUMNS):
        column = Column(name, type_name, comment)
        if enum := _ENUM_TYPE.fullmatch(type_name):
            labels = re.findall("'((?:[^']|'')*)'", enum[2])
            column = add_enum_labels(column, enum[1], [s.replace("''", "'") for s in labels])
        columns[namespace, table].append(column)
    tables = {
        (namespace, name): Table(
            name,
            tuple(columns[namespace, name]),
            namespace="" if database else namespace,
            is_view=kind == "VIEW",
            comment="" if kind == "VIEW" else comment or "",
        )
        for namespace, name, kind, comment in fetch_sorted(_TABLES)
        if (namespace, name) in columns
    }
    parts = defaultdict(list)
    for namespace, table, key, _, column, *target, reference in fetch_sorted(_KEYS):
        parts[(namespace, table), key, tuple(target)].append((column, reference))
    keys: list[Key] = [
        (source, [c for c, _ in pairs], target if target[1] else None, [r for _, r in pairs])
        for (source, _, target), pairs in parts.items()
    ]
    return attach_keys(tables, keys)


def read_lineage(fetch: FetchRows, schema: Schema) -> Lineage:
    """Include the other databases, since a view can read their tables."""
    columns, generated = defaultdict(list), []
    for namespace, table, name, expression, default in fetch(_ALL_COLUMNS):
        columns[namespace, table].append(Column(name))
        # Only the names are kept: MySQL escapes these texts' quotes, so they are not valid SQL.
        if inputs := _QUOTED_NAME.findall(f"{expression} {default}"):
            generated.append(GeneratedColumn((namespace, table), name, " ".join(inputs)))
    tables, dependencies = [], []
    for namespace, name, is_view, engine in fetch(_ALL_TABLES):
        table_columns = tuple(columns[namespace, name])
        tables.append(Table(name, table_columns, namespace=namespace, is_view=bool(is_view)))
        if str(engine).lower() == "mrg_myisam":  # The catalog does not list a MERGE table's parts.
            dependencies.append(Dependency((namespace, name), None))
    return Lineage(tables, (), generated, dependencies)


def find_stored_objects(fetch: FetchRows, fragments: Sequence[LexedSql]) -> list[StoredObject]:
    names = {name for lexed in fragments for name in lexed.names}
    calls = sorted({name for lexed in fragments for name in lexed.calls})
    if not names:
        return []
    parameters = [SYSTEM_DATABASES, sorted(names)]
    rows = fetch(_VIEWS + _FUNCTIONS, [*parameters, calls]) if calls else fetch(_VIEWS, parameters)
    objects = []
    for kind, namespace, name, body, access in rows:
        if kind == "view":
            objects.append(StoredObject(kind, name, body or ""))
        elif namespace not in SYSTEM_DATABASES or namespace in names:
            # Only its owner sees a function's body. Others rely on its declaration.
            is_opaque = not body and access not in ("NO SQL", "READS SQL DATA")
            objects.append(StoredObject(kind, name, body or "", is_opaque))
    return objects
