"""Read PostgreSQL's catalog, in a constant number of queries."""

from collections import defaultdict

from dail_sql.databases.lineage import FetchRows, GeneratedColumn, Lineage
from dail_sql.databases.reflection import add_enum_labels, attach_keys
from dail_sql.schema import Column, Schema, Table

# Objects that initdb created have an oid below 16384.
_TABLES = """
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), c.relkind IN ('v', 'm')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
  AND c.relispopulated AND c.relpersistence <> 't' AND has_schema_privilege(n.oid, 'USAGE')
  AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
ORDER BY c.oid"""
_COLUMNS = """
SELECT a.attrelid, a.attnum, a.attname, coalesce(nullif(t.typbasetype, 0), t.oid),
  format_type(coalesce(nullif(t.typbasetype, 0), t.oid), greatest(a.atttypmod, t.typtypmod))
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_class c ON c.oid = a.attrelid
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND NOT c.relispartition
  AND a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 1, 2"""
_COMMENTS = """
SELECT objoid, objsubid, description FROM pg_description
WHERE objoid >= 16384 AND classoid = 'pg_class'::regclass"""
_LABELS = (
    "SELECT enumtypid, array_agg(enumlabel::text ORDER BY enumsortorder) FROM pg_enum GROUP BY 1"
)
_KEYS = """
SELECT conrelid, conkey, confrelid, confkey FROM pg_constraint
WHERE contype IN ('p', 'f') AND conrelid >= 16384 ORDER BY oid"""
_ALL_RELATIONS = """
SELECT c.oid, n.nspname::text, c.relname::text, c.relkind IN ('v', 'm'), ARRAY(
  SELECT attname::text FROM pg_attribute
  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f', 'v', 'm') AND c.relpersistence <> 't'"""
_INHERITANCE = "SELECT inhrelid, inhparent FROM pg_inherits"
_GENERATED_COLUMNS = """
SELECT attrelid, attname::text, pg_get_expr(adbin, adrelid)
FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attgenerated <> ''"""


def reflect_tables(fetch: FetchRows) -> tuple[tuple[Table, ...], dict[str, str]]:
    """Return the tables that the role can read, and the namespace of each by `Table.key`."""
    comments = {(table, number): text for table, number, text in fetch(_COMMENTS)}
    labels: dict[int, list[str]] = dict(fetch(_LABELS))
    columns: dict[int, dict[int, Column]] = defaultdict(dict)
    for table, number, name, type_id, type_name in fetch(_COLUMNS):
        column = Column(name, _abbreviate_type(type_name), comments.get((table, number), ""))
        columns[table][number] = add_enum_labels(column, "enum", labels.get(type_id))
    tables, namespaces = {}, {}
    for oid, namespace, name, is_visible, is_view in fetch(_TABLES):
        if oid in columns:
            tables[oid] = Table(
                name,
                tuple(columns[oid].values()),
                namespace="" if is_visible else namespace,
                is_view=is_view,
                comment=comments.get((oid, 0), ""),
            )
            namespaces[tables[oid].key] = namespace

    def get_names(table: int, numbers: list[int] | None) -> list[str]:
        return [columns[table].get(number, Column("")).name for number in numbers or ()]

    keys = [
        (source, get_names(source, numbers), target or None, get_names(target, references))
        for source, numbers, target, references in fetch(_KEYS)
    ]
    return attach_keys(tables, keys), namespaces


def read_lineage(fetch: FetchRows, schema: Schema) -> Lineage:
    """Include partitions, and tables that the role can read only through a view."""
    tables = {
        oid: Table(name, tuple(map(Column, columns)), namespace=namespace, is_view=is_view)
        for oid, namespace, name, is_view, columns in fetch(_ALL_RELATIONS)
    }
    ids = {oid: (table.namespace, table.name) for oid, table in tables.items()}
    return Lineage(
        list(tables.values()),
        [(ids[a], ids[b]) for a, b in fetch(_INHERITANCE) if a in ids and b in ids],
        [GeneratedColumn(ids[t], *rest) for t, *rest in fetch(_GENERATED_COLUMNS) if t in ids],
    )


def _abbreviate_type(name: str) -> str:
    if " with time zone" in name:
        name = name.replace("timestamp", "timestamptz").replace("time with", "timetz with")
    return name.replace(" without time zone", "").replace(" with time zone", "")
