"""EXPLAIN, on every engine."""

import time
from contextlib import closing

import pytest
from servers import PASSWORD, wait_until

from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import QueryError, QueryFailed, QueryRefused, QueryTimeout
from dail_sql.sql.explain import is_explain

PEOPLE = """
CREATE TABLE people (id INT PRIMARY KEY, city VARCHAR(20), diagnosis VARCHAR(20));
INSERT INTO people VALUES (1, 'Oslo', 'measles'), (2, 'Rome', 'mumps');
CREATE INDEX IxCityDiagnosis ON people (city, diagnosis);
CREATE TABLE payroll (amount INT)
"""
REFUSED = [
    *(
        f"EXPLAIN {options} SELECT * FROM people"
        for options in (
            *("ANALYZE", "analyse", "(ANALYZE)", '("analyze")', "(FORMAT JSON, ANALYZE on)"),
            *("/**/ANALYZE/**/", "VERBOSE ANALYZE", "FORMAT=TREE ANALYZE", "(FORMAT ANALYZE)"),
            *("/*!ANALYZE*/ ANALYZE", "EXPLAIN", "FORMAT=JSON INTO @plan", "(SETTINGS)"),
            "CREATE TABLE copied AS",
        )
    ),
    *("EXPLAIN", "EXPLAIN people", "EXPLAIN FOR CONNECTION 1", "ANALYZE SELECT 1", "SELECT 1"),
    *("EXPLAIN DELETE FROM people", "EXPLAIN SELECT 1; DELETE FROM people"),
    "EXPLAIN WITH gone AS (DELETE FROM people RETURNING *) SELECT 1",
    "EXPLAIN SELECT * FROM people FOR UPDATE",
]


@pytest.fixture(scope="module")
def people(create_database):
    with closing(open_database(create_database(PEOPLE).url)) as database:
        yield database


def test_a_plan_is_returned(people, engine):
    statements = ["-- Why?\nexplain SELECT city FROM people;", "EXPLAIN (SELECT city FROM people)"]
    if engine == "sqlite":
        statements[1] = "EXPLAIN QUERY PLAN SELECT city FROM people"
    else:
        statements.append("EXPLAIN (FORMAT JSON, COSTS off) SELECT city FROM people")
    for sql in statements:
        assert is_explain(sql, people.dialect)
        assert "people" in str(people.explain(sql).rows)
        with pytest.raises(QueryRefused):
            people.run(sql)
    assert not is_explain("SELECT 'explain'", people.dialect)
    with pytest.raises(QueryFailed, match="absent"):
        people.explain("EXPLAIN SELECT absent FROM people")


def test_the_query_does_not_run(people):
    sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    assert people.explain(f"EXPLAIN {sql}", timeout=5).rows


def test_analyze_and_writes_are_refused(people):
    for sql in REFUSED:
        with pytest.raises(QueryRefused):
            people.explain(sql)
    assert people.run("SELECT count(*) FROM people").rows == ((2,),)


def test_a_plan_omits_what_is_excluded(people):
    restricted = restrict_database(people, exclude=["people.diagnosis", "payroll"])
    for options in ("", "VERBOSE"):
        for condition in ("", "WHERE id = 1", "WHERE city = 'Oslo'"):
            for columns in ("*", "count(*)", "city"):
                plan = restricted.explain(
                    f"EXPLAIN {options} SELECT {columns} FROM people {condition}"
                )
                assert plan.rows
                assert "diagnosis" not in str(plan).lower()
                assert "measles" not in str(plan)
    for query in ("SELECT diagnosis FROM people", "SELECT * FROM payroll"):
        with pytest.raises(QueryRefused):
            restricted.explain(f"EXPLAIN {query}")
    with pytest.raises(QueryError) as caught:
        restricted.explain("EXPLAIN SELECT diagnosys FROM people")
    assert "diagnosis" not in str(caught.value)


def test_a_plan_omits_policies_and_partitions_on_excluded_columns(postgresql):
    created = postgresql.create_database(
        f"""CREATE TABLE visits (id INT, ward TEXT) PARTITION BY LIST (ward);
        CREATE TABLE visits_oncology PARTITION OF visits FOR VALUES IN ('oncology');
        CREATE TABLE rooms (ward TEXT); CREATE ROLE planner LOGIN PASSWORD '{PASSWORD}';
        GRANT SELECT ON visits, rooms TO planner; ALTER TABLE visits ENABLE ROW LEVEL SECURITY;
        CREATE POLICY one_ward ON visits USING (ward = 'oncology')"""
    )
    with closing(open_database(created.url.replace("admin", "planner"))) as database:
        sql = "EXPLAIN SELECT count(*) FROM visits"
        assert "oncology" in str(database.explain(sql))
        plan = str(restrict_database(database, exclude="visits.ward").explain(sql))
    assert "Aggregate" in plan
    assert "oncology" not in plan


def test_slow_planning_stops_at_the_timeout(mysql_family):
    created = mysql_family.create_database(PEOPLE)
    slow = "SELECT * FROM (SELECT benchmark(9000000000, sha2('a', 512)) AS b) t"
    with closing(open_database(created.url)) as database:
        started = time.monotonic()
        with pytest.raises(QueryTimeout):
            database.explain(f"EXPLAIN {slow}", timeout=0.2)
        assert time.monotonic() - started < 5
        wait_until(lambda: not mysql_family.write(mysql_family.active_queries_sql))
        assert database.run("SELECT 1").rows == ((1,),)
