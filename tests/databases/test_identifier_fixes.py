"""The automatic edits, against each engine's own rules for case and quoting."""

import pytest

from dail_sql import Dail

SCRIPT = """
CREATE TABLE "STAFF" ("StaffId" int, "FullName" varchar(20), "Pay" int, "PayLimit" int);
CREATE TABLE "order" ("StaffId" int, "group" varchar(20), "select" int, "current_date" int);
INSERT INTO "STAFF" VALUES (1, 'Alice', 10, 5), (2, 'Bob', 20, 50);
INSERT INTO "order" VALUES (1, 'north', 3, 4);
"""


@pytest.fixture(scope="module")
def database(create_database):
    return create_database(SCRIPT)


def ask_once(url, server, sql, question="Show the figures"):
    server.set_script(sql)
    with Dail(url, "scripted", base_url=server.url, repairs=0) as dail:
        return dail.ask(question)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT FullName FROM STAFF WHERE Pay = 10", "Alice"),
        ("SELECT staff.fullname FROM staff WHERE staff.pay = 10", "Alice"),
        ("SELECT FullName FROM STAFF WHERE FullName = 'alice'", "Alice"),
        ("SELECT s.FullName FROM (SELECT FullName, Pay FROM STAFF) s WHERE Pay = 10", "Alice"),
        ("WITH s AS (SELECT * FROM STAFF) SELECT min(FullName) FROM s", "Alice"),
        ("SELECT -Pay AS Pay FROM STAFF WHERE Pay > 0 ORDER BY Pay LIMIT 1", -20),
        ("SELECT FullName FROM STAFF JOIN order USING (StaffId)", "Alice"),
        ("SELECT group FROM order GROUP BY group ORDER BY group DESC", "north"),
        ("SELECT order.group FROM order WHERE select > 1", "north"),
        ("SELECT sum(select) FROM order", 3),
        ("SELECT o.select FROM orders o", 3),
    ],
)
def test_case_and_quoting_are_fixed(database, server, sql, expected):
    answer = ask_once(database.url, server, sql)
    assert (answer.error, answer.rows) == (None, ((expected,),))


@pytest.mark.parametrize(
    ("condition", "expected_count"),
    [
        ('FullName = "Alice"', 1),
        ('FullName IN ("alice", "Bob")', 2),
        ('FullName = "Carol"', 0),
        ('FullName LIKE "%lice"', 1),
        ('Pay > "pay_limit"', None),
        ('Pay > "Carol"', None),
        ('FullName = "nickname"', None),
    ],
)
def test_double_quotes_become_a_string_only_for_a_value(
    database, server, condition, expected_count
):
    if database.engine == "mysql":
        pytest.skip("MySQL reads double quotes as a string")
    sql = f"SELECT count(*) FROM STAFF WHERE {condition}"
    answer = ask_once(database.url, server, sql, "Is Carol over the pay limit, by nickname?")
    assert (answer.rows and answer.rows[0][0]) == expected_count


def test_a_keyword_that_hides_a_column_is_reported(database, server):
    if database.engine == "duckdb":
        pytest.skip("DuckDB prefers the column")
    answer = ask_once(database.url, server, "SELECT current_date FROM order")
    assert "current_date without quotes is a built-in value" in answer.doubts[0]


@pytest.fixture(scope="module")
def schemas(postgresql):
    return postgresql.create_database(
        """
        CREATE SCHEMA "Sales"; CREATE TYPE stage AS ENUM ('Won', 'Lost');
        CREATE TABLE "Sales"."Leads" ("Id" int); INSERT INTO "Sales"."Leads" VALUES (1);
        CREATE TABLE "Deals" ("Code" int, code int, "Stage" stage);
        INSERT INTO "Deals" VALUES (2, 3, 'Won');
        """
    )


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT Id FROM Sales.Leads", 1),
        ("SELECT Sales.Leads.Id FROM Sales.Leads", 1),
        ('SELECT "ID" FROM "sales"."lead"', 1),
        ('SELECT "Code" FROM public.Deals', 2),
        ("SELECT code FROM Deals", 3),
        ("SELECT code FROM Deals WHERE Stage::text = 'Won'", 3),
    ],
)
def test_postgresql_names_with_a_schema(schemas, server, sql, expected):
    answer = ask_once(schemas.url, server, sql)
    assert (answer.error, answer.rows) == (None, ((expected,),))
