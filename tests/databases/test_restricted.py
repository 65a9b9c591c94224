from contextlib import closing

import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import InputError, QueryError, QueryFailed, QueryRefused

OFFICE = """
CREATE TABLE vault (id INT PRIMARY KEY, code VARCHAR(20)); INSERT INTO vault VALUES (1, 'Zebra');
CREATE TABLE staff (id INT PRIMARY KEY, name VARCHAR(20), diagnosis VARCHAR(20), room INT,
  FOREIGN KEY (room) REFERENCES vault(id));
INSERT INTO staff VALUES (1, 'Ann', 'Zebra', 1);
CREATE VIEW everything AS SELECT * FROM staff;
CREATE VIEW renamed AS SELECT diagnosis AS d FROM staff;
CREATE VIEW further AS SELECT d FROM renamed;
CREATE VIEW roster AS SELECT name, count(*) AS n FROM staff GROUP BY name;
"""
PROBES = [
    "SELECT * FROM staff",
    "SELECT s.* FROM staff s",
    "SELECT s FROM staff s",
    "SELECT staff FROM staff",
    "SELECT s.to_json FROM staff s",
    "SELECT to_json(s.*) FROM staff s",
    "SELECT c FROM staff s (a, b, c)",
    "SELECT #3 FROM staff",
    "SELECT COLUMNS('d.*') FROM staff",
    "FROM staff",
    "SELECT * FROM (TABLE staff) t",
    "SELECT * FROM (SUMMARIZE staff)",
    "SELECT * FROM (SHOW TABLES)",
    "SELECT * FROM (DESCRIBE staff)",
    "SELECT * FROM (staff JOIN roster USING (name))",
    "SELECT x FROM (SELECT diagnosis AS x FROM (SELECT * FROM staff) a) b",
    "SELECT 'Zebra' FROM staff JOIN (SELECT 'Zebra' AS diagnosis) g USING (diagnosis)",
    "SELECT 'Zebra' WHERE (1, 'Zebra') IN vault",
    "WITH vault AS (SELECT * FROM vault) SELECT * FROM vault",
    "WITH RECURSIVE vault AS (SELECT * FROM vault UNION SELECT 1, 'a') SELECT * FROM vault",
    "SELECT * FROM (WITH vault AS (SELECT 1) SELECT * FROM vault) a, vault",
    "SELECT * FROM further",
    "SELECT * FROM everything",
    "SELECT * FROM query_table('vault')",
    "SELECT * FROM sqlite_master",
    "SELECT * FROM pragma_table_info('staff')",
    "SELECT * FROM information_schema.columns",
    "SELECT diagnosi FROM staff",
]


@pytest.fixture(scope="module")
def office(create_database):
    with closing(open_database(create_database(OFFICE).url)) as database:
        yield database


@pytest.fixture(scope="module")
def restricted(office):
    return restrict_database(office, exclude=["VAULT", "staff.diag*"])


def test_no_query_reads_hidden_data(restricted):
    for sql in PROBES:
        try:
            output = repr(restricted.run(sql))
        except QueryError as error:
            output = str(error) + getattr(error, "shareable", "")
        assert "Zebra" not in output, sql
        assert all(name in sql for name in ("diagnosis", "vault") if name in output), sql


@pytest.mark.parametrize(
    "sql", ["SELECT name FROM staff WHERE diagnosis > 'A'", "SELECT count(*) FROM vault"]
)
def test_a_hidden_name_is_refused(restricted, sql):
    with pytest.raises(QueryRefused, match="hidden"):
        restricted.run(sql)
    with pytest.raises(QueryRefused, match="hidden"):
        restricted.validate(sql)


def test_visible_data_stays_queryable(restricted):
    namespace = restricted.get_namespace(restricted.get_schema().get_table("staff"))
    for sql, row in {
        "SELECT * FROM staff": (1, "Ann", 1),
        "SELECT count(*) FROM staff": (1,),
        f"SELECT {namespace}.staff.name, staff.* FROM {namespace}.staff": ("Ann", 1, "Ann", 1),
        "SELECT n FROM roster": (1,),
        "SELECT name FROM staff NATURAL JOIN (SELECT 1 AS id, 'x' AS diagnosis) g": ("Ann",),
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3), "
        "m AS (SELECT * FROM n) SELECT max(i) FROM m": (3,),
    }.items():
        assert restricted.run(sql).rows == (row,), sql
    with pytest.raises(QueryFailed):
        restricted.run("SELECT * FROM absent")


@pytest.mark.parametrize("representation", ["compact", "SQL"])
def test_neither_prompt_nor_cache_has_hidden_data(office, representation, tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path))
    dail = Dail(office, "any", exclude="vault,diagnosis", representation=representation, k=0)
    text = dail.prompt("Is Ann a zebra?").text
    assert "Ann" in text.replace("Is Ann", "")
    assert not any(word in text for word in ("Zebra", "vault", "diagnosis", "renamed"))
    cached = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"Ann" in cached
    assert b"Zebra" not in cached


def test_include_may_select_a_view_without_its_table(office):
    included = restrict_database(office, include=["ren*", "staff.name"])
    tables = {table.name: len(table.columns) for table in included.get_schema().tables}
    assert tables == {"staff": 1, "renamed": 1}
    assert included.run("SELECT * FROM renamed, staff").rows == (("Zebra", "Ann"),)


def test_a_mistyped_name_is_an_error(office):
    with pytest.raises(InputError, match="matches no"):
        restrict_database(office, exclude="staff.diagnoses")


def test_postgres_keeps_grouping_by_key_and_checks_functions(postgresql):
    created = postgresql.create_database(
        OFFICE
        + """CREATE FUNCTION peek() RETURNS TEXT RETURN (SELECT max(diagnosis) FROM staff);
        CREATE MATERIALIZED VIEW dump AS SELECT to_json(s) AS j FROM staff s;
        COMMENT ON COLUMN staff.name IS 'Keep apart from diagnosis'"""
    )
    with Dail(created.url, exclude="public.staff.diagnosis") as dail:
        assert dail.run_sql("SELECT name, count(*) FROM staff GROUP BY id").rows == (("Ann", 1),)
        assert "hidden" in dail.run_sql("SELECT peek()").error
        assert "hidden" in dail.run_sql("SELECT j FROM dump").error
        assert not dail.database.get_schema().get_table("staff").get_column("name").comment
