"""Select the facts about stored data that bear on a question.

Short facts are in the table definitions, which are the same for every question. The others compete
for a budget, by how relevant their table is and how hard they are to guess.
"""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import groupby
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.name_index import MAX_LINK_TARGETS
from dail_sql.linking.table_ranking import MatchStrength, TableScores
from dail_sql.prompts.facts import Fact, group_by_column, list_facts, render_with_facts
from dail_sql.schema import SchemaElement, Table
from dail_sql.sql.quoting import format_identifier, format_table
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, extract_keywords, split_name

_MAX_INLINE_COLUMNS = 1_000  # In a larger schema, every fact is selected by the question.
_MAX_INLINE_LENGTH = 48
_SHORT_LIST_LENGTH = 4
_MIN_PREFIX_LENGTH = 3
_STEM_LENGTH = 5
_SERIAL_CODE = re.compile(r"'[A-Za-z]{0,3}[-_]?\d{2,}'")
_MIN_RELEVANCE: dict[MatchStrength, float] = {"strong": 0, "weak": 0.4, "none": 0.7}
_MIN_OPACITY = 0.25
_READABLE_TERSENESS = 0.25
_MAX_TERSENESS = 0.75
_NAME_BONUS = 0.15
_LABEL_BONUS = 0.3
_TOKENS_PER_UNIT_SCORE = 700  # A line may have this many tokens times its score squared.
_VIEW_WEIGHT = 0.3  # A view repeats the values of its tables.


class _Entry(NamedTuple):
    """The facts about one column, which are one line of the prompt."""

    element: SchemaElement
    heading: str
    facts: Sequence[Fact]
    text: str
    opacity: float
    """How hard the facts are to guess, from 0 to 1."""
    stems: Set[str]


class _TableFacts(NamedTuple):
    inline: Mapping[str, str]
    entries: Sequence[_Entry]


class FactSelector:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self._has_inline = sum(len(t.columns) for t in linker.schema.tables) <= _MAX_INLINE_COLUMNS
        self._get_facts = lru_cache(maxsize=None)(self._split_facts)

    def render_table(self, table: Table) -> str:
        """Return the definition of `table` with the facts that every prompt has."""
        return render_with_facts(self._linker, table, self._get_facts(table.key).inline)

    def has_entries(self, tables: Sequence[Table]) -> bool:
        return any(self._get_facts(table.key).entries for table in tables)

    def select_lines(
        self, tables: Sequence[Table], links: Links, scores: TableScores, max_tokens: int
    ) -> list[str]:
        """Return lines in schema order, of about `max_tokens`."""
        prefixes = _get_unlinked_prefixes(links)
        scored = list(self._score_entries(tables, links, scores, prefixes))
        scored.sort(key=lambda pair: -pair[0] / sqrt(len(pair[1].text)))
        texts: dict[str, str] = {}
        headings_by_text: dict[str, str] = {}
        for score, entry in scored:
            limit = min(max_tokens, _TOKENS_PER_UNIT_SCORE * score**2)
            for text in _list_texts(entry, prefixes, headings_by_text.get(entry.text)):
                if (token_count := estimate_tokens(entry.heading + text)) <= limit:
                    texts[entry.heading], max_tokens = text, max_tokens - token_count
                    headings_by_text.setdefault(text, entry.heading)
                    break
        headings = (e.heading for table in tables for e in self._get_facts(table.key).entries)
        return [f"{heading}: {texts[heading]}" for heading in headings if heading in texts]

    def _score_entries(
        self, tables: Sequence[Table], links: Links, scores: TableScores, prefixes: Set[str]
    ) -> Iterator[tuple[float, _Entry]]:
        named = {e for n in links.names if len(n.elements) <= MAX_LINK_TARGETS for e in n.elements}
        # A low score says little if the names are terse, or if the question matches few of them.
        terseness, is_whole = self._terseness, len(tables) == len(self._linker.schema.tables)
        minimum = max(terseness, _MIN_RELEVANCE[scores.strength] if is_whole else 0)
        for table in tables:
            relevance = minimum + (1 - minimum) * scores.by_key[table.key] ** 2
            relevance *= _VIEW_WEIGHT if table.is_view else 1
            for entry in self._get_facts(table.key).entries:
                if entry.element.column and not table.get_column(entry.element.column):
                    continue
                opacity = max(entry.opacity, terseness)
                opacity += _NAME_BONUS * (bool(prefixes) and entry.element in named)
                opacity += _LABEL_BONUS * bool(entry.stems & prefixes)
                yield relevance * opacity, entry

    @cached_property
    def _terseness(self) -> float:
        """The share of names with an abbreviation, scaled so that a readable schema has 0."""
        tables = self._linker.schema.tables
        names = {item.name for table in tables[:: len(tables) // 100 + 1] for item in table.columns}
        share = fmean([0, *(not all(map(_is_word, split_name(name))) for name in names)])
        return min(max(2 * (share - _READABLE_TERSENESS), 0), _MAX_TERSENESS)

    def _split_facts(self, key: str) -> _TableFacts:
        schema = self._linker.schema
        table = schema.get_table(key)
        assert table
        inline, entries = [], []
        facts = (_abridge(f) for f in list_facts(self._linker, table) if f.kind != "statistic")
        for column, group in groupby(facts, lambda fact: fact.column):
            deferred = list(group)
            if self._has_inline:
                is_short = sum(len(f.text) for f in deferred if f.is_list) <= _MAX_INLINE_LENGTH
                inline += [fact for fact in deferred if is_short or not fact.is_list]
                deferred = [fact for fact in deferred if fact.is_list and not is_short]
            if deferred:
                heading = format_table(table, schema.dialect)
                heading += f".{format_identifier(column, schema.dialect)}" if column else ""
                entries.append(_build_entry(SchemaElement(key, column), heading, deferred))
        return _TableFacts(group_by_column(inline), entries)


def estimate_tokens(text: str) -> int:
    """Estimate without a tokenizer, which is slow to load. Codes need more tokens than prose."""
    return len(text.encode(errors="replace")) // 4 + text.count(",") + 2


def _abridge(fact: Fact) -> Fact:
    """Keep two of many serial codes: they show the format, and no word selects among them."""
    if len(fact.items) > _SHORT_LIST_LENGTH and all(map(_SERIAL_CODE.fullmatch, fact.items)):
        return fact._replace(items=fact.items[:2], is_partial=True)
    return fact


def _build_entry(element: SchemaElement, heading: str, facts: Sequence[Fact]) -> _Entry:
    items = [item for fact in facts for item in fact.items]
    is_plain_list = bool(items) and all(fact.kind == "labels" for fact in facts)
    opacity = max(fmean(map(_is_code, items)), _MIN_OPACITY) if is_plain_list else 1.0
    text = "; ".join(fact.text for fact in facts)
    return _Entry(element, heading, facts, text, opacity, _get_stems(text))


def _list_texts(entry: _Entry, prefixes: Set[str], duplicate: str | None) -> Iterator[str]:
    """Yield ever shorter texts for `entry`. `duplicate` is a selected column with the same text."""
    if duplicate and len(duplicate) < len(entry.text) // 2:
        yield f"like {duplicate}"
    yield entry.text
    has_match = bool(entry.stems & prefixes)
    if has_match or entry.opacity > _MIN_OPACITY:
        yield "; ".join(_shorten(fact, prefixes, _SHORT_LIST_LENGTH) for fact in entry.facts)
    if has_match or len(entry.facts) > 1:
        yield "; ".join(_shorten(fact, prefixes, 1) for fact in entry.facts)
    if len(entry.facts) > _SHORT_LIST_LENGTH:
        facts = sorted(entry.facts, key=lambda fact: not _get_stems(fact.text) & prefixes)
        texts = (_shorten(fact, prefixes, 1) for fact in facts[:_SHORT_LIST_LENGTH])
        yield "; ".join([*texts, "other keys"])


def _shorten(fact: Fact, prefixes: Set[str], length: int) -> str:
    """Keep the first `length` items of `fact`, and those that have a stem in `prefixes`."""
    if fact.kind == "json" and _get_stems(fact.prefix) & prefixes:
        return fact.text
    items = [
        item
        for index, item in enumerate(fact.items)
        if index < length or _get_stems(item) & prefixes
    ]
    is_partial = fact.is_partial or len(items) < len(fact.items)
    return fact._replace(items=items, is_partial=is_partial).text


def _get_stems(text: str) -> set[str]:
    words = split_name(text)
    return {word[:_STEM_LENGTH] for word in words if word.isalpha() and word not in STOP_WORDS}


def _get_unlinked_prefixes(links: Links) -> set[str]:
    """The stems that can abbreviate a word that no name or value matches: HEMOL for hemolysis."""
    spans = [(name.start, name.end) for name in links.names if name.is_exact]
    spans += [(value.start, value.end) for value in links.values]
    linked = {word.lemma for start, end in spans for word in links.words[start:end]}
    lengths = range(_MIN_PREFIX_LENGTH, _STEM_LENGTH + 1)
    return {word[:n] for word in extract_keywords(links.question) - linked for n in lengths}


def _is_word(lemma: str) -> bool:
    is_known = len(lemma) > 3 and look_up_lemma(lemma) is not None
    return is_known or lemma in STOP_WORDS or lemma == "id" or not lemma.isalpha()


def _is_code(item: str) -> bool:
    """Whether a model is unlikely to spell the rendered label `item` as it is stored."""
    label = item.rpartition("='")[2].strip("'")
    if sum(map(str.isdigit, label)) > len(label) / 2:
        return False  # A question that needs a number spells it out.
    return label.isupper() or label.islower() or not any(map(_is_word, split_name(label)))
