"""The `predicted` selector: one example per likely skeleton, up to a cumulative probability."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
from dail_sql.examples.predictor.model import SkeletonPrediction
from dail_sql.sql.skeleton import remove_joins
from dail_sql.text.tokenizer import is_unspaced

_TARGET_PROBABILITY = 0.97
_MIN_EXAMPLES = 2
_RERANK_COUNT = 3
_MAX_CANDIDATES = 200


def select_by_prediction(
    pool: Pool,
    question: str,
    prediction: SkeletonPrediction,
    prepare: Callable[[Example], Example | None],
    draft_skeleton: str | None = None,
) -> Iterator[Example]:
    """Yield examples, best first. `prepare` converts an example for the prompt or rejects it."""
    # A key is a skeleton without its joins. Its variants are the predicted skeletons with joins.
    probabilities: dict[str, float] = defaultdict(float)
    variants = defaultdict(list)
    for skeleton, probability in prediction.skeletons:
        probabilities[remove_joins(skeleton)] += probability
        variants[remove_joins(skeleton)].append(skeleton)
    keys = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    if probabilities[keys[0]] < 0.5:  # No majority: rerank by expected similarity.
        reranked = sorted(keys[:_RERANK_COUNT], key=prediction.estimate_similarity)
        keys[:_RERANK_COUNT] = reversed(reranked)
    if draft_skeleton:
        variants[key := remove_joins(draft_skeleton)].insert(0, draft_skeleton)
        keys = list(dict.fromkeys([keys[0], key, *keys]))

    unspaced = is_unspaced(question)
    total_probability, example_count = 0.0, 0
    for key in keys:
        if total_probability >= _TARGET_PROBABILITY and example_count >= _MIN_EXAMPLES:
            return
        nearest = (e for s in variants[key] for e in _find_nearest(pool, s, unspaced, prediction))
        if example := next(filter(None, map(prepare, nearest)), None):
            yield example._replace(score=probabilities[key])
            total_probability += probabilities[key]
            example_count += 1


def _find_nearest(
    pool: Pool, skeleton: str, unspaced: bool, prediction: SkeletonPrediction
) -> Iterator[Example]:
    if group := pool.get_group(skeleton, unspaced):
        similarities = group.vectors @ prediction.vector
        for _ in range(min(len(similarities), _MAX_CANDIDATES)):
            best = similarities.argmax()
            similarities[best] = -np.inf
            yield pool.get_example(int(group.ids[best]))
