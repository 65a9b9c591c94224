"""Profile every table of a database, within fixed budgets of cells and time."""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from dail_sql.databases import Database
from dail_sql.databases.statistics import Statistics
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.profiling.derivations import Derivations, Restriction
from dail_sql.profiling.documents import holds_documents, profile_documents
from dail_sql.profiling.labels import add_common_labels, add_rare_labels
from dail_sql.profiling.lookups import add_code_labels, holds_party_names, select_short_codes
from dail_sql.profiling.sampling import (
    MAX_VALUE_LENGTH,
    MIN_ROWS_PER_TABLE,
    TOTAL_TIMEOUT,
    ColumnSample,
    ColumnValues,
    SensitivityOverrides,
    TextSampler,
    count_values,
    is_secret,
    list_tables,
    read_sample,
)
from dail_sql.profiling.scalars import profile_scalars
from dail_sql.profiling.structure import add_structures
from dail_sql.profiling.structure_types import TableSample
from dail_sql.profiling.types import ColumnProfile, Profiles, TableProfile
from dail_sql.progress import check_cancelled, report_step
from dail_sql.schema import Column, SchemaElement, Table
from dail_sql.sql.dialects import get_dialect
from dail_sql.text.sensitivity import find_secret_pair_values, holds_health_data, is_person_name

_log = logging.getLogger("dail_sql")

_MAX_CELLS = 1_000_000
_MAX_ROWS_PER_TABLE = 5_000
_SCAN_TIMEOUT = 1.5
_TOTAL_SCAN_TIMEOUT = 3.0
_NOTICE_CELLS = 100_000
_NOTICE_SECONDS = 3.0
_OPAQUE_TYPE = re.compile(
    r"\w*(blob|binary|vector)\b|(bytea|bit|geometry|geography|raster|point|polygon)\b", re.I
)


def build_profiles(
    database: Database, overrides: SensitivityOverrides
) -> tuple[list[ColumnValues], Profiles]:
    """Return the text values for linking, and the profiles. Neither holds a sensitive value."""
    started, tables = time.monotonic(), list_tables(database)
    derivations = Derivations(database, overrides)
    profiler = _TableProfiler(database, overrides, derivations)
    text_sampler = TextSampler(database, overrides)
    values: list[ColumnValues] = []
    samples: dict[str, TableSample] = {}
    profiles: dict[str, TableProfile] = {}
    is_reported = False
    for table in tables:
        check_cancelled()
        elapsed, cell_count = time.monotonic() - started, _MAX_CELLS - profiler.cell_budget
        if elapsed > TOTAL_TIMEOUT:
            break
        if not is_reported and (elapsed > _NOTICE_SECONDS or cell_count > _NOTICE_CELLS):
            is_reported = True
            _log.info("Profiling the data of %d tables. The result is cached.", len(tables))
            report_step("profile")
        if sample := profiler.read_table(table):
            profile = profiles[table.key] = profiler.profile_table(table, sample)
            if cell_count < 2 * _MAX_CELLS:
                samples[table.key] = _select_scalar_columns(sample, profile)
        inherited = derivations.find_restrictions(table)
        columns = dict(profiles[table.key].columns) if sample else {}
        for name in inherited.keys() - columns.keys():
            columns[name] = _restrict_profile(ColumnProfile(), inherited[name])
        for column in text_sampler.describe_table(table, sample, columns):
            if inherited.get(column.column) != Restriction.SECRET:
                values.append(column)
    profiles = add_structures(database, samples, profiles)
    return values, add_code_labels(database, samples, profiles)


def _select_scalar_columns(sample: ColumnSample, profile: TableProfile) -> TableSample:
    """Documents are large, and are never keys."""
    documents = {name for name, c in profile.columns.items() if c.json_paths or c.is_array}
    columns = {name: cells for name, cells in sample.columns.items() if name not in documents}
    return TableSample(columns, sample.is_complete)


def _restrict_profile(profile: ColumnProfile, restriction: Restriction) -> ColumnProfile:
    if restriction == Restriction.NO_LABELS:
        paths = [path._replace(labels=(), is_partial=True) for path in profile.json_paths]
        return replace(profile, labels=(), has_all_labels=False, json_paths=paths)
    return ColumnProfile(
        is_sensitive=True,
        null_share=profile.null_share,
        is_unique=profile.is_unique,
        date_format=profile.date_format,
        is_numeric_text=profile.is_numeric_text,
    )


class _TableProfiler:
    def __init__(
        self, database: Database, overrides: SensitivityOverrides, derivations: Derivations
    ) -> None:
        self._database, self._overrides, self._derivations = database, overrides, derivations
        self._unread_count = sum(len(table.columns) for table in database.get_schema().tables)
        self.cell_budget, self._scan_budget = _MAX_CELLS, _TOTAL_SCAN_TIMEOUT

    def read_table(self, table: Table) -> ColumnSample | None:
        # Twice the even share, because small tables leave most of theirs unused.
        row_limit = self.cell_budget // max(self._unread_count // 2, len(table.columns), 1)
        row_limit = min(max(row_limit, MIN_ROWS_PER_TABLE), _MAX_ROWS_PER_TABLE)
        self._unread_count -= len(table.columns)
        names = [
            column.name
            for column in table.columns
            if not is_secret(table, column, self._overrides)
            and (column.kind == "text" or not _OPAQUE_TYPE.match(column.type))
        ]
        sample = read_sample(self._database, table, names, row_limit) if names else None
        if sample:
            self.cell_budget -= sum(map(len, sample.columns.values()))
        return sample

    def profile_table(self, table: Table, sample: ColumnSample) -> TableProfile:
        columns: dict[str, ColumnProfile] = {}
        categories, party_columns = {}, set()
        for column in table.columns:
            if is_secret(table, column, self._overrides):
                columns[column.name] = ColumnProfile(is_sensitive=True)
            elif cells := sample.columns.get(column.name):
                counts = count_values(cells)
                profile = self._profile_column(table, column, cells, counts)
                if self._holds_party_names(table, column, profile, counts):
                    party_columns.add(column.name)
                    profile = replace(profile, labels=())
                is_category = not profile.is_array and 0 < len(profile.labels) == len(counts)
                columns[column.name] = profile = replace(
                    profile,
                    null_share=1 - counts.total() / len(cells),
                    is_unique=1 < len(counts) == counts.total(),
                    has_all_labels=is_category and sample.is_complete,
                )
                if is_category and not sample.is_complete:
                    categories[column.name] = profile
        if any(profile.is_sensitive and profile.is_unique for profile in columns.values()):
            # Each row has its own contact detail or identity number, so it describes one person.
            for name, profile in columns.items():
                is_inferred = SchemaElement(table.key, name) not in self._overrides
                if is_inferred and holds_health_data(profile.labels):
                    columns[name] = ColumnProfile(is_sensitive=True, null_share=profile.null_share)
                    categories.pop(name, None)
        for name in find_secret_pair_values(sample.columns):
            if name in columns and SchemaElement(table.key, name) not in self._overrides:
                columns[name] = _restrict_profile(columns[name], Restriction.SENSITIVE)
                categories.pop(name, None)
        self._derivations.record_profiles(table, columns, party_columns)
        for name, restriction in self._derivations.find_restrictions(table).items():
            columns[name] = _restrict_profile(columns.get(name, ColumnProfile()), restriction)
            categories.pop(name, None)
        if categories:
            columns |= self._complete_categories(table, categories)
        if table.is_view:  # Its rows may depend on the clock, which changes no version.
            columns = {name: replace(c, has_all_labels=False) for name, c in columns.items()}
        return TableProfile(sample.row_count, sample.is_complete and not table.is_view, columns)

    def _complete_categories(
        self, table: Table, categories: dict[str, ColumnProfile]
    ) -> dict[str, ColumnProfile]:
        scanned = {}
        if self._scan_budget > 0:
            started, timeout = time.monotonic(), _SCAN_TIMEOUT / (5 if table.is_view else 1)
            scanned = add_rare_labels(self._database, table, categories, timeout)
            self._scan_budget -= time.monotonic() - started
        if not scanned and (statistics := self._statistics.get(table.key)):
            known = categories.keys() & statistics.columns.keys()
            return {n: add_common_labels(categories[n], statistics.columns[n]) for n in known}
        return scanned

    @cached_property
    def _statistics(self) -> Statistics:
        try:
            return self._database.read_statistics(MAX_VALUE_LENGTH + 1, _SCAN_TIMEOUT)
        except QueryError, DatabaseError:
            return {}

    def _profile_column(
        self, table: Table, column: Column, cells: Sequence[str | None], counts: Counter[str]
    ) -> ColumnProfile:
        override = self._overrides.get(SchemaElement(table.key, column.name))
        if holds_documents(column, counts):
            return profile_documents(column, cells, override)
        is_typed = bool(get_dialect(self._database.dialect).date_syntax)
        profile = profile_scalars(
            column, counts, override, is_key=table.is_key(column.name), is_typed=is_typed
        )
        if override is None and column.kind == "text" and not profile.is_sensitive:
            return replace(profile, labels=profile.labels or select_short_codes(table, counts))
        return profile

    def _holds_party_names(
        self, table: Table, column: Column, profile: ColumnProfile, counts: Counter[str]
    ) -> bool:
        is_inferred = SchemaElement(table.key, column.name) not in self._overrides
        is_text = column.kind == "text" and not (profile.json_paths or profile.is_array)
        return (is_inferred and is_text and not profile.is_sensitive) and (
            is_person_name(column.name) or holds_party_names(table, column, counts)
        )
