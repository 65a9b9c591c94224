"""Detect changes to PostgreSQL's data and catalog, in one statement."""

from typing import NamedTuple

# Temporary objects are skipped, since a busy application creates them all the time.
_TEMPORARY_TABLES = "(SELECT oid FROM pg_class WHERE oid >= 16384 AND relpersistence = 't')"
_TEMPORARY_SCHEMAS = "(SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_(toast_)?temp_')"
_CATALOGS = (
    "pg_class WHERE relpersistence <> 't'",
    f"pg_attribute WHERE attrelid >= 16384 AND attnum > 0 AND attrelid NOT IN {_TEMPORARY_TABLES}",
    f"pg_constraint WHERE conrelid NOT IN {_TEMPORARY_TABLES}",
    f"pg_attrdef WHERE adrelid NOT IN {_TEMPORARY_TABLES}",
    f"pg_namespace WHERE oid NOT IN {_TEMPORARY_SCHEMAS}",
    f"pg_type WHERE oid >= 16384 AND typrelid = 0 AND typnamespace NOT IN {_TEMPORARY_SCHEMAS}",
    "pg_description WHERE objoid >= 16384",
    *(f"{name} WHERE oid >= 16384" for name in ("pg_proc", "pg_operator", "pg_cast")),
    *("pg_enum", "pg_auth_members", "pg_rewrite", "pg_inherits", "pg_policy"),
)
# A change to a row of the catalog gives it a new xmin.
_CHECKSUMS = " UNION ALL ".join(
    f"SELECT concat(count(*), ':', sum(xmin::text::bigint)) FROM {source}" for source in _CATALOGS
)
# A standby's snapshot does not list the running transactions, so it can miss a commit.
QUERY = f"""
SELECT snapshot, CASE WHEN snapshot <> %s OR pg_is_in_recovery() THEN ARRAY({_CHECKSUMS}) END
FROM concat(txid_current_snapshot(), ' ', pg_postmaster_start_time()) AS snapshot"""
"""Takes the previous snapshot, and returns no checksums if no transaction has ended since."""


class Versions(NamedTuple):
    snapshot: str = ""
    """Changes whenever a writing transaction ends, in any database of the server."""
    checksums: tuple[str, ...] = ()
