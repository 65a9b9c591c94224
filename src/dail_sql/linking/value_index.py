"""An index of stored values, by their words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

lazy from rapidfuzz.distance import OSA
lazy from rapidfuzz.process import extract

from dail_sql.profiling.sampling import ColumnValues
from dail_sql.profiling.types import Profiles
from dail_sql.schema import SchemaElement
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, Word, normalize_value

_MAX_PHRASE_LENGTH = 30
_MIN_TYPO_LENGTH = 5
_MAX_TYPOS = 5
_QUOTES = frozenset("'\"‘’“”「」`")


class StoredValue(NamedTuple):
    element: SchemaElement
    value: str

    def is_in(self, scope: SchemaElement | None) -> bool:
        """Whether `scope` is the column or the table of this value. None is the whole database."""
        return scope in (None, self.element, SchemaElement(self.element.table))


class ValueLink(NamedTuple):
    """`words[start:end]` match each value of `stored` in full."""

    start: int
    end: int
    stored: Sequence[StoredValue]


class RelatedValue(NamedTuple):
    """A stored value that `phrase` may mean, though it is not spelled that way."""

    phrase: str
    element: SchemaElement
    value: str
    score: float
    """From 0 to 1: how likely `phrase` means this value."""
    path: tuple[str, ...] = ()
    """Where a JSON or array column holds the value. See `JsonPath.keys`."""


class ValueIndex:
    def __init__(
        self, columns: Sequence[ColumnValues] = (), profiles: Profiles | None = None
    ) -> None:
        self._profiles = profiles or {}
        self.samples = samples = {SchemaElement(c.table, c.column): c for c in columns}
        self.codes = {element: c.codes for element, c in samples.items() if c.codes}
        self.date_formats = {e: c.date_format for e, c in samples.items() if c.date_format}
        self._sensitive = {element for element, c in samples.items() if c.is_sensitive}
        self.searchable = {e: c for e, c in samples.items() if c.values and not c.is_sensitive}
        """The text columns that a sample has shown not to be sensitive."""
        self._by_key: dict[str, list[tuple[SchemaElement, str]]] = defaultdict(list)
        for element, column in samples.items():
            for key, value in zip(column.keys, column.values, strict=True):
                self._by_key[key].append((element, value))
        self.words = frozenset(" ".join(self._by_key).split())
        """Every folded word of every value."""

    @cached_property
    def labels(self) -> dict[SchemaElement, dict[str, tuple[str, ...]]]:
        """For each column, the values that a model may always see, with their JSON paths."""
        labels: dict[SchemaElement, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for element, codes in self.codes.items():
            labels[element] = dict.fromkeys(codes, ())
        for table, table_profile in self._profiles.items():
            for column, profile in table_profile.columns.items():
                element = SchemaElement(table, column)
                if values := [*profile.labels, *profile.code_labels, *profile.sentinels]:
                    labels[element] |= dict.fromkeys(values, ("[]",) if profile.is_array else ())
                for path in profile.json_paths:
                    labels[element] = dict.fromkeys(path.labels, path.keys) | labels[element]
                if profile.code_labels:
                    label_element = SchemaElement(table, profile.label_column)
                    labels[label_element] |= dict.fromkeys(profile.code_labels.values(), ())
        return dict(labels)

    def get_values(self, key: str) -> Sequence[tuple[SchemaElement, str]]:
        """Return the sampled values whose `normalize_value` is `key`, sensitive ones included."""
        return self._by_key.get(key, ())

    def find_variants(self, text: str) -> list[StoredValue]:
        """Return the values that differ from `text` only in case, accents or punctuation."""
        return [StoredValue(*entry) for entry in self.get_values(normalize_value(text))]

    def find_links(self, words: Sequence[Word], name_positions: set[int]) -> Iterator[ValueLink]:
        """Yield the longest non-overlapping matches. Correct typos outside `name_positions`."""
        positions = [position for position, word in enumerate(words) if word.folded]
        key_parts, typo_count = [], 0
        for position in positions:
            word = words[position]
            if word.folded in self.words:
                key_parts.append(word.folded)
            elif word.lemma in self.words and word.folded[:-1] == word.lemma:
                key_parts.append(word.lemma)
            elif position in name_positions or typo_count == _MAX_TYPOS or not _may_be_typo(word):
                key_parts.append("")
            else:
                typo_count += 1
                key_parts.append(self._correct_typo(word.folded))
        first = 0
        while first < len(positions):
            key, link, last = "", None, first
            for index, part in enumerate(key_parts[first : first + _MAX_PHRASE_LENGTH], first):
                if not part:
                    break
                key = f"{key} {part}" if key else part
                start, end = positions[first], positions[index] + 1
                if key in self._by_key and (stored := self._find_key(key, words, start, end)):
                    link, last = ValueLink(start, end, stored), index
            if link:
                yield link
            first = last + 1

    def _find_key(self, key: str, words: Sequence[Word], start: int, end: int) -> list[StoredValue]:
        """The stop word "in" matches 'IN' only if it is quoted or capitalised."""
        stored = [StoredValue(*entry) for entry in self._by_key[key]]
        if key != " ".join(word.folded for word in words[start:end] if word.folded):
            # A corrected typo or plural would reveal a value that the question does not contain.
            stored = [s for s in stored if s.element not in self._sensitive]
        is_quoted = start > 0 and end < len(words) and words[start - 1].text in _QUOTES
        is_quoted = is_quoted and words[end].text in _QUOTES
        if is_quoted or (len(key) > 1 and not STOP_WORDS.issuperset(key.split())):
            return stored
        original = " ".join(word.text for word in words[start:end])
        if not original.isascii():
            return stored if key not in STOP_WORDS else []
        return [s for s in stored if s.value == original and start and not original.islower()]

    def _correct_typo(self, folded: str) -> str:
        """Return the stored word within edit distance 1 of `folded` if it is unique, or ""."""
        candidates: list[str] = []
        for length in (len(folded) - 1, len(folded), len(folded) + 1):
            words = self._words_by_initial_and_length.get((folded[0], length), ())
            matches = extract(folded, words, scorer=OSA.distance, score_cutoff=1, limit=2)
            candidates += (word for word, _, _ in matches)
        return candidates[0] if len(candidates) == 1 else ""

    @cached_property
    def _words_by_initial_and_length(self) -> dict[tuple[str, int], list[str]]:
        grouped = defaultdict(list)
        for word in self.words:
            if word.isalpha():
                grouped[word[0], len(word)].append(word)
        return grouped


def _may_be_typo(word: Word) -> bool:
    folded = word.folded
    return len(folded) >= _MIN_TYPO_LENGTH and folded.isalpha() and not look_up_lemma(folded)
