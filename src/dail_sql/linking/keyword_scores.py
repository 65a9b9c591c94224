"""Score tables by the question's keywords and links, weighted by IDF and propagated along joins."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import log

import numpy as np
from numpy.typing import NDArray

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.name_variants import NameVariants
from dail_sql.profiling.types import TableProfile
from dail_sql.schema import SchemaElement
from dail_sql.text.index import KeywordIndex
from dail_sql.text.tokenizer import extract_keywords, split_name

type Scores = NDArray[np.float64]

_TABLE_NAME_WEIGHT = 2.0
_COLUMN_NAME_WEIGHT = 0.8
_COMMENT_WEIGHT = 0.7
_LABEL_WEIGHT = 0.5
_EXACT_NAME_WEIGHT = 0.6
_VALUE_WEIGHT = 1.5
_LOWER_CASE_VALUE_WEIGHT = 0.6
_RELATED_VALUE_WEIGHT = 0.6
_JOIN_DECAY = 0.7  # The share of a table's score that propagates across one join.
_DIRECT_BONUS = 0.25


class KeywordScorer:
    """Scores are arrays in the order of `linker.schema.tables`."""

    def __init__(self, linker: Linker, *, exact_only: bool) -> None:
        self._linker, self._exact_only = linker, exact_only
        self._tables = linker.schema.tables
        self.positions = {table.key: position for position, table in enumerate(self._tables)}
        comments = ([table.comment, *(c.comment for c in table.columns)] for table in self._tables)
        self._comment_index = KeywordIndex([" ".join(filter(None, texts)) for texts in comments])
        profiles = () if exact_only else map(linker.profiles.get, self.positions)
        self._label_index = KeywordIndex([" ".join(_list_label_words(p)) for p in profiles])
        self._variants = NameVariants(linker.names.by_word)
        edges = [(key, e.target) for key in self.positions for e in linker.joins.get_edges(key)]
        edge_positions = [[self.positions[key] for key in edge] for edge in edges]
        self._sources, self._targets = np.array(edge_positions, np.intp).reshape(-1, 2).T
        self.score_word = lru_cache(maxsize=512)(self._compute_word_scores)

    def score_question(self, links: Links) -> Scores:
        terms = [self.score_word(word) for word in sorted(extract_keywords(links.question))]
        for name in links.names:
            if name.is_exact and name.end - name.start > 1:
                weight = _EXACT_NAME_WEIGHT * (name.end - name.start - 1)
                terms.append(self._score_link(name.elements[:200], weight))
        for value in links.values:
            weight = _LOWER_CASE_VALUE_WEIGHT if links.get_text(value).islower() else _VALUE_WEIGHT
            terms.append(self._score_link((s.element for s in value.stored[:200]), weight))
        if not self._exact_only:
            acronyms = dict(self._variants.find_acronyms(links.words))
            terms += [weight * self.score_word(word) for word, weight in acronyms.items()]
            terms += self._score_related_values(links)
        return sum(terms, np.zeros(len(self._tables)))

    def find_elements(self, word: str) -> Iterator[tuple[SchemaElement, float]]:
        """Yield the tables and columns whose name has `word` or a variant, with its weight."""
        variants = {} if self._exact_only else self._variants.find_variants(word)
        for variant, weight in (variants | {word: 1.0}).items():
            yield from ((e, weight) for e in self._linker.names.by_word.get(variant, ()))

    def propagate_scores(self, direct: Scores, decay: float, max_joins: int) -> Scores:
        """Raise each table's score to `decay` times that of the best table that it joins."""
        propagated = direct.copy()
        for _ in range(max_joins):
            np.maximum.at(propagated, self._sources, propagated[self._targets] * decay)
        return propagated

    def _compute_word_scores(self, word: str) -> Scores:
        weights = dict.fromkeys(self._label_index.find_positions(word), _LABEL_WEIGHT)
        weights |= dict.fromkeys(self._comment_index.find_positions(word), _COMMENT_WEIGHT)
        for element, match_weight in self.find_elements(word):
            position = self.positions[element.table]
            word_count = len(split_name(element.column or self._tables[position].name))
            weight = _COLUMN_NAME_WEIGHT if element.column else _TABLE_NAME_WEIGHT
            weight *= match_weight * (0.6 + 0.4 / word_count)
            weights[position] = max(weights.get(position, 0), weight)
        return self._score_weights(weights)

    def _score_related_values(self, links: Links) -> Iterator[Scores]:
        by_phrase: dict[str, dict[int, float]] = {}
        for related in links.related:  # Best first.
            position = self.positions[related.element.table]
            weights = by_phrase.setdefault(related.phrase, {})
            weights.setdefault(position, _RELATED_VALUE_WEIGHT * related.score)
        return map(self._score_weights, by_phrase.values())

    def _score_link(self, elements: Iterable[SchemaElement], weight: float) -> Scores:
        return self._score_weights({self.positions[e.table]: weight for e in elements})

    def _score_weights(self, weights: dict[int, float]) -> Scores:
        """Scale `weights`, keyed by table position, by their IDF and spread them along joins."""
        direct = np.zeros(len(self._tables))
        if not weights:
            return direct
        direct[list(weights)] = list(weights.values())
        direct *= log(1 + len(self._tables) / len(weights))
        return self.propagate_scores(direct, _JOIN_DECAY, 3) + _DIRECT_BONUS * direct


def _list_label_words(profile: TableProfile | None) -> Iterator[str]:
    """Yield the words of the labels and JSON keys in `profile`, except numbers and short codes."""
    for column in profile.columns.values() if profile else ():
        texts = [*column.labels, *column.code_labels.values()]
        texts += [text for path in column.json_paths for text in (*path.keys, *path.labels)]
        words = (word for text in texts for word in split_name(text))
        yield from (word for word in words if len(word) > 2 and not word[0].isdigit())
