"""The paper's selectors. Each sets the text to compare, the metric and the skeleton filter."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
from dail_sql.linking.linker import Links
from dail_sql.sql.skeleton import compute_similarity, remove_joins
from dail_sql.text.index import Floats, TextIndex, build_text_index

_THRESHOLD = 0.85


@dataclass(frozen=True)
class Selector:
    name: str
    published_name: str
    text: Literal["question", "masked"] = "question"
    ranking: Literal["predicted", "random", "cosine", "distance", "near"] = "distance"
    skeleton_source: Literal["draft", "gold"] | None = None
    skeleton_mode: Literal["prioritize", "filter", "subtract"] = "prioritize"


SELECTORS = (
    Selector("predicted", "", ranking="predicted"),
    Selector("random", "RANDOM", ranking="random"),
    Selector("question-cosine", "COSSIMILAR", ranking="cosine"),
    Selector("question", "EUCDISTANCE"),
    Selector("question-near", "EUCDISTANCETHRESHOLD", ranking="near"),
    Selector("masked", "EUCDISQUESTIONMASK", "masked"),
    Selector("gold-upper-bound", "EUCDISSKLSIMTHR", "masked", skeleton_source="gold"),
    Selector("question-draft", "EUCDISPRESKLSIMTHR", skeleton_source="draft"),
    Selector(
        "question-draft-sum",
        "EUCDISPRESKLSIMPLUS",
        skeleton_source="draft",
        skeleton_mode="subtract",
    ),
    Selector("dail", "EUCDISMASKPRESKLSIMTHR", "masked", skeleton_source="draft"),
    Selector("dail-gate", "EUCDISMASKPRESKLSIMTHRSHIFT", "masked", "distance", "draft", "filter"),
)


class Ranker:
    """Ranks all examples of `pool` for a question, using the `TextIndex` named `embedder`."""

    def __init__(self, pool: Pool, embedder: str) -> None:
        self._pool, self._embedder = pool, embedder
        skeletons = [remove_joins(example.skeleton) for example in pool.examples]
        self._skeletons, self._skeleton_ids = np.unique(skeletons, return_inverse=True)
        self.get_index = cache(self._build_index)
        self._get_similarities = cache(self._compute_similarities)

    def rank(
        self,
        selector: Selector,
        links: Links,
        skeleton: str | None,
        prepare: Callable[[Example], Example | None],
        seed: int = 0,
    ) -> Iterator[Example]:
        """Yield examples, best first. `skeleton` is that of the draft or gold query, if used."""
        examples = self._pool.examples
        if selector.ranking == "random":
            rng = np.random.default_rng(random.Random(f"{seed} {links.question}").getrandbits(64))
            order, cosines = rng.permutation(len(examples)), np.zeros(len(examples), "f4")
        else:
            text = links.masked if selector.text == "masked" else links.question
            cosines, distances = self.get_index(selector.text).compare(text)
            order = self._sort_positions(selector, cosines, distances, skeleton)
        for position in order:
            example = prepare(examples[int(position)])
            if example and (selector.ranking != "cosine" or example.question != links.question):
                yield example._replace(score=float(cosines[position]))

    def _sort_positions(
        self, selector: Selector, cosines: Floats, distances: Floats, skeleton: str | None
    ) -> NDArray[np.intp]:
        costs = -cosines if selector.ranking == "cosine" else distances
        passes = distances <= _THRESHOLD if selector.ranking == "near" else None
        if selector.skeleton_source:
            similarities = self._get_similarities(remove_joins(skeleton or ""))[self._skeleton_ids]
            if selector.skeleton_mode == "subtract":
                costs = costs - similarities
            else:
                passes = similarities >= np.float32(_THRESHOLD)
        order = np.argsort(costs, kind="stable")
        if passes is None:
            return order
        if selector.skeleton_source and selector.skeleton_mode == "prioritize":
            return np.concatenate([order[passes[order]], order[~passes[order]]])
        return order[passes[order]]

    def _build_index(self, field: str) -> TextIndex:
        return build_text_index(self._embedder, [getattr(e, field) for e in self._pool.examples])

    def _compute_similarities(self, skeleton: str) -> Floats:
        return np.array(
            [compute_similarity(skeleton, other) for other in self._skeletons.tolist()], "f4"
        )
