"""Excluded values must not be reachable through any object that is derived from them."""

import json
from contextlib import ExitStack, closing

import pytest
from click.testing import CliRunner
from servers import PASSWORD, create_file_database

from dail_sql import Dail
from dail_sql.cli import dail as dail_command
from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import InputError, QueryError, QueryRefused

SECRET = "Zebra"
PEOPLE = """
CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20), ssn VARCHAR(20));
INSERT INTO people VALUES (1, 'Ann', 'Zebra');
CREATE TABLE orders (id INT, person INT, ssn VARCHAR(20), people INT);
INSERT INTO orders VALUES (7, 1, 'public', 2);
"""
SAFE_VIEWS = [
    "SELECT name FROM people",
    "SELECT p.name, p.id * 2 AS twice, count(*) AS n FROM people p GROUP BY p.name, p.id",
    "SELECT o.*, p.name FROM orders o JOIN people p ON p.id = o.person",
    "WITH c AS (SELECT id, name FROM people) SELECT * FROM c",
    "SELECT * FROM (SELECT people.name FROM people) AS s UNION SELECT 'people'",
    "SELECT id FROM people p WHERE EXISTS (SELECT * FROM orders o WHERE o.person = p.id)",
    "SELECT * FROM orders",
]
LEAKING_VIEWS = {
    "all": [
        "SELECT * FROM people",
        "SELECT p.* FROM people p",
        "SELECT upper(x) AS y, x FROM (SELECT ssn AS x FROM people) AS s",
        "WITH c (a, b, d) AS (SELECT * FROM people) SELECT d FROM c",
        "SELECT 'Zebra' AS x FROM people NATURAL JOIN (SELECT 'Zebra' AS ssn) AS guess",
        "SELECT (SELECT p.ssn) AS x FROM people p",
        "SELECT 'ssn' AS label, ssn AS x FROM people",
        "SELECT coalesce(ssn, 'ssn') AS ssn FROM people",
    ],
    "sqlite": [
        "SELECT * FROM 'people'",
        "SELECT p.'ssn' FROM people p",
        "SELECT 'Zebra' WHERE (1, 'Ann', 'Zebra') IN people",
    ],
    "postgresql": [
        "SELECT json_agg(p ORDER BY id) FROM people p",
        "SELECT p::text FROM people p",
        "SELECT p.to_json FROM people p",
        "SELECT c FROM people p (a, b, c)",
        "SELECT name FROM people p (a, b, name)",
        "SELECT j::text FROM (people CROSS JOIN (SELECT 1) AS x) AS j",
        "TABLE people",
    ],
    "duckdb": [
        "SELECT list(p ORDER BY id) FROM people p",
        "SELECT p.to_json() FROM people p",
        "SELECT main.people FROM people",
        "SELECT #3 FROM people",
        "SELECT c FROM people p (a, b, c)",
        "SELECT COLUMNS('s.n') FROM people",
        "SELECT * EXCLUDE (id) FROM people",
        "FROM people",
        "FROM 'people'",
        "FROM query_table('peo' || 'ple')",
        "SELECT max FROM (SUMMARIZE people)",
        "SELECT v FROM (UNPIVOT people ON COLUMNS('s.n') INTO NAME k VALUE v)",
    ],
}


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda created: stack.enter_context(closing(open_database(created.url)))


def run_to_text(database, sql):
    try:
        return repr(database.run(sql).rows)
    except QueryError as error:
        return str(error)


def assert_hidden(database, exclude, queries):
    """Each query must return the secret without `exclude`, and must not with it."""
    restricted = restrict_database(database, exclude=exclude)
    for sql in queries:
        assert SECRET.lower() in repr(database.run(sql).rows).lower(), sql
        assert SECRET.lower() not in run_to_text(restricted, sql).lower(), sql
    return restricted


def get_table_names(database):
    return {table.name for table in database.get_schema().tables}


def test_only_views_of_visible_columns_remain(
    create_database, engine, connect, tmp_path, monkeypatch
):
    leaking = {f"leak{i}": sql for i, sql in enumerate(LEAKING_VIEWS["all"])}
    leaking |= {f"engine_leak{i}": sql for i, sql in enumerate(LEAKING_VIEWS.get(engine, ()))}
    leaking |= {"indirect_leak": "SELECT * FROM leak0"}
    safe = {f"safe{i}": sql for i, sql in enumerate(SAFE_VIEWS)}
    views = "".join(f"CREATE VIEW {name} AS {sql};" for name, sql in (leaking | safe).items())
    database = connect(create_database(PEOPLE + views))
    restricted = assert_hidden(
        database, "people.ssn", [f"SELECT * FROM {name}" for name in leaking]
    )
    assert get_table_names(restricted) == {"people", "orders", *safe}
    for sql in (f"SELECT * FROM {name} ORDER BY 1" for name in safe):
        assert restricted.run(sql) == database.run(sql)

    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path))
    prompt = Dail(database, "any", exclude="people.ssn", k=0).prompt("Is Ann a zebra?").text
    cached = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"Ann" in cached
    assert not any(text in prompt or text.encode() in cached for text in (SECRET, "leak"))


def test_generated_columns_follow_their_inputs(create_database, engine, connect):
    storage = "STORED" if engine == "postgresql" else "VIRTUAL"
    created = create_database(
        f"""CREATE TABLE cards (id INT CHECK (CAST(id AS CHAR(9)) <> ''), pan VARCHAR(20),
          "plain, pan" VARCHAR(20) GENERATED ALWAYS AS (replace(pan, '-', '')) {storage},
          twice INT GENERATED ALWAYS AS (id * 2) {storage});
        INSERT INTO cards (id, pan) VALUES (1, 'Ze-bra');
        CREATE VIEW plain AS SELECT "plain, pan" AS x FROM cards"""
    )
    restricted = assert_hidden(
        connect(created), "pan", ["SELECT * FROM cards", "SELECT * FROM plain"]
    )
    assert restricted.run("SELECT * FROM cards").rows == ((1, 2),)


def test_a_view_redefined_with_the_same_columns_is_checked_again(create_database, connect):
    created = create_database(PEOPLE + "CREATE VIEW labels AS SELECT name AS label FROM people")
    restricted = restrict_database(connect(created), exclude="people.ssn")
    assert restricted.run("SELECT * FROM labels").rows == (("Ann",),)
    create = "DROP VIEW labels; CREATE" if created.engine == "sqlite" else "CREATE OR REPLACE"
    created.write(f"{create} VIEW labels AS SELECT ssn AS label FROM people")
    assert "labels" not in get_table_names(restricted)


def test_a_stream_is_restricted(create_database, connect):
    restricted = restrict_database(connect(create_database(PEOPLE)), exclude="people.ssn")
    assert restricted.stream("SELECT * FROM people", lambda _, rows: list(rows)) == [(1, "Ann")]


def test_sqlite_full_text_tables_follow_their_content(tmp_path, connect):
    script = """
    CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT, body TEXT);
    CREATE VIRTUAL TABLE copied USING fts5(text);
    CREATE TRIGGER copy AFTER INSERT ON notes BEGIN INSERT INTO copied VALUES (new.body); END;
    INSERT INTO notes VALUES (4711, 'Plan', 'Zebra');
    CREATE VIRTUAL TABLE search USING fts5(body, content = 'notes', content_rowid = id);
    CREATE VIRTUAL TABLE search4 USING fts4(content="notes");
    CREATE VIRTUAL TABLE titles USING fts5(title, content=notes);
    INSERT INTO search (search) VALUES ('rebuild');
    CREATE VIRTUAL TABLE terms USING fts5vocab('search', 'row');
    CREATE VIEW shadow AS SELECT c0 FROM copied_content;
    CREATE VIEW marked AS SELECT highlight(copied, 0, '', '') FROM copied;
    CREATE VIEW numbers AS SELECT rowid AS n FROM notes;
    """
    database = connect(create_file_database("sqlite", tmp_path, script))
    names = ("search", "search4", "terms", "copied", "shadow", "marked")
    queries = [f"SELECT * FROM {name}" for name in names]
    restricted = assert_hidden(database, "notes.body", queries)
    assert get_table_names(restricted) == {"notes", "titles", "numbers"}
    assert get_table_names(assert_hidden(database, "notes", queries)) == set()
    assert_hidden(database, "copied.text", queries[3:])
    assert get_table_names(restrict_database(database, exclude="notes.id")).isdisjoint(
        {"search", "titles", "numbers"}
    )


def test_duckdb_macros_are_checked_where_they_expand(tmp_path, connect):
    script = """
    CREATE TABLE old AS SELECT 1 AS id, '' AS ssn; CREATE MACRO unbound() AS (SELECT ssn FROM old);
    ALTER TABLE old DROP ssn; CREATE VIEW expanded AS SELECT unbound() FROM people;
    CREATE MACRO whole() AS (SELECT list(p) FROM people p);
    CREATE MACRO outer_macro() AS whole();
    CREATE MACRO any_table(t) AS TABLE FROM query_table(t);
    CREATE VIEW dynamic AS FROM any_table('peo' || 'ple');
    CREATE MACRO first_name() AS (SELECT min(name) FROM people);
    CREATE MACRO twice(x) AS x * 2; CREATE VIEW doubled AS SELECT twice(id) FROM people;
    """
    queries = ["FROM expanded", "FROM dynamic", "SELECT whole()", "SELECT outer_macro()"]
    database = connect(create_file_database("duckdb", tmp_path, PEOPLE + script))
    restricted = assert_hidden(database, "people.ssn", [*queries, "SELECT unbound() FROM people"])
    assert restricted.run("SELECT first_name(), * FROM doubled").rows == (("Ann", 2),)


def test_postgres_functions_must_name_visible_columns(postgresql, connect):
    script = """
    CREATE FUNCTION f_table() RETURNS SETOF people LANGUAGE sql AS 'TABLE people';
    CREATE FUNCTION f_agg() RETURNS json LANGUAGE sql
      AS 'SELECT json_agg(p ORDER BY id) FROM people p';
    CREATE FUNCTION f_record() RETURNS text LANGUAGE plpgsql
      AS 'DECLARE r record; BEGIN SELECT * INTO r FROM people; RETURN r::text; END';
    CREATE FUNCTION f_assign() RETURNS text LANGUAGE plpgsql
      AS 'DECLARE r text; BEGIN r := p::text FROM people p; RETURN r; END';
    CREATE FUNCTION f_dynamic() RETURNS text LANGUAGE plpgsql
      AS $$DECLARE r text; BEGIN EXECUTE 'SELECT ssn FROM people' INTO r; RETURN r; END$$;
    CREATE MATERIALIZED VIEW m_dynamic AS SELECT f_dynamic();
    CREATE MATERIALIZED VIEW m_xml AS SELECT table_to_xml('people', true, true, '')::text;
    CREATE FUNCTION f_operator(int) RETURNS text RETURN f_record();
    CREATE OPERATOR !!! (RIGHTARG = int, FUNCTION = f_operator);
    CREATE MATERIALIZED VIEW m_operator AS SELECT !!! 1;
    CREATE FUNCTION f_name(int) RETURNS text LANGUAGE plpgsql AS 'DECLARE
      n people.name%TYPE; BEGIN SELECT name INTO STRICT n FROM people WHERE id = $1; RETURN n; END';
    CREATE FUNCTION f_label() RETURNS json LANGUAGE sql
      AS $$SELECT json_build_object('p', p) FROM people p$$;
    CREATE MATERIALIZED VIEW m_empty AS SELECT ssn AS x FROM people WITH NO DATA;
    CREATE FUNCTION f_empty() RETURNS text RETURN (SELECT x FROM m_empty);
    CREATE VIEW letters AS SELECT p.id, t.letter
      FROM people p, regexp_split_to_table(p.name, '') AS t (letter);
    CREATE FUNCTION f_count() RETURNS bigint RETURN (SELECT count(*) FROM people);
    """
    queries = [f"SELECT f_{name}()" for name in ("table", "agg", "record", "assign", "label")]
    queries += [f"SELECT * FROM m_{name}" for name in ("dynamic", "xml", "operator")]
    queries += ["SELECT name FROM (people CROSS JOIN (SELECT 1) AS x) AS j (a, b, name)"]
    restricted = assert_hidden(
        connect(postgresql.create_database(PEOPLE + script)), "people.ssn", queries
    )
    assert get_table_names(restricted) == {"people", "orders", "letters"}
    with pytest.raises(QueryRefused, match="hidden"):
        restricted.run("SELECT f_empty()")  # Its view is not in the schema.
    assert restricted.run("SELECT f_name(1), f_count()").rows == (("Ann", 1),)


def test_postgres_inheritance_and_partitions_in_both_directions(postgresql, connect):
    created = postgresql.create_database(
        """CREATE TABLE people (name text, ssn text); CREATE TABLE taxed (ssn text);
        CREATE TABLE bosses () INHERITS (people, taxed); CREATE TABLE interns () INHERITS (people);
        INSERT INTO bosses VALUES ('Ann', 'Zebra');
        CREATE TABLE events (tenant text, note text) PARTITION BY LIST (tenant);
        CREATE TABLE events_a PARTITION OF events FOR VALUES IN ('a');
        INSERT INTO events VALUES ('a', 'Zebra');
        CREATE VIEW notes AS SELECT note FROM events_a;
        CREATE VIEW tenants AS SELECT tenant FROM events_a"""
    )
    database = connect(created)
    family = [f"SELECT * FROM {name}" for name in ("people", "bosses", "taxed")]
    for pattern in ("people", "people.ssn", "bosses.ssn", "taxed.ssn"):
        assert_hidden(database, pattern, family)
    assert "interns" in get_table_names(assert_hidden(database, "bosses", family))
    events = ["SELECT * FROM events", "SELECT * FROM notes"]
    for pattern in ("events", "events_a", "events_?.note"):
        assert_hidden(database, pattern, events)
    assert "tenants" in get_table_names(assert_hidden(database, "events.note", events))


@pytest.mark.parametrize("product", ["mysql", "mariadb"])
def test_mysql_code_that_the_account_cannot_read_is_hidden(product, request):
    server = request.getfixturevalue(product)
    created = server.create_database(
        PEOPLE
        + """CREATE VIEW renamed AS SELECT ssn AS x FROM people;
        CREATE FUNCTION peek() RETURNS TEXT READS SQL DATA RETURN (SELECT max(ssn) FROM people);
        CREATE FUNCTION first_name() RETURNS TEXT READS SQL DATA BEGIN DECLARE n TEXT;
          SELECT min(name) INTO n FROM people; RETURN n; END;
        CREATE VIEW calling AS SELECT peek() AS x; CREATE VIEW nested AS SELECT x FROM renamed"""
    )
    name = created.url.rpartition("/")[2]
    grants = {
        "reader": ([f"SELECT, EXECUTE ON {name}.*"], ["* FROM renamed", "peek()"]),
        "viewer": (
            [f"SELECT, SHOW VIEW ON {name}.{table}" for table in ("people", "calling", "nested")],
            ["* FROM calling", "* FROM nested"],
        ),
    }
    for role, (privileges, selections) in grants.items():
        account = f"{role}_{name}@'127.0.0.1'"
        created.write(f"CREATE USER {account} IDENTIFIED BY '{PASSWORD}'")
        for privilege in privileges:
            created.write(f"GRANT {privilege} TO {account}")
        with closing(open_database(server.url(name, f"{role}_{name}"))) as database:
            restricted = assert_hidden(database, "people.ssn", [f"SELECT {s}" for s in selections])
            assert not any(table.is_view for table in restricted.get_schema().tables)
    with closing(open_database(created.url)) as database:
        restricted = assert_hidden(database, "people.ssn", ["SELECT peek()"])
        assert restricted.run("SELECT first_name()").rows == (("Ann",),)


def test_an_unparsed_query_runs_only_if_it_names_nothing_restricted(tmp_path, connect):
    restricted = restrict_database(
        connect(create_file_database("duckdb", tmp_path, PEOPLE)), exclude="people.ssn"
    )
    assert restricted.run("TABLE orders").rows == ((7, 1, "public", 2),)
    for sql in ("TABLE people", "SUMMARIZE 'people'", "SUMMARIZE FROM query_table('p' || 'eople')"):
        with pytest.raises(QueryRefused, match="could not be analyzed"):
            restricted.run(sql)


NAMES = """CREATE TABLE "pay.roll" (id, "Salary [EUR]", "Salary E", "net, paid", "a.b");
INSERT INTO "pay.roll" VALUES (1, 2, 3, 4, 5)"""


@pytest.mark.parametrize(
    ("parameter", "pattern", "expected"),
    [
        ("exclude", "salary [eur]", (1, 4, 5)),
        ("exclude", "*.Salary [EUR]", (1, 4, 5)),
        ("exclude", "net, paid", (1, 2, 3, 5)),
        ("exclude", "id, pay.roll.a.b", (2, 3, 4)),
        ("include", "pay.roll.Salary [EUR]", (2,)),
        ("include", "*.Salary [A-F]", (3,)),
    ],
)
def test_a_pattern_matches_a_name_literally(parameter, pattern, expected, tmp_path, connect):
    restricted = restrict_database(
        connect(create_file_database("sqlite", tmp_path, NAMES)), **{parameter: pattern}
    )
    assert restricted.run('SELECT * FROM "pay.roll"').rows == (expected,)


def test_a_mistyped_name_with_brackets_is_an_error(tmp_path, connect):
    with pytest.raises(InputError, match="matches no"):
        restrict_database(
            connect(create_file_database("sqlite", tmp_path, NAMES)), exclude="Salary [USD]"
        )


@pytest.mark.parametrize(("flags", "expected"), [([], [1, 7]), (["--exclude", "id"], [1])])
def test_the_flag_adds_to_the_config_file_and_the_variable(flags, expected, tmp_path):
    created = create_file_database("sqlite", tmp_path, PEOPLE)
    (config := tmp_path / "config.toml").write_text('exclude = "ssn"')
    result = CliRunner().invoke(
        dail_command,
        ["sql", created.url, "SELECT * FROM orders", "--format", "json", *flags],
        env={"DAIL_CONFIG": str(config), "DAIL_EXCLUDE": "orders.people"},
    )
    assert sorted(json.loads(result.stdout)["rows"][0]) == expected
