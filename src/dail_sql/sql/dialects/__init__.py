"""The dialect registry. To add a dialect, define a `Dialect` in a new module and list it below."""

from dail_sql.errors import QueryRefused
from dail_sql.sql.dialects.base import Dialect
from dail_sql.sql.dialects.duckdb import DUCKDB
from dail_sql.sql.dialects.mysql import MYSQL
from dail_sql.sql.dialects.postgres import POSTGRES
from dail_sql.sql.dialects.sqlite import SQLITE

__all__ = ["DIALECTS", "Dialect", "get_dialect"]

DIALECTS = {dialect.name: dialect for dialect in (SQLITE, POSTGRES, MYSQL, DUCKDB)}


def get_dialect(name: str) -> Dialect:
    """Return the rules of the dialect `name`. Without rules, no query can be shown to be safe."""
    if name not in DIALECTS:
        raise QueryRefused(f"Refused: dialect must be one of {', '.join(DIALECTS)}, got {name!r}.")
    return DIALECTS[name]
