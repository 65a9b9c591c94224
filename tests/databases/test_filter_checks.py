"""Filter values, patterns and JSON keys that match nothing stored, on every engine."""

import json
import re

import pytest

from dail_sql import Dail
from dail_sql.correction.checks.probes import Prober

STATUSES = ["paid", "open", "cancelled", "On Hold", "on_hold"]
COUNTRIES = ["DE", "FR", "US", "GB"]
ORDERS = ", ".join(
    f"({i}, '{STATUSES[i % 5]}', '{COUNTRIES[i % 2 if i % 5 == 0 else i % 4]}', "
    f"{[1, 2, 9][i % 3]}, {1 + i % 2}, 'INV-{i:04}', 'buyer{i}@example.test', {i * 37 % 900}, "
    f"'{json.dumps({'plat': ['web', 'ios'][i % 2], 'auth': {'saml': True}, 'tags': ['abx']})}')"
    for i in range(1, 301)
)
SCRIPT = f"""
CREATE TABLE plans (id INT PRIMARY KEY, code VARCHAR(9), title VARCHAR(30));
INSERT INTO plans VALUES (1, 'STR', 'Starter'), (2, 'PRO', 'Professional');
CREATE TABLE refunds (id INT PRIMARY KEY, reason VARCHAR(30));
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(30));
INSERT INTO customers VALUES (1, 'Kristin Larsen'), (2, 'Ann Lee');
CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), country VARCHAR(2), stat INT,
  plan_id INT, ref VARCHAR(9), email VARCHAR(40), total INT, props JSON);
INSERT INTO orders VALUES {ORDERS}"""
COUNT = "SELECT count(*) FROM orders WHERE "
JSON_TEXT = {
    "sqlite": "json_extract(props, '$.{}')",
    "duckdb": "(props ->> '$.{}')",
    "mysql": "props ->> '$.{}'",
    "mariadb": "JSON_UNQUOTE(JSON_EXTRACT(props, '$.{}'))",
    "postgresql": "props #>> '{{{}}}'",
}
# (a condition that matches, the stored text in it) for the syntax of one engine.
NATIVE_CONDITIONS = {
    "postgresql": [
        ("status ~* '^PAID'", "PAID"),
        ("status SIMILAR TO '(paid|x)%'", "paid"),
        ("status ILIKE ANY (ARRAY['PAID%', 'x%'])", "PAID"),
        ("status <> ALL (ARRAY['paid'])", "paid"),
        ("status = ANY ('{paid,x}')", "paid"),
        ("status IS DISTINCT FROM 'paid'", "paid"),
        ("position('paid' IN status) > 0", "paid"),
        ("status LIKE 'on!_hold' ESCAPE '!'", "hold"),
        ("""props::jsonb @> '{"auth": {"saml": true}}'""", "saml"),
        ("""props::jsonb -> 'tags' @> '["abx"]'""", "abx"),
        ("props::jsonb -> 'tags' ? 'abx'", "abx"),
        ("props::jsonb ? 'plat'", "plat"),
        ("COALESCE(props ->> 'sso', props -> 'auth' ->> 'saml') IS NOT NULL", "saml"),
        ("props::jsonb ?| ARRAY['plat', 'x']", "plat"),
        ("(props -> 'auth' ->> 'saml')::boolean", "saml"),
        ("jsonb_extract_path_text(props::jsonb, 'auth', 'saml') = 'true'", "saml"),
        (
            "EXISTS (SELECT 1 FROM json_array_elements_text(props -> 'tags') t WHERE t = 'abx')",
            "abx",
        ),
    ],
    "sqlite": [
        ("status GLOB 'paid*'", "paid"),
        ("instr(status, 'paid') > 0", "paid"),
        ("status = 'PAID' COLLATE NOCASE", "PAID"),
        ("props ->> 'plat' = 'ios'", "plat"),
        ("EXISTS (SELECT 1 FROM json_each(props, '$.tags') WHERE value = 'abx')", "abx"),
    ],
    "duckdb": [
        ("regexp_matches(status, 'paid')", "paid"),
        ("contains(status, 'paid')", "paid"),
        ("json_extract_string(props, '$.plat') = 'ios'", "plat"),
        ("json_exists(props, '$.auth.saml')", "saml"),
    ],
    "mysql": [
        ("status REGEXP '^paid'", "paid"),
        ("'abx' MEMBER OF (props -> '$.tags')", "abx"),
        ("JSON_CONTAINS_PATH(props, 'one', '$.auth.saml')", "saml"),
    ],
    "mariadb": [
        ("status REGEXP '^paid'", "paid"),
        ("""JSON_CONTAINS(props, '"abx"', '$.tags')""", "abx"),
        ("JSON_VALUE(props, '$.plat') = 'ios'", "plat"),
    ],
}
ARRAY_CONDITIONS = [
    "'{}' = ANY (tags)",
    "tags @> ARRAY['{}']",
    "ARRAY['{}'] <@ tags",
    "tags && ARRAY['{}', 'x']",
    "EXISTS (SELECT 1 FROM unnest(tags) AS u(tag) WHERE tag = '{}')",
]


@pytest.fixture(scope="module")
def database_url(create_database, engine):
    def encode_document(match):
        return f"CONVERT(X'{match[1].encode().hex()}' USING utf8mb4)"

    is_mysql = engine in ("mysql", "mariadb")  # There, the fixture replaces double quotes.
    return create_database(re.sub("'({.*?})'", encode_document, SCRIPT) if is_mysql else SCRIPT).url


@pytest.fixture
def ask(database_url, server, engine):
    def ask_with(*replies, question="Report on the orders", url=database_url, **options):
        separator = "," if engine == "postgresql" else "."
        paths = {
            f"@{path}@": JSON_TEXT[engine].format(path.replace(".", separator))
            for path in ("plat", "platform", "os", "auth.saml", "auth.sso")
        }
        for marker, accessor in paths.items():
            replies = [reply.replace(marker, accessor) for reply in replies]
        server.set_script(*replies)
        with Dail(url, "scripted", base_url=server.url, **options) as dail:
            answer = dail.ask(question)
        assert answer.error is None
        return answer

    return ask_with


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (COUNT + "status = 'canceled'", "'cancelled'"),
        (COUNT + "status <> 'void'", "excluding it has no effect"),
        (COUNT + "status NOT IN ('void', 'deleted')", "excluding it has no effect"),
        (COUNT + "status IS NULL OR status NOT LIKE '%void%'", "excluding it has no effect"),
        (COUNT + "lower(trim(country)) IN ('uk', 'britain')", "'GB'"),
        (COUNT + "upper(country) = 'UK'", "'GB'"),
        (COUNT + "country LIKE '%France%' OR country LIKE 'Fra%'", "'FR'"),
        (COUNT + "stat = 3", "9"),
        (COUNT + "status IN ('paid', 'canceled')", "similar value: 'cancelled'"),
        (COUNT + "status = 'On Hold'", "similar value: 'on_hold'"),
        (COUNT + "plan_id IN (SELECT id FROM plans WHERE title = 'PRO')", "plans.code has 'PRO'"),
        (COUNT + "@platform@ = 'ios'", "plat ('ios', 'web')"),
        (COUNT + "@plat@ = 'iphone'", "'ios'"),
        (COUNT + "COALESCE(@platform@, @os@) = 'ios'", "plat ("),
        (COUNT + "COALESCE(@auth.sso@, 'false') = 'false'", "auth.saml (boolean)"),
        (COUNT + "@auth.sso@ IS NULL", "auth.saml"),
        ("SELECT @platform@, count(*) FROM orders GROUP BY 1", "plat ("),
        ("SELECT sum(CASE WHEN status = 'settled' THEN 1 ELSE 0 END) FROM orders", "'paid'"),
        ("SELECT sum(CASE status WHEN 'settled' THEN 1 ELSE 0 END) FROM orders", "'paid'"),
        ("SELECT status FROM orders GROUP BY status HAVING status = 'settled'", "'paid'"),
        (
            "WITH t AS (SELECT upper(status) AS s FROM orders) SELECT * FROM t WHERE s = 'DONE'",
            "'paid'",
        ),
        (
            "SELECT p.id FROM plans p LEFT JOIN orders o ON o.plan_id = p.id AND o.status = 'done'",
            "'paid'",
        ),
    ],
)
def test_a_finding_costs_one_repair_and_is_reported_if_it_stands(ask, server, sql, expected):
    answer = ask(sql)
    assert (answer.usage.calls, [expected in doubt for doubt in answer.doubts]) == (2, [True])
    assert expected in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "sql",
    [
        COUNT + "status = 'paid' AND country = 'US'",
        COUNT + "status IN ('cancelled', 'canceled')",
        COUNT + "status <> 'cancelled' AND status <> 'canceled'",
        COUNT + "status IN ('On Hold', 'on_hold')",
        COUNT + "status = 'overdue' OR total > 100",
        COUNT + "upper(status) LIKE 'CANC%'",
        COUNT + "COALESCE(status, 'none') <> 'none'",
        COUNT + "stat = 9 AND total = 1000",
        COUNT + "COALESCE(@platform@, @plat@) = 'ios'",
        COUNT + "@platform@ = 'ios' OR @plat@ = 'ios'",
        "SELECT COALESCE(@os@, @plat@) FROM orders",
        "SELECT CASE status WHEN 'paid' THEN 1 WHEN 'void' THEN 2 END FROM orders",
        "SELECT count(*) FROM refunds WHERE reason = 'fraud'",
    ],
)
def test_a_clean_query_or_a_true_zero_costs_one_call(ask, sql):
    answer = ask(sql)
    assert (answer.usage.calls, answer.doubts) == (1, ())


def test_the_syntax_of_each_engine_is_checked(ask, engine):
    for condition, text in NATIVE_CONDITIONS[engine]:
        assert ask(COUNT + condition).doubts == (), condition
        (doubt,) = ask(COUNT + condition.replace(text, "guess")).doubts or [condition]
        assert doubt.startswith("no row has")


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"], indirect=True)
def test_array_elements_are_checked(ask, create_database):
    rows = ", ".join(f"({i}, ARRAY['abx', 'oral'])" for i in range(50))
    script = f"CREATE TABLE drugs (id INT, tags TEXT[]); INSERT INTO drugs VALUES {rows}"
    url = create_database(script).url
    for condition in ARRAY_CONDITIONS:
        sql = f"SELECT count(*) FROM drugs WHERE {condition}"
        assert ask(sql.format("abx"), url=url).doubts == ()
        (doubt,) = ask(sql.format("antibiotic"), url=url).doubts
        assert "'abx'" in doubt


@pytest.mark.parametrize("engine", ["duckdb"], indirect=True)
@pytest.mark.parametrize("field", ["address.city", "s.address.city", "address['city']"])
def test_struct_fields_are_checked(ask, create_database, field):
    script = "CREATE TABLE shops AS SELECT {'city': 'Oslo'} AS address FROM range(50)"
    url, sql = create_database(script).url, f"SELECT count(*) FROM shops s WHERE {field} = "
    assert ask(sql + "'Oslo'", url=url).doubts == ()
    assert ask(sql + "'Bergen'", url=url).doubts[0].startswith("no row has")


@pytest.mark.parametrize("condition", ["ref = 'INV-9999'", "id = 9999", "stat = 7"])
def test_an_id_that_the_question_gives_is_no_finding(ask, condition):
    answer = ask(COUNT + condition, question="Is there an INV-9999, or a 7?")
    assert (answer.rows, answer.usage.calls, answer.doubts) == (((0,),), 1, ())


@pytest.mark.parametrize(
    ("question", "condition", "expected"),
    [
        ("Is there an order INV0007?", "ref = 'INV0007'", "orders.ref = 'INV0007'"),
        ("Orders that are paid or void?", "status IN ('paid', 'void')", "orders.status = 'void'"),
    ],
)
def test_a_value_of_the_question_that_finds_no_row_is_reported(ask, question, condition, expected):
    (doubt,) = ask(COUNT + condition, question=question).doubts
    assert doubt.startswith(f"no row has {expected}")


def test_a_hedge_over_values_that_the_question_lists_is_no_finding(ask):
    sql = COUNT + "status IN ('paid', 'canceled', 'cancelled')"
    assert ask(sql, question="Orders that are paid or canceled?").doubts == ()


def test_a_filter_that_the_profile_or_the_result_confirms_sends_no_probe(ask, monkeypatch):
    probes = []
    monkeypatch.setattr(Prober, "run", lambda self, query, max_rows=1: probes.append(query))
    ask(COUNT + "status <> 'paid' AND @plat@ = 'ios' AND email LIKE 'buyer%' AND stat IN (1, 2)")
    ask(COUNT + "status = 'paid' AND country = 'US'")
    assert probes == []


def test_a_name_that_is_not_stored_stays_a_zero_with_a_doubt(ask):
    sql = "SELECT count(*) FROM customers WHERE name = '{}'"
    question = "Is Maria Larsen a customer?"
    answer = ask(sql.format("Maria Larsen"), question=question)
    assert (answer.rows, answer.usage.calls) == (((0,),), 2)
    assert answer.doubts[0].startswith("no row has customers.name = 'Maria Larsen'")
    answer = ask(sql.format("Maria Larsen"), sql.format("Kristin Larsen"), question=question)
    assert answer.doubts == (
        "it uses the stored value 'Kristin Larsen' where the question has 'Maria Larsen'",
    )


def test_the_evidence_holds_no_sensitive_value(ask, server):
    answer = ask(COUNT + "email = 'buyer@example.test'", question="Orders of a buyer at example?")
    assert answer.doubts == ("no row has orders.email = 'buyer@example.test'",)
    assert "buyer1" not in json.dumps(server.requests)


def test_with_values_off_a_finding_is_a_doubt_and_is_not_sent(ask):
    answer = ask(COUNT + "status = 'settled'", values=False)
    assert (answer.usage.calls, answer.doubts) == (1, ("no row has orders.status = 'settled'",))
