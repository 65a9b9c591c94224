"""Read PostgreSQL's planner statistics, in one query."""

from collections.abc import Iterable

from dail_sql.databases.base import Row
from dail_sql.databases.statistics import ColumnStatistics, Statistics, TableStatistics

_TABLE_KEY = "CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname || '.' END || c.relname"
# Statistics cover the rows that a policy hides too, so a table with an active policy is skipped.
_IS_REPORTED = """c.oid >= 16384 AND c.relkind IN ('r', 'p', 'm') AND NOT c.relispartition
  AND c.relpersistence <> 't' AND NOT row_security_active(c.oid)"""
QUERY = f"""
SELECT {_TABLE_KEY},
  CASE WHEN c.relkind = 'p' THEN (
    SELECT sum(nullif(p.reltuples, -1)) FROM pg_partition_tree(c.oid) t
    JOIN pg_class p ON p.oid = t.relid WHERE t.isleaf
  ) WHEN NOT c.relhassubclass THEN nullif(c.reltuples, -1) END::bigint,
  s.attname::text, s.n_distinct, s.null_frac,
  ARRAY(
    SELECT left(CASE a.atttypid
      WHEN 'bool'::regtype THEN value::bool::text
      WHEN 'bpchar'::regtype THEN rtrim(value)
      ELSE value END, {{max_length:d}})
    FROM unnest(CASE WHEN t.typcategory = 'A' THEN s.most_common_elems::text
      WHEN t.typcategory <> 'U' THEN s.most_common_vals::text END::text[]) value),
  CASE WHEN t.typcategory = 'A' THEN s.most_common_elem_freqs ELSE s.most_common_freqs END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_stats s ON s.schemaname = n.nspname AND s.tablename = c.relname
  AND s.inherited = c.relhassubclass
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = s.attname
LEFT JOIN pg_type t ON t.oid = a.atttypid
WHERE {_IS_REPORTED}"""
# Unlike reltuples, the count of live rows follows writes. It is 0 on a standby and after a crash.
ROW_COUNTS = f"""
SELECT {_TABLE_KEY},
  coalesce(nullif(pg_stat_get_live_tuples(c.oid), 0), nullif(c.reltuples, -1))::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE {_IS_REPORTED}"""


def parse_statistics(rows: Iterable[Row]) -> Statistics:
    tables: dict[str, tuple[int | None, dict[str, ColumnStatistics]]] = {}
    for key, row_count, column, distinct, null_share, values, shares in rows:
        _, columns = tables.setdefault(key, (row_count, {}))
        if column is None:
            continue
        if distinct < 0:  # A negative count is a share of the rows. 0 means unknown.
            distinct *= -(row_count or 0)
        pairs = sorted(zip(values, shares or (), strict=False), key=lambda pair: -pair[1])
        columns[column] = ColumnStatistics(round(distinct) or None, null_share, pairs)
    return {key: TableStatistics(*entry) for key, entry in tables.items()}
