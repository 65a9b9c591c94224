"""What the team's knowledge and earlier turns permit in a query, though the question omits it."""

import re
from typing import NamedTuple

from dail_sql.correction.requirements import find_requirements
from dail_sql.examples.predictor.model import SkeletonPrediction
from dail_sql.knowledge.ranking import find_named_tables
from dail_sql.knowledge.retrieval import MIN_CLOSE_SCORE
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.lexer import find_string_literals
from dail_sql.sql.skeleton import remove_joins
from dail_sql.text.tokenizer import fold_text


class Allowlist(NamedTuple):
    tables: frozenset[str]
    names: frozenset[str]
    """Lower-case words that may be column names."""
    text: str
    """Folded text in which any value may be used."""
    skeletons: frozenset[str]
    example_values: frozenset[str]
    """Folded values that an example has only because its own question contains them."""


def build_allowlist(context: QuestionContext) -> Allowlist:
    examples, knowledge = context.knowledge.examples, context.knowledge
    values = [
        (fold_text(literal.value), fold_text(example.question))
        for example in examples
        for literal in find_string_literals(example.sql, context.linker.schema.dialect)
    ]
    texts = [
        *(text for turn in context.history for text in turn),
        *(term.meaning for term in knowledge.terms),
        *knowledge.notes,
        *(example.note for example in examples),
        # A value that an example's question does not contain is a convention of the team.
        *(value for value, question in values if value not in question),
    ]
    related = "\n".join([*texts, *(e.sql for e in examples if e.score >= MIN_CLOSE_SCORE)])
    return Allowlist(
        frozenset(find_named_tables(related, context.linker)),
        frozenset(re.findall(r"\w+", related.lower())),
        fold_text("\n".join(texts).replace("''", "'")),
        frozenset(remove_joins(example.skeleton) for example in examples),
        frozenset(value for value, question in values if value in question),
    )


def get_expected_skeletons(context: QuestionContext) -> SkeletonPrediction | None:
    """Return the prediction, with the close saved examples' skeletons as likely as its best.

    Skeletons that fail a requirement of the question are dropped, unless all do. Return None
    for a follow-up or a defined term, where the question's words don't determine the skeleton.
    """
    prediction = context.prediction
    if prediction is None or context.history or context.knowledge.terms:
        return None
    close = (e.skeleton for e in context.knowledge.examples if e.score >= MIN_CLOSE_SCORE)
    saved = dict.fromkeys(close, prediction.skeletons[0][1])
    pairs = [*saved.items(), *(pair for pair in prediction.skeletons if pair[0] not in saved)]
    for requirement in find_requirements(context.links):
        pairs = [pair for pair in pairs if requirement.sql_pattern.search(pair[0])] or pairs
    return prediction._replace(skeletons=pairs)
