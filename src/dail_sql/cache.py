"""The on-disk cache, and atomic file replacement."""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Condition
from typing import IO

from cachetools import cached
from platformdirs import user_cache_path

from dail_sql.errors import InputError


def cache_once[**Arguments, T](load: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """Like `functools.cache`, but concurrent callers wait for the first call's result."""
    return cached({}, condition=Condition())(load)


def get_cache_path(kind: str, *identity: str) -> Path:
    """Return the path of the `kind` cache entry for `identity`, which may not exist yet."""
    root = Path(os.environ.get("DAIL_CACHE_DIR") or user_cache_path("dail-sql"))
    digest = hashlib.sha256("\0".join(identity).encode(errors="replace")).hexdigest()
    return root / kind / digest[:32]


def create_cache_directory(directory: Path) -> None:
    """Create the cache's root and `directory`, its child, both accessible only to this user."""
    for path in (directory.parent, directory):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a private temporary file that replaces `path` only if the block succeeds."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary_path = Path(name)
    try:
        with os.fdopen(descriptor, "wb"):
            yield temporary_path
            os.fsync(descriptor)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise
    temporary_path.replace(path)


def write_text(path: Path, text: str) -> None:
    write_stream(path, io.BytesIO(text.encode(errors="replace")))


def write_stream(path: Path, source: IO[bytes]) -> None:
    """Replace the file at `path` atomically. A pipe or a device is written to directly."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_special = path.exists() and not path.is_file()
        with (
            nullcontext(path) if is_special else replace_atomically(path.resolve()) as target,
            target.open("wb") as file,
        ):
            shutil.copyfileobj(source, file)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None


def write_cache(path: Path, content: bytes) -> None:
    """Store `content` with a checksum. Errors are ignored: the cache is only an optimization."""
    with suppress(OSError):
        create_cache_directory(path.parent)
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(hashlib.sha256(content).digest() + content)


def read_cache(path: Path) -> bytes | None:
    """Return the content that `write_cache` stored, or None if it is missing or corrupt."""
    try:
        with path.open("rb") as file:
            checksum, content = file.read(32), file.read()
    except OSError:
        return None
    return content if hashlib.sha256(content).digest() == checksum else None
