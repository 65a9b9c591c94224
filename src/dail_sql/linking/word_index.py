"""Find the labels and the sampled values that are not sensitive by one of their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, islice
from typing import NamedTuple

lazy from rapidfuzz.distance import OSA
lazy from rapidfuzz.process import extract

from dail_sql.linking.value_index import ValueIndex
from dail_sql.schema import SchemaElement
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.standard_names import find_entities
from dail_sql.text.tokenizer import normalize_value, split_name
from dail_sql.text.word_variants import compare_words, list_variants, transliterate

_MAX_KEYS_PER_WORD = 200
_MAX_SIMILAR_WORDS = 8
_MAX_CLASSIFIED_VALUES = 60
_MIN_CODE_SHARE = 0.6
_CONNECTIVES = "(?:(?:and|of|the|for) )*"
_KIND_WORDS = {
    "country": {"country", "cntry", "ctry", "nation", "nationality", "land"},
    "state": {"state", "st", "province", "prov"},
    "language": {"language", "lang", "locale"},
    "sex": {"sex", "gender"},
    "currency": {"currency", "ccy", "cur", "curr"},
}


class Entry(NamedTuple):
    element: SchemaElement
    value: str
    path: tuple[str, ...] = ()
    is_label: bool = False


class WordIndex:
    """A key is a value after `normalize_value`.

    The keys are searched as one string, which takes far less time to build than an inverted index.
    """

    def __init__(self, values: ValueIndex) -> None:
        self._values = values
        self.label_entries: dict[str, list[Entry]] = defaultdict(list)
        for element, labels in values.labels.items():
            for label, path in labels.items():
                if any(map(str.isalpha, label)):
                    entry = Entry(element, label, path, is_label=True)
                    self.label_entries[normalize_value(label)].append(entry)
        self.label_words = frozenset(" ".join(self.label_entries).split())
        sampled_keys = (column.keys for column in values.searchable.values())
        self._text = f"\n {' \n '.join(dict.fromkeys(chain(self.label_entries, *sampled_keys)))} \n"
        self.find_keys = lru_cache(maxsize=2_048)(self._find_keys)
        self.find_similar_words = lru_cache(maxsize=4_096)(self._find_similar_words)
        self.find_by_initials = lru_cache(maxsize=256)(self._find_by_initials)
        self._list_words = lru_cache(maxsize=256)(self._select_words)
        self.get_code_kinds = lru_cache(maxsize=None)(self._infer_code_kinds)

    def get_entries(self, key: str) -> list[Entry]:
        labels = self.label_entries.get(key, [])
        return labels + [
            Entry(element, value)
            for element, value in self._values.get_values(key)
            if element in self._values.searchable
            and value not in self._values.labels.get(element, ())
        ]

    def has_word(self, word: str) -> bool:
        return word in self._values.words or word in self.label_words

    def _find_keys(self, word: str) -> list[str]:
        """Return the keys that contain `word`, those of labels first."""
        keys: list[str] = []
        text, end = self._text, 0
        while len(keys) < _MAX_KEYS_PER_WORD and (offset := text.find(f" {word} ", end)) >= 0:
            end = text.index("\n", offset)
            keys.append(text[text.rindex("\n", 0, offset) + 2 : end - 1])
        return keys

    def _find_similar_words(self, word: str, is_name: bool) -> list[str]:
        """Return the stored words that `word` may stand for. Only a name can be an abbreviation."""
        variants = list_variants(word)
        candidates = {*(variants & self._values.words), *(variants & self.label_words)}
        latin = transliterate(word)
        words = self._list_words(_get_initials(latin))
        if len(word) > 3:
            distance = 1 if look_up_lemma(word) and len(word) < 6 else 2
            close = extract(latin, words, scorer=OSA.distance, score_cutoff=distance, limit=None)
            candidates.update(stored for _, _, stored in close)
        if is_name and len(word) > 1:
            is_contraction = re.fullmatch("[a-z][b-df-hj-np-tv-z]{1,3}", word)
            candidates.update(
                stored
                for stored in words
                if stored.startswith(word) or (is_contraction and stored[-1] == word[-1])
            )
        scores = {stored: score for stored in candidates if (score := compare_words(word, stored))}
        return sorted(scores, key=lambda stored: (-scores[stored], stored))[:_MAX_SIMILAR_WORDS]

    def _find_by_initials(self, initials: str) -> list[str]:
        """Return the keys whose first words start with the letters `initials`."""
        words = rf"\S+ {_CONNECTIVES}".join(map(re.escape, initials))
        matches = re.finditer(rf"\n ((?:the )?{words}\S[^\n]*) (?=\n)", self._text)
        return [match[1] for match in islice(matches, _MAX_KEYS_PER_WORD)]

    def _infer_code_kinds(self, element: SchemaElement, path: tuple[str, ...]) -> set[str]:
        """Return the standards whose codes a column holds: 'DE' may be Germany or Delaware."""
        keys = set(islice(self._list_column_keys(element, path), _MAX_CLASSIFIED_VALUES))
        counts = Counter(kind for key in keys for kind in {e.kind for e in find_entities(key)})
        name_words = split_name(" ".join((element.table, element.column, *path)))
        scores = {
            kind: count / len(keys) + (not _KIND_WORDS[kind.split()[0]].isdisjoint(name_words)) / 2
            for kind, count in counts.items()
        }
        min_score = max(_MIN_CODE_SHARE, max(scores.values(), default=0))
        return {kind for kind, score in scores.items() if score >= min_score}

    def _list_column_keys(self, element: SchemaElement, path: tuple[str, ...]) -> Iterator[str]:
        labels = self._values.labels.get(element, {})
        yield from (normalize_value(label) for label in labels if labels[label] == path)
        if column := self._values.searchable.get(element):
            yield from column.keys

    def _select_words(self, initials: str) -> dict[str, str]:
        """Return each stored word, with its transliteration, that starts with one of `initials`."""
        ascii_text, transliterations = self._vocabulary
        words = re.findall(rf" ([{re.escape(initials)}][a-z]+)(?= )", ascii_text)
        others = {word: latin for word, latin in transliterations.items() if latin[:1] in initials}
        return dict(zip(words, words, strict=True)) | others

    @cached_property
    def _vocabulary(self) -> tuple[str, dict[str, str]]:
        """The ASCII words as one string, and the other words with their transliterations."""
        words = [*self._values.words, *self.label_words]
        others = filter(str.isalpha, filterfalse(str.isascii, words))
        return f" {' '.join(filter(str.isascii, words))} ", {w: transliterate(w) for w in others}


def _get_initials(word: str) -> str:
    """Return the first letter of `word`, and those that romanisation systems use in its place."""
    initial = word[:1] or " "
    return next((group for group in ("eijy", "ck", "vw") if initial in group), initial)
