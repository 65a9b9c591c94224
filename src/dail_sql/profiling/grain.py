"""Infer what one row of a table is: its unique columns, versions, snapshots and header amounts."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, compress

from dail_sql.profiling.key_inference import has_key_name
from dail_sql.profiling.structure_types import TableSample, TableStructure
from dail_sql.profiling.types import ColumnProfile, TableProfile
from dail_sql.schema import Table
from dail_sql.sql.quoting import format_identifier
from dail_sql.text.tokenizer import split_name

_MAX_KEY_CANDIDATES = 6
_MIN_EXPECTED_COLLISIONS = 5
_MIN_REPEATED_ROWS = 10
_MIN_UNIQUE_ROWS = 50
_MAX_LINES_PER_HEADER = 20
_MIN_OPEN_END = "2099"
_TRUE_VALUES = {"1", "t", "true", "y", "yes", "x"}

# The patterns match the lemmas of a name, joined by spaces.
_HISTORY_TABLE = re.compile(r"\b(hist|history|version|ver|revision|scd\d?|dim)\b")
_CURRENT_FLAG = re.compile(r"\b(current|curr|cur|latest)\b")
_VERSION_END = re.compile(r"\b(valid|eff|effective|row|rec|scd) ?(to|end|until|thru|through)")
_VERSION_START = re.compile(r"\b(valid ?from|eff|effective)\b")
_VERSION_NUMBER = re.compile(r"((row|rec) )?(version|ver|revision)( (no|num|number|nr))?")
_INTERVAL_END = re.compile(r"\b(to|end|ended|until|thru|through|exp|expiry|expiration|active)\b")
_INTERVAL_START = re.compile(r"\b(from|start|started|begin|since|eff|effective|valid)\b")
_PERIOD = re.compile(r"\b(year|yr|quarter|qtr|month|mth|week|wk|day|date|dt|period|snapshot)\b")
_LINE_NUMBER = re.compile(r"\b(line|ln|seq|sequence|pos|position)\b")
_SNAPSHOT_TABLE = re.compile(r"\b(snap|snapshot|snp|balance|census|inventory)\b")
_LEVEL = re.compile(r"\b(balance|bal|on ?hand|mrr|arr|head ?count|stock|population|outstanding)\b")
_FLOW = re.compile(
    r"\b(new|churn\w*|sold|sale|revenue|delta|change|receiv\w*|in|out|debit|credit)\b"
)
_UNIT_PRICE = re.compile(r"\b(price|prc|rate|unit|per|pct|percent)\b")


def _get_words(name: str) -> str:
    return " ".join(split_name(name))


def _count_collisions(values: Iterable[Hashable]) -> int:
    """Return the number of pairs of equal `values`."""
    return sum(count * (count - 1) // 2 for count in Counter(values).values())


def infer_grain(
    table: Table, sample: TableSample, profile: TableProfile, dialect: str
) -> TableStructure:
    return _GrainInference(table, sample, profile, dialect).infer_structure()


class _GrainInference:
    def __init__(
        self, table: Table, sample: TableSample, profile: TableProfile, dialect: str
    ) -> None:
        self._table, self._cells, self._dialect = table, sample.columns, dialect
        self._row_count = max(map(len, sample.columns.values()), default=0)
        self._distinct_counts: dict[str, int] = {}
        self._keys: list[str] = []
        self._periods: list[str] = []
        self._measures: list[str] = []
        for column in self._table.columns:
            name, words = column.name, _get_words(column.name)
            if column.kind == "other" or not (cells := self._cells.get(name)):
                continue
            self._distinct_counts[name] = len(set(cells))
            is_key = (
                self._table.is_key(name)
                or has_key_name(name)
                or bool(profile.structure.get_reference(name))
            )
            date_format = (profile.columns.get(name) or ColumnProfile()).date_format
            is_period = _PERIOD.search(words) and (is_key or " " not in words)
            if column.kind == "date" or date_format or (is_period and name.lower()[-1] != "s"):
                self._periods.append(name)
            elif column.kind == "number" and not (is_key or _LINE_NUMBER.search(words)):
                self._measures.append(name)
            elif None not in cells and (is_key or column.kind == "number" or len(self._keys) < 2):
                self._keys.append(name)
        self._entities = list(filter(self._is_repeating, self._keys))[:_MAX_KEY_CANDIDATES]

    def infer_structure(self) -> TableStructure:
        if history := self._find_history():
            return history
        structure = self._find_snapshot() or TableStructure(self._describe_unique_key())
        if not structure.period_column and (header := self._find_header()):
            key, columns = header
            grain = (
                f"{self._format_names(columns)}: same in all rows of a {self._format_names([key])}"
            )
            structure = structure._replace(
                grain="; ".join(filter(None, [structure.grain, grain])),
                header_key=key,
                header_columns=columns,
            )
        return structure

    def _format_names(self, names: Iterable[str]) -> str:
        return ", ".join(format_identifier(name, self._dialect) for name in names)

    def _is_repeating(self, name: str) -> bool:
        return 1 < self._distinct_counts[name] < self._row_count

    def _count_distinct(self, names: Sequence[str]) -> int:
        return len(set(zip(*(self._cells[name] for name in names), strict=True)))

    def _iter_composite_keys(
        self, candidates: Sequence[str], *required: str
    ) -> Iterator[list[str]]:
        """Yield the unique combinations of `required` with one to three of `candidates`."""
        for size in range(2 - len(required), 4 - len(required)):
            for chosen in combinations(candidates, size):
                names, capacity = [*chosen, *required], 1
                for name in names:
                    capacity *= self._distinct_counts[name]
                if capacity >= self._row_count and self._count_distinct(names) == self._row_count:
                    yield names

    def _is_significant(self, names: Sequence[str]) -> bool:
        """Whether independent columns with the same frequencies would hardly be unique."""
        expected = pair_count = self._row_count * (self._row_count - 1) / 2
        for name in names:
            expected *= _count_collisions(self._cells[name]) / pair_count
        return expected >= _MIN_EXPECTED_COLLISIONS

    def _describe_unique_key(self) -> str:
        if self._table.primary_key or self._row_count < _MIN_REPEATED_ROWS:
            return ""
        for name in self._keys:
            if self._distinct_counts[name] == self._row_count and has_key_name(name):
                is_evident = name == self._table.columns[0].name or name.lower() == "id"
                is_chance = self._row_count < _MIN_UNIQUE_ROWS
                return (
                    "" if is_evident or is_chance else f"one row per {self._format_names([name])}"
                )
        candidates = [*self._entities, *filter(self._is_repeating, self._periods)]
        keys = self._iter_composite_keys(candidates[:_MAX_KEY_CANDIDATES])
        key = next(filter(self._is_significant, keys), None)
        return f"one row per {self._format_names(key)}" if key else ""

    def _find_history(self) -> TableStructure | None:
        is_named = bool(_HISTORY_TABLE.search(_get_words(self._table.name)))
        words = {name: _get_words(name) for name in self._cells}
        ends = [
            name
            for name, text in words.items()
            if _CURRENT_FLAG.search(text)
            or _VERSION_END.search(text)
            or (is_named and _INTERVAL_END.search(text))
        ]
        numbers = [name for name, text in words.items() if _VERSION_NUMBER.fullmatch(text)]
        starts = [name for name in self._periods if _INTERVAL_START.search(words[name])]
        columns = list(dict.fromkeys([*ends, *numbers, *starts]))
        entities = [name for name in self._entities if name not in columns]
        entities.sort(key=lambda name: (not has_key_name(name), -self._distinct_counts[name]))
        for marker in ends:
            condition, is_current = self._find_current_rows(marker)
            for entity in entities if condition else ():
                current = list(compress(self._cells[entity], is_current))
                is_plausible = 3 * len(current) >= self._distinct_counts[entity]
                if 1 < len(current) == len(set(current)) and is_plausible:
                    grain = f"several versions per {self._format_names([entity])}; current: "
                    return TableStructure(grain + condition, entity, columns)
        effective = [name for name in starts if _VERSION_START.search(words[name])]
        for version in filter(self._distinct_counts.__contains__, [*numbers, *effective]):
            for entity, *others in self._iter_composite_keys(entities, version):
                if len(others) == 1 and (is_named or self._is_significant([entity, version])):
                    names = (self._format_names([name]) for name in (entity, version))
                    grain = "several versions per {}; current: the last {}".format(*names)
                    return TableStructure(grain, entity, columns)
        return None

    def _find_current_rows(self, name: str) -> tuple[str, list[bool]]:
        """Return the condition that the column `name` marks current rows by, and those rows."""
        cells, identifier = self._cells[name], self._format_names([name])
        values = {cell for cell in cells if cell is not None}
        flags = [value for value in values if value.lower() in _TRUE_VALUES]
        if len(values) <= 2 and len(flags) == 1:
            column = self._table.get_column(name)
            is_boolean = column is None or "bool" in column.type.lower()
            literal = flags[0] if column and column.kind == "number" else f"'{flags[0]}'"
            condition = identifier if is_boolean else f"{identifier} = {literal}"
            return condition, [cell == flags[0] for cell in cells]
        if name not in self._periods or not values:
            return "", []
        if (last := max(values))[:4].isdigit() and last[:4] >= _MIN_OPEN_END:
            return f"{identifier} in the far future", [cell == last for cell in cells]
        return f"{identifier} IS NULL", [cell is None for cell in cells]

    def _find_snapshot(self) -> TableStructure | None:
        """Only names tell a level from a flow: a balance and a monthly fee repeat alike."""
        is_named = _SNAPSHOT_TABLE.search(_get_words(self._table.name))
        levels = [
            name
            for name in self._measures
            if (is_named or _LEVEL.search(_get_words(name))) and not _FLOW.search(_get_words(name))
        ]
        for period in filter(self._is_repeating, self._periods) if levels else ():
            for key in self._iter_composite_keys(self._entities, period):
                if is_named or self._is_significant(key):
                    entity_names, period_name = (
                        self._format_names(key[:-1]),
                        self._format_names([period]),
                    )
                    grain = f"a snapshot of each {entity_names} per {period_name}"
                    return TableStructure(
                        grain, key[0], period_column=period, snapshot_columns=levels
                    )
        return None

    def _find_header(self) -> tuple[str, list[str]] | None:
        """Find a key whose few rows share a date and an amount, but differ in another amount."""
        measures = [name for name in self._measures if self._distinct_counts[name] > 1]
        for key in sorted(self._entities, key=self._distinct_counts.__getitem__, reverse=True):
            key_count = self._distinct_counts[key]
            repeated_count = self._row_count - key_count
            if not _MIN_REPEATED_ROWS <= repeated_count <= _MAX_LINES_PER_HEADER * key_count:
                continue
            constant = {
                name
                for name in (*measures, *self._periods)
                if self._distinct_counts[name] <= key_count
                and self._count_distinct([key, name]) == key_count
            }
            if constant.issuperset(measures) or (
                self._periods and constant.isdisjoint(self._periods)
            ):
                continue
            amounts = [
                name
                for name in measures
                if name in constant
                and self._distinct_counts[name] > 2
                and not _UNIT_PRICE.search(_get_words(name))
                and self._is_varied(name, repeated_count)
            ]
            if amounts:
                return key, amounts
        return None

    def _is_varied(self, name: str, repeated_count: int) -> bool:
        """Whether the column would differ among `repeated_count` rows by chance."""
        mode_share = max(Counter(self._cells[name]).values()) / self._row_count
        return repeated_count * (1 - mode_share) >= _MIN_EXPECTED_COLLISIONS
