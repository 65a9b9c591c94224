"""Samples and optimizer statistics, on every engine."""

import json
from contextlib import closing

import pytest
from servers import PASSWORD, create_file_database

from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import QueryRefused

DIGITS = "(" + " UNION ALL ".join(f"SELECT {n} AS d" for n in range(10)) + ")"
NUMBERS = (
    "(SELECT a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n "
    f"FROM {DIGITS} a, {DIGITS} b, {DIGITS} c, {DIGITS} e) numbers"
)
DOCUMENT = {"note": "x" * 200, "tags": ["a"]}
TICKETS = (
    "CREATE TABLE ticket (id INT PRIMARY KEY, state VARCHAR(9), salary INT); INSERT INTO ticket "
    f"SELECT n, CASE WHEN n < 7000 THEN 'done' WHEN n < 9000 THEN 'open' END, 7 FROM {NUMBERS}"
)


def sample_table(database, name, row_limit=100):
    table = database.get_schema().get_table(name)
    return database.sample_rows(table, [c.name for c in table.columns], row_limit, 20, 10)


def test_every_type_is_text(create_database, engine):
    binary_type = "BYTEA" if engine == "postgresql" else "BLOB"
    binary = {"postgresql": r"'\xff'", "duckdb": r"'\xFF'"}.get(engine, "x'ff'")
    document = json.dumps(DOCUMENT)
    created = create_database(
        "CREATE TABLE t (i INT, n DECIMAL(5, 2), d DATE, s TIMESTAMP NULL, b BOOLEAN, t TEXT, "
        f"x {binary_type}, e INT, j JSON, k TEXT)"
    )
    created.write(
        "INSERT INTO t VALUES (-1, 2.25, '9999-12-31', '2024-01-02 03:04:05', true, "
        f"'{'y' * 50}', {binary}, NULL, '{document}', '{document}')"
    )
    with closing(open_database(created.url)) as database:
        sample = sample_table(database, "t")
    *scalars, native_json, text_json = sample.rows[0]
    true = "true" if engine in ("postgresql", "duckdb") else "1"
    assert scalars == ["-1", "2.25", "9999-12-31", "2024-01-02 03:04:05", true, "y" * 20, "", None]
    assert json.loads(native_json) == json.loads(text_json) == DOCUMENT
    assert (sample.truncated, sample.row_count) == (False, 1)


def test_nested_values_are_json(postgresql, tmp_path):
    script = (
        "CREATE TYPE pair AS {}(a INT, b TEXT); CREATE TABLE t (tags VARCHAR(9)[], p pair); "
        "INSERT INTO t VALUES (ARRAY['a, b', 'c'], ROW(1, 'x'))"
    )
    for created in (
        postgresql.create_database(script.format("")),
        create_file_database("duckdb", tmp_path, script.format("STRUCT")),
    ):
        with closing(open_database(created.url)) as database:
            (row,) = sample_table(database, "t").rows
        assert list(map(json.loads, row)) == [["a, b", "c"], {"a": 1, "b": "x"}]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (n)", ", PRIMARY KEY (code)"])
def test_a_sample_spans_a_table_with_any_key(create_database, engine, key):
    options = " WITHOUT ROWID" if engine == "sqlite" and key else ""
    created = create_database(
        f"CREATE TABLE t (n INT, code VARCHAR(9){key}){options}; CREATE TABLE vacant (a INT); "
        f"INSERT INTO t SELECT n, 10000 + n FROM {NUMBERS} ORDER BY n"
    )
    with closing(open_database(created.url)) as database:
        sample, vacant = sample_table(database, "t", 2000), sample_table(database, "vacant")
    numbers = [int(row[0]) for row in sample.rows]
    assert sample.truncated
    assert 500 < len(set(numbers)) == len(numbers) <= 2000
    assert max(numbers) - min(numbers) > 6000
    assert 2000 < sample.row_count < 20_000
    assert (vacant.rows, vacant.truncated, vacant.row_count) == ((), False, 0)


def test_statistics_omit_excluded_columns(database_server):
    created = database_server.create_database(TICKETS + "; CREATE TABLE payroll (a INT)")
    is_postgres = created.engine == "postgresql"
    has_histograms = is_postgres or not database_server.is_mariadb
    created.write("ANALYZE" if is_postgres else "ANALYZE TABLE ticket")
    if has_histograms and not is_postgres:
        created.write("ANALYZE TABLE ticket UPDATE HISTOGRAM ON state, salary")
    with closing(open_database(created.url)) as database:
        restricted = restrict_database(database, exclude=["ticket.salary", "payroll"])
        statistics = restricted.read_statistics(80, 10)
        assert list(restricted.estimate_row_counts()) == ["ticket"]
        with pytest.raises(QueryRefused):
            restricted.sample_rows(database.get_schema().get_table("ticket"), ["salary"], 5, 5, 5)
    assert list(statistics) == ["ticket"]
    row_count, columns = statistics["ticket"]
    assert row_count == pytest.approx(10_000, rel=0.5)
    assert columns["id"].distinct_count == pytest.approx(10_000, rel=0.5)
    assert "salary" not in columns
    if has_histograms:
        assert columns["state"][:2] == (2, pytest.approx(0.1))
        assert dict(columns["state"].common_values) == pytest.approx({"done": 0.7, "open": 0.2})


def test_samples_and_statistics_obey_row_security(postgresql):
    created = postgresql.create_database(
        f"{TICKETS}; ANALYZE; CREATE ROLE sampler LOGIN PASSWORD '{PASSWORD}'; "
        "GRANT SELECT ON ticket TO sampler; ALTER TABLE ticket ENABLE ROW LEVEL SECURITY; "
        "CREATE POLICY only_open ON ticket USING (state = 'open')"
    )
    with closing(open_database(created.url.replace("admin", "sampler"))) as database:
        assert database.read_statistics(80, 10) == database.estimate_row_counts() == {}
        assert {row[1] for row in sample_table(database, "ticket", 1000).rows} == {"open"}
