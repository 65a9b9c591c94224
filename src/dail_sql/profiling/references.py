"""Confirm, refute and discover undeclared foreign keys by the overlap of values."""

import math
import re
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from sqlglot import exp

from dail_sql.databases import Database
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.profiling.key_formats import find_prefix
from dail_sql.profiling.key_inference import add_inferred_keys, has_key_name, split_key_name
from dail_sql.profiling.structure_types import Reference, TableSample
from dail_sql.profiling.types import Profiles, TableProfile
from dail_sql.schema import Column, Table
from dail_sql.sql.quoting import format_identifier, format_table, quote_table
from dail_sql.text.tokenizer import split_name

_MIN_GUESS_COVERAGE = 0.5
_MIN_COVERAGE = 0.9
_MAX_REFUTED_COVERAGE = 0.1
_PROBED_VALUE_COUNT = 40
_MIN_DISTINCTIVE_VALUES = 5
_MIN_DENSE_VALUES = 30
_MAX_CHANCE = 1e-6
_MAX_TARGETS_PER_VALUE = 8
_ASSUMED_SAMPLING_RATIO = 100
_PROBE_TIMEOUT = 0.3
_YEARS = range(1900, 2101)
_CODE = re.compile(r"(?![A-Z][a-z]{3,}$)[^\s@]{1,40}")  # Not a name, a phrase or an address.
_DIGITS = re.compile(r"[0-9]{1,18}")
_SEPARATED_DIGITS = re.compile(r"[0-9][0-9-]{0,17}")
_FRACTIONAL_TYPE = re.compile(r"real|floa|doub|money|, ?[1-9]", re.I)
_TABLE_AFFIXES = frozenset(
    {"dim", "d", "tbl", "tb", "t", "lk", "lkp", "lu", "lookup", "ref", "mst", "master", "hdr"}
)

# How strongly a column's name points at a key.
_UNRELATED, _SIMILAR, _SAME = range(3)


class _KeyColumn:
    """A sampled column whose values are reduced to integers, if its format allows that."""

    def __init__(
        self, table: Table, column: Column, sample: TableSample, profile: TableProfile
    ) -> None:
        self.table, self.column, self.name = table, column, column.name
        self.is_complete, cells = sample.is_complete, sample.columns[column.name]
        self.sampling_ratio = 1 if sample.is_complete else _ASSUMED_SAMPLING_RATIO
        self.stored = {cell for cell in cells if cell}
        self.is_primary = self.table.primary_key == (column.name,)
        self.is_unique = self.is_primary or len(self.stored) == len(cells)
        column_profile = profile.columns.get(column.name)
        self.is_date = bool(column_profile and column_profile.date_format)
        self.prefix, self.width, self.has_dashes = "", 0, False
        self.numbers: list[int] = []
        prefix = find_prefix(self.stored) if column.kind == "text" else ""
        bodies = [value[len(prefix) :] for value in self.stored] if prefix else list(self.stored)
        if bodies and all(map(_SEPARATED_DIGITS.fullmatch, bodies)) and not self._is_text_date():
            self.prefix, self.has_dashes = prefix, not all(map(_DIGITS.fullmatch, bodies))
            digits = [body.replace("-", "") for body in bodies] if self.has_dashes else bodies
            self.width = max((len(body) for body in digits if body[0] == "0" != body), default=0)
            self.numbers = sorted(map(int, digits))

    def _is_text_date(self) -> bool:
        return self.is_date and "-" in next(iter(self.stored))

    @cached_property
    def values(self) -> set[int] | set[str]:
        return set(self.numbers) or self.stored

    @cached_property
    def probed_values(self) -> list[int | str]:
        strings = [] if self.numbers else sorted(self.stored)
        values: list[int | str] = [*self.numbers, *strings]
        return list(values[:: math.ceil(len(values) / _PROBED_VALUE_COUNT) or 1])

    @property
    def span(self) -> int:
        return self.numbers[-1] - self.numbers[0] + 1

    @property
    def is_serial(self) -> bool:
        """Whether the values count up from about 1, like those of most other keys."""
        if not self.numbers:
            return False
        is_dense = 2 * len(self.numbers) * self.sampling_ratio > self.span
        return is_dense and self.numbers[0] <= max(10, self.span // 10)

    def has_same_format(self, other: _KeyColumn) -> bool:
        if not (self.numbers and other.numbers):
            return True
        formats = [(c.column.kind, c.prefix, bool(c.width), c.has_dashes) for c in (self, other)]
        is_untyped = not (self.column.type and other.column.type)  # SQLite compares any values.
        is_same = formats[0][is_untyped:] == formats[1][is_untyped:]
        return is_same and (self.width == other.width or not self.stored.isdisjoint(other.stored))

    def build_integer(self, reference: exp.Expr) -> exp.Expr:
        """Return the expression that converts `reference`, this column, to its integer."""
        if self.prefix:
            start = exp.Literal.number(len(self.prefix) + 1)
            reference = exp.Substring(this=reference, start=start)
        if self.has_dashes:
            reference = exp.func("REPLACE", reference, "'-'", "''")
        return reference if self.column.kind == "number" else exp.cast(reference, "BIGINT")


class ReferenceFinder:
    def __init__(
        self,
        database: Database,
        samples: Mapping[str, TableSample],
        profiles: Profiles,
        deadline: float,
    ) -> None:
        self._database, self._samples, self._profiles = database, samples, profiles
        self._schema, self._deadline = database.get_schema(), deadline
        self._columns: dict[tuple[str, str], _KeyColumn] = {}
        self._coverages: dict[tuple[_KeyColumn, tuple[int | str, ...]], float | None] = {}
        self._by_initial: dict[str, list[tuple[tuple[str, ...], _KeyColumn]]] = defaultdict(list)
        self._by_name: dict[str, list[_KeyColumn]] = defaultdict(list)
        self._by_value: dict[int | str, list[_KeyColumn]] = defaultdict(list)
        self._by_maximum: dict[int, list[_KeyColumn]] = defaultdict(list)
        self._named_targets: dict[str, dict[_KeyColumn, int]] = {}
        self.references: dict[str, list[Reference]] = defaultdict(list)
        self.refuted_columns: dict[str, list[str]] = defaultdict(list)

    def find_references(self) -> None:
        """Test the name-based guesses, then search other columns until the deadline."""
        tables = add_inferred_keys(self._schema).tables
        settled: set[tuple[str, str]] = set()
        for table in tables:
            for key in table.foreign_keys:
                if not key.is_inferred or self._test_guess(
                    table.key, key.columns[0], key.table, key.references[0]
                ):
                    settled.update((table.key, name) for name in key.columns)
        candidates = [
            (table.key, column.name)
            for table in tables
            for column in table.columns
            if (table.key, column.name) not in settled and _may_be_key(column)
        ]
        for column in filter(
            None, (self._get_column(*c) for c in candidates if self._is_target(*c))
        ):
            self._index_target(column)
        for candidate in sorted(candidates, key=lambda pair: not has_key_name(pair[1])):
            if time.monotonic() > self._deadline:
                break
            if (source := self._get_column(*candidate)) and (target := self._find_target(source)):
                self._add_reference(source, target)

    def _get_column(self, table_key: str, name: str) -> _KeyColumn | None:
        table, sample = self._schema.get_table(table_key), self._samples.get(table_key)
        if not (table and sample and name in sample.columns and (column := table.get_column(name))):
            return None
        if (table_key, name) not in self._columns:
            self._columns[table_key, name] = _KeyColumn(
                table, column, sample, self._profiles[table_key]
            )
        return key if (key := self._columns[table_key, name]).stored else None

    def _test_guess(self, table: str, name: str, target_table: str, target_name: str) -> bool:
        """Return False if the values refute the guess."""
        source, target = self._get_column(table, name), self._get_column(target_table, target_name)
        if not (source and target) or (coverage := self._measure_coverage(source, target)) is None:
            return True
        if coverage >= _MIN_GUESS_COVERAGE:
            self._add_reference(source, target)
        elif coverage <= _MAX_REFUTED_COVERAGE:
            self.refuted_columns[table].append(name)
        return coverage > _MAX_REFUTED_COVERAGE

    def _is_target(self, table_key: str, name: str) -> bool:
        table = self._schema.get_table(table_key)
        if (
            not table
            or table.is_view
            or table_key not in self._samples
            or time.monotonic() > self._deadline
        ):
            return False
        profile = self._profiles[table_key].columns.get(name)
        if table.primary_key == (name,):
            return True
        column = table.get_column(name)
        is_text_key = column and column.kind == "text" and (table.primary_key or has_key_name(name))
        is_first = not table.primary_key and name == table.columns[0].name
        return bool(profile and profile.is_unique and (is_first or is_text_key))

    def _index_target(self, target: _KeyColumn) -> None:
        is_main_key = target.is_primary or target.name == target.table.columns[0].name
        is_code = all(map(_CODE.fullmatch, target.stored))
        if not (target.is_unique and (is_code or target.is_primary)):
            return
        words = tuple(word for word in split_name(target.table.name) if word not in _TABLE_AFFIXES)
        for initial in {words[0][:1], words[-1][:1]} if words else ():
            self._by_initial[initial].append((words, target))
        if (is_main_key and split_key_name(target.name) and has_key_name(target.name)) or (
            is_main_key and target.width
        ):
            self._by_name[target.name.lower()].append(target)
        if target.is_serial and not target.prefix:
            if target.is_complete and len(target.numbers) >= _MIN_DENSE_VALUES:
                self._by_maximum[target.numbers[-1]].append(target)
        elif not target.is_date:
            for value in target.stored if target.is_serial else target.values:
                self._by_value[value].append(target)

    def _find_named_targets(self, name: str) -> dict[_KeyColumn, int]:
        if name not in self._named_targets:
            words, targets = split_key_name(name), {}
            for table_words, target in self._by_initial.get(words[-1][:1], ()) if words else ():
                if has_key_name(name) and "".join(words) == "".join(table_words):
                    targets[target] = _SAME
                elif _is_abbreviation(words[-1], table_words[-1]):
                    targets[target] = _SIMILAR
            same_name = dict.fromkeys(self._by_name.get(name.lower(), ()), _SAME)
            self._named_targets[name] = targets | same_name
        return self._named_targets[name]

    def _iter_candidates(self, source: _KeyColumn) -> Iterator[tuple[_KeyColumn, int]]:
        named = self._find_named_targets(source.name)
        for target, affinity in named.items():
            is_copy = (
                source.is_unique
                and not target.is_primary
                and (source.name == target.name or affinity < _SAME)
            )
            is_sibling = source.is_primary and source.name.lower() == target.name.lower()
            if is_copy or is_sibling or target.table is source.table:
                continue
            if affinity == _SAME or (not source.is_date and _is_spread_over(source, target)):
                yield target, affinity
        if source.is_date or len(source.values) < _MIN_DISTINCTIVE_VALUES:
            return
        values = [*source.probed_values, *(sorted(source.stored)[:20] if source.prefix else ())]
        postings = (self._by_value.get(value, ()) for value in values)
        found = (
            t for targets in postings if len(targets) <= _MAX_TARGETS_PER_VALUE for t in targets
        )
        for target in dict.fromkeys(found):
            is_copy = source.is_primary or (source.is_unique and not target.is_primary)
            if target is not source and not is_copy and _is_distinctive(source, target):
                yield target, named.get(target, _UNRELATED)
        # A key that ends exactly where one serial key ends, and no other does.
        if source.numbers and has_key_name(source.name) and not (source.is_unique or named):
            targets = self._by_maximum.get(source.numbers[-1], ())
            if len(targets) == 1 and len(source.numbers) >= _MIN_DENSE_VALUES:
                yield targets[0], _UNRELATED

    def _find_target(self, source: _KeyColumn) -> _KeyColumn | None:
        """Return the best key that contains the values of `source`, or None if there is a tie."""
        by_rank: dict[tuple[int, ...], dict[_KeyColumn, None]] = defaultdict(dict)
        for target, affinity in self._iter_candidates(source):
            is_local = target.table.namespace == source.table.namespace
            by_rank[affinity, source.has_same_format(target), target.is_primary, is_local][
                target
            ] = None
        for rank in sorted(by_rank, reverse=True):
            if len(by_rank[rank]) > _MAX_TARGETS_PER_VALUE:
                return None
            coverages = {t: self._measure_coverage(source, t) for t in by_rank[rank]}
            if None in coverages.values():
                return None
            if matches := [t for t, share in coverages.items() if (share or 0) >= _MIN_COVERAGE]:
                return matches[0] if len(matches) == 1 else None
        return None

    def _measure_coverage(self, source: _KeyColumn, target: _KeyColumn) -> float | None:
        """Return the share of the values of `source` that `target` has, or None if unknown."""
        if source.prefix and target.prefix and source.prefix != target.prefix:
            return 0.0
        is_converted = not source.has_same_format(target)
        values, keys = (c.values if is_converted else c.stored for c in (source, target))
        coverage = len(values & keys) / len(values)
        if target.is_complete or coverage >= _MIN_COVERAGE:
            return coverage
        if not is_converted and source.column.kind != target.column.kind:
            return None
        ordered: list[int | str] = [*values]
        ordered.sort(key=str)
        probed = tuple(ordered[:: math.ceil(len(ordered) / _PROBED_VALUE_COUNT)])
        if (target, probed) not in self._coverages:
            self._coverages[target, probed] = self._probe_coverage(target, probed, is_converted)
        return self._coverages[target, probed]

    def _probe_coverage(
        self, target: _KeyColumn, values: tuple[int | str, ...], is_converted: bool
    ) -> float | None:
        if time.monotonic() > self._deadline:
            return None
        dialect, key = self._database.dialect, exp.column(target.name, quoted=True)
        operand = target.build_integer(key) if is_converted else key
        test = operand.isin(*map(exp.convert, values)).sql(dialect)
        table = quote_table(target.table, dialect)
        sql = f"SELECT count(DISTINCT {key.sql(dialect)}) FROM {table} WHERE {test}"
        try:
            return int(self._database.execute(sql, 1, _PROBE_TIMEOUT).rows[0][0]) / len(values)
        except QueryError, DatabaseError:
            return None

    def _add_reference(self, source: _KeyColumn, target: _KeyColumn) -> None:
        dialect, condition = self._database.dialect, ""
        if not source.has_same_format(target):
            names = (
                f"{format_table(c.table, dialect)}.{format_identifier(c.name, dialect)}"
                for c in (source, target)
            )
            operands = map(
                _KeyColumn.build_integer, (source, target), map(exp.var, names), strict=True
            )
            condition = " = ".join(operand.sql(dialect) for operand in operands)
        reference = Reference(source.name, target.table.key, target.name, condition)
        self.references[source.table.key].append(reference)


def _may_be_key(column: Column) -> bool:
    return column.kind == "text" or (
        column.kind == "number" and not _FRACTIONAL_TYPE.search(column.type)
    )


def _is_abbreviation(first: str, second: str) -> bool:
    """Whether the shorter word starts the longer one, or is some of its consonants.

    >>> [_is_abbreviation(word, "account") for word in ("acc", "acct", "act", "amount")]
    [True, True, True, False]
    """
    short, full = sorted((first, second), key=len)
    letters = iter(full)
    is_contraction = not set(short[1:]) & set("aeiou") and all(c in letters for c in short)
    return short == full or (
        len(short) >= 3 and short[0] == full[0] and (full.startswith(short) or is_contraction)
    )


def _is_spread_over(source: _KeyColumn, target: _KeyColumn) -> bool:
    """Whether integers range over most of a key, as a count or a rating would not."""
    if not (source.numbers and target.numbers):
        return len(source.values) > 1
    is_plural = source.name.lower().endswith("s") and split_name(source.name)[-1][-1] != "s"
    return not is_plural and len(source.numbers) > 2 and 2 * source.span > target.span


def _is_distinctive(source: _KeyColumn, target: _KeyColumn) -> bool:
    """Whether `source` could not fall within the values of `target` by chance."""
    if not (source.numbers and target.numbers):
        return not (source.numbers or target.numbers) and max(map(len, source.stored)) > 1
    if source.prefix and source.prefix == target.prefix:
        return True
    low, high = source.numbers[0], source.numbers[-1]
    if target.is_serial or (low in _YEARS and high in _YEARS):
        return False
    count = bisect_right(target.numbers, high) - bisect_left(target.numbers, low)
    density = min(1.0, count * target.sampling_ratio / source.span)
    is_offset = target.numbers[0] > max(100, target.span) or source.width == target.width > 0
    is_sparse = density ** len(source.numbers) < _MAX_CHANCE
    return (is_sparse or is_offset) and 2 * source.span > target.span
