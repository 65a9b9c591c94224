"""The documented limits, and the errors for exceeding them."""

import os

from dail_sql.errors import InputError, QueryRefused, QueryTimeout

MAX_QUESTION_LENGTH = 10_000
MAX_SQL_BYTES = 100_000
MAX_SQL_DEPTH = 100
MAX_REQUEST_BYTES = 1_000_000
MAX_RESULT_BYTES = 100_000_000
MAX_EXPORT_BYTES = 1_000_000_000
MAX_KNOWLEDGE_BYTES = 50_000_000

DEFAULT_TIMEOUT = 30.0
DEFAULT_MAX_ROWS = 1_000

_DEFAULT_QUERY_MEMORY_MB = 750
_MIN_QUERY_MEMORY_MB = 200
_SPILL_BYTES_PER_MEMORY_BYTE = 6


def get_query_memory_limit() -> int:
    """Return the memory limit of one SQLite or DuckDB query, in bytes."""
    megabytes = os.environ.get("DAIL_QUERY_MEMORY_MB") or str(_DEFAULT_QUERY_MEMORY_MB)
    if not megabytes.isdecimal() or int(megabytes) < _MIN_QUERY_MEMORY_MB:
        raise InputError(
            f"DAIL_QUERY_MEMORY_MB must be an integer of at least {_MIN_QUERY_MEMORY_MB}, "
            f"got {megabytes!r}."
        )
    return int(megabytes) * 10**6


def get_spill_limit() -> int:
    """Return the temporary storage limit of one SQLite or DuckDB query, in bytes."""
    return get_query_memory_limit() * _SPILL_BYTES_PER_MEMORY_BYTE


def build_result_size_error() -> QueryRefused:
    return QueryRefused(
        f"The result is larger than the limit of {MAX_RESULT_BYTES // 10**6} MB. "
        "Select fewer rows or columns."
    )


def build_memory_error() -> QueryRefused:
    return QueryRefused(
        f"The query needs more memory than the limit of {get_query_memory_limit() // 10**6:,} MB, "
        f"set by DAIL_QUERY_MEMORY_MB. The result size limit is {MAX_RESULT_BYTES // 10**6} MB."
    )


def build_spill_error() -> QueryRefused:
    return QueryRefused(
        "The query needs more temporary disk space than is free, or than the limit of "
        f"{get_spill_limit() // 10**6:,} MB ({_SPILL_BYTES_PER_MEMORY_BYTE} times "
        "DAIL_QUERY_MEMORY_MB)."
    )


def build_timeout_error(timeout: float) -> QueryTimeout:
    return QueryTimeout(f"The query timed out after {timeout:g} s. Increase `timeout`.")
