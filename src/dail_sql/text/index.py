"""The retriever extension point: indexes that score a list of texts against a query.

To add a retriever, subclass `TextIndex` and add it to `INDEX_TYPES`. `Recipe.embedder` selects it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import lru_cache
from itertools import batched
from math import log
from typing import NamedTuple, Protocol, Self

lazy import numpy as np
lazy from numpy.typing import NDArray

from dail_sql.text.tokenizer import extract_keywords, list_ngrams, split_question
lazy from dail_sql.text.embeddings import load_encoder

type Floats = NDArray[np.float32]

NGRAMS = "ngrams"
LEXICAL_EMBEDDERS = (NGRAMS, "keywords")
"""These match words, as the linker does, so they add nothing to its links."""

_BATCH_SIZE = 64


class Similarity(NamedTuple):
    """The cosine similarity and the Euclidean distance from a query to each indexed text."""

    cosines: Floats
    distances: Floats

    @classmethod
    def from_cosines(cls, cosines: Floats) -> Self:
        """Derive the distances, assuming vectors of unit length."""
        return cls(cosines, np.sqrt(np.maximum(2 - 2 * cosines, 0)))


class TextIndex(Protocol):
    def compare(self, query: str) -> Similarity:
        """Score every indexed text against `query`, in the order in which they were indexed."""

    def prefetch(self, queries: Iterable[str]) -> None:
        """Precompute in batches whatever is slow about comparing `queries`. Optional."""
        return


class KeywordIndex(TextIndex):
    """An inverted index from each keyword to the positions of the texts that contain it."""

    def __init__(
        self, texts: Sequence[str], tokenize: Callable[[str], Set[str]] = extract_keywords
    ) -> None:
        self._tokenize = tokenize
        self._postings: dict[str, list[int]] = defaultdict(list)
        self._keyword_counts = []
        for position, keywords in enumerate(map(tokenize, texts)):
            self._keyword_counts.append(len(keywords))
            for keyword in keywords:
                self._postings[keyword].append(position)

    def find_positions(self, keyword: str) -> Sequence[int]:
        return self._postings.get(keyword, ())

    def count_matches(self, keywords: Set[str]) -> list[int]:
        """Return how many of `keywords` each text contains."""
        counts = [0] * len(self._keyword_counts)
        for keyword in keywords:
            for position in self.find_positions(keyword):
                counts[position] += 1
        return counts

    def compare(self, query: str) -> Similarity:
        keywords = self._tokenize(query)
        norms = np.sqrt(np.maximum(np.array(self._keyword_counts, "f4") * len(keywords), 1))
        return Similarity.from_cosines(np.array(self.count_matches(keywords), "f4") / norms)


class NgramIndex(TextIndex):
    """TF-IDF over word 1- to 3-grams."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._text_count = len(texts)
        text_ngrams = [_count_ngrams(text) for text in texts]
        frequencies = Counter(ngram for counts in text_ngrams for ngram in counts)
        self._idf = {ngram: 1 + log((1 + len(texts)) / (1 + n)) for ngram, n in frequencies.items()}
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for position, counts in enumerate(text_ngrams):
            for ngram, weight in self._compute_unit_weights(counts):
                self._postings[ngram].append((position, weight))
        self._posting_arrays: dict[str, tuple[NDArray[np.intp], Floats]] = {}

    def compare(self, query: str) -> Similarity:
        cosines = np.zeros(self._text_count, "f4")
        for ngram, query_weight in self._compute_unit_weights(_count_ngrams(query)):
            if ngram not in self._posting_arrays:
                columns = list(zip(*self._postings[ngram], strict=True))
                self._posting_arrays[ngram] = np.array(columns[0]), np.array(columns[1], "f4")
            positions, weights = self._posting_arrays[ngram]
            cosines[positions] += weights * query_weight
        return Similarity.from_cosines(cosines)

    def _compute_unit_weights(self, counts: Counter[str]) -> list[tuple[str, float]]:
        weights = [(g, (1 + log(n)) * self._idf[g]) for g, n in counts.items() if g in self._idf]
        norm = sum(weight * weight for _, weight in weights) ** 0.5
        return [(ngram, weight / norm) for ngram, weight in weights]


def _count_ngrams(text: str) -> Counter[str]:
    return Counter(list_ngrams([word.folded for word in split_question(text) if word.folded], 3))


class EmbeddingIndex(TextIndex):
    """Sentence embeddings from the model `model_name`. `persist` caches them on disk."""

    def __init__(self, model_name: str, texts: Sequence[str], *, persist: bool = True) -> None:
        self._encoder = load_encoder(model_name)
        distinct, self._rows = np.unique(np.array(texts, object), return_inverse=True)
        self._vectors = self._encoder.encode(distinct.tolist(), persist=persist)
        self._norms = np.linalg.norm(self._vectors, axis=1)
        self._batches: dict[str, tuple[str, ...]] = {}
        self._get_products = lru_cache(maxsize=8)(self._compute_products)

    def compare(self, query: str) -> Similarity:
        products, norm = self._get_products(self._batches.get(query, (query,)))[query]
        cosines = products / (self._norms * norm + 1e-12)
        distances = np.sqrt(np.maximum(self._norms**2 + norm**2 - 2 * products, 0))
        return Similarity(cosines[self._rows], distances[self._rows])

    def prefetch(self, queries: Iterable[str]) -> None:
        self._encoder.encode(query_list := list(queries))
        for batch in batched(query_list, _BATCH_SIZE, strict=False):
            self._batches |= dict.fromkeys(batch, batch)

    def _compute_products(self, batch: tuple[str, ...]) -> dict[str, tuple[Floats, Floats]]:
        """Return each query's dot products and norm. A batch reads the indexed vectors once."""
        vectors = self._encoder.encode(batch, persist=False)
        rows = zip(vectors @ self._vectors.T, np.linalg.norm(vectors, axis=1), strict=True)
        return dict(zip(batch, rows, strict=True))


INDEX_TYPES: dict[str, Callable[[Sequence[str]], TextIndex]] = {
    NGRAMS: NgramIndex,
    "keywords": KeywordIndex,
}


def build_text_index(embedder: str, texts: Sequence[str], *, persist: bool = True) -> TextIndex:
    """Index `texts`. `embedder` is a key of `INDEX_TYPES`, or the name of an embedding model.

    Without `persist`, nothing derived from `texts` is written to disk.
    """
    index_type = INDEX_TYPES.get(embedder) if texts else NgramIndex
    return index_type(texts) if index_type else EmbeddingIndex(embedder, texts, persist=persist)


def load_embedder(embedder: str) -> None:
    """Load the model that `embedder` names, if any. Raises `InputError` if it can't be loaded."""
    if embedder not in INDEX_TYPES:
        load_encoder(embedder).load_model()
