"""Which tables rank first, by keywords and with an embedder."""

import sqlite3
from contextlib import closing

import pytest

from dail_sql import Dail
from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.linking.table_ranking import TableRanker
from dail_sql.text.index import INDEX_TYPES, KeywordIndex
from dail_sql.text.tokenizer import extract_keywords

SYNONYMS = {"vocalist": "singer", "sanger": "singer", "earning": "revenue", "umsatz": "revenue"}
FILLER = "".join(f"CREATE TABLE misc_{n} (k{n} INT, v{n} TEXT, w{n} TEXT);" for n in range(300))
SCHEMA = """
CREATE TABLE stg_invoices (id INT, total INT);
CREATE TABLE invoices_bak_2025 (id INT, total INT);
CREATE TABLE invoices (id INT, total INT);
CREATE TABLE jobs (title TEXT, salary INT);
CREATE TABLE backup_jobs (host TEXT, finished TEXT);
CREATE TABLE dim_cust (cust_sk INT PRIMARY KEY, nm TEXT);
CREATE TABLE fct_ord_ln (qty INT, cust_sk INT REFERENCES dim_cust);
CREATE TABLE pmt (amt INT);
CREATE TABLE mrr (cents INT);
CREATE TABLE po (cents INT);
CREATE TABLE txn (cents INT);
CREATE TABLE opp (closedate TEXT);
CREATE TABLE singer (id INT PRIMARY KEY, name TEXT);
CREATE TABLE song (title TEXT, performer INT REFERENCES singer);
CREATE TABLE events (props JSON, kind TEXT);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO events SELECT '{"browserFamily": "firefox"}', iif(i % 2, 'trial_started', 'x') FROM n;
"""


class SynonymIndex(KeywordIndex):
    def __init__(self, texts):
        super().__init__(texts, lambda text: {SYNONYMS.get(w, w) for w in extract_keywords(text)})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("ranking") / "wide.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"BEGIN; {FILLER} {SCHEMA} COMMIT;")
    return path


@pytest.fixture(scope="module")
def linker(path):
    with closing(open_database(path)) as database:
        yield LinkerCache(database, values=True).get_linker()


@pytest.fixture
def embedder(monkeypatch):
    monkeypatch.setitem(INDEX_TYPES, "synonyms", SynonymIndex)
    return "synonyms"


def rank_names(linker, question, **options):
    return [t.name for t in TableRanker(linker, **options).rank_tables(linker.link(question))]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many customers are there?", "dim_cust"),
        ("Count the order lines", "fct_ord_ln"),
        ("What is the largest quantity?", "fct_ord_ln"),
        ("Average payment amount", "pmt"),
        ("What is our monthly recurring revenue?", "mrr"),
        ("Count the purchase offers", "po"),
        ("Count the transactions", "txn"),
        ("Which ones did we close?", "opp"),
        ("Which browser is the most used?", "events"),
        ("How many trials were there?", "events"),
    ],
)
def test_abbreviations_compounds_labels_and_json_keys_match(linker, question, expected):
    assert rank_names(linker, question)[0] == expected
    assert rank_names(linker, question, exact_only=True)[0] != expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How old are the invoices of 2025?", "invoices"),
        ("Count the rows of invoices_bak_2025", "invoices_bak_2025"),
        ("Count the staging invoices", "stg_invoices"),
        ("Which jobs finished on each host?", "backup_jobs"),
    ],
)
def test_a_copy_ranks_below_its_original_unless_it_is_requested(linker, question, expected):
    assert rank_names(linker, question)[0] == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many singers are there?", "strong"),
        ("Which vocalists have a title?", "weak"),
        ("Welche Sänger haben keinen bekannten Name?", "none"),
        ("Wie viele Sänger gibt es?", "none"),
        ("我们有多少歌手？", "none"),
    ],
)
def test_match_strength(linker, question, expected):
    assert TableRanker(linker).score_tables(linker.link(question)).strength == expected


def test_without_a_match_joined_and_large_tables_rank_first_and_copies_last(linker):
    names = rank_names(linker, "我们有多少歌手？")
    assert set(names[:5]) == {"events", "dim_cust", "fct_ord_ln", "singer", "song"}
    assert set(names[-2:]) == {"stg_invoices", "invoices_bak_2025"}


@pytest.mark.parametrize("question", ["How many vocalists are there?", "Wie viele Sänger gibt es?"])
def test_an_embedder_ranks_a_table_and_its_neighbour_by_meaning(
    linker, embedder, question, monkeypatch
):
    monkeypatch.setattr(linker, "embedder", embedder)
    assert rank_names(linker, question)[:2] == ["singer", "song"]
    assert TableRanker(linker).score_tables(linker.link("Xyzzy?")).strength == "none"


def test_an_embedder_finds_notes_and_saved_examples(path, embedder, tmp_path):
    notes = [f"Batch {n} was reloaded." for n in range(200)]
    knowledge = tmp_path / "knowledge.yaml"
    knowledge.write_text(
        "examples:\n- question: Revenue?\n  sql: SELECT sum(cents) FROM mrr\nnotes:\n"
        + "".join(f"- {note}\n" for note in [*notes, "Revenue is stored net of refunds and tax."])
    )
    for name, expected in (embedder, True), ("ngrams", False):
        with Dail(path, "any", knowledge=knowledge, embedder=name, max_prompt_tokens=900) as dail:
            text = dail.prompt("Umsatz?").text
        assert ("net of refunds" in text, "FROM mrr" in text) == (expected, expected)


def test_the_paper_presets_do_not_rank_tables_with_their_embedder(path, embedder):
    prompts = []
    for name in embedder, "ngrams":
        with Dail(path, "any", preset="paper-mini", k=0, embedder=name) as dail:
            prompts.append(dail.prompt("How many vocalists are there?"))
    assert prompts[0].dropped_tables
    assert prompts[0].text == prompts[1].text
