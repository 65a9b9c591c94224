"""Rank the tables and columns of a schema by their relevance to a question."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from math import log1p, sqrt
from typing import Literal, NamedTuple

import numpy as np

from dail_sql.linking.keyword_scores import KeywordScorer, Scores
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.semantic_scores import SemanticScorer
from dail_sql.linking.table_copies import exclude_requested, find_copies
from dail_sql.schema import Column, Table
from dail_sql.text.tokenizer import extract_keywords

type MatchStrength = Literal["none", "weak", "strong"]

_SEMANTIC_WEIGHT = 8.4
_SEMANTIC_JOIN_DECAY = 0.85
_SEMANTIC_DIRECT_SHARE = 0.3
_COPY_WEIGHT = 0.5
_MIN_STRONG_SCORE = 1.1
_MIN_STRONG_DEVIATIONS = 4.5
_MIN_WEAK_SCORE = 0.4
_MAX_JOIN_PATHS = 4


class TableScores(NamedTuple):
    by_key: Mapping[str, float]
    """For each `Table.key`, from 0 (nothing matched) to 1 (the best table)."""
    strength: MatchStrength
    """`weak` if a needed table may rank low, and `none` if at most a stray word matches."""


class TableRanker:
    """Combines keyword scores with those of `linker.embedder`, and ranks copies lower.

    `exact_only` matches only whole words and linked values, and breaks ties in schema order.
    """

    def __init__(self, linker: Linker, *, exact_only: bool = False) -> None:
        self._linker, self._tables, self._exact_only = linker, linker.schema.tables, exact_only
        self._keywords = KeywordScorer(linker, exact_only=exact_only)
        self._semantic = SemanticScorer(linker.embedder, self._tables) if linker.embedder else None
        self._copies = {} if exact_only else find_copies(self._tables)
        self._namespaces = np.array([table.namespace for table in self._tables])
        self._last_result: tuple[Links, TableScores, Scores] | None = None

    def score_tables(self, links: Links) -> TableScores:
        return self._get_scores(links)[0]

    def rank_tables(self, links: Links) -> Iterator[Table]:
        """Yield tables by descending score, the top few after the join path from the first.

        Among those that match nothing, the best table's namespace is preferred.
        """
        scores = self._get_scores(links)[1]
        is_near = self._namespaces == self._namespaces[scores.argmax()]
        priors = self._priors * (scores == 0) * np.where(is_near & scores.any(), 3, 1)
        order = np.lexsort((-priors, -scores))
        ranked = (self._tables[position] for position in order)
        best, positions = next(ranked), self._keywords.positions
        yield best
        for rank, table in enumerate(ranked):
            if rank < _MAX_JOIN_PATHS:
                for path in self._linker.joins.find_shortest_paths([best.key], [table.key], 3)[:1]:
                    yield from (self._tables[positions[edge.target]] for edge in path[:-1])
            yield table

    def rank_columns(self, table: Table, links: Links) -> list[Column]:
        """Return the key columns, then those that match the question, then the others."""
        scores: dict[str, float] = defaultdict(float)
        comments = [(c.name, extract_keywords(c.comment)) for c in table.columns if c.comment]
        for word in extract_keywords(links.question):
            elements = self._keywords.find_elements(word)
            matches = [(e.column, weight) for e, weight in elements if e.table == table.key]
            matches += [(name, 1) for name, keywords in comments if word in keywords]
            for name, weight in matches:
                scores[name] += weight / len(matches)
        linked = [element for name in links.names if name.is_exact for element in name.elements]
        linked += [stored.element for stored in links.stored_values]
        linked += [] if self._exact_only else [related.element for related in links.related]
        for element in linked:
            scores[element.column] += element.table == table.key
        keys = {name for edge in self._linker.joins.get_edges(table.key) for name, _ in edge.on}
        keys.update(table.primary_key)
        return sorted(table.columns, key=lambda c: (c.name not in keys, -scores.get(c.name, 0)))

    def _get_scores(self, links: Links) -> tuple[TableScores, Scores]:
        """Building one prompt reads the scores several times, so the last ones are cached."""
        result = self._last_result
        if result is None or result[0] is not links:
            keyword_scores = self._keywords.score_question(links)
            semantic_scores = self._score_meaning(links)
            scores = keyword_scores + _SEMANTIC_WEIGHT * semantic_scores
            scores = self._demote_copies(scores, links)
            shares = (scores / (scores.max() or 1)).tolist()
            by_key = dict(zip(self._keywords.positions, shares, strict=True))
            strength = self._estimate_strength(keyword_scores, links)
            if semantic_scores.max() >= _MIN_STRONG_DEVIATIONS:
                strength = "strong"
            elif strength == "none" and semantic_scores.any():
                strength = "weak"
            result = self._last_result = links, TableScores(by_key, strength), scores
        return result[1:]

    def _score_meaning(self, links: Links) -> Scores:
        if self._semantic is None:
            return np.zeros(len(self._tables))
        direct = self._semantic.score_question(links.question)
        propagated = self._keywords.propagate_scores(direct, _SEMANTIC_JOIN_DECAY, 1)
        return _SEMANTIC_DIRECT_SHARE * direct + (1 - _SEMANTIC_DIRECT_SHARE) * propagated

    def _demote_copies(self, scores: Scores, links: Links) -> Scores:
        copies = exclude_requested(self._copies, links) if self._copies else {}
        for key, originals in copies.items():
            position = self._keywords.positions[key]
            # What matches a copy also matches its original, even if only the copy stores it.
            best = max(originals, key=scores.__getitem__)
            scores[best] = max(scores[best], scores[position])
            scores[position] *= _COPY_WEIGHT
        return scores

    def _estimate_strength(self, scores: Scores, links: Links) -> MatchStrength:
        """Compare the best score, in units of the highest IDF, with the question's length."""
        keywords = [word for word in extract_keywords(links.question) if not word[0].isdigit()]
        match_count = sum(bool(self._keywords.score_word(word).any()) for word in keywords)
        match_count += sum(link.end - link.start for link in links.values)
        score = scores.max() / log1p(len(scores)) / sqrt(len(keywords) or 1)
        if score >= _MIN_STRONG_SCORE and match_count >= len(keywords) / 2:
            return "strong"
        has_matches = score and match_count >= len(keywords) / 3
        return "weak" if score >= _MIN_WEAK_SCORE or has_matches else "none"

    @cached_property
    def _priors(self) -> Scores:
        """Orders the tables that match nothing: more joins and more rows first, copies last."""
        priors = np.zeros(len(self._tables))
        for position, table in enumerate(() if self._exact_only else self._tables):
            if table.key not in self._copies:
                profile = self._linker.profiles.get(table.key)
                join_count = len(self._linker.joins.get_edges(table.key))
                priors[position] = 1 + join_count + log1p(profile.row_count if profile else 0) / 2
        return priors
