"""The tables, columns and literals that a linked question refers to."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.name_index import MAX_LINK_TARGETS
from dail_sql.linking.phrases import QUOTED
from dail_sql.schema import Column, SchemaElement, Table
from dail_sql.text.relative_dates import is_relative
from dail_sql.text.tokenizer import STOP_WORDS, split_name

_CAPITALISED = re.compile(r"(?<=[^.?!\s] )[A-Z][\w-]*(?:\.? [A-Z][\w-]*)*")
_FORMULA_WORD = re.compile(r"\b(?:[A-Z]+(?=\()|(?:AND|OR|NOT|IS|NULL|LIKE|WHERE|BETWEEN)\b)")
_CALENDAR_WORD = re.compile(
    r"\b((19|20)\d\d|(year|quarter|month|week|weekday|day|hour)(s|ly)?|daily|annual(ly)?|q[1-4]"
    r"|january|february|march|april|may|june|july|august|september|october|november|december"
    r"|how long|duration)\b|[年月周天]|季 ?度",
    re.I,
)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_LABEL_SUFFIXES = ("name", "title")
_ID_WORDS = ("id", "ids", "identifier", "code")
_ID_SUFFIXES = {"id": "id", "no": "number", "num": "number", "nr": "number"}
_ABBREVIATED_ID = re.compile(rf"(?P<start>\w{{1,5}})(?P<suffix>{'|'.join(_ID_SUFFIXES)})")


class Mentions:
    def __init__(self, links: Links, linker: Linker) -> None:
        self.links, self.linker = links, linker
        self._lemmas = {word.lemma for word in links.words} - STOP_WORDS - {""}
        names = (name for name in links.names if len(name.elements) <= MAX_LINK_TARGETS)
        self.candidate_tables = [
            *({element.table for element in name.elements} for name in names),
            *({s.element.table for s in value.stored[:MAX_LINK_TARGETS]} for value in links.values),
        ]
        """For each name and value in the question, the tables that have it."""

    @cached_property
    def tables(self) -> list[str]:
        """A greedy set cover of the mentions, starting with the most mentioned table."""
        uncovered = list(self.candidate_tables)
        for word, mask in zip(self.links.words, self.links.masks, strict=True):
            elements = () if mask else self.linker.names.by_word.get(word.lemma, ())
            if 0 < len(elements) <= MAX_LINK_TARGETS:
                uncovered.append({element.table for element in elements})
        tables: list[str] = []
        while uncovered:
            votes = Counter(table for candidates in uncovered for table in candidates)
            best = max(votes, key=lambda table: (votes[table], table in self.named_tables, table))
            tables.append(best)
            uncovered = [candidates for candidates in uncovered if best not in candidates]
        return tables

    @cached_property
    def named_tables(self) -> set[str]:
        names = (name for name in self.links.names if name.is_exact)
        return {e.table for name in names for e in name.elements[:MAX_LINK_TARGETS] if not e.column}

    @cached_property
    def referenced_tables(self) -> set[str]:
        return {*self.tables, *self.named_tables}

    @cached_property
    def joined_tables(self) -> list[str]:
        """The referenced tables, and those on the shortest join paths between them."""
        joined: list[str] = []
        for table in [*self.tables, *sorted(self.named_tables)]:
            paths = self.linker.joins.find_shortest_paths(joined, [table], 3)
            joined += [edge.target for edge in paths[0]] if paths else [table]
        return joined

    def count_uncovered(self, tables: Collection[str]) -> int:
        """Count the linked names and values that are in none of `tables`."""
        return sum(candidates.isdisjoint(tables) for candidates in self.candidate_tables)

    def is_requested(self, table: Table, column: Column) -> bool:
        """Whether the question has a word of the name of `column`, or `column` is a label."""
        words = [word for word in split_name(column.name) if word not in STOP_WORDS]
        specific = [word for word in words if word not in split_name(table.name)] or words
        if not self.tables:  # No links, as for a question in another language: allow any column.
            return True
        if words[-1:] == ["id"] and self._lemmas.isdisjoint(_ID_WORDS):
            return False
        return (
            any(word.endswith(_LABEL_SUFFIXES) for word in words)
            or any(word in self._lemmas for word in specific)
            or any(len(lemma) > 3 and lemma in word for word in specific for lemma in self._lemmas)
            or any(map(self._is_abbreviation, specific))
        )

    def _is_abbreviation(self, word: str) -> bool:
        """Whether `word` is a prefix of a question word followed by "id" or "no": `empno`."""
        match = _ABBREVIATED_ID.fullmatch(word)
        if not match or _ID_SUFFIXES[match["suffix"]] not in self._lemmas:
            return False
        return any(lemma.startswith(match["start"]) for lemma in self._lemmas)

    def is_summable(self, table: Table, column: Column) -> bool:
        """Numbers are sometimes stored as text, so a column that the question names counts too."""
        element = SchemaElement(table.key, column.name)
        is_named = any(name.is_exact and element in name.elements for name in self.links.names)
        return (column.kind == "number" or is_named) and not table.is_key(column.name)

    @cached_property
    def numbers(self) -> list[str]:
        numbers = [word.text.replace(",", "") for word in self.links.words if word.is_number]
        folded = (word.folded for word in self.links.words)
        numbers += [str(_NUMBER_WORDS.index(word)) for word in folded if word in _NUMBER_WORDS]
        return list(dict.fromkeys(numbers))

    @cached_property
    def unlinked_literals(self) -> list[str]:
        """Quoted or capitalised words that link to no name and no sampled value."""
        links = self.links
        linked = {links.get_text(link).lower() for link in links.values + links.names}
        linked |= {word for value in links.values for word in links.get_text(value).lower().split()}
        prose = _FORMULA_WORD.sub(lambda word: word[0].lower(), links.question)
        literals = QUOTED.findall(links.question) + _CAPITALISED.findall(prose)
        return [
            text
            for text in dict.fromkeys(literals)
            if text not in ("I", "ID", "IDs") and text.lower() not in linked
            if not linked.issuperset(text.lower().split())
        ]

    @property
    def is_unrelated(self) -> bool:
        """Whether an English question has no word in common with the database."""
        return not self.tables and not self.links.names and self.links.question.isascii()

    @cached_property
    def is_about_dates(self) -> bool:
        """Whether the question is relative to today, or names a period of a dated table."""
        question = self.links.question
        has_period = bool(_CALENDAR_WORD.search(question))
        return is_relative(question) or (has_period and self._refers_to_dated_table())

    def _refers_to_dated_table(self) -> bool:
        schema, profiles = self.linker.schema, self.linker.profiles
        for table in filter(None, map(schema.get_table, self.referenced_tables)):
            columns = profile.columns.values() if (profile := profiles.get(table.key)) else ()
            if any(c.kind == "date" for c in table.columns) or any(c.date_format for c in columns):
                return True
        return False

    def is_absent_from_schema(self, name: str) -> bool:
        """Whether the question uses `name`, and no schema name contains any word of it."""
        names, words = self.linker.schema.names, split_name(name)
        is_in_question = bool(words) and self._lemmas.issuperset(words)
        return is_in_question and not any(word in other for word in words for other in names)
