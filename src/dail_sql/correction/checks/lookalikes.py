"""Find a stored value that a query uses in place of a similar one in the question."""

import re
from collections.abc import Iterator

from sqlglot import exp
lazy from rapidfuzz.distance import OSA

from dail_sql.correction.checks.base import CheckContext, Finding
from dail_sql.correction.checks.filters.predicates import find_value_predicates
from dail_sql.linking.disclosure import contains_value
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, Word, normalize_value, split_question

_MIN_TYPO_LENGTH = 5
_ACRONYM = re.compile(r"[A-Z&]+s?")


def check_lookalikes(context: CheckContext) -> Iterator[Finding]:
    if not (tree := context.tree):
        return
    links = context.question.mentions.links
    literals = {node.name for node in context.find_nodes(exp.Literal) if node.is_string}
    if all(contains_value(links.question, literal) for literal in literals):
        return
    words, used = [w for w in links.words if w.folded], set(map(normalize_value, literals))
    for predicate in find_value_predicates(tree, context):
        for text in predicate.texts if predicate.kind == "equal" else ():
            value = [word for word in split_question(text) if word.folded]
            spans = [words[i : i + len(value)] for i in range(len(words) - len(value) + 1)]
            if not value or any(_list_lemmas(span) == _list_lemmas(value) for span in spans):
                continue
            variants = context.question.linker.values.find_variants(text)
            is_stored = (predicate.operand.column.element, text) in variants
            for span in spans:
                phrase = links.question[span[0].start : span[-1].end]
                is_linked = any(stored.value == text for stored in links.stored_values)
                if (
                    (is_stored or is_linked or _has_rows(context))
                    and _is_lookalike(span, value)
                    and normalize_value(phrase) not in used
                ):
                    reason = f"it uses the stored value {text!r} where the question has {phrase!r}"
                    yield Finding(reason, always_reported=True)


def _has_rows(context: CheckContext) -> bool:
    return any(cell for row in context.result.rows[:1] for cell in row)


def _list_lemmas(words: list[Word]) -> list[str]:
    return [word.lemma for word in words]


def _is_lookalike(phrase: list[Word], value: list[Word]) -> bool:
    """Whether `phrase` is `value` with a typo, or a proper name that shares words with it."""
    pairs = [(a, b) for a, b in zip(phrase, value, strict=True) if a.lemma != b.lemma]
    if any(a.folded.startswith(b.folded) and len(a.folded) > len(b.folded) + 1 for a, b in pairs):
        return False  # The stored value is abbreviated.
    if all(_is_typo(a, b) for a, b in pairs):
        return len(phrase) > 1 or not look_up_lemma(phrase[0].folded)
    is_name = all(
        w.text.istitle() and w.folded not in STOP_WORDS and not _ACRONYM.fullmatch(w.text)
        for w in phrase
    )
    return is_name and phrase[0].start > 0 and 2 * len(pairs) <= len(phrase)


def _is_typo(word: Word, other: Word) -> bool:
    is_long = len(word.folded) >= _MIN_TYPO_LENGTH and word.folded.isalpha()
    return is_long and OSA.distance(word.folded, other.folded) == 1
