"""Read-only databases. Each engine is a backend package and a row in `registry.ENGINES`."""

from dail_sql.databases.base import Database, Result, Row, Sample
from dail_sql.databases.registry import open_database
from dail_sql.readers.options import FileOptions

__all__ = ["Database", "FileOptions", "Result", "Row", "Sample", "open_database"]
