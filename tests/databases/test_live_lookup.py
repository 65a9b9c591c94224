"""Values that the sample of a large table omits, on every engine."""

from dataclasses import replace

import pytest

from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.linking.linker import Linker
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.linking.value_search import search_values
from dail_sql.schema import SchemaElement

SAMPLED_ROWS = ", ".join(
    f"({i}, 'Shop {chr(65 + i % 26)}x{chr(97 + i // 26)}', 'SKU-{i}', 'user{i}@mail.example')"
    for i in range(100)
)
SCRIPT = f"""
CREATE TABLE client (id INTEGER PRIMARY KEY, name VARCHAR(40), sku VARCHAR(20), email VARCHAR(40));
INSERT INTO client VALUES {SAMPLED_ROWS};
"""
UNSAMPLED_ROWS = """
INSERT INTO client VALUES
  (1001, 'Zephyr Logistics Ltd', 'QZ-7781', 'Zephyr@far.example'),
  (1002, 'Müller Bau', 'QZ-77810', 'bau@far.example'),
  (1003, 'O''Hara Tools', 'QZ-9', 'ohara@far.example');
"""


@pytest.fixture(scope="module")
def sampled(create_database):
    """A database, and linkers' inputs that were sampled before its last rows were added."""
    created = create_database(SCRIPT)
    database = open_database(created.url)
    linker = LinkerCache(database, values=True).get_linker()
    created.write(UNSAMPLED_ROWS)
    columns = [column._replace(is_complete=False) for column in linker.values.samples.values()]
    yield database, columns, linker.profiles
    database.close()


@pytest.fixture
def statements(sampled, monkeypatch):
    statements, run = [], sampled[0].run
    monkeypatch.setattr(sampled[0], "run", lambda sql, *a: statements.append(sql) or run(sql, *a))
    return statements


def build_linker(database, columns, profiles):
    return Linker(database.get_schema(), columns, profiles=profiles, database=database)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did Zephyr buy?", ["Zephyr Logistics Ltd"]),
        ("What did 'zephyr logistics' buy?", ["Zephyr Logistics Ltd"]),
        ("What did Mueller buy?", ["Müller Bau"]),
        ("What did O'Hara Tools buy?", ["O'Hara Tools"]),
        ("Who has qz-7781?", ["QZ-7781"]),
        ("Who is zephyr@far.example?", ["Zephyr@far.example"]),
        ("Who is at 'far.example'?", []),
        ("What did Zeph buy?", []),
    ],
)
def test_unsampled_value_is_found_once(sampled, statements, question, expected):
    linker = build_linker(*sampled)
    for _ in range(2):
        assert [related.value for related in linker.link(question).related] == expected
    assert len(statements) == 1


@pytest.mark.parametrize("question", ["How many clients buy tools in May?", "Who has SKU-7?"])
def test_ordinary_or_linked_words_send_no_statement(sampled, statements, question):
    assert build_linker(*sampled).link(question).related == ()
    assert statements == []


def test_table_too_large_to_scan_is_searched_by_equality(sampled, statements):
    database, columns, profiles = sampled
    profiles = {key: replace(profile, row_count=10**9) for key, profile in profiles.items()}
    related = build_linker(database, columns, profiles).link("Which client has qz-7781?").related
    assert [match.value for match in related] == ["QZ-7781"]
    assert "LIKE" not in statements[0]


def test_search_looks_up_only_words_of_the_question(sampled, statements):
    linker, element = build_linker(*sampled), SchemaElement("client", "name")
    assert search_values("Zephyr", linker, sampled[0], element, question="Who is best?") == []
    assert statements == []
    found = search_values("Zephyr Inc", linker, sampled[0], element, question="who is zephyr?")
    assert [stored.value for stored in found] == ["Zephyr Logistics Ltd"]


def test_excluded_column_is_not_searched(sampled):
    database, columns, profiles = sampled
    restricted = restrict_database(database, exclude=["client.name"])
    columns = [column for column in columns if column.column != "name"]
    assert build_linker(restricted, columns, profiles).link("What did Zephyr buy?").related == ()


def test_follow_up_question_reuses_the_cached_phrase(sampled, statements):
    linker = build_linker(*sampled)
    assert linker.link("What did Zephyr buy?").related
    assert len(linker.link("What did Zephyr buy? And what about Mueller?").related) == 2
    assert ["zephyr" in sql.lower() for sql in statements] == [True, False]
