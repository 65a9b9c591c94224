import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail, InputError
from dail_sql.text.sensitivity import is_sensitive_column, is_sensitive_value

SENSITIVE_VALUES = [
    "anna.berg@example.com",
    "078-05-1120",
    "4242 4242 4242 4242",
    "**** **** **** 4242",
    "+44 20 7946 0958",
    "(202) 555-0143",
    "DE89 3704 0044 0532 0130 00",
    "QQ123456C",
    "X1234567AB",
    "K7LMNO8821",
    "6011-ABCD-0042",
    "whsec_example",
    "9f86d081884c7d65",
    "qZxTrbWmKpLaYvNd",
    "192.0.2.7",
    "https://example.com/hooks/a",
    "12 Example Street",
    "Beispielstraße 5",
]
LABELS = [
    "Closed Won",
    "requested_by_customer",
    "1 - Prospect",
    "2019-2020",
    "10000-20000",
    "America/New_York",
    "CustomerAccountCreated",
    "iPhone 15 Pro",
    "m5.2xlarge",
    "v2.10.3",
    "FY2026-Q1",
    "invoice.payment_succeeded",
]


def create_table(make_sqlite, column, values):
    rows = ", ".join(f"('{value}')" for value in values * 30)
    return make_sqlite(f'CREATE TABLE t ("{column}" TEXT); INSERT INTO t VALUES {rows}')


def read_cache():
    files = Path(os.environ["DAIL_CACHE_DIR"], "values").iterdir()
    return "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize("value", SENSITIVE_VALUES)
def test_a_sensitive_value_reaches_neither_prompt_nor_cache(make_sqlite, value):
    path = create_table(make_sqlite, "k", [value, "a", "b", "c", "d", "e", "f"])
    assert value not in Dail(path, "any").prompt("How many rows has t?").text
    assert json.dumps(value) not in read_cache()


@pytest.mark.parametrize("value", LABELS)
def test_a_category_label_is_sent(make_sqlite, value):
    path = create_table(make_sqlite, "k", [value, "other"])
    assert f"'{value}'" in Dail(path, "any").prompt("How many rows has t?").text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, True) for name in ("API Key", "hookSig", "eml", "phone_2", "notes", "密码")),
        *((name, False) for name in ("token_type", "email_status", "secretary", "design", "key")),
    ],
)
def test_a_column_is_classified_by_name(name, expected):
    assert is_sensitive_column(name, ["alpha", "beta"]) == expected


def test_an_ambiguous_name_is_sensitive_only_with_numbers():
    assert is_sensitive_column("crd", ["A-10442", "A-10977"])
    assert not is_sensitive_column("crd", ["Visa", "Amex"])


@pytest.mark.parametrize(("email", "is_sent"), [("i || '@example.com'", False), ("NULL", True)])
def test_medical_conditions_are_sensitive_in_a_table_of_people(make_sqlite, email, is_sent):
    path = make_sqlite(
        f"""CREATE TABLE t (email TEXT, c TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 90)
        INSERT INTO t SELECT {email}, iif(i % 2, 'arthritis', 'epilepsy') FROM n"""
    )
    assert ("epilepsy" in Dail(path, "any").prompt("Count t by c").text) == is_sent


def test_free_text_is_sensitive_unless_it_is_a_title():
    sentences = ["asked us to call back after the operation"]
    assert is_sensitive_column("txt", sentences)
    assert not is_sensitive_column("title", sentences)


@given(st.emails(domains=st.just("example.com")).filter(lambda e: e.split("@")[0][-1].isalnum()))
def test_any_email_address_is_sensitive(address):
    assert is_sensitive_value(f"contact {address}")


def test_a_sensitive_value_is_linked_only_when_the_question_contains_it(make_sqlite):
    path = create_table(make_sqlite, "eml", ["Ingeborg@example.com"])
    for _ in ("sampled", "cached"):
        dail = Dail(path, "any")
        assert "t.eml = 'Ingeborg@example.com'" in dail.prompt("Find ingeborg@example.com").text
        assert "Ingeborg" not in dail.prompt("Find ingebrog@example.com").text


def test_the_knowledge_file_marks_a_column_either_way(make_sqlite, tmp_path):
    rows = ", ".join(["('gout', '0000400000')"] * 30)
    path = make_sqlite(f"CREATE TABLE t (diagnosis TEXT, gl TEXT); INSERT INTO t VALUES {rows}")
    knowledge = tmp_path / "knowledge.yaml"
    dail = Dail(path, "any", knowledge=knowledge)
    assert "diagnosis /* 'gout' */, gl)" in dail.prompt("Count t").text
    marks = (
        "tables:\n  t:\n    columns:\n      Diagnosis: {sensitive: %s}\n      gl: {sensitive: no}"
    )
    knowledge.write_text(marks % "true")
    assert "diagnosis, gl /* '0000400000' */)" in dail.prompt("Count t").text
    assert "gout" not in read_cache()
    knowledge.write_text(marks % "maybe")
    with pytest.raises(InputError, match="line 4: sensitive must be true or false"):
        dail.prompt("Count t")


@pytest.mark.parametrize("values", [True, False])
def test_json_keys_from_the_data_follow_the_privacy_rule(tmp_path, server, values):
    path = tmp_path / "teams.jsonl"
    records = [{"pay": {"anna@example.com": 1, "currency": "EUR"}}] * 2
    path.write_text("\n".join(map(json.dumps, records)))
    server.set_script("SELECT sum(pay) FROM teams", "SELECT pay.x FROM teams", "SELECT 1")
    dail = Dail(path, "any", base_url=server.url, values=values)
    assert dail.ask("Total pay of teams").rows == ((1,),)
    sent = json.dumps(server.requests)
    assert ("currency" in sent, "anna@" in sent) == (values, False)
    assert dail.run_sql('SELECT sum(pay."anna@example.com") FROM teams').rows == ((2,),)


def test_values_off_as_a_string_sends_no_value(make_sqlite):
    path = create_table(make_sqlite, "tier", ["platinum"])
    assert "platinum" in Dail(path, "any", values="on").prompt("Count t").text
    assert "platinum" not in Dail(path, "any", values="off").prompt("Count t").text


@pytest.mark.parametrize(
    "setting",
    [
        *({name: "no"} for name in ("values", "hints", "fixes", "published", "cross_domain")),
        *({name: "3"} for name in ("k", "votes", "seed", "temperature", "timeout", "max_rows")),
        *({"k": 2.5}, {"repairs": True}, {"selector": 3}, {"embedder": ""}, {"values": []}),
        {"temperature": float("nan")},
    ],
)
def test_a_setting_of_the_wrong_type_is_refused(setting):
    with pytest.raises(InputError, match=f"^`{min(setting)}` must be"):
        Dail("demo", "any", **setting)
