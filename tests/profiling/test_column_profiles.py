"""What counts as a sentinel, a date, a label or a lookup table, and what does not."""

import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.profiling.documents import profile_documents
from dail_sql.profiling.sampling import count_values
from dail_sql.profiling.scalars import profile_scalars, round_range
from dail_sql.schema import Column

BIRTHDAYS = [f"{year}-03-15" for year in range(1950, 2000)]


def profile_values(name, type_name, values):
    return profile_scalars(Column(name, type_name), count_values(list(map(str, values))), None)


def profile_json(documents):
    return profile_documents(Column("doc", "json"), list(map(json.dumps, documents)), None)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("wait", [*range(140), *[999] * 9], ["999"]),
        ("wait", [*range(140), *[999, 9999, -1] * 9], ["-1", "999", "9999"]),
        ("age", [*range(96), *[99] * 20], ["99"]),
        ("temp", [*range(-30, 40), *[-999.0] * 5], ["-999.0"]),
        ("score", [*range(100)] * 5, []),
        ("score", [*range(1000)] * 3, []),
        ("margin", [*range(-5, 20)] * 5, []),
        ("trend", [-1, 0, 1] * 30, []),
        ("floor", [*range(-1, 9)] * 5, []),
        ("fee", [49, 199, 299, 999] * 9, []),
        ("born", [*BIRTHDAYS, *["1900-01-01"] * 3], ["1900-01-01"]),
        ("born", [*BIRTHDAYS, "1970-01-01"] * 3, []),
        ("born", [*BIRTHDAYS, *["1970-01-01"] * 40], ["1970-01-01"]),
        ("born", [*BIRTHDAYS, "0000-00-00"], ["0000-00-00"]),
        ("closed_at", [*range(1_700_000_000, 1_700_000_030), 0], ["0"]),
        ("region", ["NA", "EU", "none", "N/A"] * 9, ["N/A"]),
    ],
)
def test_only_a_value_apart_from_the_others_is_a_sentinel(name, values, expected):
    assert sorted(profile_values(name, "", values).sentinels) == expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("k", range(20240101, 20240120), "YYYYMMDD"),
        ("mth", [202401, 202402], "YYYYMM"),
        ("k", range(1_700_000_000_000, 1_730_000_000_000, 10**9), "Unix milliseconds"),
        ("k", range(1_700_000_000, 1_700_000_050), ""),
        ("phone", range(1_300_000_001, 1_900_000_000, 10**7), ""),
        ("k", range(200_000, 200_100), ""),
        ("days", range(40), ""),
    ],
)
def test_a_date_stored_as_an_integer_is_recognized(name, values, expected):
    assert profile_values(name, "int", values).date_format == expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("CheckIn", [f"{day}-OCT-10" for day in range(10, 31)], "DD-Mon-YY"),
        ("due_date", ["12/31/24", "01/15/25"], "MM/DD/YY"),
        ("due_date", ["2024-12-31", "12/31/2024"], "YYYY-MM-DD or MM/DD/YYYY"),
        ("release", [f"1.2.{patch}" for patch in range(10, 31)], ""),
    ],
)
def test_short_years_and_mixed_formats_are_recognized(name, values, expected):
    assert profile_values(name, "text", values).date_format == expected


@pytest.mark.parametrize(
    ("name", "type_name", "values"),
    [
        ("pin", "int", [7391, 2846]),
        ("ssn", "int", [78051120, 219099999]),
        ("k", "bigint", [219099999, 457555462]),
        ("k", "text", ["HIV-NEG", "HIV-POS"]),
        ("k", "text", ["Heterosexual", "Bisexual", "Declined"]),
        ("hiv_status", "text", ["Y", "N"]),
        ("first_name", "text", ["Ann", "Ben"]),
    ],
)
def test_a_private_column_has_no_labels_or_range(name, type_name, values):
    profile = profile_values(name, type_name, values * 30)
    assert (list(profile.labels), profile.value_range) == ([], None)


def test_single_entries_beside_a_default_are_not_labels():
    values = [*["standard"] * 200, *(f"ask for {letter}" for letter in "abcdefgh")]
    assert profile_values("handling", "text", values).labels == ["standard"]


def test_the_keys_of_a_map_are_data():
    profile = profile_json({"roles": {f"user {i % 150}": "admin"}} for i in range(600))
    assert [path.keys for path in profile.json_paths] == [("roles",), ("roles", "*")]


def test_a_truncated_document_contributes_its_complete_members():
    profile = profile_documents(Column("doc", "json"), ['{"os": "ios", "log": "cut of'] * 20, None)
    assert [path[:3] for path in profile.json_paths] == [(("os",), "string", ["ios"])]


@pytest.mark.parametrize(
    ("table", "labels", "is_lookup"),
    [
        ("order_status (id, name)", ["Closed Won", "Closed Lost"], True),
        ("customer_type (id, name)", ["Retail", "Trade"], True),
        ("icd (cd, descr)", ["Sepsis", "Heart failure"], True),
        ("patients (id, name)", ["Ingeborg", "Thaddeus"], False),
        ("dim_customer_v2 (id, name)", ["Acme", "Globex"], False),
        ("useracct (code, name)", ["Ingeborg", "Thaddeus"], False),
        ("wrestlers (code, name)", ["Ingeborg", "Thaddeus"], False),
        ("t (id, name)", ["Ingeborg", "Thaddeus"], False),
        ("t (code, name)", ["Ingeborg Lind", "Thaddeus Crane"], False),
        ("mail_type (id, name)", ["a@example.com", "b@example.com"], False),
    ],
)
def test_a_small_table_is_a_lookup_only_with_evidence(make_sqlite, table, labels, is_lookup):
    rows = ", ".join(map(repr, enumerate(labels)))
    path = make_sqlite(f"CREATE TABLE {table}; INSERT INTO {table} VALUES {rows}")
    with closing(open_database(path)) as database:
        profiles = LinkerCache(database, values=True).get_linker().profiles
    assert (labels[0] in repr(profiles)) == is_lookup


@given(st.floats(-1e15, 1e15), st.floats(1e-3, 1e15))
def test_a_rounded_range_contains_the_values(low, width):
    if bounds := round_range(low, low + width):
        assert float(bounds[0]) <= low < low + width <= float(bounds[1])
    else:
        assert low == low + width


CELLS = st.text("0123456789-./: eE") | st.integers().map(str) | st.floats().map(str) | st.text()
CELLS |= st.datetimes().map(str) | st.sampled_from(["0", "-1", "9999-12-31", "1900-01-01", "999"])


@given(st.sampled_from(["k", "created_at"]), st.sampled_from(["", "int", "date"]), st.lists(CELLS))
def test_a_profile_lists_only_stored_values(name, type_name, values):
    profile = profile_values(name, type_name, values * 20)
    assert {*profile.labels, *profile.sentinels} <= set(values)


@pytest.mark.parametrize("value", ["asthma", '{"finding": "asthma"}'])
def test_a_view_does_not_reveal_a_column_that_is_marked_sensitive(make_sqlite, tmp_path, value):
    rows = ", ".join([f"('{value}')"] * 30)
    path = make_sqlite(
        f"""CREATE TABLE t (dx TEXT); INSERT INTO t VALUES {rows};
        CREATE VIEW v AS SELECT dx AS k FROM t"""
    )
    knowledge = tmp_path / "knowledge.yaml"
    with Dail(path, "any", knowledge=knowledge) as dail:
        assert "asthma" in dail.prompt("Count v by k").text
        knowledge.write_text("tables:\n  t:\n    columns:\n      dx: {sensitive: true}")
        assert "asthma" not in dail.prompt("Count v by k").text


@pytest.mark.parametrize(
    "document",
    [
        {"auth": {"value": "sesame"}},
        {"headers": {"Authorization": "sesame"}},
        {"fields": [{"name": "password", "value": "sesame"}]},
        {"fields": [{"Key": "apiKey", "Value": {"current": "sesame"}}]},
        {"headers": [["Authorization", "sesame"]]},
        {"k": "sesame at corp dot com"},
        {"k": "sesame(at)corp.example"},
    ],
)
def test_a_private_json_value_is_not_a_label(document):
    profile = profile_json([{**document, "oauth": {"provider": "github"}}] * 30)
    assert ("sesame" in repr(profile), "github" in repr(profile)) == (False, True)


def test_the_values_of_other_pairs_and_phrases_are_labels():
    profile = profile_json([{"fields": [{"name": "mode", "value": "Pay at door"}]}] * 30)
    assert "Pay at door" in repr(profile)


@pytest.mark.parametrize(
    ("table", "rows", "exclude"),
    [
        ("dept (id, name, mgr)", "(1, 'Ops', 'sesame'), (2, 'HR', 'b')", ["dept.name"]),
        ("dept (id, name, k)", "(1, 'Ops', 'sesame'), (2, 'HR', 'b')", ["dept.name"]),
        ("dept (id, name, x_name)", "(1, 'Ops', 'sesame'), (2, 'HR', 'b')", ["dept.name"]),
        ("dept (id, head_name, name)", "(1, 'sesame', 'Ops'), (2, 'b', 'HR')", []),
        ("dept (id, mgr)", "(1, 'sesame'), (2, 'b')", []),
        ("ref (key, value)", "('db_password', 'sesame'), ('theme', 'dark')", []),
    ],
)
def test_another_column_of_a_lookup_table_is_not_its_label(make_sqlite, table, rows, exclude):
    path = make_sqlite(f"CREATE TABLE {table}; INSERT INTO {table} VALUES {rows}")
    with Dail(path, "any", exclude=exclude) as dail:
        assert "sesame" not in dail.prompt("Count the rows").text


@pytest.mark.parametrize("row_count", [400, 100_000])
def test_a_number_that_a_single_row_holds_is_not_a_label(make_sqlite, row_count):
    path = make_sqlite(
        f"""CREATE TABLE emp (bonus INT);
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {row_count})
        INSERT INTO emp SELECT CASE i WHEN 333 THEN 777123 ELSE 5 END FROM n"""
    )
    with closing(open_database(path)) as database:
        bonus = LinkerCache(database, values=True).get_linker().profiles["emp"].columns["bonus"]
    assert (bonus.labels, bonus.has_all_labels) == (["5"], False)
