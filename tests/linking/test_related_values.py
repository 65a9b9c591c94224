"""Values that a question words differently, and what a model may see of them."""

import numpy as np
import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.linking.disclosure import MAX_VALUES_PER_PHRASE, select_shareable
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.linking.value_index import StoredValue
from dail_sql.linking.value_search import search_values
from dail_sql.schema import SchemaElement
from dail_sql.text.index import INDEX_TYPES, Similarity, TextIndex

SCRIPT = """
CREATE TABLE vendor (id INTEGER PRIMARY KEY, name TEXT, origin TEXT, email TEXT, api_key TEXT);
INSERT INTO vendor VALUES
  (1, 'Acme Holdings GmbH', 'France', 'billing@acme.example', 'acme-secret'),
  (2, 'Amazon Web Services, Inc.', 'USA', 'aws@amazon.example', 'amazon-secret'),
  (3, 'Müller & Söhne KG', 'Germany', 'info@mueller.example', 'mueller-secret'),
  (4, 'Research & Development', 'Japan', 'rd@research.example', 'research-secret'),
  (5, 'Щербаков и партнёры', 'Greece', 'info@partners.example', 'partners-secret'),
  (6, 'Παπαδόπουλος ΑΕ', 'Greece', 'info@papa.example', 'papa-secret'),
  (7, 'I Belong To You', 'Japan', 'hello@belong.example', 'belong-secret'),
  (8, 'TMobile', 'USA', 'care@tmobile.example', 'tmobile-secret');
CREATE TABLE visit (
  id INTEGER PRIMARY KEY, st TEXT, ctry TEXT, lang TEXT, ccy TEXT, unit TEXT, evt TEXT,
  prio TEXT, props TEXT, guest TEXT
);
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 299)
INSERT INTO visit SELECT i,
  json_array('NC', 'DE', 'TX') ->> (i % 3), json_array('FR', 'DE', 'JP') ->> (i % 3),
  json_array('spa', 'eng', 'fra') ->> (i % 3), json_array('CHF', 'EUR', 'JPY') ->> (i % 3),
  json_array('ICU', 'L&D', 'CARDIO') ->> (i % 3),
  json_array('rpt_export', 'login', 'freight') ->> (i % 3), json_array('R', 'S', 'D') ->> (i % 3),
  json_object('format', json_array('pdf', 'xlsx', 'csv') ->> (i % 3)),
  'Priya ' || char(65 + i % 26) || 'am' || char(97 + i / 26) || 'an'
FROM n;
"""
GUEST, EMAIL = SchemaElement("visit", "guest"), SchemaElement("vendor", "email")


@pytest.fixture
def path(make_sqlite):
    return make_sqlite(SCRIPT)


@pytest.fixture
def database(path):
    database = open_database(path)
    yield database
    database.close()


@pytest.fixture
def linker(database):
    return LinkerCache(database, values=True).get_linker()


def list_related(linker, question):
    return [f"{r.element.column}={r.value}" for r in linker.link(question).related]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did we pay Acme?", ["name=Acme Holdings GmbH"]),
        ("what did we pay the vendor acme", ["name=Acme Holdings GmbH"]),
        ("What did we spend with AWS?", ["name=Amazon Web Services, Inc."]),
        ("What is the budget of R&D?", ["name=Research & Development"]),
        ("What did we pay Mueller?", ["name=Müller & Söhne KG"]),
        ("What did we pay Scherbakov?", ["name=Щербаков и партнёры"]),
        ("What did we pay Papadopoulos?", ["name=Παπαδόπουλος ΑΕ"]),
        ("What did we pay T-Mobile?", ["name=TMobile"]),
        ("Which vendors are in the U.S.?", ["origin=USA"]),
        ("How many are French?", ["ctry=FR", "lang=fra", "origin=France"]),
        ("How many visits were from North Carolina?", ["st=NC"]),
        ("How many visits were from Delaware?", ["st=DE"]),
        ("How many visits were from Germany?", ["ctry=DE"]),
        ("Wie viele kamen aus Frankreich?", ["ctry=FR", "origin=France"]),
        ("有多少来自法国？", ["ctry=FR", "origin=France"]),
        ("How many visits were paid in Swiss francs?", ["ccy=CHF"]),
        ("How many were in the intensive care unit?", ["unit=ICU"]),
        ("How many were in labor and delivery?", ["unit=L&D"]),
        ("How many were in cardiology?", ["unit=CARDIO"]),
        ("How many exports were there?", ["evt=rpt_export"]),
        ("How many visits had a PDF?", ["props=pdf"]),
        ("How many visits belong to each unit, in descending order?", []),
        ("Show the total number of vendors per origin.", []),
    ],
)
def test_question_links_to_differently_worded_values(linker, question, expected):
    assert sorted(list_related(linker, question)) == expected


@pytest.mark.parametrize("question", ["Who is in R&D?", "Who is in the U.S.?", "Any D-Day visits?"])
def test_letter_of_a_compound_does_not_link_to_a_code(linker, question):
    assert linker.link(question).stored_values == ()


def test_single_letter_still_links_to_a_code(linker):
    assert [s.value for s in linker.link("How many have prio R?").stored_values] == ["R"]


def test_loose_matches_do_not_change_the_masks(linker):
    assert linker.link("How many are French?").masked == "how many are french ?"


def test_prompt_has_a_few_loose_matches_and_no_sensitive_value(path):
    prompt = Dail(path, "gpt-4o").prompt("Did Priya write to Acme about billing?").text
    assert "'Acme Holdings GmbH'" in prompt
    assert 1 <= prompt.count("'Priya ") <= MAX_VALUES_PER_PHRASE
    assert "acme.example" not in prompt
    assert "acme-secret" not in prompt


def test_nothing_is_shared_with_values_off(database):
    linker = LinkerCache(database, values=False).get_linker()
    question = "Is Acme Holdings GmbH French?"
    stored = StoredValue(SchemaElement("vendor", "name"), "Acme Holdings GmbH")
    assert linker.link(question).related == ()
    assert select_shareable([stored], question, linker) == []
    assert search_values("Acme", linker, database, question=question) == []


@pytest.mark.parametrize(
    ("element", "value", "question", "expected"),
    [
        (SchemaElement("visit", "unit"), "ICU", "How many?", True),
        (GUEST, "Priya Aamaan", "How many?", False),
        (GUEST, "Priya Aamaan", "Did Priya visit?", True),
        (GUEST, "Priya 555-010-4477", "Did Priya visit?", False),
        (EMAIL, "billing@acme.example", "Who does billing at Acme?", False),
        (EMAIL, "billing@acme.example", "Who is Billing@Acme.example?", True),
        (SchemaElement("vendor", "api_key"), "acme-secret", "What did we pay Acme?", False),
        (SchemaElement("vendor", "missing"), "Acme", "What did we pay Acme?", False),
    ],
)
def test_privacy_rule(linker, element, value, question, expected):
    assert bool(select_shareable([StoredValue(element, value)], question, linker)) == expected


def test_search_cannot_enumerate_a_column(linker, database):
    phrases = [f"{prefix}{letter}amaan" for prefix in ("Priya ", "") for letter in "ABCDEFGHIJKL"]

    def search_all(question):
        return {
            s for p in phrases for s in search_values(p, linker, database, GUEST, question=question)
        }

    assert search_all("How many guests came?") == set()
    assert 1 <= len(search_all("Did Priya visit?")) <= MAX_VALUES_PER_PHRASE


def test_search_ranks_the_labels_of_a_column_for_any_phrase(linker, database):
    found = search_values("log_in", linker, database, SchemaElement("visit", "evt"), question="?")
    assert (found[0].value, len(found)) == ("login", 3)


def test_embedder_matches_labels_by_meaning(linker, monkeypatch):
    class SynonymIndex(TextIndex):
        def __init__(self, texts):
            self.texts = texts

        def compare(self, query):
            cosines = [float((query, text) == ("cargo", "freight")) for text in self.texts]
            return Similarity.from_cosines(np.array(cosines))

    monkeypatch.setitem(INDEX_TYPES, "synonyms", SynonymIndex)
    linker.embedder = "synonyms"
    assert list_related(linker, "How many visits were about cargo?") == ["evt=freight"]


def test_arbitrary_text_links_without_error_or_sensitive_value(linker, database):
    random = np.random.default_rng(0)
    pieces = [*"'\"&.-%_\\@ 法ß\0\ud800", *"acme R D A the 737 Priya billing example U S".split()]
    for _ in range(300):
        text = "".join(pieces[i] + " " * (i % 2) for i in random.integers(len(pieces), size=8))
        found = [*linker.link(text).related, *search_values(text, linker, database, question=text)]
        assert all(s.element.column not in ("email", "api_key") for s in found)
