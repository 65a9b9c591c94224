import sys
from types import SimpleNamespace

import numpy as np
import pytest

from dail_sql import Dail
from dail_sql.examples.example import Example
from dail_sql.examples.pool_builder import build_pool
from dail_sql.text.embeddings import load_encoder
from dail_sql.text.index import (
    INDEX_TYPES,
    EmbeddingIndex,
    KeywordIndex,
    Similarity,
    TextIndex,
    build_text_index,
)


class LengthIndex(TextIndex):
    """Scores a text by its length, whatever the query."""

    def __init__(self, texts):
        self._lengths = np.array([len(text) for text in texts], "f4")

    def compare(self, query):
        return Similarity.from_cosines(self._lengths / self._lengths.max())


def test_a_registered_index_type_selects_the_examples(monkeypatch):
    monkeypatch.setitem(INDEX_TYPES, "length", LengthIndex)
    questions = ["How many orders?", "List the name of every boat in the harbour"]
    pool = build_pool([Example(question, "SELECT a FROM t") for question in questions])
    for embedder, expected in zip(("ngrams", "length"), questions, strict=True):
        dail = Dail("demo", "any", pool=pool, selector="question", embedder=embedder, k=1)
        dail.prefetch_embeddings(["How many orders?"])
        assert [e.question for e in dail.prompt("How many orders?").examples] == [expected]


@pytest.mark.parametrize("embedder", INDEX_TYPES)
@pytest.mark.parametrize(
    ("texts", "query"),
    [
        pytest.param(["How many boats?", "Total sales by city"], "sales by city", id="examples"),
        pytest.param(["Dates are UTC.", "Revenue excludes tax."], "revenue in May", id="notes"),
        pytest.param(["staff: name", "invoice_lines: unit_price"], "mean unit price", id="tables"),
        pytest.param(["", "São Paulo", "New York"], "clients in sao paulo", id="values"),
    ],
)
def test_every_index_type_ranks_the_related_text_first(embedder, texts, query):
    index = build_text_index(embedder, texts)
    cosines, distances = index.compare(query)
    assert cosines.argmax() == distances.argmin() == 1
    assert index.compare(texts[1]).cosines[1] == pytest.approx(1)
    assert index.compare("?").cosines.tolist() == [0] * len(texts)
    assert build_text_index(embedder, []).compare(query).cosines.size == 0


def test_keywords_match_by_lemma_and_exclude_stop_words():
    index = KeywordIndex(["The red cars", "a car, a car", "the boats"])
    assert list(index.find_positions("car")) == [0, 1]
    assert index.count_matches({"red", "car", "the"}) == [2, 1, 0]


def test_embeddings_are_cached_and_prefetching_does_not_change_scores(monkeypatch):
    embedded_texts = []

    def count_letters(texts, **_):
        embedded_texts.extend(texts)
        return np.array([[text.count(letter) for letter in "abc"] for text in texts], "f4")

    library = SimpleNamespace(SentenceTransformer=lambda _: SimpleNamespace(encode=count_letters))
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    pool, queries = ["aa", "b", "aa", "bc"], [f"a{'b' * n}" for n in range(100)]
    expected = [EmbeddingIndex("letters", pool).compare(text) for text in queries]
    np.testing.assert_allclose(expected[0], [[1, 0, 1, 0], np.sqrt([1, 2, 1, 3])], atol=1e-6)

    for _ in range(2):
        load_encoder.cache_clear()  # As in another process.
        embedded_texts.clear()
        index = EmbeddingIndex("letters", pool)
        index.prefetch(queries)
        np.testing.assert_allclose([index.compare(text) for text in queries], expected, atol=1e-6)
    assert embedded_texts == []
