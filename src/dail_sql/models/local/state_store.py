"""Files that hold a model's KV state after a prompt prefix, so that it is processed only once."""

import secrets
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from dail_sql.cache import create_cache_directory, get_cache_path
from dail_sql.errors import ModelError

MAX_STORE_BYTES = 1024**3
_PARTIAL_SUFFIX = ".partial"
_MAX_PARTIAL_AGE = 3_600  # Seconds. An older partial file was left by a killed process.
_BLOCK_BYTES = 1024**2


class StateStore:
    """A file's name is its key and its checksum. The least recently used files are evicted.

    The store is only an optimization, so an error of the file system is ignored.
    """

    def __init__(self, *model_identity: str) -> None:
        self._model_identity = model_identity
        self.directory = get_cache_path("states").parent
        with suppress(OSError):
            create_cache_directory(self.directory)

    def restore(self, tokens: Sequence[int], read_file: Callable[[str], object]) -> bool:
        """Pass the name of the file for `tokens` to `read_file`. Return whether that succeeded."""
        for path in self.directory.glob(f"{self._get_key(tokens)}.*"):
            with suppress(OSError, ModelError):
                if path.suffix == _compute_suffix(path):
                    read_file(path.name)
                    path.touch()
                    return True
            with suppress(OSError):
                path.unlink()
        return False

    def save(self, tokens: Sequence[int], write_file: Callable[[str], object]) -> None:
        """`write_file` gets the name of a new file in `directory`."""
        path = self.directory / f"{secrets.token_hex(8)}{_PARTIAL_SUFFIX}"
        with suppress(OSError, ModelError):
            try:
                write_file(path.name)
                path.replace(path.with_name(self._get_key(tokens) + _compute_suffix(path)))
            finally:
                path.unlink(missing_ok=True)
            self._evict_files()

    def _get_key(self, tokens: Sequence[int]) -> str:
        return get_cache_path("states", *self._model_identity, *map(str, tokens)).name

    def _evict_files(self) -> None:
        files = [(path, path.stat()) for path in self.directory.iterdir()]
        total_bytes = 0
        for path, status in sorted(files, key=lambda file: -file[1].st_mtime_ns):
            if path.suffix == _PARTIAL_SUFFIX:
                is_evicted = time.time() - status.st_mtime > _MAX_PARTIAL_AGE
            else:
                is_evicted = (total_bytes := total_bytes + status.st_size) > MAX_STORE_BYTES
            if is_evicted:
                path.unlink(missing_ok=True)


def _compute_suffix(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return f".{checksum:08x}"
