import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from dail_sql.databases import open_database
from dail_sql.databases.sqlite.backend import allow_double_quoted_strings, build_file_uri
from dail_sql.errors import InputError, QueryError, QueryFailed, QueryRefused, QueryTimeout
from dail_sql.schema import ForeignKey

LINES = (Path(__file__).parents[1] / "cases" / "statements.jsonl").read_text().splitlines()
STATEMENTS = [case for case in map(json.loads, LINES) if case["engine"] in ("any", "sqlite")]
UNBOUNDED_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def people(make_sqlite):
    script = "CREATE TABLE people (name TEXT, city TEXT); INSERT INTO people VALUES ('Al', 'Oslo')"
    with closing(open_database(make_sqlite(script))) as database:
        yield database


@pytest.mark.parametrize("case", STATEMENTS, ids=lambda case: case["sql"][:40])
def test_statement(case, chinook, make_sqlite, tmp_path):
    shutil.copyfile(chinook, tmp_path / "test.db")
    path = make_sqlite("CREATE TABLE victim AS SELECT 1 AS a; CREATE TABLE digit AS SELECT 1 AS d")
    before, sql = path.read_bytes(), case["sql"].replace("{scratch}", str(tmp_path))
    with closing(open_database(path)) as database:
        if case["verdict"] == "run":
            assert database.run(sql).rows
        else:
            with pytest.raises(QueryRefused):
                database.run(sql)
            with pytest.raises(QueryError):  # The engine refuses it too, without the guard.
                database.execute(sql, None, 5)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_an_unbounded_query_times_out_and_the_next_one_runs(people):
    with pytest.raises(QueryTimeout):
        people.run(UNBOUNDED_QUERY.format("count(*)"), timeout=0.05)
    assert people.run("SELECT 1").rows == ((1,),)


def test_max_rows_reports_truncation(people):
    assert people.run(UNBOUNDED_QUERY.format("i"), max_rows=3).truncated
    assert not people.run(UNBOUNDED_QUERY.format("i") + " LIMIT 3", max_rows=3).truncated


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT zeroblob(200000000)", "100 MB"),
        (UNBOUNDED_QUERY.format("zeroblob(1000000)"), "100 MB"),
        ("SELECT " + "(" * 101 + "1" + ")" * 101, "100 deep"),
        ("SELECT '" + "a" * 100_000 + "'", "100 KB"),
    ],
    ids=["cell", "result", "depth", "length"],
)
def test_limits(people, sql, message):
    with pytest.raises(QueryRefused, match=message):
        people.run(sql)


def test_deep_nesting_under_the_limit_runs(people):
    assert people.run("SELECT " + "(" * 80 + "1" + ")" * 80).rows == ((1,),)


def test_unusual_names_and_values(make_sqlite):
    path = make_sqlite(
        """CREATE TABLE "订单 ""a" ("order" TEXT, data BLOB);
        INSERT INTO "订单 ""a" VALUES (CAST(x'61ff' AS TEXT), x'00ff');
        CREATE VIEW seen AS SELECT "order" FROM "订单 ""a";
        CREATE VIEW broken AS SELECT * FROM gone;
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('red fox');""",
        "what? #1.db",
    )
    database = open_database(path)
    assert [table.name for table in database.get_schema().tables] == ['订单 "a', "seen", "notes"]
    result = database.run('SELECT "order", data, data FROM "订单 ""a"')
    assert result.columns == ("order", "data", "data")
    assert result.rows == (("a\ufffd", b"\0\xff", b"\0\xff"),)
    assert database.run("SELECT body FROM notes WHERE notes MATCH 'fox'").rows == (("red fox",),)


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT "nam" FROM people',
        "SELECT 1 FROM people WHERE \"town\" = 'x'",
        'SELECT max("age") FROM people',
        'SELECT sum("2025") FROM people',
        'SELECT 1 FROM people WHERE "name" > "creditlimit"',
        'SELECT 1 FROM people WHERE city IN ("Oslo")',
        'SELECT 1 FROM people ORDER BY "a`b""c"',
        'SELECT \'"\' /* " */, "true" FROM people',
    ],
)
def test_a_mistyped_quoted_column_is_not_read_as_text(people, sql):
    with pytest.raises(QueryFailed, match="no such column"):
        people.run(sql)


def test_a_benchmark_database_accepts_double_quoted_strings(people):
    sql = 'SELECT "name" || " " || city FROM people WHERE city IN ("Oslo")'
    with pytest.raises(QueryFailed, match="single quotes"):
        people.execute(sql, 1, 5)
    assert allow_double_quoted_strings(people).run(sql).rows == (("Al Oslo",),)


def test_stored_double_quoted_strings_keep_working(make_sqlite):
    path = make_sqlite(
        """CREATE TABLE t (a CHECK (a != "bad"), b AS (a || "!")); INSERT INTO t VALUES ('x');
        CREATE VIEW v AS SELECT b FROM t WHERE a = "x";"""
    )
    with closing(open_database(path)) as database:
        assert database.get_schema().get_table("v").get_column("b")
        result = database.run('SELECT upper("b") FROM "v"')
        assert (result.columns, result.rows) == (('upper("b")',), (("X!",),))
        with pytest.raises(QueryFailed, match="no such column: x"):
            database.run('SELECT "x" FROM v')


@pytest.mark.parametrize(
    ("definition", "values", "condition"),
    [
        ("rtree(id, low, high)", "7, 1, 2", "low < 5"),
        ("rtree_i32(id, low, high, +label)", "7, 1, 2, 'a'", "label = 'a'"),
        ("geopoly(id)", "'[[0,0],[1,0],[1,1],[0,0]]', 7", "geopoly_area(_shape) > 0"),
        ("fts4(id, body)", "7, 'red fox'", "body MATCH 'fox'"),
        ("fts5(id, body)", "7, 'red fox'", "t MATCH 'fox' ORDER BY rank"),
    ],
)
def test_a_virtual_table_is_readable_but_not_writable(make_sqlite, definition, values, condition):
    try:
        path = make_sqlite(
            f"CREATE VIRTUAL TABLE t USING {definition}; INSERT INTO t VALUES ({values})"
        )
    except sqlite3.OperationalError as error:
        pytest.skip(str(error))
    with closing(open_database(path)) as database:
        assert [table.name for table in database.get_schema().tables] == ["t"]
        for write in ("DELETE FROM t", "DELETE FROM t_node"):
            with pytest.raises(QueryError):
                database.execute(write, 1, 5)
        assert database.run(f"SELECT id FROM t WHERE {condition}").rows == ((7,),)


def test_regexp(people):
    sql = "SELECT city REGEXP 's.o$', 12 REGEXP '^[[:digit:]]+$', 'a' REGEXP 'b', NULL REGEXP 'a'"
    assert people.run(f"{sql} FROM people").rows == ((1, 1, 0, None),)
    with pytest.raises(QueryFailed, match="REGEXP pattern is invalid"):
        people.run("SELECT 'a' REGEXP '('")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (PureWindowsPath(r"\\host\share\a b.db"), "file:////host/share/a%20b.db"),
        (PureWindowsPath(r"\\?\UNC\host\share\a.db"), "file:////host/share/a.db"),
        (PureWindowsPath(r"\\?\C:\a.db"), "file:///C:/a.db"),
        (PureWindowsPath(r"C:\data\#1.db"), "file:///C:/data/%231.db"),
        (PurePosixPath("/data/50%?.db"), "file:///data/50%25%3F.db"),
    ],
)
def test_a_file_uri_has_no_authority(path, expected):
    assert build_file_uri(path) == expected


def test_an_error_that_quotes_a_stored_value_is_not_shareable(people):
    with pytest.raises(QueryFailed, match="Oslo") as caught:
        people.run("SELECT json_extract('{}', city) FROM people")
    assert "Oslo" not in caught.value.shareable


def test_keys_are_reflected(make_sqlite):
    path = make_sqlite(
        """CREATE TABLE a (x, y, PRIMARY KEY (y, x));
        CREATE TABLE b (p, q, r REFERENCES gone(id), FOREIGN KEY (p, q) REFERENCES A)"""
    )
    keys = open_database(path).get_schema().get_table("b").foreign_keys
    assert keys == (ForeignKey(("p", "q"), "a", ("y", "x")),)


def test_the_schema_follows_changes(people):
    first = people.get_schema()
    with closing(sqlite3.connect(people.path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("INSERT INTO people VALUES ('Bo', 'Rome')")
        assert people.get_schema() is first
        writer.execute("ALTER TABLE people ADD age")
        assert people.get_schema().get_table("people").get_column("age")


def test_a_missing_or_corrupt_file_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no database file"):
        open_database(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())
    (tmp_path / "junk.db").write_bytes(b"junk" * 500)
    with pytest.raises(InputError, match="not a database"):
        open_database(tmp_path / "junk.db")
