"""SQLite and DuckDB files that are replaced while open, or that are in a read-only directory."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pytest

from dail_sql.databases import open_database
from dail_sql.errors import DatabaseError
from dail_sql.workers.sqlite import SQLiteEngine
from dail_sql.workers.sqlite_connection import SQLiteSource

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX file semantics")

SQL = "SELECT a FROM t"
READERS = {
    "run": lambda database, _: database.run(SQL).rows,
    "execute": lambda database, _: database.execute(SQL, 5, 5).rows,
    "stream": lambda database, _: database.stream(SQL, lambda _, rows: tuple(rows)),
    "sample": lambda database, table: database.sample_rows(table, ["a"], 5, 10, 5).rows,
}


def create_database(path, value, prefix=""):
    connect = duckdb.connect if path.suffix == ".duckdb" else sqlite3.connect
    with closing(connect(path)) as connection:
        for statement in (prefix, f"CREATE TABLE t AS SELECT '{value}' AS a"):
            connection.execute(statement)
    return path


@pytest.mark.parametrize("is_link", [False, True], ids=["file", "link"])
@pytest.mark.parametrize("suffix", [".db", ".duckdb"])
def test_a_file_replaced_by_rename_is_read_again(tmp_path, suffix, is_link):
    path = tmp_path / f"live{suffix}"

    def publish(value):
        staged = create_database(tmp_path / f"{value}{suffix}", value)
        os.utime(staged, (0, 0))
        if is_link:
            (tmp_path / "link").symlink_to(staged)
        (tmp_path / "link" if is_link else staged).replace(path)

    publish("first")
    with closing(open_database(path)) as database:
        (table,) = database.get_schema().tables
        for name, read in READERS.items():
            publish(name)
            assert read(database, table) == ((name,),)


def test_a_reader_does_not_keep_the_log_of_a_replaced_file(tmp_path):
    path = create_database(tmp_path / "live.db", "old", "PRAGMA journal_mode = WAL")
    with closing(open_database(path)) as database:
        assert database.run(SQL).rows == (("old",),)
        with closing(sqlite3.connect(path, isolation_level=None)) as writer:
            writer.execute("UPDATE t SET a = 'logged'")
        create_database(tmp_path / "next.db", "new", "PRAGMA journal_mode = WAL").replace(path)
        assert database.run(SQL).rows == (("new",),)


@pytest.fixture
def read_only_engine():
    """Yields a function that copies files to a read-only directory and opens the first.

    The engine runs in this process, under another effective uid if root, which ignores permissions.
    """
    is_root, engine = os.geteuid() == 0, SQLiteEngine()
    with TemporaryDirectory() as directory:
        path = Path(directory, "live.db")

        def open_copy(*files):
            for file in files:
                Path(shutil.copy(file, directory)).chmod(0o666)
            path.parent.chmod(0o555)
            engine.open(SQLiteSource("test", "", str(path), path.as_uri()))
            if is_root:
                os.seteuid(65534)
            return engine, path

        yield open_copy
        if is_root:
            os.seteuid(0)
        engine.close()
        path.parent.chmod(0o700)


@pytest.mark.parametrize("suffixes", [[""], ["", "-wal"], ["", "-wal", "-shm"]], ids=len)
def test_a_wal_file_in_a_read_only_directory(tmp_path, read_only_engine, suffixes):
    path = create_database(tmp_path / "live.db", "old", "PRAGMA journal_mode = WAL")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("UPDATE t SET a = 'logged'")
        engine, copy = read_only_engine(*(f"{path}{suffix}" for suffix in suffixes))
    expected = "logged" if "-wal" in suffixes else "old"
    assert list(engine.execute(SQL, 5)) == [("a",), (expected,)]
    assert len(list(copy.parent.iterdir())) == len(suffixes)


def test_an_unlocked_read_fails_if_the_file_changes(tmp_path, read_only_engine):
    path = create_database(tmp_path / "live.db", "old", "PRAGMA journal_mode = WAL")
    engine, copy = read_only_engine(path)
    cursor = engine.execute(SQL, 5)
    next(cursor)
    with copy.open("ab") as file:
        file.write(bytes(4096))
    with pytest.raises(DatabaseError, match="changed during the query"):
        list(cursor)
