"""Exceptions whose messages can be shown to a user.

A message marks a parameter as `name` or `name=value`, in backticks, and never names a CLI flag.
"""

import re
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

_MARKED_PARAMETER = re.compile(r"`(\w+)(?:=(?:'([\w%/]+)'|([^`]+)))?`")


class DailError(Exception):
    """The base of the project's exceptions. Subclasses can be pickled with their attributes."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls `cls(*self.args)`, which fails if `__init__` has another signature.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InputError(DailError):
    """An argument or input file is invalid."""


class DatabaseError(DailError):
    """The database is unreachable or unreadable."""


class QueryError(DailError):
    """A statement did not produce a result."""


class QueryRefused(QueryError):
    """The statement is not a single read-only query, or exceeds a limit."""


class QueryTimeout(QueryError):
    """The query exceeded its timeout."""


class QueryFailed(QueryError):
    """The engine rejected the query. `shareable` is the message without stored values."""

    def __init__(self, message: str, shareable: str | None = None) -> None:
        super().__init__(message)
        self.shareable = message if shareable is None else shareable


class NoQueryError(DailError):
    """The model's reply holds no query."""


class ModelError(DailError):
    """The model returned no usable reply to this request."""


class ModelUnavailable(ModelError):
    """No request can succeed: an invalid API key, an unknown model, no credit or no server."""


def replace_parameter_names(message: str, flags: Mapping[str, str]) -> str:
    """Replace each marked parameter in `message` that is a key of `flags` with its flag.

    >>> flags = {"skip_rows": "--skip-rows", "totals": "--totals"}
    >>> replace_parameter_names("Set `skip_rows`, `totals='drop'` or `seed=1`.", flags)
    'Set --skip-rows, --totals drop or `seed=1`.'
    """

    def replace(match: re.Match[str]) -> str:
        name, word, literal = match.groups("")
        return f"{flags[name]} {word or literal}".rstrip() if name in flags else match[0]

    return _MARKED_PARAMETER.sub(replace, message)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or raise an `InputError` that names the `extra` to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'In the dail-sql directory, run: pip install ".[{extra}]"'
        ) from error
