"""Select the predicates whose constants should be stored. A measure, a date or an id need not."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from dail_sql.correction.checks.base import CheckContext
from dail_sql.correction.checks.filters.evidence import find_in_other_columns
from dail_sql.correction.checks.filters.known_values import list_labels, list_sample
from dail_sql.correction.checks.filters.predicates import (
    Predicate,
    find_key_predicates,
    find_value_predicates,
)
from dail_sql.linking.disclosure import contains_value
from dail_sql.text.tokenizer import split_name

_DATE = re.compile(r"\W*((19|20)\d\d(\b|[01]\d)|\d{1,2}[-/.]\d{1,2}[-/.])")
_YEAR_FIRST = re.compile(r"\d{4}(\W|$)")
_NUMBER = re.compile(r"-?[\d.]+")
_NAME = re.compile(r"[^\W\d]{3} | [^\W\d]{3}")
_PUNCTUATION = re.compile(r"[\W_]")
_PERIOD_WORDS = frozenset("year yr fy quarter qtr month mth week wk day hour".split())


def select_predicates(tree: exp.Expr, context: CheckContext) -> list[Predicate]:
    values = [p for p in find_value_predicates(tree, context) if _should_match(p, context)]
    covered_ids = {id(node) for predicate in values for node in predicate.node.walk()}
    return values + [p for p in find_key_predicates(tree, context) if id(p.node) not in covered_ids]


def split_enumeration(predicates: Sequence[Predicate], question: str) -> Iterator[Predicate]:
    """If `question` names every alternative, they are no hedge: yield each one separately."""
    terms = [
        (p, term, (term.text or "").strip("%").lower()) for p in predicates for term in p.terms
    ]
    texts = {text for _, _, text in terms}
    if len(texts) < 2 or not all(contains_value(question, text) for text in texts):
        return
    for predicate, term, text in terms:
        if _has_digit(text) or any(text != o and (text in o or o in text) for o in texts):
            continue
        if sum(other == text for _, _, other in terms) > 1:
            continue  # It is tried in several columns or spellings.
        if len(predicate.texts) == 1:
            yield predicate
        elif predicate.kind == "equal":
            condition = predicate.operand.expression.eq(exp.Literal.string(term.text))
            yield replace(predicate, terms=(term,), condition=condition)


def _should_match(predicate: Predicate, context: CheckContext) -> bool:
    operand, texts = predicate.operand, predicate.texts
    column, question = operand.column, context.question.mentions.links.question
    if predicate.kind == "key":
        return True
    if column.column.kind == "date" or _tests_absence(predicate):
        return False
    if column.profile.date_format:
        return _has_other_date_format(predicate)
    if not any(map(_has_digit, texts)):
        return True
    if all(map(_DATE.match, texts)):
        return False
    if given := [t for t in texts if _has_digit(t) and contains_value(question, t.strip("%"))]:
        return any(_is_label(text, predicate, context) for text in given)
    if not all(map(_NUMBER.fullmatch, texts)):
        return True
    if column.column.kind == "text" and column.column.type and not operand.has_keys:
        return not column.profile.is_numeric_text or bool(column.profile.labels)
    is_period = not _PERIOD_WORDS.isdisjoint(split_name(column.column.name))
    return not is_period and any(list_labels(operand, term.keys) for term in predicate.terms)


def _tests_absence(predicate: Predicate) -> bool:
    """Whether the constants are blank, or the default of a COALESCE.

    A default also matches a JSON key that no row has, so only the key is then checked.
    """
    calls = predicate.operand.expression.find_all(exp.Coalesce)
    defaults = {node.name for call in calls for node in call.expressions}
    combine = any if predicate.operand.has_keys else all
    return combine(not text.strip("%_ ") or text in defaults for text in predicate.texts)


def _has_other_date_format(predicate: Predicate) -> bool:
    """Whether a pattern such as '2026-01%' is applied to text dates that are not in ISO format."""
    operand, pattern = predicate.operand, predicate.texts[0]
    date_format = operand.column.profile.date_format
    if predicate.kind != "like" or operand.transforms or date_format.startswith("YYYY-"):
        return False
    return bool(_YEAR_FIRST.match(pattern)) and ("-" in pattern or "YYYY" not in date_format[:4])


def _is_label(text: str, predicate: Predicate, context: CheckContext) -> bool:
    """Whether `text` is a name or a category, or is stored in another format or column."""
    column, sample = predicate.operand.column, list_sample(predicate.operand, context)
    labels = [
        label for term in predicate.terms for label in list_labels(predicate.operand, term.keys)
    ]
    if _NUMBER.fullmatch(text):
        return any(label != text and label.lstrip("0") == text.lstrip("0") for label in labels)
    if text in sample or (labels and column.profile.labels) or _NAME.search(text):
        return True
    others = find_in_other_columns([text], column, context)
    key = _PUNCTUATION.sub("", text).lower()
    return any(stored.element.table == column.table.key for stored in others) or any(
        value[-1:].lower() == key[-1:] and _PUNCTUATION.sub("", value).lower() == key
        for value in sample
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
