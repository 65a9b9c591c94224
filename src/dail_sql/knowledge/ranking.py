"""Rank saved examples by their keywords, masked n-grams and linked schema elements."""

import re
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache
from itertools import batched
from typing import NamedTuple

import numpy as np

from dail_sql.knowledge.types import SavedExample
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.name_index import MAX_LINK_TARGETS
from dail_sql.text.index import NgramIndex, TextIndex
from dail_sql.text.tokenizer import STOP_WORDS, Word, list_ngrams

_MAX_EXHAUSTIVE_COUNT = 100  # With more examples, only the nearest are scored, in batches.
_MAX_CANDIDATES = 60
_BATCH_SIZE = 6
_MIN_KEYWORD_OVERLAP = 0.3
_MIN_SEMANTIC_COSINE = 0.45  # An embedder gives unrelated questions up to about this cosine.
_SEMANTIC_WEIGHT = 0.7
_COVERAGE_WEIGHT = 0.25
_GENERIC_WORDS = frozenset("many much list show give find tell please number total".split())

# Cached separately from the ranker, which is rebuilt whenever the data changes.
_build_index = lru_cache(maxsize=2)(NgramIndex)


class ExampleFeatures(NamedTuple):
    keywords: frozenset[str]
    masked_ngrams: frozenset[str]
    elements: frozenset[tuple[str, str, bool]]
    """Each linked table and column, and whether the link is to a value."""
    tables: frozenset[str]


def get_keywords(words: Sequence[Word]) -> frozenset[str]:
    lemmas = (word.lemma for word in words if word.folded and word.folded not in STOP_WORDS)
    return frozenset(lemmas) - _GENERIC_WORDS


def find_named_tables(text: str, linker: Linker) -> list[str]:
    """Return the keys of the tables that `text`, a query or a note, names."""
    quoted = re.findall(r'["`\[]([^"`\]]+)', text)
    dotted = re.findall(r"[\w.]+", text)
    names = [*quoted, *dotted, *(name.rpartition(".")[0] for name in dotted if "." in name)]
    return list(dict.fromkeys(t.key for name in names if (t := linker.schema.get_table(name))))


class ExampleRanker:
    """`semantic_index` holds the questions of `examples`, and finds those in other words."""

    def __init__(
        self, examples: Sequence[SavedExample], linker: Linker, semantic_index: TextIndex | None
    ) -> None:
        self._examples, self._semantic_index = examples, semantic_index
        self._index = _build_index(tuple(example.question for example in examples))
        self._get_features = cache(lambda index: _extract_saved_features(examples[index], linker))

    def rank(self, links: Links) -> Iterator[tuple[SavedExample, float]]:
        """Yield the relevant examples, best first, each with a score from 0 to 1."""
        query = _extract_features(links)
        cosines = self._index.compare(links.question).cosines
        semantic = np.zeros_like(cosines)
        if self._semantic_index:
            excess = self._semantic_index.compare(links.question).cosines - _MIN_SEMANTIC_COSINE
            semantic = np.clip(excess / (1 - _MIN_SEMANTIC_COSINE), 0, 1)
        similarities = cosines + semantic
        is_exhaustive = len(cosines) <= _MAX_EXHAUSTIVE_COUNT
        candidate_count = len(cosines) if is_exhaustive else _MAX_CANDIDATES
        nearest = np.argpartition(-similarities, candidate_count - 1)[:candidate_count]
        order = sorted(nearest.tolist(), key=lambda index: (-similarities[index], index))
        for batch in batched(order, len(order) if is_exhaustive else _BATCH_SIZE, strict=False):
            scored = []
            for index in batch:
                saved = self._get_features(index)
                keyword_score = _compute_jaccard(query.keywords, saved.keywords)
                is_related = keyword_score >= _MIN_KEYWORD_OVERLAP or query.tables & saved.tables
                if is_related or semantic[index]:
                    ngram_score = _compute_jaccard(query.masked_ngrams, saved.masked_ngrams)
                    link_score = _compute_jaccard(query.elements, saved.elements)
                    score = (float(cosines[index]) + keyword_score + ngram_score + link_score) / 4
                    score += (1 - score) * _SEMANTIC_WEIGHT * float(semantic[index])
                    scored.append((self._examples[index], score, saved.tables))
            yield from _order_by_coverage(scored, query.tables)


def _order_by_coverage(
    scored: list[tuple[SavedExample, float, frozenset[str]]], tables: frozenset[str]
) -> Iterator[tuple[SavedExample, float]]:
    """Order by score, with a bonus for each of `tables` that no earlier example uses."""
    uncovered, bonus = set(tables), _COVERAGE_WEIGHT / (len(tables) or 1)
    while scored:
        best = max(scored, key=lambda item: item[1] + bonus * len(item[2] & uncovered))
        scored.remove(best)
        uncovered -= best[2]
        yield best[:2]


def _extract_features(links: Links) -> ExampleFeatures:
    elements = {(*e, False) for name in links.names for e in name.elements[:MAX_LINK_TARGETS]}
    elements |= {(*stored.element, True) for stored in links.stored_values}
    return ExampleFeatures(
        get_keywords(links.words),
        frozenset(list_ngrams(["^", *links.masked.split()], 2)),
        frozenset(elements),
        frozenset(table for table, _, _ in elements),
    )


def _extract_saved_features(example: SavedExample, linker: Linker) -> ExampleFeatures:
    features = _extract_features(linker.link(example.question))
    return features._replace(tables=frozenset(find_named_tables(example.sql, linker)))


def _compute_jaccard(first: Set[object], second: Set[object]) -> float:
    return len(first & second) / (len(first | second) or 1)
