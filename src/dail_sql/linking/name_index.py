"""An index of table and column names, by their words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dail_sql.schema import Schema, SchemaElement
from dail_sql.text.tokenizer import STOP_WORDS, Word, is_unspaced, split_name

MAX_LINK_TARGETS = 40
"""A word that matches more schema elements than this is too ambiguous to use."""

_MAX_PHRASE_LENGTH = 5
_MAX_UNSPACED_PHRASE_LENGTH = 12


class NameLink(NamedTuple):
    """`words[start:end]` match the names of `elements`, exactly or as a prefix."""

    start: int
    end: int
    elements: Sequence[SchemaElement]
    is_exact: bool


class NameIndex:
    def __init__(self, schema: Schema, aliases: Iterable[tuple[str, SchemaElement]] = ()) -> None:
        by_name: dict[str, list[SchemaElement]] = defaultdict(list)
        for table in schema.tables:
            by_name[table.name].append(SchemaElement(table.key))
        for table in schema.tables:
            key = table.key
            for column in table.columns:
                by_name[column.name].append(SchemaElement(key, column.name))
        self.aliases: dict[str, list[SchemaElement]] = defaultdict(list)
        """Keyed by the concatenated lemmas of the alias."""
        for name, element in aliases:
            if element not in by_name[name]:
                by_name[name].append(element)
                self.aliases["".join(split_name(name))].append(element)

        # Keys have no spaces, so that "zip code" also finds `zipcode`.
        self._by_full_name: dict[str, list[SchemaElement]] = defaultdict(list)
        self._by_prefix: dict[str, list[SchemaElement]] = defaultdict(list)
        self.by_word: dict[str, list[SchemaElement]] = defaultdict(list)
        """For each lemma, the elements whose name contains it."""
        for name, elements in by_name.items():
            words = split_name(name)
            self._by_full_name["".join(words)] += elements
            for length in range(1, len(words)):
                self._by_prefix["".join(words[:length])] += elements
            for word in dict.fromkeys(words):
                if word not in STOP_WORDS:
                    self.by_word[word] += elements

    def find_by_name(self, name: str) -> Sequence[SchemaElement]:
        """Return the elements called `name`, ignoring case, plurals and underscores."""
        return self._by_full_name.get("".join(split_name(name)), ())

    def find_links(self, words: Sequence[Word]) -> Iterator[NameLink]:
        """Yield the longest non-overlapping matches in `words`, left to right."""
        start = 0
        while start < len(words):
            link = self._find_longest_match(words, start) if words[start].folded else None
            if link:
                yield link
            start = link.end if link else start + 1

    def _find_longest_match(self, words: Sequence[Word], start: int) -> NameLink | None:
        unspaced = not words[start].text.isascii() and is_unspaced(words[start].text)
        max_length = _MAX_UNSPACED_PHRASE_LENGTH if unspaced else _MAX_PHRASE_LENGTH
        link, key, only_stop_words = None, "", True
        for end, word in enumerate(words[start : start + max_length], start + 1):
            if not word.folded:
                if word.text == "-":
                    continue
                break
            key += word.lemma
            only_stop_words = only_stop_words and word.folded in STOP_WORDS
            if only_stop_words:
                continue
            if key in self._by_full_name:
                link = NameLink(start, end, self._by_full_name[key], True)
            elif key in self._by_prefix and len(key) > 1 and word.folded not in STOP_WORDS:
                link = NameLink(start, end, self._by_prefix[key], False)
        return link
