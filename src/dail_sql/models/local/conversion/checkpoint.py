"""The metadata files of a safetensors checkpoint."""

import json
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from fnmatch import filter as filter_names
from pathlib import Path
from typing import Any, NamedTuple

from dail_sql.errors import ModelUnavailable

type JsonObject = dict[str, Any]

_INDEX_FILE = "model.safetensors.index.json"
METADATA_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    _INDEX_FILE,
)


class UnsupportedError(Exception):
    """The checkpoint can't be converted. The message is a clause that names the cause."""


class Checkpoint(NamedTuple):
    name: str
    directory: Path
    shard_names: list[str]  # These files need not be downloaded yet.
    config: JsonObject
    generation_config: JsonObject
    tokenizer: JsonObject
    tokenizer_config: JsonObject
    chat_template: str


def load_checkpoint(name: str, directory: Path, file_names: Collection[str]) -> Checkpoint:
    """Read the metadata in `directory`. `file_names` also lists the files still on the hub."""

    def read_json(file_name: str, *, is_required: bool = False) -> JsonObject:
        if file_name not in file_names:
            if is_required:
                raise UnsupportedError(f"it has no {file_name}")
            return {}
        try:
            return {**json.loads((directory / file_name).read_bytes())}
        except (OSError, ValueError, TypeError) as error:
            raise UnsupportedError(f"{file_name} is unreadable ({error})") from error

    with explain_refusal(name):
        shard_names = _list_shards(file_names, read_json(_INDEX_FILE))
        tokenizer_config = read_json("tokenizer_config.json")
        return Checkpoint(
            name,
            directory,
            shard_names,
            read_json("config.json", is_required=True),
            read_json("generation_config.json"),
            read_json("tokenizer.json", is_required=True),
            tokenizer_config,
            _read_chat_template(directory, tokenizer_config),
        )


@contextmanager
def explain_refusal(name: str) -> Iterator[None]:
    """Raise `ModelUnavailable` for an `UnsupportedError`, or for malformed metadata."""
    try:
        yield
    except UnsupportedError as error:
        raise _build_refusal(name, str(error)) from error
    except KeyError as error:
        raise _build_refusal(name, f"its metadata lacks {error}") from error
    except (
        TypeError,
        ValueError,
        AttributeError,
        IndexError,
        ArithmeticError,
        struct.error,
    ) as error:
        raise _build_refusal(name, f"its metadata is malformed ({error})") from error


def _build_refusal(name: str, cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"Can't convert {name}: {cause}. Use a GGUF build of the model: set `model` to "
        "local:OWNER/NAME-GGUF or local:FILE.gguf."
    )


def _list_shards(file_names: Collection[str], index: JsonObject) -> list[str]:
    shard_names = sorted(filter_names(file_names, "model*.safetensors"))
    if "model.safetensors" in shard_names:
        return ["model.safetensors"]
    if index:
        shard_names = sorted(set(index["weight_map"].values()))
    if not shard_names:
        raise UnsupportedError("it has no weights in the safetensors or GGUF format")
    if missing_names := [name for name in shard_names if name not in file_names]:
        raise UnsupportedError(f"it lacks {missing_names[0]}, which {_INDEX_FILE} lists")
    return shard_names


def _read_chat_template(directory: Path, tokenizer_config: JsonObject) -> str:
    path = directory / "chat_template.jinja"
    template = path.read_text("utf-8") if path.exists() else tokenizer_config.get("chat_template")
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    if not template or not isinstance(template, str):
        raise UnsupportedError("it has no chat template, which only an instruction-tuned model has")
    return template
