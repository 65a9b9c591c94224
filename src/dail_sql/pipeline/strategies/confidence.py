"""The probability that each result is right, by a multinomial logit with an option "none is".

`benchmarks/embedded` fits the weights on the starter schemas, with several models.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from math import exp, log1p
from pathlib import Path
from typing import NamedTuple

from dail_sql.correction.skeleton_fit import compute_surprisal
from dail_sql.pipeline.answer import Attempt
from dail_sql.pipeline.strategies.voting import group_by_result
from dail_sql.prompts.question_context import QuestionContext

WEIGHTS_PATH = Path(__file__).with_name("confidence_weights.json")

MIN_CONFIDENCE = 0.75
"""Below it, another candidate is tried, and the answer has a doubt."""
PROBABLY_WRONG = "it is probably wrong"

# The values for a model with no log-probabilities, and for a question with no prediction.
_TYPICAL_LOG_PROBABILITY = -4.0
_TYPICAL_SURPRISAL = 1.0

type Features = Mapping[str, float]


class BestResult(NamedTuple):
    attempt: Attempt
    vote_count: int
    """The number of attempts that gave its rows."""
    confidence: float


def select_best_result(attempts: Sequence[Attempt], context: QuestionContext) -> BestResult | None:
    """Group the attempts that ran by their rows, and select the best of the likeliest group."""
    leaders = []
    for group in group_by_result(attempts):
        odds = [_compute_odds(features) for features in extract_features(group, context)]
        leaders.append((max(odds), group[odds.index(max(odds))], len(group)))
    if not leaders:
        return None
    total_odds = 1 + sum(leader[0] for leader in leaders)
    best_odds, attempt, vote_count = max(leaders, key=lambda leader: leader[0])
    return BestResult(attempt, vote_count, round(best_odds / total_odds, 2))


def describe_confidence(confidence: float) -> str:
    """Return the doubt of an answer whose confidence is below `MIN_CONFIDENCE`."""
    percentage = f"(confidence {confidence:.0%})"
    if confidence >= 0.5:
        return f"it may be wrong {percentage}"
    return f"{PROBABLY_WRONG} {percentage}. To use a stronger model, set `model` to its name"


def extract_features(group: Sequence[Attempt], context: QuestionContext) -> list[Features]:
    """Return the features of each attempt of `group`, which all gave the same rows."""
    has_agreement = len({" ".join((a.sql or "").lower().split()) for a in group}) > 1
    features: list[Features] = []
    for attempt in group:
        log_probability = attempt.log_probability
        if log_probability is None:
            log_probability = _TYPICAL_LOG_PROBABILITY
        surprisal = compute_surprisal(attempt.sql or "", context)
        kinds = {finding.kind for finding in attempt.doubts}
        features.append(
            {
                "bias": 1.0,
                "improbability": log1p(-log_probability),
                "surprisal": _TYPICAL_SURPRISAL if surprisal is None else surprisal,
                "agreement": float(has_agreement and "empty" not in kinds),
                **{str(kind): 1.0 for kind in kinds},
            }
        )
    return features


def _compute_odds(features: Features) -> float:
    weights = _load_weights()
    return exp(sum(weights[name] * value for name, value in features.items()))


@cache
def _load_weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS_PATH.read_text())
    return weights
