"""What the DuckDB worker opens. Separate from the worker, so that importing it loads no engine."""

from typing import NamedTuple

PLAN_MARKER = "\0"
"""Precedes an EXPLAIN that the backend built. The guard refuses any SQL with this character."""
ENGINE_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,  # Otherwise a query could read Python variables.
}


class DuckDBSource(NamedTuple):
    owner: str
    version: str
    path: str
    name: str
    """The catalog name to attach `path` as."""
    display_path: str
    readable_paths: tuple[str, ...] = ()
    """Other files that the database's views read."""
    detach_delay: float | None = 0
    """Seconds after a query until the file is detached, which releases its lock. None: never."""


def get_first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
