"""The time, memory and disk limits of SQLite and DuckDB queries, and streaming."""

import csv
import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress

import duckdb
import psutil
import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.errors import DatabaseError, InputError, QueryFailed, QueryRefused, QueryTimeout
from dail_sql.limits import get_query_memory_limit
from dail_sql.output import csv as export

SERIES = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
LONG_INSTR = "SELECT instr(printf('%.*c', 9000000, 'a'), printf('%.*c', 1000000, 'a') || 'b')"


@pytest.fixture
def paths(make_sqlite, tmp_path):
    duckdb.connect(tmp_path / "empty.duckdb").close()
    (tmp_path / "t.csv").write_text("a\n1\n")
    return {
        "sqlite": make_sqlite("CREATE TABLE t (a)"),
        "duckdb": tmp_path / "empty.duckdb",
        "csv": tmp_path / "t.csv",
    }


@pytest.fixture(params=["sqlite", "duckdb", "csv"])
def database(request, paths):
    with closing(open_database(paths[request.param])) as opened:
        yield opened


def run_command(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "dail_sql", *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    "sql",
    [
        LONG_INSTR,
        "SELECT trim(printf('%.*c', 900000, 'a'), printf('%.*c', 900000, 'b') || 'a')",
        "SELECT printf('%.*c', 60, 'a') REGEXP '(a+)+b'",
    ],
)
def test_one_long_function_call_times_out(paths, sql):
    with closing(open_database(paths["sqlite"])) as database:
        started = time.monotonic()
        with pytest.raises(QueryTimeout):
            database.run(sql, timeout=0.3)
        assert time.monotonic() - started < 5
        assert database.run("SELECT 1").rows == ((1,),)


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("sqlite", "SELECT " + ", ".join(["zeroblob(40000000)"] * 30)),
        ("duckdb", "SELECT length(repeat('x', 900000000))"),
        ("duckdb", "SELECT len(list(i)) FROM range(1000000000) r(i)"),
        ("csv", "SELECT len(range(100000000))"),
    ],
    ids=["zeroblob", "repeat", "list", "range"],
)
def test_the_memory_limit_holds(paths, engine, sql):
    process = run_command("sql", paths[engine], sql, DAIL_QUERY_MEMORY_MB="200")
    assert process.returncode == 1
    assert "more memory than the limit of 200 MB" in process.stderr


def test_duckdb_has_a_spill_limit(paths):
    sql = "SELECT current_setting('max_temp_directory_size')"
    with closing(open_database(paths["duckdb"])) as database:
        assert database.run(sql).rows == (("4.1 GiB",),)


@pytest.mark.parametrize("value", ["1GB", "-5", "10"])
def test_an_invalid_memory_limit_is_named(monkeypatch, value):
    monkeypatch.setenv("DAIL_QUERY_MEMORY_MB", value)
    with pytest.raises(InputError, match=f"DAIL_QUERY_MEMORY_MB.*{value}"):
        get_query_memory_limit()


def test_a_worker_that_dies_is_reported_and_replaced(database):
    def kill_workers(_, rows):
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                if "dail_sql.workers" in " ".join(child.cmdline()):
                    child.kill()
                    while child.status() != psutil.STATUS_ZOMBIE:
                        time.sleep(0.01)
        return list(rows)

    with pytest.raises(DatabaseError, match="exited with status"):
        database.stream(SERIES.format(10**6) + "SELECT i FROM n", kill_workers)
    assert database.run("SELECT 1").rows == ((1,),)


def test_an_abandoned_stream_leaves_no_rows_for_the_next_query(database):
    sql = SERIES.format(10**5) + "SELECT i FROM n"
    assert database.stream(sql, lambda _, rows: next(iter(rows))) == (1,)
    assert database.run("SELECT 'next'").rows == (("next",),)


def test_an_export_is_not_bound_by_the_result_limit(database, monkeypatch):
    monkeypatch.setattr("dail_sql.databases.base.MAX_RESULT_BYTES", 1_000)
    sql = SERIES.format(3_000) + "SELECT i, '=é' AS text FROM n ORDER BY i"
    file, row_count = Dail(database).export_csv(sql)
    with file:
        rows = list(csv.reader(io.StringIO(file.read().decode())))
    assert row_count == 3_000
    assert rows == [["i", "text"], *([str(i), "'=é"] for i in range(1, 3_001))]


def test_an_export_past_its_limit_is_refused(database, monkeypatch):
    monkeypatch.setattr(export, "MAX_EXPORT_BYTES", 1_000)
    with pytest.raises(QueryRefused, match="export is larger"):
        Dail(database).export_csv(SERIES.format(3_000) + "SELECT i FROM n")


def test_an_export_that_fails_late_prints_no_rows(paths):
    sql = SERIES.format(50_000) + "SELECT json(iif(i < 50000, i, '{')) FROM n"
    with closing(open_database(paths["sqlite"])) as database, pytest.raises(QueryFailed):
        Dail(database).export_csv(sql)
    process = run_command("sql", paths["sqlite"], sql, "--format", "csv")
    assert (process.returncode, process.stdout) == (1, "")
    assert "malformed JSON" in process.stderr


def test_data_files_are_loaded_again_if_their_copy_is_deleted(paths, tmp_path, monkeypatch):
    with closing(open_database(paths["csv"])) as database:
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        paths["csv"].write_text("a\n22\n")
        assert database.run("SELECT a FROM t").rows == ((22,),)
        (copy,) = tmp_path.glob("dail-sql-*/*.duckdb")
        copy.unlink()
        assert database.run("SELECT a FROM t").rows == ((22,),)
        assert list(tmp_path.glob("dail-sql-*/*.duckdb"))
    assert not list(tmp_path.glob("dail-sql-*/*.duckdb"))
