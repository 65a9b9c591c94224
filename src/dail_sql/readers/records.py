"""Read records from JSON, JSON Lines or Parquet files, local or on the Hugging Face hub."""

import json
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

lazy import httpx2

from dail_sql.errors import InputError, import_extra
from dail_sql.hub_timeouts import clamp_hub_timeouts
from dail_sql.unicode import replace_surrogates

_HUB_PREFIX = "hf://datasets/"


class FileRecord(NamedTuple):
    location: str
    """The file and the line, item or row, for messages."""
    fields: dict[str, Any]
    """Keys are in lower case."""

    def get_text(self, key: str | None) -> str:
        value = key and self.fields.get(key)
        return replace_surrogates(value.strip()) if isinstance(value, str) else ""


def read_records(source: str | PathLike[str]) -> list[FileRecord]:
    """`source` is a path, or hf://datasets/OWNER/NAME[@REVISION]/FILE."""
    name = str(source)
    path = _download_dataset_file(name) if name.startswith("hf://") else Path(source).expanduser()
    read_values = _read_parquet_rows if path.suffix.lower() == ".parquet" else _read_json_values
    records = []
    for position, value in read_values(path):
        if not isinstance(value, dict):
            raise InputError(f"{name}, {position} is not an object with a question and its SQL.")
        fields = {key.strip().lower(): item for key, item in value.items()}
        records.append(FileRecord(f"{name}, {position}", fields))
    if not records:
        raise InputError(f"{name} is empty.")
    return records


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_json(
    text: str | bytes, path: Path, first_line: int = 1, decode: Callable[[Any], Any] = json.loads
) -> Any:
    try:
        return decode(text)
    except json.JSONDecodeError as error:
        line_number = first_line + error.lineno - 1
        raise InputError(f"{path}, line {line_number} is not JSON: {error.msg}.") from None
    except RecursionError, ValueError:
        cause = "JSON that is too deep, or a number too long"
        raise InputError(f"{path}, line {first_line} has {cause}.") from None


def parse_json_lines(
    text: str | bytes | Iterable[str],
    path: Path,
    on_invalid_line: Callable[[int], object] | None = None,
    decode: Callable[[Any], Any] = json.loads,
) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each non-blank line of a string or an open file.

    An invalid line raises `InputError`, or is skipped after a call of `on_invalid_line`.
    """
    lines: Iterable[Any] = text.split("\n") if isinstance(text, str) else text
    for line_number, line in enumerate(text.split(b"\n") if isinstance(text, bytes) else lines, 1):
        try:
            if line.strip():
                yield line_number, parse_json(line, path, line_number, decode)
        except InputError:
            if on_invalid_line is None:
                raise
            on_invalid_line(line_number)


def _read_json_values(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path)
    first_line = text.lstrip().partition("\n")[0].rstrip()
    if first_line.startswith("[") or first_line == "{":  # One document, whatever the extension.
        document = parse_json(text, path)
        items = document if isinstance(document, list) else [document]
        yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
    else:
        yield from ((f"line {number}", value) for number, value in parse_json_lines(text, path))


def _read_parquet_rows(path: Path) -> Iterator[tuple[str, Any]]:
    duckdb = import_extra("duckdb", "duckdb", "Reading Parquet")
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
            table = connection.read_parquet(str(path))
            texts = table.select_types(["VARCHAR"])
            columns, rows = texts.columns, texts.fetchall()
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Can't read {path} as Parquet with columns of text: {cause}") from None
    for number, row in enumerate(rows, 1):
        yield f"row {number}", dict(zip(columns, row, strict=True))


def _download_dataset_file(url: str) -> Path:
    parts = url.removeprefix(_HUB_PREFIX).split("/", 2)
    if not url.startswith(_HUB_PREFIX) or len(parts) < 3 or not all(parts):
        raise InputError(f"A hub URL must look like {_HUB_PREFIX}OWNER/NAME/FILE, got {url}.")
    name, _, revision = parts[1].partition("@")
    hub = import_extra("huggingface_hub", "local", "Reading from the Hugging Face hub")
    clamp_hub_timeouts()
    try:
        local_path = hub.hf_hub_download(
            f"{parts[0]}/{name}", parts[2], repo_type="dataset", revision=revision or None
        )
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"Can't download {url}: {cause}") from None
    return Path(local_path)
