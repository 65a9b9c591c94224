"""What the profile and the value index say of a predicate, with no query."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

lazy from rapidfuzz.distance import OSA

from dail_sql.correction.checks.base import CheckContext
from dail_sql.correction.checks.filters.operands import ELEMENT, Keys, Operand
from dail_sql.correction.checks.filters.predicates import Predicate, Term, matches_like
from dail_sql.profiling.types import JsonPath
from dail_sql.sql.dialects import get_dialect
from dail_sql.text.tokenizer import fold_text

# A hyphen or a point between digits, or at the end as in the rating BBB-, carries meaning.
_SEPARATORS = re.compile(r"[\s_'’]|(?<!\d)[.,/]|[.,/](?!\d)|(?<=[^\W\d])-(?=\w)|(?<=\s)-(?=\s)")
_MIN_TYPO_LENGTH = 5
_MIN_STEM_LENGTH = 3
_MIN_SCORE = 0.7
_MAX_SCANNED = 5_000
_MAX_CANDIDATES = 30


def is_known_to_match(predicate: Predicate, context: CheckContext) -> bool:
    combine = all if predicate.kind == "contains" else any
    return combine(_is_stored(term, predicate, context) for term in predicate.terms)


def find_json_paths(operand: Operand, keys: Keys) -> list[JsonPath]:
    """Return the profiled paths at or below `keys`."""
    return [
        path
        for path in operand.column.profile.json_paths
        if len(path.keys) >= len(keys)
        and all(stored in (key, "*") for stored, key in zip(path.keys, keys, strict=False))
    ]


def list_labels(operand: Operand, keys: Keys) -> list[str]:
    profile = operand.column.profile
    paths = (path for path in find_json_paths(operand, keys) if len(path.keys) == len(keys))
    labels = [label for path in paths for label in path.labels]
    if keys in ((), (ELEMENT,)):
        labels += [*profile.labels, *profile.code_labels]
    return list(dict.fromkeys(labels))


def list_sample(operand: Operand, context: CheckContext) -> Sequence[str]:
    sample = context.question.linker.values.samples.get(operand.column.element)
    return sample.values if sample and operand.paths == ((),) else ()


def find_missed_values(
    predicate: Predicate, context: CheckContext, *, has_alternatives: bool = False
) -> Iterator[str]:
    """Yield the stored values that a constant seems to mean, and is not known to match.

    These are its variants in formatting. An alternative that is not known to be stored may also
    mean a value that is spelled differently.
    """
    ignores_case = get_dialect(context.schema.dialect).like_ignores_case
    for keys, text in predicate.terms:
        if not text or predicate.kind not in ("equal", "like", "ilike"):
            continue
        values = _list_candidates(Term(keys, text), predicate, context)
        similar = [v for v in values if remove_formatting(v) == remove_formatting(text)]
        if predicate.kind == "like" and not ignores_case:
            similar += (value for value in values if matches_like(value.lower(), text.lower()))
        if has_alternatives and not any(predicate.accepts(value, text) for value in values):
            similar += (value for value in values if _is_respelling(value, text))
            similar += _find_linked_values(text.strip("%"), predicate.operand, context)
        yield from (v for v in similar if not any(predicate.accepts(v, t) for t in predicate.texts))


def remove_formatting(text: str) -> str:
    """Return a key that ignores case, accents, spacing and punctuation.

    >>> [remove_formatting(text) for text in ("On-Hold ", "U.S.A.", "BBB-", "1.5")]
    ['onhold', 'usa', 'bbb-', '1.5']
    """
    return _SEPARATORS.sub("", fold_text(text))


def _is_stored(term: Term, predicate: Predicate, context: CheckContext) -> bool:
    paths = find_json_paths(predicate.operand, term.keys)
    if term.text is None:
        return bool(paths)
    is_containment = predicate.kind in ("contains", "overlaps")
    if is_containment:
        return term.text in list_labels(predicate.operand, term.keys)
    if any(path.type != "string" for path in paths if term.keys):
        return False  # Engines differ in how they compare JSON numbers and booleans.
    values = _list_candidates(term, predicate, context)
    return any(predicate.accepts(value, term.text) for value in values)


def _list_candidates(term: Term, predicate: Predicate, context: CheckContext) -> list[str]:
    operand, index = predicate.operand, context.question.linker.values
    variants = index.find_variants(term.text) if term.text and not term.keys else ()
    sampled = [value for element, value in variants if element == operand.column.element]
    if term.text and predicate.kind in ("like", "ilike"):
        part, sample = (
            max(re.split("[%_]", term.text.lower()), key=len),
            list_sample(operand, context),
        )
        sampled += islice((v for v in sample[:_MAX_SCANNED] if part in v.lower()), _MAX_CANDIDATES)
    return list(dict.fromkeys([*list_labels(operand, term.keys), *sampled]))


def _find_linked_values(text: str, operand: Operand, context: CheckContext) -> Iterator[str]:
    """Yield the values of the column that the question links to the phrase `text`."""
    links, element = context.question.mentions.links, operand.column.element
    matches = [(links.get_text(link), *stored) for link in links.values for stored in link.stored]
    matches += [(r.phrase, r.element, r.value) for r in links.related if r.score >= _MIN_SCORE]
    for phrase, other, value in matches:
        if other == element and (
            fold_text(phrase) == fold_text(text) or _is_respelling(phrase, text)
        ):
            yield value


def _is_respelling(value: str, text: str) -> bool:
    """Whether the two differ by one letter, or one abbreviates the other."""
    short, long = sorted((remove_formatting(s.replace("%", "")) for s in (value, text)), key=len)
    if not long.isalpha() or len(short) < _MIN_STEM_LENGTH:
        return False
    is_typo = len(short) >= _MIN_TYPO_LENGTH and OSA.distance(short, long) == 1
    return is_typo or long.startswith(short)
