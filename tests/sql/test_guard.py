import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql.errors import QueryRefused
from dail_sql.sql import guard as guard_module
from dail_sql.sql.dialects import DIALECTS
from dail_sql.sql.guard import guard_query
from dail_sql.sql.parsing import UnsupportedSyntaxError, parse

CASES = Path(__file__).parents[1] / "cases" / "statements.jsonl"
# Database.check refuses these, from the engine's catalog.
CATALOG_CHECKS = ("read_text", "private.csv", ").pg_read_file", "brin_summarize")

HIDDEN_WRITES = {
    "any": [
        "WITH c AS (SELECT 1) DELETE FROM victim",
        "WITH c AS (SELECT 1) UPDATE victim SET a = 2",
        "WITH c AS (SELECT 1) INSERT INTO victim VALUES (2)",
        "WITH c AS (SELECT 1) INSERT OR REPLACE INTO name a VALUES (2)",
        "WITH c AS (SELECT 1) REPLACE INTO victim VALUES (2)",
        "WITH c AS (SELECT 1) MERGE INTO victim USING c ON true WHEN MATCHED THEN DELETE",
        "WITH c AS (SELECT 1) DROP TABLE victim",
        "WITH c AS MATERIALIZED (UPDATE ONLY s.victim * AS v SET a = 2) SELECT 1",
        "WITH values AS (SELECT 1) DELETE /* comment */ FROM victim",
        "(DELETE FROM victim)",
        "SELECT t.as INTO copy FROM t",
        "SELECT 1.INTO copy",
        "SELECT * FROM (SELECT * FROM genre FOR SHARE) g",
        "SELECT * FROM genre FOR NO KEY UPDATE",
        "SELECT * FROM genre FOR KEY SHARE",
    ],
    "postgres": [
        "SELECT 1 AS as INTO copy",
        "SELECT 1_000. INTO copy",
        "WITH RECURSIVE c(a) AS (SELECT 1) SEARCH DEPTH FIRST BY a SET b DELETE FROM victim",
        "WITH RECURSIVE c(a) AS (SELECT 1) CYCLE a SET b USING p UPDATE victim SET a = 2",
        "TABLE pg_authid",
        'SELECT * FROM genre, ONLY pg_catalog . "pg_authid"',
        "SELECT 1 UNION TABLE pg_toast.pg_toast_1260",
    ],
    "mysql": [
        "SELECT @a. INTO OUTFILE 'out.csv'",
        "SELECT @as INTO DUMPFILE 'out.csv'",
        "SELECT 1e1INTO @a",
        "SELECT NEXT VALUE FOR .s",
        "SELECT * FROM genre PROCEDURE ANALYSE()",
        "SELECT * FROM { OJ `mysql`.user LEFT JOIN genre ON true }",
        "TABLE mysql.user",
        "TABLE genre INTO OUTFILE 'out.csv'",
    ],
    "duckdb": [
        "SELECT nextval('s')",
        "SELECT main.setseed(0.5)",
        "WITH c AS (COPY genre TO 'out.csv') SELECT 1",
        "WITH c AS MATERIALIZED (COPY genre TO 'out.csv') SELECT 1",
        "WITH c AS NOT MATERIALIZED (TRUNCATE victim) SELECT 1",
        "WITH c AS (UNPIVOT t ON a) INSERT INTO name BY NAME FROM c",
        "DESCRIBE WITH c AS (DELETE FROM victim RETURNING *) SELECT 1",
    ],
}


def load_refusals():
    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    pairs = [
        (case["sql"], case["engine"].replace("postgresql", "postgres"))
        for case in cases
        if case["verdict"] == "refuse" and not any(text in case["sql"] for text in CATALOG_CHECKS)
    ]
    pairs += [(sql, engine) for engine, statements in HIDDEN_WRITES.items() for sql in statements]
    return [
        (sql, dialect)
        for sql, engine in pairs
        for dialect in DIALECTS
        if engine in ("any", dialect)
    ]


REFUSALS = load_refusals()
UNPARSEABLE = ["'a' %> b", "sum(like)", "a >>= b", "1 2 3", "CASE"]
WRAPPERS = [
    "{sql} ORDER BY {fragment}",
    "WITH u AS (SELECT {fragment}), w AS ({sql}) SELECT 1",
    "WITH w AS MATERIALIZED ({sql}) SELECT {fragment}",
]


@pytest.mark.parametrize(("sql", "dialect"), REFUSALS)
def test_a_refusal_does_not_depend_on_the_tree(sql, dialect, monkeypatch):
    with pytest.raises(QueryRefused):
        guard_query(sql, dialect)
    try_parse = guard_module.try_parse
    monkeypatch.setattr(guard_module, "try_parse", lambda *args: try_parse(*args) and None)
    with pytest.raises(QueryRefused):
        guard_query(sql, dialect)


@given(st.sampled_from(REFUSALS), st.sampled_from(WRAPPERS), st.sampled_from(UNPARSEABLE))
def test_an_unparseable_fragment_does_not_hide_a_refusal(case, wrapper, fragment):
    sql, dialect = case
    with pytest.raises(QueryRefused):
        guard_query(wrapper.format(sql=f"{sql}\n", fragment=fragment), dialect)


@pytest.mark.parametrize(
    ("sql", "dialect"),
    [
        ("SELECT city FROM orders WHERE 'Osl' <% city", "postgres"),
        ("SELECT id FROM orders ORDER BY total USING >", "postgres"),
        ("TABLE orders", "postgres"),
        ("SELECT * FROM (TABLE orders) o", "postgres"),
        ("SELECT sum(like) FROM plans", "sqlite"),
        ("SELECT metrics.select FROM metrics", "mysql"),
        ("UNPIVOT orders ON id, qty INTO NAME measure VALUE amount", "duckdb"),
        ("WITH o AS (FROM orders) PIVOT o ON city IN ('Oslo') USING sum(total)", "duckdb"),
        ("SUMMARIZE orders", "duckdb"),
        ("SELECT * FROM (DESCRIBE orders)", "duckdb"),
    ],
)
def test_valid_sql_without_a_reliable_tree_passes(sql, dialect):
    assert guard_query(sql, dialect) is None
    with pytest.raises(UnsupportedSyntaxError) as raised:
        parse(sql, dialect)
    assert "syntax error" not in str(raised.value).lower()


@pytest.mark.parametrize(
    ("sql", "dialect"),
    [
        ("SELECT delete FROM t", "postgres"),
        ("SELECT sum(update), t.into, 1 AS into, 'for update' FROM t", "postgres"),
        ("SELECT sys.name, t.update, `into`, INSERT('a', 1, 1, 'b') FROM t, u sys", "mysql"),
        ("FROM t PIVOT (sum(a) FOR share IN (1, 2))", "duckdb"),
        ("SELECT replace(a, 'b', 'c') AS replace, [delete] FROM t", "sqlite"),
    ],
)
def test_a_name_is_not_a_write(sql, dialect):
    guard_query(sql, dialect)  # Raises if it is refused.


@pytest.mark.parametrize("sql", ["EXPLAIN SELECT 1", "SHOW TABLES"])
def test_a_utility_statement_is_not_reported_as_a_write(sql):
    with pytest.raises(QueryRefused, match="is not supported"):
        guard_query(sql, "mysql")
