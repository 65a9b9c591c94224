"""A column of a view, or a generated column, inherits the sensitivity of its inputs."""

from contextlib import closing

import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache

PRIVATE_WORDS = ("hunter", "quaker", "ingeborg", "sesame")
ROWS = ", ".join(
    f"({i}, 'hunter{'ab'[i % 2]}', 'Quaker', 'Ingeborg', '{('open', 'paid')[i % 2]}')"
    for i in range(60)
)
VIEWS = {
    "expressions": "SELECT upper(st) AS ok, upper(passwd) a, lower(religion) b, g c FROM u",
    "renamed": "SELECT st AS ok, passwd AS a, upper(first_name) AS b FROM u",
    "nested": "SELECT ok, lower(a) AS z FROM renamed",
    "stars": "SELECT * FROM (SELECT st AS ok, upper(passwd) AS a FROM u) x",
    "unions": "SELECT st AS ok, st AS a FROM u UNION ALL SELECT st, upper(passwd) FROM u",
    "ctes": "WITH c (a, ok) AS (SELECT upper(passwd), st FROM u) SELECT ok, a FROM c",
    "joins": """SELECT x.st AS ok, upper(y.religion) AS a FROM u x JOIN u y ON x.id = y.id
        JOIN u z ON z.id = y.id WHERE x.passwd <> ''""",
    "subqueries": "SELECT st AS ok, (SELECT upper(max(y.passwd)) FROM u y) AS a FROM u",
    "recursion": """WITH RECURSIVE r (n, ok, a, b) AS (SELECT 1, st, upper(g), upper(st) FROM u
        UNION ALL SELECT n + 1, ok, a, a FROM r WHERE n < 2) SELECT ok, b FROM r""",
}
ENGINE_SQL = {
    "sqlite": """CREATE VIEW j (a, b) AS SELECT json_object('z', passwd), json_array(g) FROM u;
        CREATE VIEW e AS SELECT x.value AS a FROM u, json_each(json_array(passwd)) x""",
    "duckdb": """CREATE VIEW j AS SELECT {'z': passwd} a, [passwd] b, to_json(u) ->> 'g' c FROM u;
        CREATE VIEW p (a) AS SELECT upper(COLUMNS('pas.*')) FROM u;
        CREATE VIEW q AS SELECT upper(#2) AS a FROM u;
        CREATE VIEW r AS SELECT upper(b) AS z FROM u AS x (a, b);
        CREATE VIEW s AS SELECT * REPLACE (upper(passwd) AS st) FROM u;
        CREATE VIEW t AS SELECT upper(passwd) AS a, lower(a) AS b FROM u;
        CREATE MACRO f() AS (SELECT max(passwd) FROM u);
        CREATE VIEW m AS SELECT f() AS a FROM u""",
    "postgresql": """CREATE VIEW j AS SELECT json_build_object('z', passwd) a, ARRAY[passwd] b,
          to_json(u) ->> 'g' c FROM u;
        CREATE MATERIALIZED VIEW p AS SELECT passwd AS a FROM u;
        CREATE VIEW q AS SELECT x.a, y.b FROM u, unnest(ARRAY[passwd]) x (a),
          LATERAL (SELECT upper(religion) AS b) y;
        CREATE FUNCTION f() RETURNS text STABLE LANGUAGE sql AS 'SELECT max(passwd) FROM u';
        CREATE VIEW m AS SELECT f() AS a FROM u""",
}
MYSQL_SQL = "CREATE VIEW j AS SELECT json_object('z', passwd) a, json_array(g) b FROM u"


@pytest.fixture(scope="module")
def url(create_database, engine):
    storage = "VIRTUAL" if engine == "duckdb" else "STORED"
    return create_database(
        f"""CREATE TABLE u (id INT PRIMARY KEY, passwd VARCHAR(20), religion VARCHAR(20),
          first_name VARCHAR(20), st VARCHAR(20),
          g VARCHAR(20) GENERATED ALWAYS AS (upper(passwd)) {storage},
          ok VARCHAR(20) GENERATED ALWAYS AS (upper(st)) {storage});
        INSERT INTO u (id, passwd, religion, first_name, st) VALUES {ROWS};
        {"".join(f"CREATE VIEW {name} AS {sql};" for name, sql in VIEWS.items())}
        {ENGINE_SQL.get(engine, MYSQL_SQL)}"""
    ).url


pytestmark = pytest.mark.usefixtures("cache_directory")


def find_private_words(text):
    return [word for word in PRIVATE_WORDS if word in text.lower()]


def test_a_derived_column_has_labels_only_if_its_inputs_are_shareable(url, cache_directory):
    with closing(open_database(url)) as database:
        linker = LinkerCache(database, values=True).get_linker()
    labels = linker.values.labels
    assert [element for element in labels if find_private_words(repr(labels[element]))] == []
    for name in ("u", *VIEWS):
        assert {v.lower() for v in linker.profiles[name].columns["ok"].labels} == {"open", "paid"}
    cached = b"".join(path.read_bytes() for path in cache_directory.iterdir()).lower()
    assert (b"paid" in cached, b"hunter" in cached, b"quaker" in cached) == (True, False, False)
    assert ("renamed", "a") not in linker.values.samples


def test_a_view_inherits_from_a_table_that_is_not_included(url):
    with Dail(url, "any", include=["renamed", "nested"]) as dail:
        text = dail.prompt("Count the rows of renamed and nested").text
    assert "paid" in text
    assert find_private_words(text) == []


def test_a_json_member_inherits_only_from_its_own_path(make_sqlite):
    rows = ", ".join(["""('{"os": "ios", "pin": "sesame"}')"""] * 30)
    path = make_sqlite(
        f"""CREATE TABLE t (doc TEXT); INSERT INTO t VALUES {rows};
        CREATE VIEW v AS SELECT upper(doc ->> 'os') AS a, doc ->> '$.pin' AS b,
          substr(doc, 20) AS c FROM t"""
    )
    with Dail(path, "any") as dail:
        text = dail.prompt("Count v by a").text
    assert "IOS" in text
    assert find_private_words(text) == []


def test_a_lookup_returns_no_derived_value(url):
    with Dail(url, "any") as dail:
        texts = [dail.describe_table("expressions")]
        texts += [dail.search_values(text, "") for text in ("hunt", "quak", "paid")]
    assert "PAID" in texts[0]
    assert find_private_words(" ".join(texts)) == []


def test_a_view_that_cannot_be_analyzed_has_no_labels(make_sqlite):
    rows = ", ".join(["('sesame')"] * 30)
    path = make_sqlite(
        f"""CREATE TABLE t (pwd TEXT); INSERT INTO t VALUES {rows};
        CREATE VIEW v (a) AS VALUES {", ".join(["((SELECT pwd FROM t))"] * 30)}"""
    )
    with closing(open_database(path)) as database:
        profiles = LinkerCache(database, values=True).get_linker().profiles
    assert (profiles["v"].columns["a"].is_sensitive, "sesame" in repr(profiles)) == (True, False)
