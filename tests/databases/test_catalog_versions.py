"""What is cached by catalog version follows DDL, and does not follow writes."""

from contextlib import closing

import pytest

from dail_sql.databases import open_database
from dail_sql.databases.catalog_scope import expire_catalog_reads, reuse_catalog_reads
from dail_sql.errors import QueryRefused

LONG = "v" * 63
SCRIPT = f"""
CREATE TABLE t (a INT); CREATE VIEW v AS SELECT a FROM t; CREATE VIEW {LONG} AS SELECT 1;
CREATE FUNCTION f() RETURNS INT RETURN 1; CREATE DOMAIN d AS INT;
CREATE FUNCTION grab(INT, INT) RETURNS BOOL RETURN pg_try_advisory_lock($1, $2)"""
REDEFINITIONS = {
    "SELECT * FROM v": "CREATE OR REPLACE VIEW v AS SELECT a FROM t WHERE grab(1, 1)",
    f"SELECT * FROM {LONG}x": f"CREATE OR REPLACE VIEW {LONG} AS SELECT 1 WHERE grab(1, 1)",
    "SELECT f()": "CREATE OR REPLACE FUNCTION f() RETURNS INT RETURN grab(1, 1)::int",
    "SELECT 1::d": "ALTER DOMAIN d ADD CHECK (grab(VALUE, 1))",
    "SELECT 1 + 2": "CREATE OPERATOR + (FUNCTION = grab, LEFTARG = INT, RIGHTARG = INT)",
    "SELECT * FROM t": "CREATE POLICY p ON t USING (grab(a, 1))",
}


def test_the_guard_follows_redefinitions(postgresql):
    created = postgresql.create_database(SCRIPT)
    with closing(open_database(created.url)) as database:
        for sql, statement in REDEFINITIONS.items():
            database.run(sql)
            created.write(statement)
            with pytest.raises(QueryRefused):
                database.run(sql)


def test_writes_and_temporary_tables_keep_the_schema_version(postgresql):
    created = postgresql.create_database(SCRIPT)
    with (
        closing(open_database(created.url)) as database,
        postgresql.connect(created.url.rpartition("/")[2]) as writer,
    ):
        schema_version, version = database.get_schema_version(), database.get_version()
        writer.execute("INSERT INTO t VALUES (1); CREATE TEMP TABLE scratch (a SERIAL PRIMARY KEY)")
        assert database.get_version() != version
        assert database.get_schema_version() == schema_version


def test_expired_reads_see_ddl(database_server):
    created = database_server.create_database("CREATE TABLE t (a INT)")
    with closing(open_database(created.url)) as database, reuse_catalog_reads():
        assert not database.get_schema().get_table("u")
        created.write("CREATE TABLE u (a INT)")
        expire_catalog_reads()
        assert database.get_schema().get_table("u")
