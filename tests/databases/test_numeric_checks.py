"""Sentinels, text ordering, NOT IN and integer division, on every engine."""

import pytest

from dail_sql import Dail

ROWS = ", ".join(
    f"({i}, {-1 if i % 3 == 0 else 1 + i % 5}, '{i * 7 % 130}', "
    f"'{1 + i % 12:02}/15/{2020 + i % 5}', "
    f"{'NULL' if i % 10 == 0 else 1 + i % 4}, {20260101 + i % 28}, {i % 50})"
    for i in range(1, 301)
)
SCRIPT = f"""
CREATE TABLE agents (id INT PRIMARY KEY, name VARCHAR(20));
INSERT INTO agents VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e');
CREATE TABLE tickets (id INT PRIMARY KEY, score INT, duration VARCHAR(9), opened VARCHAR(10),
  agent INT, day_key INT, minutes INT);
INSERT INTO tickets VALUES {ROWS}"""


@pytest.fixture(scope="module")
def database_url(create_database):
    return create_database(SCRIPT).url


@pytest.fixture
def ask(database_url, server):
    def ask_with(*replies):
        server.set_script(*replies)
        with Dail(database_url, "scripted", base_url=server.url) as dail:
            answer = dail.ask("Report on the tickets")
        assert answer.error is None
        return answer

    return ask_with


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT avg(score) FROM tickets", "placeholder -1"),
        ("SELECT min(score) FROM tickets WHERE id > 5", "placeholder -1"),
        ("WITH t AS (SELECT * FROM tickets) SELECT sum(score) FROM t", "placeholder -1"),
        ("SELECT count(*) FROM tickets WHERE score < 3", "placeholder -1"),
        ("SELECT max(duration) FROM tickets", "numbers as text"),
        ("SELECT duration AS d FROM tickets ORDER BY d DESC LIMIT 1", "numbers as text"),
        ("SELECT count(*) FROM tickets WHERE duration > '100'", "numbers as text"),
        ("SELECT max(opened) FROM tickets", "MM/DD/YYYY"),
        ("SELECT count(*) FROM tickets WHERE opened >= '2022-07-01'", "MM/DD/YYYY"),
        ("SELECT name FROM agents WHERE id NOT IN (SELECT agent FROM tickets)", "NOT EXISTS"),
    ],
)
def test_a_finding_costs_one_repair_and_is_reported_if_it_stands(ask, server, sql, expected):
    answer = ask(sql)
    assert (answer.usage.calls, [expected in doubt for doubt in answer.doubts]) == (2, [True])
    assert expected in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT avg(score) FROM tickets WHERE score > 0",
        "SELECT avg(NULLIF(score, -1)) FROM tickets",
        "SELECT avg(CASE WHEN score > 0 THEN score END) FROM tickets",
        "SELECT max(score), count(*) FROM tickets",
        "SELECT count(*) FROM tickets WHERE score < 0",
        "SELECT max(CAST(duration AS DECIMAL)) FROM tickets",
        "SELECT name FROM agents WHERE id NOT IN (SELECT agent FROM tickets WHERE agent > 0)",
        "SELECT sum(minutes) / 60.0 FROM tickets",
        "SELECT day_key / 100, count(*) FROM tickets GROUP BY 1",
        "SELECT minutes / 10 * 10, count(*) FROM tickets GROUP BY 1",
    ],
)
def test_a_clean_query_costs_one_call(ask, sql):
    answer = ask(sql)
    assert (answer.usage.calls, answer.doubts) == (1, ())


def test_integer_division_is_found_where_the_engine_truncates(ask, engine):
    answer = ask("SELECT sum(minutes) / count(*) FROM tickets")
    assert len(answer.doubts) == int(engine in ("sqlite", "postgresql"))
    assert answer.rows[0][0] == (24 if answer.doubts else 24.5)


def test_a_repair_that_removes_the_finding_leaves_no_doubt(ask):
    repaired = "SELECT min(score) FROM tickets WHERE score <> -1"
    answer = ask("SELECT min(score) FROM tickets", repaired)
    assert (answer.sql, answer.rows, answer.doubts) == (repaired, ((1,),), ())
