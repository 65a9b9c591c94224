import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from threading import Timer

import duckdb
import pytest

from dail_sql.databases import open_database
from dail_sql.errors import DailError, InputError, QueryFailed, QueryRefused, QueryTimeout
from dail_sql.schema import Column, ForeignKey

SHOP = """
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE SEQUENCE counter;
CREATE TABLE genre (id INT PRIMARY KEY, name TEXT, feel mood, tags STRUCT(a INT)[]);
INSERT INTO genre VALUES (1, 'Polka', 'glad', [{a: 1}]), (2, 'Fado', 'sad', []);
COMMENT ON TABLE genre IS 'Kinds of music';
COMMENT ON COLUMN genre.name IS 'In English';
CREATE VIEW names AS SELECT name FROM genre;
CREATE SCHEMA shop;
CREATE TABLE shop.Genre (a INT, b INT, PRIMARY KEY (b, a));
CREATE TABLE shop."Order" (x INT, y INT, FOREIGN KEY (x, y) REFERENCES shop.genre (b, a));
CREATE MACRO bump() AS nextval('counter');
CREATE MACRO genres_from(n) AS TABLE SELECT * FROM genre WHERE id >= n;
"""
UNBOUNDED_QUERY = "SELECT count(*) FROM range(10000000000000) WHERE range % 7 = 1"


def run_script(path, script):
    with closing(duckdb.connect(path)) as connection:
        connection.execute(script)
    return path


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    directory = tmp_path_factory.mktemp("duck")
    (directory / "private.csv").write_text("a\nsecret\n")
    run_script(directory / "created.db", SHOP).rename(
        directory / "shop.db"
    )  # Also the name of a schema.
    with closing(open_database(directory / "shop.db")) as database:
        yield database


def test_reflection(shop):
    schema = shop.get_schema()
    assert [table.key for table in schema.tables] == ["genre", "names", "shop.Genre", "shop.Order"]
    genre = schema.get_table("genre")
    assert (genre.comment, genre.primary_key) == ("Kinds of music", ("id",))
    assert genre.columns[1:] == (
        Column("name", "VARCHAR", "In English"),
        Column("feel", "ENUM('glad', 'sad')"),
        Column("tags", "STRUCT(a INTEGER)[]"),
    )
    assert schema.get_table("names").is_view
    assert schema.get_table("shop.Genre").primary_key == ("b", "a")
    assert schema.get_table("shop.Order").foreign_keys == (
        ForeignKey(("x", "y"), "shop.Genre", ("b", "a")),
    )


def test_values_are_exact(shop):
    big = "123456789012345678.12345678901234567890"
    sql = f"SELECT {big}, TIMESTAMPTZ '2024-01-01 12:00+02', tags FROM genre WHERE id = 1"
    assert shop.run(sql).rows == ((Decimal(big), datetime(2024, 1, 1, 10, tzinfo=UTC), [{"a": 1}]),)


@pytest.mark.parametrize(
    "sql",
    [
        "FROM genre SELECT name LIMIT 2",
        "SELECT 1 AS n; ",
        "SELECT name FROM genre QUALIFY row_number() OVER (ORDER BY name) = 1",
        "SELECT * FROM range(3), generate_series(1, 2), unnest([1]), json_each('[1]')",
        "SELECT * FROM genre, LATERAL unnest(tags)",
        "SELECT * FROM genres_from(2)",
        'SELECT count(*) FROM shop."Order"',
        "SELECT * FROM genre PIVOT (count(*) FOR name IN ('Fado'))",
    ],
)
def test_queries_run(shop, sql):
    assert shop.run(sql).rows


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM genre",
        "COMMIT; DELETE FROM genre",
        "CREATE TEMP TABLE copy AS FROM genre",
        "COPY genre TO '{directory}/out.csv'",
        "COPY genre TO '{directory}/shop.db' (USE_TMP_FILE false)",
        "EXPORT DATABASE '{directory}/out'",
        "ATTACH '{directory}/out.db'",
        "SET enable_external_access = true",
        "SET max_execution_time = 0",
        "SELECT * FROM read_text('{directory}/private.csv')",
        "SELECT * FROM '{directory}/private.csv'",
        "SELECT * FROM glob('{directory}/*')",
        "SELECT bump()",
    ],
)
def test_the_engine_refuses_even_without_the_guard(shop, sql):
    directory = shop.path.parent
    before = {path: path.read_bytes() for path in directory.iterdir()}
    for method in (shop.run, shop.execute):
        with pytest.raises(QueryRefused):
            method(sql.format(directory=directory), 10, 5)
    assert {path: path.read_bytes() for path in directory.iterdir()} == before


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_blob('{path}')",
        "SELECT * FROM system.main.read_blob('{path}')",
        "SELECT * FROM genre, LATERAL system.main.read_blob('{path}')",
        "SELECT * FROM genre JOIN read_blob('{path}') ON true",
        "SELECT * FROM '{path}'",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM enable_logging()",
        "SELECT * FROM checkpoint()",
        "SELECT setseed(0.5)",
        "SELECT ('counter').nextval()",
    ],
)
def test_the_tree_check_refuses_what_the_engine_would_allow(shop, sql):
    with pytest.raises(QueryRefused):
        shop.run(sql.format(path=shop.path))


def test_max_rows_stops_an_unbounded_result(shop):
    result = shop.run("SELECT * FROM range(10000000000000)", max_rows=3)
    assert (result.rows, result.truncated) == (((0,), (1,), (2,)), True)


@pytest.mark.parametrize(
    "sql", [UNBOUNDED_QUERY, "FROM range(10000000000000) WHERE range % 5000000000000 < 2000000"]
)
def test_a_timeout_leaves_the_database_usable(shop, sql):
    with pytest.raises(QueryTimeout):
        shop.run(sql, max_rows=None, timeout=0.2)
    assert shop.run("SELECT 1").rows == ((1,),)


def test_ctrl_c_stops_a_query(shop):
    Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        shop.run(UNBOUNDED_QUERY, timeout=600)
    assert shop.run("SELECT 1").rows == ((1,),)


@pytest.mark.parametrize("cell", ["CAST(name AS INT)", "error(name)", "strptime(name, '%Y')"])
def test_a_shareable_error_has_no_stored_value(shop, cell):
    with pytest.raises(QueryFailed, match="Polka") as failure:
        shop.run(f"SELECT {cell} FROM genre")
    assert "Polka" not in failure.value.shareable


def test_a_shareable_error_has_the_unknown_name(shop):
    with pytest.raises(QueryFailed) as failure:
        shop.run("SELECT feal FROM genre")
    assert "feal" in failure.value.shareable
    assert "feel" not in failure.value.shareable


def test_threads_get_their_own_rows(shop):
    with ThreadPoolExecutor(6) as threads:
        counts = threads.map(lambda n: shop.run(f"SELECT count(*) + {n} FROM genre"), range(30))
        assert [count.rows[0][0] for count in counts] == list(range(2, 32))


def test_writes_between_queries_succeed_and_are_detected(tmp_path):
    path = run_script(tmp_path / "live.duckdb", "CREATE TABLE t AS SELECT 1 AS a")
    with closing(open_database(f"duckdb:///{path}")) as database:
        schema, version = database.get_schema(), database.get_version()
        run_script(path, "INSERT INTO t VALUES (2)")
        assert database.run("SELECT count(*) FROM t").rows == ((2,),)
        assert database.get_version() != version
        assert database.get_schema() is schema
        run_script(path, "PRAGMA disable_checkpoint_on_shutdown; ALTER TABLE t ADD b INT")
        assert database.get_schema().get_table("t").get_column("b")


def test_a_sample_spans_a_large_table(tmp_path):
    path = run_script(tmp_path / "big.duckdb", "CREATE TABLE t AS FROM range(500000)")
    with closing(open_database(path)) as database:
        sample = database.sample_rows(database.get_schema().get_table("t"), ["range"], 100, 80, 10)
    assert (len(sample.rows), sample.truncated) == (100, True)
    assert max(int(cell) for (cell,) in sample.rows) > 400_000


def test_a_locked_file_is_an_error(tmp_path):
    path = run_script(tmp_path / "busy.duckdb", "CREATE TABLE t (a INT)")
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(DailError, match="is locked"):
            open_database(path)
        writer.communicate(b"\n")


def test_a_corrupt_or_missing_file_is_an_error(tmp_path):
    (tmp_path / "cut.duckdb").write_bytes(b"12345678DUCK")
    with pytest.raises(InputError, match="Can't read"):
        open_database(tmp_path / "cut.duckdb")
    with pytest.raises(InputError, match="no database file"):
        open_database(f"duckdb:///{tmp_path}/absent.duckdb")
