"""Console output. Results go to standard output, and all else to standard error."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_PROGRESS_LOG_INTERVAL = 30


def escape_control_characters(text: str) -> str:
    """Escape `text`, so that stored values and model output can't control the terminal."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_cost(dollars: float | None, qualifier: str = "") -> str:
    if not dollars:
        return "cost unknown" if dollars is None else "free"
    return f"{qualifier}${dollars:,.{2 if dollars >= 1 else 4 if dollars >= 0.001 else 6}f}"


def print_result(text: str) -> None:
    click.echo(escape_control_characters(text))


def print_notice(message: str) -> None:
    click.echo(escape_control_characters(message), err=True)


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    click.echo(text.encode(errors="replace"))


@contextmanager
def show_progress(total: int) -> Iterator[Callable[[str], None]]:
    """Yield a callback that advances a progress bar, or logs periodically without a terminal."""
    if sys.stderr.isatty():
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "{task.description}"
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=total)
            yield lambda status: bar.update(task, advance=1, description=status)
        return
    completed, last_log_time = 0, time.monotonic()

    def advance(status: str) -> None:
        nonlocal completed, last_log_time
        completed += 1
        if time.monotonic() - last_log_time >= _PROGRESS_LOG_INTERVAL:
            last_log_time = time.monotonic()
            print_notice(f"{completed:,}/{total:,} {status}")

    yield advance
