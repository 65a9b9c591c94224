"""Find and rank the stored values that a question words differently."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import itemgetter

from dail_sql.linking.live_lookup import LiveLookup, has_all_words
from dail_sql.linking.phrases import Term, list_literals
from dail_sql.linking.value_index import RelatedValue, StoredValue
from dail_sql.linking.value_matcher import Match, ValueMatcher
from dail_sql.linking.word_index import Entry
from dail_sql.schema import SchemaElement
from dail_sql.text.tokenizer import is_unspaced
lazy from dail_sql.linking.linker import Links

_MIN_SCORE = 0.55
_MIN_EXPLAINING_SCORE = 0.7
"""A phrase with such a match is neither embedded nor looked up in the database."""
_MAX_SCORE_GAP = 0.15
"""How far a match may be below the best match of the same words."""
_MAX_MATCHES_PER_PHRASE = 4
_MAX_COLUMNS_PER_VALUE = 2
_MIN_COSINE = 0.75
"""Below this, paraphrase-multilingual-MiniLM-L12-v2 pairs unrelated single words."""
_MAX_MEANING_SCORE = 0.78
_MAX_EMBEDDED_PHRASES = 8
_MAX_LABELS_PER_EMBEDDING = 2


def find_related_values(
    links: Links, lookup: LiveLookup | None, scope: SchemaElement | None = None
) -> list[RelatedValue]:
    """Return the best match of each phrase, then the others. They have not passed the privacy rule.

    `scope` limits the matches to a table or a column.
    """
    matcher = ValueMatcher(links)
    matches = matcher.find_matches()
    if lookup and lookup.partial_columns:
        matches += list(_look_up_literals(links, matcher, matches, lookup))
    matches += list(_match_meanings(links, matcher, matches))

    def compute_penalty(element: SchemaElement) -> float:
        """Prefer a column that the question names, then its table, and a table to a view."""
        table = links.linker.schema.get_table(element.table)
        penalty = 0.0 if scope or element in matcher.elements else 0.04
        penalty += 0.06 * (not scope and element.table not in matcher.tables)
        return penalty + 0.01 * bool(table and table.is_view)

    scored = [
        Match(score - compute_penalty(entry.element), terms, entry)
        for score, terms, entry in matches
        if score >= _MIN_SCORE and StoredValue(entry.element, entry.value).is_in(scope)
    ]
    return _select_best_matches(scored, links)


def _select_best_matches(matches: Sequence[Match], links: Links) -> list[RelatedValue]:
    seen: set[tuple[object, ...]] = {
        (*stored, ()) for link in links.values for stored in link.stored
    }
    ordered = sorted(matches, key=lambda m: (-m.score, -len(m.terms), len(m.entry.value), m))
    best_scores: dict[Term, float] = {}
    term_counts, value_counts, ranked = Counter[Term](), Counter[str](), []
    for score, terms, entry in takewhile(lambda match: match.score >= _MIN_SCORE, ordered):
        gap = min(best_scores.setdefault(term, score) - score for term in terms)
        rank = min(term_counts[term] for term in terms)
        is_repeated = entry[:3] in seen or value_counts[entry.value] == _MAX_COLUMNS_PER_VALUE
        if gap <= _MAX_SCORE_GAP and rank < _MAX_MATCHES_PER_PHRASE and not is_repeated:
            seen.add(entry[:3])
            term_counts.update(terms)
            value_counts[entry.value] += 1
            phrase = links.question[terms[0].start : terms[-1].end]
            ranked.append((rank, RelatedValue(phrase, *entry[:2], score, entry.path)))
    return [related for _, related in sorted(ranked, key=itemgetter(0))]


def _look_up_literals(
    links: Links, matcher: ValueMatcher, matches: Sequence[Match], lookup: LiveLookup
) -> Iterator[Match]:
    """Search the database for the names and identifiers that none of `matches` explains."""

    def is_explained(text: str, terms: Sequence[Term]) -> bool:
        # In a sample, 'Priya Sharman' does not rule out 'Priya Sharma'.
        return any(
            entry.is_label
            or entry.element not in lookup.partial_columns
            or has_all_words(entry.value, text)
            for score, matched, entry in matches
            if score >= _MIN_EXPLAINING_SCORE and all(t in matched or t.is_generic for t in terms)
        )

    literals = {text: ts for text, ts in list_literals(links).items() if not is_explained(text, ts)}
    for element, value in lookup.find_values(list(literals), matcher.tables) if literals else ():
        for text, terms in literals.items():
            if has_all_words(value, text):
                yield Match(
                    0.8 + 0.2 * min(len(text) / len(value), 1), terms, Entry(element, value)
                )


def _match_meanings(
    links: Links, matcher: ValueMatcher, matches: Sequence[Match]
) -> Iterator[Match]:
    """Labels that the embedder finds similar to a phrase that none of `matches` explains."""
    if links.linker.meaning_index is None:
        return
    keys, index = links.linker.meaning_index
    explained = {
        t for match in matches if match.score >= _MIN_EXPLAINING_SCORE for t in match.terms
    }
    runs = [
        run
        for run in matcher.runs
        if len(run) in ((2, 3) if is_unspaced(run[0].text) else (1, 2))
        and not any(term.is_generic or term.is_linked or term in explained for term in run)
    ]
    for run in sorted(runs, key=len)[:_MAX_EMBEDDED_PHRASES]:
        cosines = index.compare(links.question[run[0].start : run[-1].end]).cosines
        for position in (-cosines).argsort()[:_MAX_LABELS_PER_EMBEDDING]:
            if cosines[position] >= _MIN_COSINE:
                score = min(float(cosines[position]) - 0.05, _MAX_MEANING_SCORE)
                entries = links.linker.word_index.label_entries[keys[position]]
                yield from (Match(score, run, entry) for entry in entries)
