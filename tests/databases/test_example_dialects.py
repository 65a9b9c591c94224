"""Each transpiled starter example runs on the target engine and keeps its meaning."""

import re
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from itertools import groupby

import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.errors import QueryError
from dail_sql.examples.starter import load_starter_pairs, open_starter_database
from dail_sql.prompts.representations.compact import normalize_example_sql
from dail_sql.schema import Schema
from dail_sql.sql.quoting import quote_string
from dail_sql.sql.transpile import transpile_example


@pytest.fixture(scope="module", params=["postgresql", "mysql", "mariadb", "duckdb"])
def engine(request):
    return request.param


def build_copy_script(source):
    """Yield SQL that copies the tables of `source`, without keys that would constrain order."""
    for table in source.get_schema().tables:
        types = {"REAL": "DOUBLE PRECISION"}
        columns = ", ".join(f"{c.name} {types.get(c.type, c.type)}" for c in table.columns)
        yield f"CREATE TABLE {table.name} ({columns});"
        rows = source.run(f"SELECT * FROM {table.name}").rows
        values = ("), (").join(
            ", ".join("NULL" if cell is None else quote_string(str(cell), "sqlite") for cell in row)
            for row in rows
        )
        yield f"INSERT INTO {table.name} VALUES ({values});"


def normalize_rows(rows):
    def normalize_cell(value):
        if isinstance(value, int | float | Decimal):
            return f"{float(value):.3g}"
        return str(value).removesuffix(":00") if isinstance(value, datetime | str) else str(value)

    return sorted(tuple(map(normalize_cell, row)) for row in rows)


def find_mismatches(sql, transpiled, source, target):
    try:
        rows = target.execute(transpiled, None, 5).rows
    except QueryError as error:
        return [(transpiled, str(error))]
    # Date functions have custom translations. Engines break ties under a LIMIT differently.
    is_comparable = re.search(r"strftime|julianday|date\(", sql) and "LIMIT" not in sql
    return (
        [(transpiled, rows)]
        if is_comparable and normalize_rows(rows) != normalize_rows(source.run(sql).rows)
        else []
    )


def test_starter_examples(create_database):
    mismatches, successes, created = [], [], create_database("")
    with closing(open_database(created.url)) as target:
        for name, pairs in groupby(load_starter_pairs(), key=lambda pair: pair.db_id):
            source = open_starter_database(name)
            drops = [f"DROP TABLE IF EXISTS {table.name};" for table in source.get_schema().tables]
            created.write("".join([*drops, *build_copy_script(source)]))
            for sql in dict.fromkeys(normalize_example_sql(pair.sql) for pair in pairs):
                transpiled = transpile_example(sql, target.dialect, source.get_schema())
                successes.append(transpiled is not None)
                mismatches += find_mismatches(sql, transpiled, source, target) if transpiled else []
    assert not mismatches
    assert sum(successes) > 0.95 * len(successes)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name, count(*) FROM t GROUP BY id",
        "SELECT julianday(a) FROM t",
        "SELECT strftime('%w', a) FROM t",
        "SELECT date('now', 'weekday 1')",
        "SELECT printf('%d', a) FROM t",
    ],
)
def test_an_untranslatable_example_is_skipped(sql):
    assert transpile_example(sql, "postgres", Schema((), "sqlite")) is None


def test_a_translation_is_idiomatic():
    sql = "SELECT a FROM t WHERE a NOT IN (SELECT b FROM u WHERE b IS NOT NULL) AND a LIKE 'x%'"
    assert transpile_example(sql, "duckdb", Schema((), "sqlite")) == sql.replace("LIKE", "ILIKE")


def test_the_prompt_is_in_the_targets_dialect(create_database):
    with Dail(create_database("CREATE TABLE sales (sold_on DATE, amount INT)").url, "any") as dail:
        text = dail.prompt("What was the total amount of sales in each month of 2025?").text
    assert re.search("PostgreSQL.*TO_CHAR|MySQL.*DATE_FORMAT|DuckDB.*strftime\\(\\w", text, re.S)
    assert "strftime('" not in text


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("strftime('%Y', d) = '2024'", "d >= '2024-01-01' AND d < '2025-01-01'"),
        ("strftime('%Y-%m', d) = '2025-12'", "d >= '2025-12-01' AND d < '2026-01-01'"),
        ("date(d) = '2024-02-29'", "d >= '2024-02-29' AND d < '2024-03-01'"),
        ("strftime('%Y', d) > '2024'", "d >= '2025-01-01'"),
        ("strftime('%Y', d) <= '2024'", "d < '2025-01-01'"),
        ("strftime('%Y', d) BETWEEN '2020' AND '2021'", "d >= '2020-01-01' AND d < '2022-01-01'"),
        ("NOT strftime('%Y', d) = '2024'", "NOT (d >= '2024-01-01' AND d < '2025-01-01')"),
        ("date(d) = date('now')", "d >= CURRENT_DATE AND d < CURRENT_DATE + INTERVAL '1 day'"),
        ("strftime('%Y', d) IN ('2020', '2024')", None),
        ("strftime('%Y-%m', d) = '2024-13'", None),
    ],
)
def test_a_filter_on_a_formatted_date_becomes_a_range_or_is_skipped(condition, expected):
    sql = transpile_example(f"SELECT a FROM t WHERE {condition}", "postgres", Schema((), "sqlite"))
    assert sql == (expected and f"SELECT a FROM t WHERE {expected}")
