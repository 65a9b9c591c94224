"""Infer a STRUCT or list type for a loaded JSON column, and keep data-derived keys private."""

import json
import re
from contextlib import suppress
from typing import Any

lazy import duckdb
lazy from duckdb import DuckDBPyConnection as Connection

from dail_sql.sql.quoting import quote_string
from dail_sql.text.sensitivity import is_sensitive_value

_MAX_STRUCTURE_LENGTH = 2_000
_KEY_LISTING = re.compile(r"(?<=STRUCT)\(.*|\s*Candidate Entries.*", re.S)


def convert_json_column(engine: Connection, table: str, column: str) -> str | None:
    """Convert `column` to a nested type. Return that type with only the keys a model may see.

    `table` and `column` are quoted. A column stays JSON if its rows differ in their keys, or
    if a number would be rounded.
    """
    retype = f"ALTER TABLE {table} ALTER {column} TYPE"
    with suppress(duckdb.DataError, duckdb.ProgrammingError):  # The column keeps its type.
        engine.execute(f"{retype} JSON")
        ((structure, has_long_numbers),) = engine.execute(
            f"SELECT json_group_structure({column}), "
            f"bool_or(regexp_matches({column}, '[:,[]-?[0-9.]{{17}}')) FROM {table}"
        ).fetchall()
        if len(structure) <= _MAX_STRUCTURE_LENGTH and not has_long_numbers:
            shareable = _remove_sensitive_keys(json.loads(structure))
            parsed = f"from_json_strict({column}, {quote_string(structure, 'duckdb')})"
            redacted = f"from_json({column}, {quote_string(json.dumps(shareable), 'duckdb')})"
            full_type, shareable_type = engine.sql(
                f"SELECT {parsed}, {redacted} FROM {table}"
            ).types
            engine.execute(f"{retype} {full_type} USING {parsed}")
            return str(shareable_type)
    return None


def remove_struct_keys(text: str) -> str:
    """Truncate a type or an engine error where it starts to list the keys of a STRUCT.

    >>> remove_struct_keys("STRUCT(city VARCHAR)")
    'STRUCT'
    """
    return _KEY_LISTING.sub("", text)


def _remove_sensitive_keys(structure: Any) -> Any:
    if isinstance(structure, list):
        return list(map(_remove_sensitive_keys, structure))
    if isinstance(structure, dict):
        keys = (key for key in structure if not is_sensitive_value(key))
        return {key: _remove_sensitive_keys(structure[key]) for key in keys} or "JSON"
    return structure
