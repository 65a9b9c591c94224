"""Choose the grammars for a question, if a grammar can express its answer at all."""

import re
from collections.abc import Iterator

from sqlglot import exp

from dail_sql.correction.allowlist import get_expected_skeletons
from dail_sql.correction.grammar.builder import build_query_grammar
from dail_sql.correction.grammar.join_paths import find_nearby_paths
from dail_sql.correction.grammar.templates import is_expressible
from dail_sql.correction.requirements import CALCULATION, find_requirements
from dail_sql.errors import QueryError
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.parsing import parse

_SKELETONS_PER_GRAMMAR = 3
_MIN_EXPRESSIBLE_PROBABILITY = 0.5
_RATIO_WORD = re.compile(
    r"\b(ratio|percent(age)?|proportion|fraction|share|rate|growth)s?\b|%", re.I
)
_INEXPRESSIBLE_NODES = (exp.Div, exp.Window, exp.Interval)
_EXPRESSIBLE_CALLS = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Connector, exp.Exists)


def list_grammars(context: QuestionContext, first_sql: str | None) -> Iterator[str]:
    """Yield a grammar for the likeliest skeletons, then for the next likeliest, and so on.

    Yield none if the question, or the model's unconstrained `first_sql`, needs date arithmetic,
    a ratio, a function or more joins than a grammar has: it would force a simpler, wrong query.
    """
    prediction = get_expected_skeletons(context)
    if not prediction or _exceeds_grammar(context) or _calls_function(first_sql or "", context):
        return
    pairs = [pair for pair in prediction.skeletons if is_expressible(pair[0])]
    total_probability = sum(probability for _, probability in prediction.skeletons)
    if sum(p for _, p in pairs) < _MIN_EXPRESSIBLE_PROBABILITY * total_probability:
        return
    while pairs:
        likeliest = pairs[:_SKELETONS_PER_GRAMMAR]
        skeletons = [text for text, probability in likeliest if probability >= pairs[0][1] / 4]
        if grammar := build_query_grammar(skeletons, context.mentions):
            yield grammar
        pairs = pairs[len(skeletons) :]


def _exceeds_grammar(context: QuestionContext) -> bool:
    mentions, links = context.mentions, context.links
    return (
        mentions.is_about_dates
        or CALCULATION in find_requirements(links)
        or bool(_RATIO_WORD.search(links.masked))  # A word that names a column is masked.
        or all(mentions.count_uncovered(path.tables) for path in find_nearby_paths(mentions))
    )


def _calls_function(sql: str, context: QuestionContext) -> bool:
    try:
        nodes = parse(sql, context.linker.schema.dialect).find_all(exp.Func, *_INEXPRESSIBLE_NODES)
    except QueryError:
        return False
    return any(not isinstance(node, _EXPRESSIBLE_CALLS) for node in nodes)
