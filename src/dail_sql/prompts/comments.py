"""Select among a schema's descriptions when not all of them fit the budget."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

from dail_sql.linking.linker import Links
from dail_sql.linking.name_index import MAX_LINK_TARGETS
from dail_sql.schema import Schema, SchemaElement, Table
from dail_sql.text.index import KeywordIndex
from dail_sql.text.tokenizer import STOP_WORDS, split_question

_DELIMITER_TOKENS = 3


class CommentIndex:
    """The descriptions of a schema's tables and columns. Falsy if the schema has none."""

    def __init__(self, schema: Schema, count_tokens: Callable[[str], int]) -> None:
        self._count_tokens = count_tokens
        self._by_table = {t.key: texts for t in schema.tables if (texts := get_comments(t))}
        self._token_counts: dict[SchemaElement, int] = {}

    def __bool__(self) -> bool:
        return bool(self._by_table)

    def count_tokens(self, tables: Sequence[Table], limit: int) -> int:
        """The tokens that all descriptions of `tables` need, or `limit` if that is smaller."""
        total = 0
        for element in self._list_elements(tables):
            total += self._count_comment_tokens(element)
            if total >= limit:
                return limit
        return total

    def add_to(self, tables: Sequence[Table], links: Links, max_tokens: int) -> list[Table]:
        """Restore whole descriptions to `tables`, most relevant first, within `max_tokens`."""
        scores = self._score_elements(links)
        table_scores: dict[str, float] = defaultdict(float)
        for element, score in scores.items():
            table_scores[element.table] += score
        ranked = sorted(
            self._list_elements(tables),
            key=lambda p: (-scores.get(p, 0), -table_scores[p.table], bool(p.column)),
        )
        selected = set()
        for element in ranked:
            if max_tokens <= _DELIMITER_TOKENS:
                break
            if (token_count := self._count_comment_tokens(element)) <= max_tokens:
                selected.add(element)
                max_tokens -= token_count
        described = {element.table for element in selected}
        return [self._restore(t, selected) if t.key in described else t for t in tables]

    def find_omitted(self, tables: Sequence[Table]) -> tuple[SchemaElement, ...]:
        """The descriptions that belong to `tables` and that their text lacks."""
        shown = {
            p: c for t in tables if t.key in self._by_table for p, c in get_comments(t).items()
        }
        return tuple(
            element
            for element in self._list_elements(tables)
            if not shown.get(element, "").endswith(self._by_table[element.table][element])
        )

    def _list_elements(self, tables: Sequence[Table]) -> list[SchemaElement]:
        return [
            element
            for table in tables
            for element in self._by_table.get(table.key, ())
            if not element.column or table.get_column(element.column)
        ]

    def _count_comment_tokens(self, element: SchemaElement) -> int:
        if element not in self._token_counts:
            text = self._by_table[element.table][element]
            self._token_counts[element] = self._count_tokens(text) + _DELIMITER_TOKENS
        return self._token_counts[element]

    def _restore(self, table: Table, selected: Collection[SchemaElement]) -> Table:
        texts = {p.column: text for p, text in self._by_table[table.key].items() if p in selected}
        columns = tuple(c._replace(comment=texts.get(c.name, "")) for c in table.columns)
        return replace(table, columns=columns, comment=table.comment + texts.get("", ""))

    def _score_elements(self, links: Links) -> dict[SchemaElement, float]:
        """Score what the question links to, and the descriptions that have its rarer words."""
        scores: dict[SchemaElement, float] = defaultdict(float)
        for elements, weight in (
            *((self._find_by_word(word.lemma), 1) for word in links.words),
            *((name.elements, 2) for name in links.names),
            *(([stored.element], 2) for stored in links.stored_values),
        ):
            for element in elements if len(elements) <= MAX_LINK_TARGETS else ():
                scores[element] += weight / len(elements)
        return scores

    def _find_by_word(self, lemma: str) -> list[SchemaElement]:
        elements, index = self._keyword_index
        return [elements[position] for position in index.find_positions(lemma)]

    @cached_property
    def _keyword_index(self) -> tuple[list[SchemaElement], KeywordIndex]:
        texts = {e: text for texts in self._by_table.values() for e, text in texts.items()}
        return list(texts), KeywordIndex(list(texts.values()), tokenize=_get_lemmas)


def _get_lemmas(text: str) -> set[str]:
    return {word.lemma for word in split_question(text) if word.folded} - STOP_WORDS


def get_comments(table: Table) -> dict[SchemaElement, str]:
    texts = {SchemaElement(table.key): table.comment} if table.comment else {}
    return texts | {SchemaElement(table.key, c.name): c.comment for c in table.columns if c.comment}


def remove_comments(table: Table) -> Table:
    """Return the same object if `table` has no comments."""
    if not get_comments(table):
        return table
    return replace(table, columns=tuple(c._replace(comment="") for c in table.columns), comment="")
