"""Ask a model to resolve the findings on its query, and detect a repair that only evades them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from dail_sql.correction.checks import Finding
from dail_sql.correction.literals import is_quoted_in
from dail_sql.errors import NoQueryError
from dail_sql.linking.disclosure import contains_value
from dail_sql.pipeline.answer import Attempt
from dail_sql.prompts.question_context import QuestionContext
from dail_sql.sql.parsing import try_parse
from dail_sql.sql.result_comparison import are_rows_equal
from dail_sql.text.tokenizer import STOP_WORDS, fold_text

_MAX_FINDINGS = 6
_MAX_CODE_LENGTH = 4
_REVIEW_REQUEST = (
    "That query ran, but:\n{}\n"
    "If this shows a mistake, fix its cause and keep every condition of the question. "
    "Do not drop a filter, or replace a name from the question with a similar one, to get rows. "
    "Zero or no rows may be the true answer: if the query is right, repeat it."
)
_CONDITIONS = (exp.Where, exp.Having, exp.Qualify, exp.If, exp.Filter)
_YEAR = re.compile(r"(?:19|20)\d\d")
_PATTERN_SYNTAX = re.compile(r"\\[a-zA-Z]|\(\?i\)|\.[*+]|[%^$\\]")


class _Filter(NamedTuple):
    value: str
    """A literal, a JSON key, or the text of a pattern."""
    columns: frozenset[str]


def build_review_requests(reasons: Sequence[str]) -> list[str]:
    """Return the feedback, then a shorter one for a small budget."""
    lines = [f"- {reason}" for reason in reasons[:_MAX_FINDINGS]]
    return [_REVIEW_REQUEST.format(text) for text in dict.fromkeys(["\n".join(lines), lines[0]])]


def check_repair(
    repaired: Attempt, reviewed: Attempt, context: QuestionContext, *, may_replace_names: bool
) -> Attempt:
    """Reject a repair that drops a value of the question, and doubt one that replaces a name."""
    dialect, question = context.linker.schema.dialect, context.mentions.links.question
    if not (repaired.result and reviewed.result):
        return repaired
    before, after = (try_parse(attempt.sql or "", dialect) for attempt in (reviewed, repaired))
    if before is None or after is None:
        return repaired
    has_same_rows = are_rows_equal(repaired.result.rows, reviewed.result.rows)
    doubts = {finding.reason: finding for finding in repaired.doubts}
    for value, substitute in _find_lost_values(before, after, question):
        reasons = (finding.reason for finding in reviewed.doubts if finding.is_hint)
        if not (cause := next((r for r in reasons if contains_value(r, value)), None)):
            continue
        if contains_value(question, value) and (substitute is None or not may_replace_names):
            failure = NoQueryError(f"The repair dropped the question's filter on {value!r}.")
            return replace(repaired, result=None, failure=failure)
        if substitute or not has_same_rows:
            reason = (
                f"it uses the stored value {substitute!r} where the question has {value!r}"
                if substitute
                else f"a repair dropped the filter on {value!r}, because {cause}"
            )
            doubts.setdefault(reason, Finding(reason, always_reported=True))
    return replace(repaired, doubts=tuple(doubts.values()))


def _find_lost_values(
    before: exp.Expr, after: exp.Expr, question: str
) -> Iterator[tuple[str, str | None]]:
    """Yield each dropped filter value with None, and each replaced name with its substitute.

    The substitute is "" if it is a condition with no value. Any other value may be replaced.
    """
    old_filters, new_filters = _list_filters(before), _list_filters(after)
    old_values = {old.value for old in old_filters}
    new_columns = _list_condition_columns(after) - _list_condition_columns(before)
    for value, columns in old_filters:
        if any(_is_spelling_of(new.value, value) for new in new_filters):
            continue
        remaining = [new.value for new in new_filters if new.columns & columns]
        moved = [new.value for new in new_filters if new.columns & new_columns]
        if not _is_name(value, question):
            if not (remaining or new_columns):
                yield value, None
        elif not any(_is_code_for(v, value) for v in remaining + ([] if " " in value else moved)):
            substitutes = (other for other in remaining + moved if other not in old_values)
            yield value, next(substitutes, "" if new_columns else None)


def _list_filters(tree: exp.Expr) -> list[_Filter]:
    filters = []
    for node in tree.find_all(exp.Literal, exp.JSONPathKey):
        if clause := node.find_ancestor(exp.Join, *_CONDITIONS):
            test: exp.Expr = node
            while test is not clause and test.parent and not test.find(exp.Column):
                test = test.parent
            columns = frozenset(column.name.lower() for column in test.find_all(exp.Column))
            texts = _PATTERN_SYNTAX.sub(" ", str(node.this)).split("|")
            filters += [_Filter(" ".join(t.split()).strip("()"), columns) for t in texts]
    return [found for found in filters if _split_words(found.value)]


def _list_condition_columns(tree: exp.Expr) -> set[str]:
    return {c.name.lower() for c in tree.find_all(exp.Column) if c.find_ancestor(*_CONDITIONS)}


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold_text(text))


def _is_spelling_of(stored: str, value: str) -> bool:
    """Whether `stored` has every word of `value`, expands its initials, or is in its year.

    >>> _is_spelling_of("Acme Corp", "ACME"), _is_spelling_of("Research and Development", "R&D")
    (True, True)
    >>> _is_spelling_of("Joanna", "Joan"), _is_spelling_of("Ann", "Ann Lee")
    (False, False)
    """
    words, stored_words = _split_words(value), _split_words(stored)
    if _YEAR.fullmatch(value) and stored.startswith(value):
        return True
    initials = "".join(word[0] for word in stored_words if word not in STOP_WORDS)
    return set(words) <= set(stored_words) or "".join(words) in ("".join(stored_words), initials)


def _is_code_for(stored: str, value: str) -> bool:
    """A short code, such as 'DE' or 3, is an encoding of a longer word and not another name."""
    is_code = (stored.isupper() or stored.isdecimal()) and len(stored) <= _MAX_CODE_LENGTH
    return is_code and len(value) > len(stored) + 1 and not any(map(str.isdecimal, value))


def _is_name(value: str, question: str) -> bool:
    """Whether the question has `value` as a proper name, an identifier or a quotation."""
    if not contains_value(question, value):
        return False
    match = re.search(re.escape(value), question, re.I)
    is_word = match and match[0].islower() and match[0].isalpha() and not value.istitle()
    return not is_word or is_quoted_in(value, question)
