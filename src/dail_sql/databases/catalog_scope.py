"""Read a server's version once for a unit of work, such as a question, and not at each use."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_MAX_AGE_SECONDS = 1.0

_reads: ContextVar[dict[Hashable, tuple[float, Any]] | None] = ContextVar("reads", default=None)


@contextmanager
def reuse_catalog_reads() -> Iterator[None]:
    """Within the block, reuse each read for up to `_MAX_AGE_SECONDS`. Nested blocks share them."""
    reads = _reads.get()
    token = _reads.set({} if reads is None else reads)
    try:
        yield
    finally:
        _reads.reset(token)


def expire_catalog_reads() -> None:
    """Make the next reads fresh. Call it after a model's reply, before the guard checks it."""
    if reads := _reads.get():
        reads.clear()


def read_once[T](key: Hashable, read: Callable[[], T]) -> T:
    """Call `read`, unless the current `reuse_catalog_reads` block has a recent result for `key`."""
    reads = _reads.get()
    if reads is None:
        return read()
    entry = reads.get(key)
    if entry is None or time.monotonic() > entry[0]:
        value = read()
        entry = reads[key] = time.monotonic() + _MAX_AGE_SECONDS, value
    result: T = entry[1]
    return result
