"""A network with one hidden layer that predicts a skeleton, which saves a draft model call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dail_sql.sql.skeleton import compute_similarity, remove_joins
from dail_sql.text.index import Floats

INPUT_SCALE = 0.2
_MAX_PREDICTIONS = 24


class SkeletonPrediction(NamedTuple):
    skeletons: Sequence[tuple[str, float]]
    """The top skeletons with their probabilities, in descending order."""
    vector: Floats
    """The hidden layer's activations, which are similar for questions of the same form."""

    def estimate_similarity(self, skeleton: str) -> float:
        """Return the expected similarity of `skeleton` to the correct one, ignoring joins."""
        normalized = remove_joins(skeleton)
        top = self.skeletons[:8]
        expected = sum(p * compute_similarity(normalized, remove_joins(other)) for other, p in top)
        return expected / sum(p for _, p in top) if top else 1.0


@dataclass(frozen=True)
class Predictor:
    features: Sequence[str]
    skeletons: Sequence[str]
    input_weights: Floats
    output_weights: Floats
    """The last row is the bias."""

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return {feature: row for row, feature in enumerate(self.features)}

    def vectorize(self, features: Sequence[str]) -> Floats:
        vocabulary = self._vocabulary
        rows = [vocabulary[feature] for feature in features if feature in vocabulary]
        hidden: Floats = np.maximum(self.input_weights[rows].sum(axis=0) * INPUT_SCALE, 0)
        return hidden

    def predict(self, features: Sequence[str]) -> SkeletonPrediction:
        vector = self.vectorize(features)
        probabilities = compute_softmax(vector @ self.output_weights[:-1] + self.output_weights[-1])
        top = np.argsort(-probabilities)[:_MAX_PREDICTIONS].tolist()
        skeletons = [(self.skeletons[i], float(probabilities[i])) for i in top]
        return SkeletonPrediction(skeletons, vector)


def compute_softmax(scores: Floats) -> Floats:
    # The floor keeps the result out of the subnormal range, where arithmetic is very slow.
    exponentials = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    probabilities: Floats = exponentials / exponentials.sum(axis=-1, keepdims=True)
    return probabilities
