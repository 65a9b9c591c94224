from contextlib import closing
from datetime import date, datetime, timedelta

import duckdb
import pytest

from dail_sql.databases import open_database
from dail_sql.errors import QueryRefused


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("values") / "values.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT i, 'k' || i % 2 AS k FROM range(300000) r(i)")
    with closing(open_database(path)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("age(DATE '2024-01-01', DATE '1990-01-01')", "34 years"),
        ("INTERVAL '-1 month 2 days 3 hours'", "-1 month 2 days 03:00:00"),
        ("INTERVAL 36 HOUR", timedelta(hours=36)),
        ("NULL::INTERVAL", None),
        ("[INTERVAL 1 YEAR, NULL, INTERVAL 1 DAY]", ["1 year", None, timedelta(1)]),
        ("[INTERVAL 1 YEAR]::INTERVAL[1]", ("1 year",)),
        ("{'a \"b': [INTERVAL 2 MONTH], 'n': 1}", {'a "b': ["2 months"], "n": 1}),
        ("(1, INTERVAL 1 YEAR)", (1, "1 year")),
        ("MAP {INTERVAL 1 YEAR: DATE '2020-01-02'}", {"1 year": date(2020, 1, 2)}),
        ("union_value(span := INTERVAL 1 YEAR)", "1 year"),
        ("(INTERVAL 1 YEAR)::VARIANT", "1 year"),
        ("[INTERVAL 1 YEAR]::VARIANT", ["1 year"]),
        ("'infinity'::DATE", "infinity"),
        ("'-infinity'::TIMESTAMP", "-infinity"),
        ("'infinity'::TIMESTAMPTZ", "infinity"),
        ("'infinity'::TIMESTAMP_NS", "infinity"),
        ("'-infinity'::TIMESTAMP_S", "-infinity"),
        ("['infinity'::DATE, DATE '9999-12-31']", ["infinity", date.max]),
        ("TIMESTAMP '0001-01-01'", datetime.min),
    ],
)
def test_a_value_is_exact(database, expression, expected):
    result = database.execute(f"SELECT {expression} AS v, 1 AS v /* é */; -- comment", 1, 5)
    assert (result.columns, result.rows) == (("v", "v"), ((expected, 1),))


@pytest.mark.parametrize("limit", ["", "LIMIT 200000"])
def test_fetching_dates_keeps_the_row_order(database, limit):
    sql = f"SELECT i, DATE '2020-01-01' + (i % 9)::INT FROM t ORDER BY k, -i {limit}"
    assert [row[0] for row in database.run(sql, 3).rows] == [299998, 299996, 299994]


def test_a_pivot_needs_no_in_list(database):
    for _ in range(2):
        result = database.run("PIVOT (SELECT k FROM t) ON k USING count(*)")
        assert (result.columns, result.rows) == (("k0", "k1"), ((150000, 150000),))


@pytest.mark.parametrize(
    "sql",
    [
        "PIVOT duckdb_settings() ON scope USING count(*)",
        "PIVOT t ON k USING max(setseed(0.5))",
        "SUMMARIZE 'other.parquet'",
    ],
)
def test_a_query_without_a_tree_is_still_checked(database, sql):
    with pytest.raises(QueryRefused):
        database.run(sql)


def test_a_copy_of_a_pivot_is_refused_by_the_engine(database):
    with pytest.raises(QueryRefused, match="only one read-only query"):
        database.execute(f"COPY (PIVOT t ON k USING sum(i)) TO '{database.path}.wal'", 1, 5)
