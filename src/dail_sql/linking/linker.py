"""Link a question to one database, and mask the linked words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dail_sql.databases import Database
from dail_sql.linking.annotations import (
    NO_ANNOTATIONS,
    Annotations,
    apply_annotations,
    list_aliases,
)
from dail_sql.linking.disclosure import select_shareable
from dail_sql.linking.join_graph import JoinGraph
from dail_sql.linking.live_lookup import LiveLookup
from dail_sql.linking.name_index import NameIndex, NameLink
from dail_sql.linking.phrases import Term, list_terms
from dail_sql.linking.related_values import find_related_values
from dail_sql.linking.value_index import RelatedValue, StoredValue, ValueIndex, ValueLink
from dail_sql.linking.word_index import WordIndex
from dail_sql.profiling.key_inference import add_inferred_keys, apply_references
from dail_sql.profiling.sampling import ColumnValues
from dail_sql.profiling.types import Profiles
from dail_sql.schema import Schema
from dail_sql.text.index import TextIndex, build_text_index
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import STOP_WORDS, Word, split_question

NAME_MASK = "<mask>"
VALUE_MASK = "<unk>"

_MAX_STORED_VALUES = 10
_MAX_EMBEDDED_LABELS = 2_000


@dataclass(frozen=True)
class Links:
    question: str
    words: tuple[Word, ...]
    names: tuple[NameLink, ...]
    values: tuple[ValueLink, ...]
    masks: tuple[str, ...]
    """For each word, its mask, or "" if it is not masked."""
    linker: Linker = field(compare=False, repr=False)

    @property
    def masked(self) -> str:
        """The question with its names and values masked, so that only its form is left."""
        return " ".join(m or w.text.lower() for w, m in zip(self.words, self.masks, strict=True))

    @cached_property
    def stored_values(self) -> tuple[StoredValue, ...]:
        """The linked values: the first match of every link, then their other matches."""
        ranked = sorted(
            (rank, link.start, stored)
            for link in self.values
            for rank, stored in enumerate(link.stored[:_MAX_STORED_VALUES])
        )
        return tuple(dict.fromkeys(stored for _, _, stored in ranked))[:_MAX_STORED_VALUES]

    @cached_property
    def related(self) -> tuple[RelatedValue, ...]:
        """Values that the question words differently, best first. A model may see them."""
        by_value = {StoredValue(r.element, r.value): r for r in reversed(self.unfiltered_related)}
        ranked = (StoredValue(r.element, r.value) for r in self.unfiltered_related)
        shareable = select_shareable(ranked, self, self.linker)[:_MAX_STORED_VALUES]
        return tuple(by_value[stored] for stored in shareable)

    @cached_property
    def unfiltered_related(self) -> list[RelatedValue]:
        """`related` before the privacy rule. It may query the database."""
        return find_related_values(self, self.linker.live_lookup) if self.linker.has_values else []

    @cached_property
    def terms(self) -> list[Term]:
        return list_terms(self)

    def __getstate__(self) -> dict[str, object]:
        """Omit the linker, which holds sampled values and a connection, and unfiltered matches."""
        return {"related": (), **vars(self), "linker": None, "unfiltered_related": []}

    def get_text(self, link: NameLink | ValueLink) -> str:
        return self.question[self.words[link.start].start : self.words[link.end - 1].end]


def get_question_pattern(masked: str) -> str:
    return masked.replace(NAME_MASK, "_").replace(VALUE_MASK, "_")


class Linker:
    """Indexes a database's names and values once, for any number of questions."""

    def __init__(
        self,
        schema: Schema,
        columns: Sequence[ColumnValues] = (),
        annotations: Annotations = NO_ANNOTATIONS,
        profiles: Profiles | None = None,
        *,
        database: Database | None = None,
        embedder: str | None = None,
    ) -> None:
        """`database` finds values that `columns` omits, and `embedder` matches by meaning."""
        self.live_lookup = LiveLookup(database, self) if database else None
        self.embedder = embedder
        self.has_values = bool(columns or profiles)
        self.annotations, self.profiles = annotations, profiles or {}
        schema = add_inferred_keys(apply_annotations(schema, annotations))
        self.schema = schema = apply_references(schema, self.profiles)
        self.names = NameIndex(schema, list_aliases(annotations, schema))
        self.values = ValueIndex(columns, profiles)
        self.joins = JoinGraph(schema)

    def link(self, question: str) -> Links:
        question = unicodedata.normalize("NFC", question)
        words = split_question(question)
        names = tuple(self.names.find_links(words))
        name_positions = {i for link in names for i in range(link.start, link.end)}
        exact_positions = {i for n in names if n.is_exact for i in range(n.start, n.end)}
        tables = {element.table for link in names for element in link.elements[:20]}
        values = tuple(
            link._replace(stored=sorted(link.stored, key=lambda s: s.element.table not in tables))
            for link in self.values.find_links(words, name_positions)
            # "Name" links to the column, even if some row stores that word.
            if not exact_positions.issuperset(range(link.start, link.end))
            or (link.start and words[link.start].text[0].isupper())
        )
        masks = [VALUE_MASK if self._is_value(word) else "" for word in words]
        for links, mask in (values, VALUE_MASK), (names, NAME_MASK):
            for link in links:
                masks[link.start : link.end] = [mask] * (link.end - link.start)
        # The masks keep the fragments, as they did when the example pools were built.
        values = tuple(link for link in values if not _is_fragment(link, words, question))
        return Links(question, words, names, values, tuple(masks), self)

    @cached_property
    def word_index(self) -> WordIndex:
        return WordIndex(self.values)

    @cached_property
    def meaning_index(self) -> tuple[list[str], TextIndex] | None:
        """The keys of the labels that are words, not codes, and an index of their embeddings."""
        if self.embedder is None:
            return None
        keys = list(filter(_has_meaning, self.word_index.label_entries))[:_MAX_EMBEDDED_LABELS]
        return (keys, build_text_index(self.embedder, keys)) if keys else None

    def _is_value(self, word: Word) -> bool:
        if word.is_number:
            return True
        is_keyword = len(word.folded) > 1 and word.folded not in STOP_WORDS
        return is_keyword and word.folded in self.values.words


def _is_fragment(link: ValueLink, words: Sequence[Word], question: str) -> bool:
    """Whether the link is only a part of initials or of a compound: the R of "R&D" or "R-value"."""
    start, end = words[link.start].start, words[link.end - 1].end
    if end - start > 2:
        return False
    before, after = question[max(start - 3, 0) : start], question[end : end + 3]
    pattern = r"[&.]\w|-[^\W\d]{2}" if end - start == 1 else r"&\w"
    return any(re.match(pattern, text) for text in (before[::-1], after))


def _has_meaning(key: str) -> bool:
    return not key.isascii() or any(len(word) > 2 and look_up_lemma(word) for word in key.split())
