"""Search the database for values that the sample of a large column omits."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from threading import Lock
from unicodedata import normalize

from cachetools import TTLCache

from dail_sql.databases import Database
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.linking.value_index import StoredValue
from dail_sql.profiling.sampling import ColumnValues
from dail_sql.schema import SchemaElement
from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.quoting import quote_identifier, quote_string, quote_table
from dail_sql.text.sensitivity import is_sensitive_value
from dail_sql.text.tokenizer import fold_text, normalize_value, split_question
lazy from dail_sql.linking.linker import Linker

_TIMEOUT = 1.0
_CACHE_SECONDS = 300
_MAX_PHRASES = 3
_MAX_COLUMNS_PER_STATEMENT = 12
_CELL_BUDGETS = (500_000, 2_500_000)
"""For each statement. The second runs only if the first leaves a phrase without a match."""
_MAX_ROWS_PER_COLUMN = 10
_MIN_DISTINCT_VALUES = 60
"""A column with fewer sampled values is a category, which its profile lists."""
_UMLAUT = re.compile("([aou])e", re.IGNORECASE)

type _CacheKey = tuple[str, SchemaElement | None]


class LiveLookup:
    """The results have not yet passed the privacy rule."""

    def __init__(self, database: Database, linker: Linker) -> None:
        self._database, self._linker = database, linker
        self._cache = TTLCache[_CacheKey, list[StoredValue]](1_024, _CACHE_SECONDS)
        self._lock = Lock()

    def find_values(
        self, phrases: Sequence[str], tables: Collection[str], scope: SchemaElement | None = None
    ) -> list[StoredValue]:
        """Return values that have every word of one of `phrases`. Search `tables` first."""
        with self._lock:
            cached = {phrase: self._cache.get((phrase, scope)) for phrase in phrases[:_MAX_PHRASES]}
        missing = [phrase for phrase, values in cached.items() if values is None]
        found = list(self._search_columns(missing, tables, scope)) if missing else []
        with self._lock:
            for phrase in missing:
                values = [stored for stored in found if has_all_words(stored.value, phrase)]
                cached[phrase] = self._cache[phrase, scope] = values
        return [stored for values in cached.values() for stored in values or ()]

    @cached_property
    def partial_columns(self) -> dict[SchemaElement, ColumnValues]:
        """The sampled text columns that may hold other values. Views count only with no tables."""
        has_tables = not all(table.is_view for table in self._linker.schema.tables)
        return {
            element: column
            for element, column in self._linker.values.samples.items()
            if (column.values or column.is_sensitive) and not column.is_complete
            if (table := self._linker.schema.get_table(element.table))
            if not (table.is_view and has_tables)
        }

    def _search_columns(
        self, phrases: Sequence[str], tables: Collection[str], scope: SchemaElement | None
    ) -> Iterator[StoredValue]:
        columns = [
            element
            for element, column in self.partial_columns.items()
            if scope == element
            or (scope in (None, SchemaElement(element.table)) and _is_open_ended(column))
        ]
        columns.sort(key=lambda e: (e.table not in tables, self._get_row_count(e)))
        for cell_budget in _CELL_BUDGETS:
            is_last = cell_budget == _CELL_BUDGETS[-1]
            conditions: dict[SchemaElement, str] = {}
            for element in columns:
                is_scanned = self._get_row_count(element) <= cell_budget
                # A table that is too large to scan may have an index that serves an equality.
                may_use_index = is_last and (element.table in tables or element == scope)
                if (is_scanned or may_use_index) and (
                    condition := self._build_condition(element, phrases, is_scanned)
                ):
                    conditions[element] = condition
                    cell_budget -= is_scanned * self._get_row_count(element)
                if len(conditions) == _MAX_COLUMNS_PER_STATEMENT:
                    break
            found = self._select_values(conditions) if conditions else []
            yield from found
            phrases = [p for p in phrases if not any(has_all_words(s.value, p) for s in found)]
            columns = [element for element in columns if element not in conditions]

    def _build_condition(self, element: SchemaElement, phrases: Sequence[str], scan: bool) -> str:
        """A sensitive column is compared only with whole values, never with a pattern."""
        column, dialect = self.partial_columns[element], self._database.dialect
        identifier, conditions = quote_identifier(element.column, dialect), []
        text = f"lower(CAST({identifier} AS {get_dialect(dialect).text_type}))"
        for phrase in phrases:
            words = [word.text for word in split_question(phrase) if word.text.isalnum()]
            if not words or (column.is_sensitive and not _may_hold(column, phrase)):
                continue
            if not scan:
                variants = dict.fromkeys((phrase, phrase.upper(), phrase.lower()))
                literals = ", ".join(quote_string(variant, dialect) for variant in variants)
                conditions.append(f"{identifier} IN ({literals})")
            elif column.is_sensitive:
                conditions.append(f"{text} = lower({quote_string(phrase, dialect)})")
            else:
                conditions.append(" AND ".join(_build_like(text, word, dialect) for word in words))
        return " OR ".join(conditions)

    def _select_values(self, conditions: dict[SchemaElement, str]) -> list[StoredValue]:
        """Run one statement, which reads the shortest matches of each column."""
        dialect, elements, queries = self._database.dialect, list(conditions), []
        for index, element in enumerate(elements):
            if table := self._linker.schema.get_table(element.table):
                identifier = quote_identifier(element.column, dialect)
                text = f"CAST({identifier} AS {get_dialect(dialect).text_type})"
                queries.append(
                    f"SELECT {index}, v FROM (SELECT {text} AS v FROM {quote_table(table, dialect)}"
                    f" WHERE {conditions[element]} GROUP BY 1 ORDER BY MIN(LENGTH({text})), 1"
                    f" LIMIT {_MAX_ROWS_PER_COLUMN}) AS matches"
                )
        try:
            rows = self._database.run(" UNION ALL ".join(queries), None, _TIMEOUT).rows
        except QueryError, DatabaseError:  # A question can be answered without value hints.
            return []
        return [StoredValue(elements[index], str(value)) for index, value in rows]

    def _get_row_count(self, element: SchemaElement) -> int:
        profile = self._linker.profiles.get(element.table)
        return profile.row_count if profile else 0


def _is_open_ended(column: ColumnValues) -> bool:
    return column.is_sensitive or len(column.values) >= _MIN_DISTINCT_VALUES


def _may_hold(column: ColumnValues, phrase: str) -> bool:
    """Whether `phrase` has the format of the values of the sensitive `column`."""
    formats = {"@" in value for value in column.values[:_MIN_DISTINCT_VALUES]}
    return is_sensitive_value(phrase) and (not formats or ("@" in phrase) in formats)


def _build_like(text: str, word: str, dialect: str) -> str:
    """Also match `word` without its accents, and with umlauts: "Mueller" and 'Müller'."""
    with_umlauts = _UMLAUT.sub(lambda match: normalize("NFC", f"{match[1]}\u0308"), word)
    spellings = dict.fromkeys((word, fold_text(word), with_umlauts))
    patterns = dict.fromkeys(s.lower() if s.isascii() else s for s in spellings)
    conditions = (f"{text} LIKE lower({quote_string(f'%{p}%', dialect)})" for p in patterns)
    return f"({' OR '.join(conditions)})"


def has_all_words(value: str, phrase: str) -> bool:
    """Compare whole words: LIKE also finds "Ann" in 'Joanna'."""
    stored, words = (_UMLAUT.sub(r"\1", normalize_value(text)).split() for text in (value, phrase))
    return set(words).issubset(stored)
