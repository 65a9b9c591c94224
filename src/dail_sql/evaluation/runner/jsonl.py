"""Write JSON files atomically, and append to JSON Lines logs."""

import json
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Lock
from typing import Any

from dail_sql.cache import write_text
from dail_sql.readers.records import parse_json_lines

_log = logging.getLogger("dail_sql")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, values: Iterable[Any]) -> None:
    write_text(path, "".join(map(_format_line, values)))


def _format_line(value: Any) -> str:
    return json.dumps(value) + "\n"


class AppendLog:
    """A crash-safe JSON Lines log with one writer process and any number of readers."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = Lock()
        self._ends_with_newline = False

    def read[Item](self, parse: Callable[[Any], Item]) -> list[Item]:
        def warn(line_number: int) -> None:
            _log.warning("%s, line %d is damaged, and is skipped.", self.path, line_number)

        items = []
        for line_number, value in parse_json_lines(self._read_complete_lines(), self.path, warn):
            try:
                items.append(parse(value))
            except ValueError, TypeError, KeyError:
                warn(line_number)
        return items

    def append(self, value: Any) -> None:
        with self._lock:
            if not self._ends_with_newline and self.path.exists():
                os.truncate(self.path, len(self._read_complete_lines()))
            self._ends_with_newline = False  # A full disk can leave this line incomplete too.
            with self.path.open("ab") as file:
                file.write(_format_line(value).encode())
            self._ends_with_newline = True

    def _read_complete_lines(self) -> bytes:
        content = self.path.read_bytes() if self.path.exists() else b""
        return content[: content.rfind(b"\n") + 1]
