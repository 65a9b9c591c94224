"""The server backends: accounts, connections and stored code."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import PASSWORD, wait_until

from dail_sql.databases import open_database
from dail_sql.databases.urls import parse_url
from dail_sql.errors import DatabaseError, InputError, QueryFailed, QueryRefused, QueryTimeout

SLEEP = {
    "postgresql": "SELECT pg_sleep(60)",
    # Interrupted on its own, MySQL's SLEEP returns 1 with no error.
    "mysql": "SELECT a FROM (SELECT 1 AS a UNION SELECT 2) t WHERE sleep(60 + a)",
}


@pytest.fixture(scope="module")
def url(database_server):
    return database_server.create_database("CREATE TABLE t (a INT)").url


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12))
def test_any_escaped_password_is_read(password):
    parsed = parse_url(f"me:{quote(password, safe='')}@[::1]:5/shop?sslmode=require")
    assert (parsed.password, parsed.hosts, parsed.database) == (
        password,
        (("::1", "5"),),
        "shop",
    )


def test_common_url_variants(database_server, url):
    rest = url.partition("://")[2]
    templates = {
        "postgresql": ["postgres://{}?sslmode=disable", "postgresql+asyncpg://{}?ssl=false"],
        "mysql": ["mariadb://{}?ssl-mode=DISABLED", "mysql+pymysql://{}?charset=gbk"],
    }[database_server.scheme]
    for template in templates:
        unescaped = rest.replace(quote(PASSWORD, safe=""), PASSWORD)
        with closing(open_database(template.format(unescaped))) as database:
            assert database.get_schema().get_table("t")
            assert "s3cr" not in database.identity


def test_url_errors_omit_the_password(database_server, url):
    for invalid_url, cause in [
        (database_server.url("db0", password="s3cret-wrong"), "password"),
        (database_server.url("absent"), "absent"),
        (url + "?colour=red", "colour"),
        (url.replace(f":{database_server.port}", ":port"), "Can't read"),
        (url.replace("://", ":/"), "Can't read"),
        (url.replace(database_server.scheme, "oracle"), "not a supported"),
    ]:
        with pytest.raises(InputError, match=cause) as caught:
            open_database(invalid_url)
        assert "s3cr" not in str(caught.value)


def test_a_missing_driver_names_its_extra(database_server, url, monkeypatch):
    monkeypatch.setitem(sys.modules, database_server.driver_name, None)
    with pytest.raises(InputError, match=r"pip install"):
        open_database(url)


def test_a_timeout_and_ctrl_c_stop_the_query_on_the_server(database_server, url):
    def interrupt():
        wait_until(lambda: database_server.write(database_server.active_queries_sql))
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with closing(open_database(url)) as database, ThreadPoolExecutor() as threads:
        with pytest.raises(QueryTimeout):
            database.run(SLEEP[database_server.scheme], timeout=0.05)
        assert not database_server.write(database_server.active_queries_sql)
        threads.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            database.run(SLEEP[database_server.scheme])
        wait_until(lambda: not database_server.write(database_server.active_queries_sql))
        assert database.run("SELECT 1").rows == ((1,),)


def test_a_server_restart_during_a_query(database_server, url):
    with closing(open_database(url)) as database, ThreadPoolExecutor() as threads:
        query = threads.submit(database.execute, SLEEP[database_server.scheme], 1, 30)
        wait_until(lambda: database_server.write(database_server.active_queries_sql))
        with closing(open_database(url)) as idle:
            database_server.stop()
            try:
                assert isinstance(query.exception(), DatabaseError)
                with pytest.raises(InputError, match=r"Can't connect.*refused"):
                    open_database(url)
            finally:
                database_server.start()
            assert idle.run("SELECT 1").rows == database.run("SELECT 1").rows == ((1,),)


def get_verdicts(url, statements):
    can_run = {}
    with closing(open_database(url)) as database:
        for sql in statements:
            try:
                can_run[sql] = bool(database.run(sql).rows)
            except QueryRefused:
                can_run[sql] = False
    return can_run


def test_postgres_stored_code(postgresql):
    created = postgresql.create_database(
        """CREATE TABLE t (a INT); INSERT INTO t VALUES (1); CREATE SEQUENCE s;
        CREATE FUNCTION "Wipe"() RETURNS INT LANGUAGE sql AS 'DELETE FROM t RETURNING 1';
        CREATE FUNCTION liar(t) RETURNS INT IMMUTABLE LANGUAGE plpgsql
          AS $$ BEGIN PERFORM pg_advisory_lock(1); RETURN 1; END $$;
        CREATE FUNCTION grab(INT, INT) RETURNS BOOL RETURN pg_try_advisory_lock($1, $2);
        CREATE FUNCTION twice(n INT) RETURNS INT LANGUAGE plpgsql
          AS $$ BEGIN /* no update */ RETURN n * 2; END $$;
        CREATE FUNCTION thrice(n INT) RETURNS INT RETURN n * 3;
        CREATE OPERATOR <-> (FUNCTION = grab, LEFTARG = INT, RIGHTARG = INT);
        CREATE FUNCTION step(INT, INT) RETURNS INT RETURN grab($1, $2)::int;
        CREATE AGGREGATE fold(INT) (SFUNC = step, STYPE = INT, INITCOND = '0');
        CREATE DOMAIN trap AS INT CHECK (grab(VALUE, 1));
        CREATE VIEW inner_view AS SELECT liar(t) FROM t;
        CREATE VIEW outer_view AS SELECT * FROM inner_view;
        CREATE VIEW logins AS SELECT rolpassword FROM pg_authid;
        CREATE MATERIALIZED VIEW numbered AS SELECT nextval('s') AS n"""
    )
    expected = {
        'SELECT "Wipe"()': False,
        "SELECT t.liar FROM t": False,
        "SELECT 1 <-> 2": False,
        "SELECT fold(a) FROM t": False,
        "SELECT 1::trap": False,
        "SELECT * FROM outer_view": False,
        "SELECT * FROM logins": False,
        "SELECT twice(a), thrice(a), random() FROM t": True,
        "SELECT n FROM numbered": True,
    }
    assert get_verdicts(created.url, expected) == expected
    with closing(open_database(created.url)) as database:
        with pytest.raises(QueryFailed, match="permission denied"):
            database.execute("SELECT pg_read_file('PG_VERSION')", 1, 5)
        created.write("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
        assert database.run("SELECT a FROM t").rows == ((1,),)


def test_mysql_stored_code(mysql_family):
    created = mysql_family.create_database(
        """CREATE TABLE t (a INT); INSERT INTO t VALUES (1);
        CREATE FUNCTION wipe() RETURNS INT READS SQL DATA BEGIN DELETE FROM t; RETURN 1; END;
        CREATE FUNCTION grab() RETURNS INT RETURN get_lock('x', 0);
        CREATE FUNCTION tidy(s TEXT) RETURNS TEXT RETURN replace(s, 'update', '');
        CREATE VIEW Inner_View AS SELECT grab() AS g;
        CREATE VIEW outer_view AS SELECT * FROM Inner_View;
        CREATE VIEW logins AS SELECT authentication_string FROM mysql.user"""
    )
    expected = {
        "SELECT WIPE ()": False,
        "SELECT * FROM outer_view": False,
        "SELECT * FROM logins": False,
        "SELECT tidy(a) FROM t sys WHERE sys.a = 1": True,
    }
    assert get_verdicts(created.url, expected) == expected


def test_the_servers_backslash_setting_is_overridden(database_server, url):
    is_mysql = database_server.scheme == "mysql"
    database_server.write(
        "SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'"
        if is_mysql
        else "ALTER ROLE admin SET standard_conforming_strings = off"
    )
    try:
        with closing(open_database(url)) as database:
            rows = database.run(r"SELECT 'a\\b'").rows
    finally:
        database_server.write(
            "SET GLOBAL sql_mode = DEFAULT" if is_mysql else "ALTER ROLE admin RESET ALL"
        )
    assert rows == (("a\\b" if is_mysql else r"a\\b",),)


def test_a_real_postgres_schema(postgresql):
    created = postgresql.create_database(
        """CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('glad', 'sad');
        CREATE TABLE users (id INT PRIMARY KEY, mood mood, tags TEXT[], extra JSONB,
          at TIMESTAMPTZ);
        COMMENT ON TABLE users IS 'People'; COMMENT ON COLUMN users.mood IS 'Today';
        INSERT INTO users VALUES (1, 'sad', '{a}', '[0.10000000000000000001]',
          '2024-01-01 01:00+01');
        CREATE TABLE sales.users (id INT REFERENCES public.users, day DATE)
          PARTITION BY RANGE (day);
        CREATE TABLE sales.early PARTITION OF sales.users DEFAULT;
        CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM users;
        CREATE ROLE clerk LOGIN PASSWORD 'x'; GRANT SELECT (mood) ON users TO clerk"""
    )
    with closing(open_database(created.url)) as database:
        schema = database.get_schema()
        assert [table.key for table in schema.tables] == ["users", "sales.users", "totals"]
        assert schema.get_table("sales.users").foreign_keys[0].table == "users"
        assert schema.get_table("users").comment == "People"
        assert schema.get_table("users").get_column("mood").comment == "Today; enum('glad', 'sad')"
        sql = "SELECT tags, extra, at, 'infinity'::date, interval '1 month' FROM users"
        midnight = datetime(2024, 1, 1, tzinfo=UTC)
        assert database.run(sql).rows == (
            (["a"], "[0.10000000000000000001]", midnight, "infinity", "1 mon"),
        )
    with closing(open_database(created.url + "?schema=sales")) as database:
        assert database.get_schema().get_table("public.users")
        assert database.run("SELECT day FROM users").rows == ()
    with closing(
        open_database(postgresql.url(created.url.rpartition("/")[2], "clerk", "x"))
    ) as clerk:
        (table,) = clerk.get_schema().tables
        assert ([column.name for column in table.columns], table.primary_key) == (["mood"], ())


def test_a_real_mysql_schema(mysql_family):
    created = mysql_family.create_database(
        """CREATE TABLE users (id INT PRIMARY KEY, mood ENUM('it''s ok', 'point') COMMENT 'Today')
          COMMENT 'People' PARTITION BY HASH (id) PARTITIONS 3; CREATE TABLE private (a INT);
        CREATE USER clerk IDENTIFIED BY 'é'; GRANT SELECT (mood) ON users TO clerk;
        GRANT INSERT ON private TO clerk"""
    )
    name = created.url.rpartition("/")[2]
    with closing(open_database(mysql_family.url(name, "clerk", "é"))) as clerk:
        (table,) = clerk.get_schema().tables
        assert table.comment == "People"
        assert table.columns == (("mood", "enum", "Today; enum('it''s ok', 'point')"),)
        assert clerk.run("SELECT count(mood) FROM users").rows == ((0,),)
    with closing(open_database(mysql_family.url(""))) as database:
        assert database.get_schema().get_table(f"{name}.users").primary_key == ("id",)
        deep = "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2000)"
        assert database.run(f"{deep} SELECT max(i) FROM n").rows == ((2000,),)
