"""Library messages for a CLI user: each marked parameter becomes the running command's flag."""

import logging
from typing import TextIO

import click

from dail_sql.errors import DailError, QueryFailed, replace_parameter_names

_CLEAR_LINE = "\r\x1b[K"
# Module state, because click's context is thread-local and worker threads also log.
_flags: dict[str, str] = {}


def register_flags(command: click.Command) -> None:
    """Map each option's parameter name, and its flag as an identifier, to its longest flag."""
    _flags.clear()
    for option in command.params:
        if isinstance(option, click.Option):
            flag = max(option.opts, key=len)
            _flags[str(option.name)] = _flags[flag.lstrip("-").replace("-", "_")] = flag


def format_message(message: str) -> str:
    return replace_parameter_names(message, _flags)


def format_error(error: DailError) -> str:
    # An engine's message can quote, in backticks, a column that has the name of a parameter.
    return str(error) if isinstance(error, QueryFailed) else format_message(str(error))


class NoticeHandler(logging.StreamHandler[TextIO]):
    """A record with a `fraction` redraws one line on a terminal. Elsewhere, only 0% is written."""

    def format(self, record: logging.LogRecord) -> str:
        return format_message(super().format(record))

    def emit(self, record: logging.LogRecord) -> None:
        fraction = getattr(record, "fraction", None)
        if fraction is not None and self.stream.isatty():
            self.stream.write(_CLEAR_LINE + (self.format(record) if fraction < 1 else ""))
            self.flush()
        elif not fraction:
            super().emit(record)
