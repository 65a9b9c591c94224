"""Resolve the embedded model's name to a GGUF file, which is downloaded or converted once."""

import json
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy from filelock import FileLock

from dail_sql.cache import (
    create_cache_directory,
    get_cache_path,
    read_cache,
    replace_atomically,
    write_cache,
)
from dail_sql.errors import DailError, InputError, ModelUnavailable, import_extra
from dail_sql.models.local import gguf_names, hub
from dail_sql.models.local.conversion.checkpoint import METADATA_FILES, load_checkpoint
lazy from dail_sql.models.local.conversion.converter import Converter

DEFAULT_MODEL = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF"
FALLBACK_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_CACHE_FORMAT = "gguf-1"  # Change it when the converter's output changes.

logger = logging.getLogger("dail_sql")


class WeightsLocation(NamedTuple):
    name: str
    path: Path | None = None  # The user's GGUF file or checkpoint directory. None on the hub.
    record_path: Path | None = None  # None for the user's GGUF file, which needs no cache entry.


class _Source(NamedTuple):
    """The weight files `names` in `directory`, which `repository` provides if it is set."""

    directory: Path
    names: list[str]
    converter: "Converter | None"  # noqa: UP037 (evaluating it would import numpy)
    repository: hub.Repository | None


def find_weights(id_or_path: str | None) -> WeightsLocation:
    """Locate a model and check that it is supported, without fetching its weights."""
    if not id_or_path:
        return _find_default_weights()
    location = _parse_location(id_or_path)
    if not _get_ready_file(location):
        _find_source(location)
    return location


def fetch_weights(location: WeightsLocation) -> Path:
    """Return the GGUF file, or its first part. The first call downloads or converts it."""
    if path := _get_ready_file(location):
        return path
    assert location.record_path
    source = _find_source(location)
    if source.converter:
        return _convert_once(location, source)
    assert source.repository
    hub.download_files(source.repository, source.names)
    paths = [source.directory / name for name in source.names]
    _write_record(location.record_path, paths)
    return paths[0]


def discard_weights(location: WeightsLocation) -> bool:
    """Delete the cache record and the converted copy, and return whether either existed.

    The next fetch compares the files in the hub's cache with their checksums.
    """
    if location.record_path is None:
        return False
    is_discarded = False
    for path in (location.record_path, location.record_path.with_suffix(".gguf")):
        with suppress(OSError):
            path.unlink()
            is_discarded = True
    return is_discarded


def _find_default_weights() -> WeightsLocation:
    default, fallback = _locate_on_hub(DEFAULT_MODEL), _locate_on_hub(FALLBACK_MODEL)
    if _get_ready_file(default):
        return default
    refusal_path = get_cache_path("refusals", DEFAULT_MODEL, os.environ.get("HF_ENDPOINT", ""))
    has_fallback = _get_ready_file(fallback) is not None
    if has_fallback and read_cache(refusal_path):
        return fallback
    try:
        _find_source(default)
        return default
    except hub.HubRefusedError:
        write_cache(refusal_path, b"refused")
        logger.warning("The hub refused %s. Using %s.", DEFAULT_MODEL, FALLBACK_MODEL)
    except ModelUnavailable:
        if not has_fallback:
            raise
        logger.warning("Can't download %s. Using %s.", DEFAULT_MODEL, FALLBACK_MODEL)
    if not has_fallback:
        _find_source(fallback)
    return fallback


def _parse_location(name: str) -> WeightsLocation:
    try:
        path, tag = Path(name).expanduser(), ""
        if not path.exists() and ":" in name:
            prefix, _, tag = name.rpartition(":")
            path = Path(prefix).expanduser()
        if path.is_dir():
            return _locate_in_directory(name, path.absolute(), tag)
        if path.exists() and not tag:
            return _locate_gguf_file(name, path.absolute())
    except OSError as error:
        raise InputError(f"Can't read {error.filename or name}: {error.strerror}.") from error
    except RuntimeError:  # A leading ~ names no user.
        path = Path(name)
    if path.suffix.lower() == ".gguf" or Path(name).is_absolute() or name.startswith((".", "~")):
        raise InputError(f"There is no GGUF file or model directory at {name}.")
    return _locate_on_hub(name)


def _locate_on_hub(name: str) -> WeightsLocation:
    return WeightsLocation(name, record_path=get_cache_path("models", _CACHE_FORMAT, name))


def _locate_in_directory(name: str, directory: Path, tag: str) -> WeightsLocation:
    names = _list_files(directory)
    parts = gguf_names.select_gguf_files(str(directory), names, tag)
    if not parts:
        record_path = get_cache_path("models", _CACHE_FORMAT, str(directory.resolve()))
        return WeightsLocation(name, directory, record_path)
    models = gguf_names.list_gguf_models(names)
    if not tag and len({gguf_names.strip_quantization(model) for model in models}) > 1:
        raise InputError(f"{name} has several models. Name one file: {', '.join(sorted(models))}.")
    return _locate_gguf_file(name, directory / parts[0])


def _locate_gguf_file(name: str, path: Path) -> WeightsLocation:
    # Symbolic links are not resolved: llama.cpp finds the other parts by the first one's name.
    parts = [path.with_name(part) for part in gguf_names.list_parts(path.name)]
    for part in parts:
        with part.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InputError(
                    f"{part} is not a GGUF file. For a safetensors checkpoint, name its directory."
                )
    return WeightsLocation(name, parts[0])


def _list_files(directory: Path) -> list[str]:
    return [path.name for path in directory.iterdir() if path.is_file()]


def _find_source(location: WeightsLocation) -> _Source:
    if location.path:
        return _load_source(location.name, location.path, _list_files(location.path), None)
    repository_id, _, tag = location.name.partition(":")
    try:
        repository = hub.list_repository(repository_id)
    except ModelUnavailable:
        for repository in hub.list_cached_revisions(repository_id):
            with suppress(DailError):
                return _find_hub_source(repository, tag)
        raise
    return _find_hub_source(repository, tag)


def _find_hub_source(repository: hub.Repository, tag: str) -> _Source:
    if parts := gguf_names.select_gguf_files(repository.id, repository.files, tag):
        hub.check_access(repository, parts[0])
        return _Source(repository.directory, parts, None, repository)
    metadata_names = [name for name in METADATA_FILES if name in repository.files]
    hub.download_files(repository, metadata_names, quiet=True)
    return _load_source(repository.id, repository.directory, list(repository.files), repository)


def _load_source(
    name: str, directory: Path, file_names: list[str], repository: hub.Repository | None
) -> _Source:
    checkpoint = load_checkpoint(name, directory, file_names)
    import_extra("gguf", "local", "Converting a safetensors checkpoint")
    return _Source(directory, checkpoint.shard_names, Converter(checkpoint), repository)


def _convert_once(location: WeightsLocation, source: _Source) -> Path:
    """Write the converted copy, unless another process does so first."""
    assert location.record_path and source.converter
    path = location.record_path.with_suffix(".gguf")
    try:
        create_cache_directory(path.parent)
        with FileLock(path.with_suffix(".lock")):
            if _get_ready_file(location):
                return path
            for partial_path in path.parent.glob(f".{path.name}.*"):  # Left by a killed process.
                partial_path.unlink()
            if source.repository:
                hub.download_files(source.repository, source.names)
            with replace_atomically(path) as temporary_path:
                source.converter.write_gguf(temporary_path)
            # A user can edit a directory. The hub's copy is not needed again, and can be deleted.
            input_names = [] if source.repository else [*METADATA_FILES, *source.names]
            input_paths = [source.directory / name for name in input_names]
            _write_record(location.record_path, [Path(path.name), *input_paths])
    except OSError as error:
        raise ModelUnavailable(
            f"Can't store the model's weights in {path.parent} ({error.strerror or error}). "
            "Free disk space, or set DAIL_CACHE_DIR."
        ) from error
    return path


def _get_ready_file(location: WeightsLocation) -> Path | None:
    """Return the GGUF file if the recorded sizes and mtimes hold. Hashing would slow each start."""
    if location.record_path is None:
        return location.path
    record = read_cache(location.record_path)
    if record is None:
        return None
    paths = [Path(name) for name in json.loads(record)]
    directory = location.record_path.parent
    is_intact = record == _stat_files(directory, paths)
    return directory / paths[0] if is_intact else None


def _write_record(record_path: Path, paths: Iterable[Path]) -> None:
    """Record the GGUF file, then the files it depends on, relative to the record or absolute."""
    write_cache(record_path, _stat_files(record_path.parent, paths))


def _stat_files(directory: Path, paths: Iterable[Path]) -> bytes:
    stats: dict[str, tuple[int, int] | None] = {}
    for path in paths:
        try:
            stat = (directory / path).stat()
            stats[str(path)] = (stat.st_size, int(stat.st_mtime))
        except OSError:
            stats[str(path)] = None
    return json.dumps(stats).encode()
