"""Values that have no exact Python counterpart are returned unchanged by the servers."""

from contextlib import closing
from datetime import date

import pytest

from dail_sql.databases import open_database
from dail_sql.errors import QueryFailed


def test_postgres_temporal_values(postgresql):
    expected = {
        "age('2024-03-01'::date, '1990-01-01'::date)": "34 years 2 mons",
        "ARRAY[interval '1 month']": ["1 mon"],
        "ARRAY['-infinity', '0044-03-15 BC', '2020-01-01']::date[]": [
            *("-infinity", "0044-03-15 BC", date(2020, 1, 1))
        ],
        "'12000-01-01'::timestamp": "12000-01-01 00:00:00",
        "'24:00'::time": "24:00:00",
        "daterange('2020-01-01', 'infinity')": "[2020-01-01,infinity)",
        "ARRAY[tsrange('-infinity', NULL)]": ["[-infinity,)"],
        "'{[1,2)}'::int4multirange": "{[1,2)}",
    }
    with closing(open_database(postgresql.create_database("").url)) as database:
        assert {sql: database.run(f"SELECT {sql}").rows[0][0] for sql in expected} == expected


def test_postgres_floats_keep_their_digits(postgresql):
    url = postgresql.create_database("").url + "?options=-c%20extra_float_digits%3D0"
    with closing(open_database(url)) as database:
        assert database.run("SELECT 0.1::float8 + 0.2").rows == ((0.1 + 0.2,),)


def test_mysql_times_and_zero_dates(mysql_family):
    created = mysql_family.create_database(
        """SET sql_mode = ''; CREATE TABLE t (a TIME, b TIME, c TIME(3), d DATE, e DATETIME);
        INSERT INTO t VALUES ('09:30', '36:15', '-00:30:00.5', '0000-00-00', '2020-01-00')"""
    )
    with closing(open_database(created.url)) as database:
        assert database.run("SELECT * FROM t").rows == (
            ("09:30:00", "36:15:00", "-00:30:00.500", "0000-00-00", "2020-01-00 00:00:00"),
        )


def test_mysql_bits_are_integers(mysql_family):
    created = mysql_family.create_database(
        """CREATE TABLE t (flag BIT(1), byte BIT(8), mask BIT(64));
        INSERT INTO t VALUES (1, 49, ~0)"""
    )
    with closing(open_database(created.url)) as database:
        assert database.run("SELECT * FROM t").rows == ((1, 49, 2**64 - 1),)
        for template in ("max({0})", "coalesce({0}, {0})", "(SELECT {0} FROM t)"):
            sql = f"SELECT {template.format('flag')}, {template.format('mask')} FROM t"
            assert database.run(sql).rows == ((1, 2**64 - 1),)
        created.write("UPDATE t SET byte = 1")  # Sent as b"1", which is also the bytes of 49.
        with pytest.raises(QueryFailed, match="AS UNSIGNED"):
            database.run("SELECT coalesce(byte, byte) FROM t")
        assert database.run("SELECT CAST(coalesce(byte, byte) AS UNSIGNED) FROM t").rows == ((1,),)


def test_mysql_vectors_are_lists(mysql):
    if mysql.write("SELECT version()")[0][0].startswith("8."):
        pytest.skip("VECTOR needs MySQL 9")
    created = mysql.create_database(
        "CREATE TABLE t (v VECTOR(2)); INSERT INTO t VALUES (string_to_vector('[0.1, -2.5]'))"
    )
    with closing(open_database(created.url)) as database:
        assert database.run("SELECT v FROM t").rows == (([0.1, -2.5],),)
