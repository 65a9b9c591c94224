"""Search a database's stored values for a phrase, within the privacy rule."""

from collections.abc import Iterator

lazy from rapidfuzz.fuzz import ratio
lazy from rapidfuzz.process import extract

from dail_sql.databases import Database
from dail_sql.linking.disclosure import contains_value, select_shareable
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.live_lookup import LiveLookup, has_all_words
from dail_sql.linking.related_values import find_related_values
from dail_sql.linking.value_index import StoredValue
from dail_sql.schema import SchemaElement
from dail_sql.text.tokenizer import normalize_value

_MAX_RESULTS = 10
_MAX_PHRASE_LENGTH = 200
_MIN_LABEL_SIMILARITY = 75


def search_values(
    phrase: str,
    linker: Linker,
    database: Database,
    element: SchemaElement | None = None,
    *,
    question: str,
) -> list[StoredValue]:
    """Return the stored values that are nearest to `phrase`, best first. A model may see them.

    `element` limits the search to a table or a column. `question` is the user's text: words that
    are not in it find only labels, so that a model cannot enumerate a column.
    """
    phrase, links = phrase[:_MAX_PHRASE_LENGTH], linker.link(question)
    own_phrase = _restrict_to_question(phrase, links)
    found = list(_search_index(own_phrase, linker, element))
    if own_phrase and not any(has_all_words(s.value, own_phrase) for s in found):
        lookup = linker.live_lookup or LiveLookup(database, linker)
        found[:0] = lookup.find_values([own_phrase], [element.table] if element else [], element)
    candidates = [*_search_index(phrase, linker, element), *_find_labels(phrase, linker, element)]
    labels = [s for s in candidates if s.value in linker.values.labels.get(s.element, ())]
    key = normalize_value(phrase)
    ranked = sorted(found + labels, key=lambda stored: normalize_value(stored.value) != key)
    return select_shareable(ranked, links, linker)[:_MAX_RESULTS]


def _restrict_to_question(phrase: str, links: Links) -> str:
    """Return the words of `phrase` that the user wrote: "Acme" of the model's "Acme Corp"."""
    if contains_value(links.question, phrase):
        return phrase.strip()
    words = normalize_value(phrase).split()
    return " ".join({t.folded: t.text for t in links.terms if t.folded in words}.values())


def _search_index(
    phrase: str, linker: Linker, scope: SchemaElement | None
) -> Iterator[StoredValue]:
    links = linker.link(f'"{phrase}"')  # Quoted, so that every word counts as a name.
    found = [*linker.values.find_variants(phrase), *links.stored_values]
    found += (StoredValue(r.element, r.value) for r in find_related_values(links, None, scope))
    return (stored for stored in found if stored.is_in(scope))


def _find_labels(phrase: str, linker: Linker, scope: SchemaElement | None) -> list[StoredValue]:
    """Rank labels by spelling. Within one column, even a dissimilar label is of use."""
    labels = [
        stored
        for element, values in linker.values.labels.items()
        for value in values
        if (stored := StoredValue(element, value)).is_in(scope)
    ]
    matches = extract(
        phrase,
        [stored.value for stored in labels],
        scorer=ratio,
        processor=normalize_value,
        score_cutoff=0 if scope and scope.column else _MIN_LABEL_SIMILARITY,
        limit=_MAX_RESULTS,
    )
    return [labels[index] for _, _, index in matches]
