"""A server's error is classified by its cause, and only a query's own fault is repairable."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from servers import PostgresStandby, wait_until

from dail_sql.databases import open_database
from dail_sql.errors import DatabaseError, QueryFailed, QueryRefused


def get_shareable_error(database, sql):
    with pytest.raises(QueryFailed) as caught:
        database.execute(sql, None, 10)
    return caught.value.shareable


@pytest.mark.parametrize("sql", ["SELECT $1", "SELECT 1 WHERE 1 = $2", "SELECT concat($1)"])
def test_an_unbound_parameter_is_a_query_error(postgresql, sql):
    with closing(open_database(postgresql.url("postgres"))) as database:
        assert "unbound parameter" in get_shareable_error(database, sql)


def test_postgres_parses_the_query_before_it_is_wrapped(postgresql):
    with closing(open_database(postgresql.url("postgres"))) as database:
        assert "syntax error" in get_shareable_error(database, "SELECT 1) a, (SELECT 2")
        assert database.run("SELECT ';' AS a, 2 AS a; -- end;").rows == ((";", 2),)


def test_a_recovery_conflict_is_retried_and_is_never_a_query_error(postgresql):
    created = postgresql.create_database("CREATE TABLE t (a INT); INSERT INTO t VALUES (60)")
    name, sql = created.url.rpartition("/")[2], "SELECT a, pg_sleep(a) FROM t"
    with (
        PostgresStandby(postgresql) as standby,
        closing(open_database(standby.url(name))) as database,
        ThreadPoolExecutor() as threads,
    ):
        stream = threads.submit(database.stream, sql, lambda _, rows: list(rows))
        wait_until(lambda: standby.write(standby.active_queries_sql))
        created.write("LOCK TABLE t; UPDATE t SET a = 59")
        with pytest.raises(DatabaseError, match="conflict with recovery"):
            stream.result()

        wait_until(lambda: standby.write("SELECT a FROM t", name) == [(59,)])
        query = threads.submit(database.run, sql)
        wait_until(lambda: standby.write(standby.active_queries_sql))
        created.write("LOCK TABLE t; UPDATE t SET a = 0")
        assert query.result().rows == ((0, ""),)


def test_a_lock_timeout_is_a_database_error(postgresql):
    created = postgresql.create_database("CREATE TABLE t (a INT)")
    with (
        closing(open_database(created.url + "?options=-c%20lock_timeout%3D10")) as database,
        postgresql.connect(created.url.rpartition("/")[2]) as writer,
    ):
        writer.execute("BEGIN; LOCK TABLE t")
        with pytest.raises(DatabaseError, match="lock timeout"):
            database.execute("SELECT a FROM t", 1, 10)


def test_mysql_errors_name_their_cause(mysql):
    created = mysql.create_database(
        """CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('Jazz');
        CREATE USER analyst IDENTIFIED BY 'x'; GRANT SELECT ON t TO analyst"""
    )
    recursion = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT {} FROM n)"
    limit = "/*+ SET_VAR(cte_max_recursion_depth = 5) */"
    causes = {
        "SELECT date_trunc('month', now())": "date_trunc'. The function does not exist",
        "SELECT CAST(now() AT TIME ZONE 'UTC' AS DATETIME)": "Cannot cast value",
        f"{recursion.format('i + 1')} SELECT {limit} max(i) FROM n": "Recursive query aborted",
        f"{recursion.format('max(i)')} SELECT i FROM n": "neither aggregation nor window",
        "SELECT rank() OVER absent FROM t": "Window name 'absent' is not defined",
        "SELECT a COLLATE absent FROM t": "Unknown collation",
        "SELECT CAST(a AS JSON) FROM t": "not valid JSON",
        "SELECT regexp_like(a, '(') FROM t": "Mismatched parenthesis",
        "SELECT uuid_to_bin(a) FROM t": "rejected its argument",
    }
    url = mysql.url(created.url.rpartition("/")[2], "analyst", "x")
    with closing(open_database(url)) as database:
        for sql, cause in causes.items():
            shareable = get_shareable_error(database, sql)
            assert cause in shareable
            assert "Jazz" not in shareable


def test_a_value_from_a_deterministic_function_is_not_shared(mysql_family):
    created = mysql_family.create_database(
        """CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('Jazz');
        CREATE FUNCTION f() RETURNS TEXT DETERMINISTIC RETURN (SELECT a FROM t)"""
    )
    with closing(open_database(created.url)) as database:
        sql = "SELECT extractvalue('<a/>', concat('~', f()))"
        assert "Jazz" not in get_shareable_error(database, sql)


def test_a_value_that_mysql_replaces_by_null_is_refused(mysql_family):
    with closing(open_database(mysql_family.url(""))) as database:
        with pytest.raises(QueryRefused, match="max_allowed_packet"):
            database.run("SELECT length(repeat('x', 900000000))")
        assert database.run("SELECT 1 / 0").rows == ((None,),)  # Another kind of warning.
