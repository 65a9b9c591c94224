"""How well a query's skeleton fits the skeletons that are predicted for its question."""

from collections import defaultdict
from math import log

from dail_sql.correction.allowlist import build_allowlist, get_expected_skeletons
from dail_sql.correction.grammar.templates import generalize_ranking
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.skeleton import build_skeleton, compute_similarity, remove_joins

_MIN_SAVED_SIMILARITY = 0.7
_SMOOTHING = 0.05  # Most skeletons are in no pool, so none has a probability of 0.


def compute_surprisal(sql: str, context: QuestionContext) -> float | None:
    """Return the negative log-probability of the skeleton of `sql`, or None with no prediction."""
    if (prediction := get_expected_skeletons(context)) is None:
        return None
    skeleton = build_skeleton(sql, dialect=context.linker.schema.dialect)
    probabilities: dict[str, float] = defaultdict(float)
    for other, probability in prediction.skeletons:
        probabilities[_generalize_skeleton(other)] += probability
    saved = build_allowlist(context).skeletons
    if any(compute_similarity(remove_joins(skeleton), s) >= _MIN_SAVED_SIMILARITY for s in saved):
        return -log(min(max(probabilities.values()) + _SMOOTHING, 1))
    return -log(min(probabilities[_generalize_skeleton(skeleton)] + _SMOOTHING, 1))


def expects_several_tables(context: QuestionContext) -> bool | None:
    """Whether a join or a subquery is more likely than not, or None with no prediction."""
    if (prediction := get_expected_skeletons(context)) is None:
        return None
    return sum(p for s, p in prediction.skeletons if "join" in s or s.count("select") > 1) > 0.5


def _generalize_skeleton(skeleton: str) -> str:
    text = generalize_ranking(remove_joins(skeleton)).replace("select distinct", "select")
    text = text.replace(" nulls last", "")
    return text.replace("by _ ( _ )", "by _").replace(" between _ and _", "")
