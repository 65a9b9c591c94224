"""Keep a database's profile in memory and on disk, and decide when to build it again."""

import json
import time
from dataclasses import dataclass, replace
from typing import Any

from dail_sql.cache import get_cache_path, read_cache, write_cache
from dail_sql.databases import Database
from dail_sql.errors import DatabaseError, QueryError
from dail_sql.profiling.builder import build_profiles
from dail_sql.profiling.sampling import (
    ColumnValues,
    SensitivityOverrides,
    add_sensitive_values,
)
from dail_sql.profiling.structure_types import TableStructure
from dail_sql.profiling.types import ColumnProfile, JsonPath, Profiles, TableProfile
from dail_sql.schema import Schema

# Part of the cache key. It never changes, so that a new entry overwrites an outdated one.
_CACHE_NAMESPACE = "1"
_CACHE_FORMAT = 9
_SLOW_BUILD_SECONDS = 1.0
_BUILD_INTERVAL_FACTOR = 20
_MAX_SERVER_AGE = 900.0
_SIZE_CHECK_INTERVAL = 60.0
_MIN_CHANGED_ROWS = 10


@dataclass(frozen=True)
class DatabaseProfile:
    fingerprint: str
    """Identifies the cache format, the schema and the sensitivity overrides."""
    version: str
    created_at: float
    seconds: float
    columns: list[ColumnValues]
    tables: Profiles
    estimated_row_counts: dict[str, int]
    """From the statistics, to compare with later ones."""
    is_stale: bool = False


class ProfileStore:
    """Not thread-safe."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._path = get_cache_path("values", _CACHE_NAMESPACE, database.identity)
        self._profile: DatabaseProfile | None = None
        self._size_checked_at, self._resized_profile_time = 0.0, 0.0

    def get_profile(self, schema: Schema, overrides: SensitivityOverrides) -> DatabaseProfile:
        """Return the same object until the profile is rebuilt or becomes stale."""
        flags = sorted(f"{element}={is_sensitive}" for element, is_sensitive in overrides.items())
        fingerprint = f"{_CACHE_FORMAT} {schema.fingerprint} {flags}"
        version, profile = self._database.get_version(), self._profile
        if profile is None or not self._is_usable(profile, fingerprint, version):
            profile = self._read_profile(fingerprint)
            if profile is None or not self._is_usable(profile, fingerprint, version):
                profile = self._build_profile(fingerprint, version, overrides)
            columns = add_sensitive_values(self._database, profile.columns)
            profile = replace(profile, columns=columns)
        if profile.version != version and not profile.is_stale:
            profile = _mark_stale(profile)
        self._profile = profile
        return profile

    def _is_usable(self, profile: DatabaseProfile, fingerprint: str, version: str) -> bool:
        if profile.fingerprint != fingerprint:
            return False
        if profile.version == version:
            return True
        age = time.time() - profile.created_at
        # A slow profile of changing data may lag, so that it takes at most 5% of the time.
        if (
            0 <= age < _BUILD_INTERVAL_FACTOR * profile.seconds
            and profile.seconds > _SLOW_BUILD_SECONDS
        ):
            return True
        # A server's version changes with any write to any of its databases.
        return (
            self._database.is_server
            and 0 <= age < _MAX_SERVER_AGE
            and not self._is_resized(profile)
        )

    def _is_resized(self, profile: DatabaseProfile) -> bool:
        """Whether the size of a table has doubled or halved. Checks at most once per interval."""
        if time.time() - max(profile.created_at, self._size_checked_at) > _SIZE_CHECK_INTERVAL:
            self._size_checked_at = time.time()
            for key, row_count in self._estimate_row_counts().items():
                low, high = sorted((row_count, profile.estimated_row_counts.get(key, 0)))
                if high > 2 * low + _MIN_CHANGED_ROWS:
                    self._resized_profile_time = profile.created_at
        return self._resized_profile_time == profile.created_at

    def _estimate_row_counts(self) -> dict[str, int]:
        try:
            return dict(self._database.estimate_row_counts())
        except QueryError, DatabaseError:
            return {}

    def _build_profile(
        self, fingerprint: str, version: str, overrides: SensitivityOverrides
    ) -> DatabaseProfile:
        started, row_counts = time.monotonic(), self._estimate_row_counts()
        columns, tables = build_profiles(self._database, overrides)
        seconds = time.monotonic() - started
        profile = DatabaseProfile(
            fingerprint, version, time.time(), seconds, columns, tables, row_counts
        )
        if self._database.identity:
            write_cache(self._path, json.dumps(profile, default=_encode_fields).encode())
        return profile

    def _read_profile(self, fingerprint: str) -> DatabaseProfile | None:
        content = read_cache(self._path) if self._database.identity else None
        fields = json.loads(content) if content else None
        if not isinstance(fields, dict) or fields.get("fingerprint") != fingerprint:
            return None
        fields["columns"] = [ColumnValues(*record) for record in fields["columns"]]
        fields["tables"] = {key: _decode_table(table) for key, table in fields["tables"].items()}
        return DatabaseProfile(**fields)


def _mark_stale(profile: DatabaseProfile) -> DatabaseProfile:
    """Withdraw every claim that a list of values is complete."""
    tables = {}
    for key, table in profile.tables.items():
        columns = {
            name: replace(column, has_all_labels=False) if column.has_all_labels else column
            for name, column in table.columns.items()
        }
        tables[key] = replace(table, columns=columns, is_complete=False, is_stale=True)
    values = [column._replace(is_complete=False) for column in profile.columns]
    return replace(profile, columns=values, tables=tables, is_stale=True)


def _encode_fields(value: object) -> dict[str, Any]:
    if isinstance(value, ColumnProfile):
        return {name: field for name, field in vars(value).items() if field}
    return vars(value)


def _decode_table(fields: dict[str, Any]) -> TableProfile:
    fields["columns"] = {name: _decode_column(column) for name, column in fields["columns"].items()}
    fields["structure"] = TableStructure.from_json(fields["structure"])
    return TableProfile(**fields)


def _decode_column(fields: dict[str, Any]) -> ColumnProfile:
    if paths := fields.get("json_paths"):
        fields["json_paths"] = [JsonPath(tuple(keys), *rest) for keys, *rest in paths]
    if bounds := fields.get("value_range"):
        fields["value_range"] = tuple(bounds)
    return ColumnProfile(**fields)
