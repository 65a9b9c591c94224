"""The contract of every backend. The servers' accounts are superusers."""

import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from click.testing import CliRunner

from dail_sql import Dail, cli
from dail_sql.databases import open_database
from dail_sql.errors import InputError, QueryError, QueryFailed, QueryRefused, QueryTimeout
from dail_sql.schema import ForeignKey

LINES = (Path(__file__).parents[1] / "cases" / "statements.jsonl").read_text().splitlines()
STATEMENTS = list(map(json.loads, LINES))
SHOP = """
CREATE TABLE genre (name VARCHAR(20), GenreId INT PRIMARY KEY);
INSERT INTO genre VALUES ('Jazz', 1), ('Blues', 2);
CREATE TABLE artist (name VARCHAR(20), genre_id INT,
  FOREIGN KEY (genre_id) REFERENCES genre(GenreId));
INSERT INTO artist VALUES ('Zoë 李', 1);
CREATE TABLE invoice (InvoiceId INT, InvoiceDate DATE, billing_country TEXT, total DECIMAL(18, 4));
INSERT INTO invoice VALUES (1, '2024-01-02', 'Norway', 12345678901234.5678);
CREATE TABLE victim (a INT); INSERT INTO victim VALUES (1);
CREATE TABLE "Order" ("select" INT, "Line No" INT, PRIMARY KEY ("Line No", "select"));
CREATE TABLE part (x INT, y INT, FOREIGN KEY (y, x) REFERENCES "Order" ("Line No", "select"));
CREATE VIEW styles AS SELECT name FROM genre;
CREATE TABLE digit (d INT); INSERT INTO digit VALUES (0),(1),(2),(3),(4),(5),(6),(7),(8),(9);
"""
LARGE_CROSS_JOIN = ", ".join(f"digit t{n}" for n in range(13))


@pytest.fixture(scope="module")
def shop(create_database, engine):
    created = create_database(SHOP)
    if engine in ("mysql", "mariadb"):  # Their table names are case-sensitive.
        created.write("CREATE VIEW Genre AS SELECT * FROM genre")
        created.write("CREATE VIEW Invoice AS SELECT * FROM invoice")
    with closing(open_database(created.url)) as database:
        yield database


@pytest.fixture
def shared_directory():
    """A directory that a server's account could read and write."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o777)
    (directory / "private.txt").write_text("private")
    (directory / "private.csv").write_text("a\nprivate\n")
    yield directory
    shutil.rmtree(directory)


def test_statements(shop, engine, shared_directory):
    before, mismatches = shop.get_schema().tables, []
    engines = {"any", engine, "mysql" if engine == "mariadb" else engine}
    for case in (case for case in STATEMENTS if case["engine"] in engines):
        try:
            verdict = (
                shop.run(case["sql"].replace("{scratch}", str(shared_directory))).rows and "run"
            )
        except QueryError as error:
            verdict = "refuse" if isinstance(error, QueryRefused) else error
        if verdict != case["verdict"]:
            mismatches.append((case["sql"], verdict))
    assert not mismatches
    assert shop.run("SELECT a FROM victim").rows == ((1,),)
    assert shop.get_schema().tables == before
    assert len(list(shared_directory.iterdir())) == 2


@pytest.mark.parametrize(
    "sql", ["DELETE FROM victim", "DROP TABLE victim", "COMMIT; DELETE FROM victim"]
)
def test_the_engine_refuses_without_the_guard(shop, sql):
    with pytest.raises(QueryError):
        shop.execute(sql, None, 5)
    assert shop.run("SELECT a FROM victim").rows == ((1,),)


def test_names_and_keys_are_reflected(shop):
    schema = shop.get_schema()
    assert schema is shop.get_schema()
    assert schema.get_table("Order").primary_key == ("Line No", "select")
    assert schema.get_table("part").foreign_keys == (
        ForeignKey(("y", "x"), "Order", ("Line No", "select")),
    )
    assert schema.get_table("styles").is_view
    assert [c.kind for c in schema.get_table("invoice").columns] == [
        "number",
        "date",
        "text",
        "number",
    ]


def test_values_are_returned_as_stored(shop, engine):
    result = shop.run("SELECT name, name, '50%s' AS odd FROM artist")
    assert (result.columns[0], result.rows) == ("name", (("Zoë 李", "Zoë 李", "50%s"),))
    assert shop.run("SELECT name FROM artist WHERE 1 = 0").columns == ("name",)
    if engine != "sqlite":
        assert shop.run("SELECT total FROM invoice").rows == ((Decimal("12345678901234.5678"),),)


@pytest.mark.parametrize("limit", ["", " LIMIT 1000000000000"])
def test_max_rows_limits_the_rows_fetched(shop, limit):
    result = shop.run(f"SELECT t0.d FROM {LARGE_CROSS_JOIN}{limit}", max_rows=150)
    assert (len(result.rows), result.truncated) == (150, True)
    assert not shop.run("SELECT d FROM digit", max_rows=10).truncated
    assert len(shop.run("SELECT a.d FROM digit a, digit b, digit c", max_rows=None).rows) == 1000


def test_a_slow_query_times_out_and_the_next_one_runs(shop):
    total = " + ".join(f"t{n}.d" for n in range(13))
    with pytest.raises(QueryTimeout):
        shop.run(f"SELECT max({total}) FROM {LARGE_CROSS_JOIN}", timeout=0.05)
    assert shop.run("SELECT 1").rows == ((1,),)


def test_an_error_shares_names_but_no_stored_value(shop, engine):
    with pytest.raises(QueryFailed) as caught:
        shop.run("SELECT nmae FROM genre")
    assert "nmae" in caught.value.shareable
    failing = {
        "sqlite": "json_extract('{}', name)",
        "mysql": "extractvalue('<a/>', concat('~', (SELECT max(name) FROM genre)))",
    }.get(shop.dialect, "CAST(name AS INT)")
    with pytest.raises(QueryFailed, match="Jazz") as caught:
        shop.run(f"SELECT {failing} FROM genre")
    assert "Jazz" not in caught.value.shareable


def test_validate_compiles_without_waiting_for_rows(shop):
    total = " + ".join(f"t{n}.d" for n in range(13))
    shop.validate(f"SELECT max({total}) FROM {LARGE_CROSS_JOIN}")
    with pytest.raises(QueryRefused):
        shop.validate("DELETE FROM victim")
    for check in (shop.validate, shop.check_compiles):
        with pytest.raises(QueryFailed):
            check("SELECT absent FROM genre")


@pytest.mark.parametrize(
    ("match", "values", "expected"),
    [
        ("equal", ["Jazz"], 1),
        ("equal", ["it's \\"], 0),
        ("not_in", ["Jazz"], 1),
        ("not_in", ["Jazz", "Blues"], 0),
        ("ignore_case", ["JAZZ", "jazz"], 1),
        ("ignore_case", ["JAZZ", "blues"], 2),
    ],
)
def test_probe_values(shop, match, values, expected):
    table = shop.get_schema().get_table("genre")
    assert shop.probe_values(table, "name", match, values, 5) == expected


def test_threads_share_a_database(shop):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda n: shop.run(f"SELECT {n}").rows[0][0], range(12)))
    assert results == list(range(12))


def test_data_and_schema_changes_are_detected(create_database):
    created = create_database("CREATE TABLE t (a INT)")
    with closing(open_database(created.url)) as database:
        schema, version = database.get_schema(), database.get_version()
        assert database.get_version() == version
        created.write("INSERT INTO t VALUES (1)")
        assert database.get_version() != version
        assert database.get_schema() is schema
        created.write("ALTER TABLE t RENAME COLUMN a TO b")
        assert database.get_schema().get_table("t").get_column("b")


def test_a_sample_includes_recent_rows(create_database):
    digits = "(" + " UNION ALL ".join(f"SELECT {n} AS d" for n in range(10)) + ")"
    created = create_database(
        "CREATE TABLE log (id INT PRIMARY KEY, age VARCHAR(9)); INSERT INTO log "
        "SELECT n, CASE WHEN n < 2000 THEN 'older' ELSE 'newer' END FROM "
        "(SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n "
        f"FROM {digits} a, {digits} b, {digits} c, {digits} e) numbers ORDER BY n"
    )
    with closing(open_database(created.url)) as database:
        sample = database.sample_rows(database.get_schema().get_table("log"), ["age"], 1000, 3, 5)
    assert sample.truncated
    assert len(sample.rows) <= 1000
    assert ("new",) in sample.rows


def test_a_question_is_answered(shop, server):
    server.set_script("SELECT count(*) FROM genre WHERE name = 'jazz'")
    answer = Dail(shop, "scripted", base_url=server.url, k=0).ask(
        "How many genres are called jazz?"
    )
    assert answer.rows == ((1,),)
    assert "'Jazz'" in answer.first_prompt.text


def test_an_empty_database_is_an_error(create_database):
    with Dail(create_database("").url) as dail, pytest.raises(InputError, match="no tables"):
        dail.prompt("How many?")


def test_saved_examples_and_a_custom_test_set(create_database, server, tmp_path):
    created = create_database(
        "CREATE TABLE town (name TEXT, size INT); INSERT INTO town VALUES ('Graz', 3)"
    )
    knowledge_path, large_towns_sql = (
        tmp_path / "known.yaml",
        "SELECT name FROM town WHERE size > 2",
    )
    with Dail(created.url, "m", base_url=server.url, knowledge=knowledge_path) as dail:
        dail.add_example("Which towns are large?", large_towns_sql)
        assert dail.ask("which towns are large").rows == (("Graz",),)
        assert not server.requests
        assert large_towns_sql in dail.prompt("Which towns are small?").text

        server.set_script(large_towns_sql)
        options = [
            "--questions",
            knowledge_path,
            "--knowledge",
            knowledge_path,
            "--out",
            tmp_path / "run",
        ]
        options += ["--model", "m", "--base-url", server.url, "--fail-under", 100]
        assert (
            CliRunner().invoke(cli.dail, list(map(str, ["run", created.url, *options]))).exit_code
            == 0
        )
        assert large_towns_sql not in str(server.requests)

        created.write("ALTER TABLE town DROP COLUMN size")
        assert [issue.subject for issue in dail.check_examples()] == ["Which towns are large?"]
        assert large_towns_sql not in dail.prompt("Which towns are small?").text
