"""Databases that ship as SQL scripts: the demo shop and the starter pool's schemas."""

import sqlite3
from contextlib import closing
from datetime import date
from importlib.resources import files
from pathlib import Path

from dail_sql.databases.sqlite.backend import SQLiteDatabase
from dail_sql.workers.sqlite_connection import SQLiteSource


class BuiltinSQLite(SQLiteDatabase):
    """An in-memory database. Each worker has a copy."""

    def __init__(self, name: str, script: str) -> None:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript(script)
            self._image = connection.serialize()
        super().__init__(Path(name))
        self.identity = ""

    def _check_readable(self) -> None:
        """There is no file to check."""

    def _get_source(self) -> SQLiteSource:
        version = date.today().isoformat()  # A script may compute dates relative to today.
        return SQLiteSource(
            self._owner, version, str(self.path), "", self._image, self.allows_double_quoted_strings
        )


def open_demo() -> BuiltinSQLite:
    return BuiltinSQLite("demo", files(__package__).joinpath("demo.sql").read_text("utf-8"))
