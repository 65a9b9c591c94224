"""Match a question's words with stored values: in part, abbreviated, respelled or as a code.

A score is a hand-set estimate of how likely the words mean the value. See
benchmarks/paraphrased_values.py for the effect of a change on recall and precision.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dail_sql.linking.phrases import Term, list_runs
from dail_sql.linking.word_index import Entry
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.standard_names import find_entities
from dail_sql.text.tokenizer import STOP_WORDS, is_unspaced
from dail_sql.text.word_variants import ABBREVIATION_SCORE, compare_words
lazy from dail_sql.linking.linker import Links

_MAX_CANDIDATES_PER_WORD = 8
_MAX_RUN_LENGTH = 5
_MAX_AMBIGUOUS_KEYS = 3
_MAX_NAME_TARGETS = 20
_MAX_COMPOUND_LENGTH = 30
_ACRONYM = re.compile(r"([A-Z][A-Za-z&.]{0,4}[A-Z])s?")
_MODEL_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\d{3,6}(?<!00)")


class Match(NamedTuple):
    score: float
    terms: Sequence[Term]
    entry: Entry


class ValueMatcher:
    """Matches one question. The results have not yet passed the privacy rule."""

    def __init__(self, links: Links) -> None:
        self._index, self._terms = links.linker.word_index, links.terms
        self.runs = list(list_runs(links.terms, links.question, _MAX_RUN_LENGTH))
        """The phrases that have a word that is not generic."""
        self.elements = {e for link in links.names for e in link.elements[:_MAX_NAME_TARGETS]}
        """The tables and columns that the question names."""
        self.tables = {element.table for element in self.elements}
        self._resolved_offsets = {
            word.start
            for link in links.values
            if link.stored[0].element.table in self.tables or link.end - link.start > 1
            for word in links.words[link.start : link.end]
        }

    def find_matches(self) -> list[Match]:
        return [
            *self._match_words(),
            *self._match_compounds(),
            *self._match_standard_names(),
            *self._match_acronyms(),
            *self._match_initials(),
        ]

    def _match_words(self) -> Iterator[Match]:
        """Values that share a word with the question, or a variant of one."""
        anchors = [
            (position, self._index.find_keys(word))
            for position, term in enumerate(self._terms)
            if not term.is_generic or self._is_model_number(position)
            if term.start not in self._resolved_offsets or term.folded in self._index.label_words
            for word in self._index.find_similar_words(term.folded, term.is_name)
        ]
        hit_counts = Counter(key for _, keys in anchors for key in keys)
        for position, keys in anchors:
            anchor = self._terms[position]
            may_be_any_value = anchor.is_name or len(keys) <= _MAX_AMBIGUOUS_KEYS
            if not (may_be_any_value or anchor.is_generic):
                keys = [
                    key
                    for key in keys
                    if hit_counts[key] > 1 or " " not in key or key in self._index.label_entries
                ]
            best_keys = sorted(keys, key=lambda key: (-hit_counts[key], len(key)))
            for key in best_keys[:_MAX_CANDIDATES_PER_WORD]:
                for entry in self._index.get_entries(key):
                    scores = self._align_words(position, key, entry)
                    if anchor in scores:
                        score = self._score_value(position, key, entry, scores, may_be_any_value)
                        yield Match(score, sorted(scores), entry)

    def _is_model_number(self, position: int) -> bool:
        """As in "the 737", unlike a year or a quantity."""
        has_article = position > 0 and self._terms[position - 1].folded == "the"
        return has_article and _MODEL_NUMBER.fullmatch(self._terms[position].text) is not None

    def _align_words(self, position: int, key: str, entry: Entry) -> dict[Term, float]:
        """Pair each word of `key` with the most similar term near `position`, if there is one."""
        words, anchor = _list_keywords(key), self._terms[position]
        window = self._terms[max(position - len(words) - 1, 0) : position + len(words) + 2]
        scores: dict[Term, float] = {}
        for word in words:
            best_score, best_term = 0.0, anchor
            for term in window if len(words) > 1 else [anchor]:
                score = compare_words(term.folded, word)
                if term.text == word[0].upper() and term.text not in "AI":  # "S. Martinez".
                    score = score or ABBREVIATION_SCORE
                elif score == ABBREVIATION_SCORE and term is anchor:
                    score = self._score_abbreviation(term, word, entry)
                elif score < 1 and term.is_generic and not term.text.istitle():
                    score *= score > ABBREVIATION_SCORE and term.folded not in STOP_WORDS
                if score > best_score and term not in scores:
                    best_score, best_term = score, term
            if best_score:
                scores[best_term] = best_score
        return scores

    def _score_abbreviation(self, term: Term, word: str, entry: Entry) -> float:
        """An abbreviation is weak evidence when no other word of the value supports it."""
        if len(word) > len(term.folded):
            return ABBREVIATION_SCORE * term.is_name
        if self._index.get_code_kinds(entry.element, entry.path):
            return 0.0
        if entry.element in self.elements:
            return ABBREVIATION_SCORE
        # "car" does not abbreviate "cardiology", though the code 'CAR' may.
        is_code = entry.value.isupper() or (entry.is_label and not look_up_lemma(word))
        is_contraction = not (term.folded.startswith(word.removesuffix("s")) or term.is_name)
        return (ABBREVIATION_SCORE - 0.08 * is_contraction) * is_code

    def _score_value(
        self, position: int, key: str, entry: Entry, scores: Mapping[Term, float], is_specific: bool
    ) -> float:
        """`scores` has the terms that match a word of `key`. Few values share a specific word."""
        specific = [term for term in scores if not term.is_generic]
        is_ordinary = len(specific) == 1 and not specific[0].is_name
        # An ordinary word must cover stop words too: "belong" is not 'I Belong To You'.
        words = key.split() if is_ordinary and len(scores) == 1 else _list_keywords(key)
        coverage, score = len(scores) / len(words), sum(scores.values()) / len(scores)
        if coverage == 1:
            return score - 0.1 * (is_ordinary and len(words) == 1 and not entry.is_label)
        if not is_ordinary:
            score *= 0.75 + 0.2 * coverage
        elif entry.is_label:
            score *= 0.66 + 0.2 * coverage
        else:
            score *= 0.64 * (is_specific and coverage >= 1 / 3)
        # In "Priya Sharma", "Priya" does not mean 'Priya Patel'.
        neighbours = self._terms[max(position - 1, 0) : position + 2]
        if any(term.is_name and term not in scores for term in neighbours):
            score *= 0.85
        if specific and all(term.is_linked for term in specific):
            score *= 0.8 * (specific[0].start not in self._resolved_offsets)
        return score

    def _match_compounds(self) -> Iterator[Match]:
        """Values that differ in their spaces: "T-Mobile" and 'TMobile', "R22" and 'R-22'."""
        has_word = self._index.has_word
        for run in self.runs:
            if len(run) > 3 or (len(run) == 1 and (run[0].is_linked or not run[0].is_name)):
                continue
            joined = "".join([term.folded for term in run])
            if len(run) > 1:
                is_compound = len(joined) > 4 or all(term.is_name for term in run)
                parts = [joined] if is_compound and has_word(joined) else []
            else:
                cuts = range(1, min(len(joined), _MAX_COMPOUND_LENGTH))
                pairs = ((joined[:cut], joined[cut:]) for cut in cuts)
                parts = [" ".join(pair) for pair in pairs if all(map(has_word, pair))]
            for part in parts:
                for key in self._index.find_keys(part)[:_MAX_CANDIDATES_PER_WORD]:
                    score = 0.95 if key == part else 0.8 if run[0].is_name else 0.6
                    yield from (Match(score, run, e) for e in self._index.get_entries(key))

    def _match_standard_names(self) -> Iterator[Match]:
        """Countries, states, languages and currencies by another name, a demonym or a code."""
        covered_end = 0
        for run in self.runs:
            if run[-1].end <= covered_end or (run[0].is_generic and run[-1].is_generic):
                continue
            key, is_code = " ".join([term.folded for term in run]), run[0].text.isupper()
            if not (is_code or find_entities(key)):
                key = key.removesuffix("s")
            is_certain = run[0].is_name or is_unspaced(key)
            for entity in find_entities(key):
                if not (is_code or key in entity.names):
                    continue
                covered_end = run[-1].end
                for other in (*entity.names, *entity.codes):
                    for entry in self._index.get_entries(other):
                        if entity.kind in self._index.get_code_kinds(entry.element, entry.path):
                            yield Match(0.95 if is_certain else 0.8, run, entry)
                        elif is_certain and (other in entity.names or len(other) > 2):
                            yield Match(0.8 if other in entity.names else 0.65, run, entry)

    def _match_acronyms(self) -> Iterator[Match]:
        """Values whose initials the question has: "AWS" and 'Amazon Web Services, Inc.'."""
        for term in self._terms:
            acronym = term.is_name and _ACRONYM.fullmatch(term.text)
            if not acronym or term.start in self._resolved_offsets:
                continue
            initials = re.sub(r"\W", "", acronym[1].lower())
            keys = self._index.find_by_initials(initials)
            for key in sorted(keys, key=len)[: 3 * _MAX_CANDIDATES_PER_WORD]:
                is_partial = len(_list_keywords(key)) > len(initials)
                for entry in self._index.get_entries(key):
                    has_ampersand = "&" in term.text and re.search(r"(?i)&|\band\b", entry.value)
                    score = 0.85 if len(initials) > 2 or has_ampersand else 0.7
                    score += 0.1 * entry.is_label - 0.1 * is_partial - 0.2 * term.is_linked
                    if len(keys) > _MAX_AMBIGUOUS_KEYS and not (entry.is_label or has_ampersand):
                        score -= 0.15
                    yield Match(score, [term], entry)

    def _match_initials(self) -> Iterator[Match]:
        """Codes that abbreviate several words: "intensive care unit" and 'ICU'."""
        for run in self.runs:
            if len(run) == 1 or run[0].folded in STOP_WORDS or run[-1].folded in STOP_WORDS:
                continue
            terms = [term for term in run if term.folded not in ("and", "of", "for")]
            if sum([t.is_generic or t.is_linked for t in terms]) > len(terms) // 3:
                continue
            initials = "".join([term.folded[0] for term in terms])
            keys = {initials, "".join([term.folded[0] for term in run]), " ".join(initials)}
            is_name = terms[0].is_name and terms[-1].is_name
            if is_name and len(terms) == 2:  # "Hong Kong" and 'HKG'.
                keys |= {initials + letter for letter in terms[1].folded[1:]}
            for entry in (entry for key in keys for entry in self._index.get_entries(key)):
                is_code = initials.isalpha() and (entry.value.isupper() or entry.is_label)
                if is_code and not self._index.get_code_kinds(entry.element, entry.path):
                    is_long = len(initials) > 2 or "&" in entry.value
                    score = 0.5 + 0.2 * is_long + 0.15 * is_name + 0.1 * entry.is_label
                    yield Match(score, run, entry)


def _list_keywords(key: str) -> list[str]:
    """The last word counts even if it is a stop word: 'Vitamin A'."""
    *words, last_word = key.split()
    return [*(word for word in words if word not in STOP_WORDS), last_word]
