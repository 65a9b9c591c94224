"""The privacy rule for stored values. Every path from stored data to a model goes through here."""

import re
from collections import Counter
from collections.abc import Iterable

from dail_sql.linking.value_index import StoredValue
from dail_sql.text.sensitivity import is_sensitive_value
from dail_sql.text.tokenizer import fold_text, normalize_value
lazy from dail_sql.linking.linker import Linker, Links

MAX_VALUES_PER_PHRASE = 5
_MAX_VALUE_LENGTH = 80


def select_shareable(
    values: Iterable[StoredValue], question: str | Links, linker: Linker
) -> list[StoredValue]:
    """Return those of `values` that a model may see, in their order.

    These are labels, values that `question` contains, and for each phrase of `question` the first
    `MAX_VALUES_PER_PHRASE` values that it spells out in part and that are not sensitive.
    `question` must be the user's text, never a model's.
    """
    if not linker.has_values:
        return []
    links = linker.link(question) if isinstance(question, str) else question
    linked = {stored for link in links.values for stored in link.stored}
    shareable, counts = [], Counter[str]()
    for stored in dict.fromkeys(values):
        element, value = stored
        table = linker.schema.get_table(element.table)
        if table is None or table.get_column(element.column) is None:
            continue
        is_label = value in linker.values.labels.get(element, ())
        if is_label or stored in linked or contains_value(links.question, value):
            shareable.append(stored)
        elif not _is_sensitive(stored, linker) and (phrase := _find_phrase(stored, links)):
            counts[phrase] += 1
            if counts[phrase] <= MAX_VALUES_PER_PHRASE:
                shareable.append(stored)
    return shareable


def contains_value(question: str, value: str) -> bool:
    """Whether `question` has all of `value` as whole words, ignoring case and accents.

    >>> contains_value("Who is Ann@x.org?", "ann@x.org"), contains_value("Joanna", "ann")
    (True, False)
    """
    question, value = fold_text(question), fold_text(value).strip()
    if not value or value not in question:
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", question) is not None


def _is_sensitive(stored: StoredValue, linker: Linker) -> bool:
    """A column that was not sampled has not been classified, so it counts as sensitive."""
    element, value = stored
    if element not in linker.values.searchable or len(value) > _MAX_VALUE_LENGTH:
        return True
    # The sample holds a value in a sensitive format only if the knowledge file allows it.
    return is_sensitive_value(value) and stored not in linker.values.find_variants(value)


def _find_phrase(stored: StoredValue, links: Links) -> str:
    """Return the phrase of the question that spells out `stored` in part, or ""."""
    words = normalize_value(stored.value).split()
    for term in links.terms:
        if not term.is_generic and term.folded in words:
            return term.folded
    matches = (m for m in links.unfiltered_related if (m.element, m.value) == stored)
    return next((normalize_value(match.phrase) for match in matches), "")
