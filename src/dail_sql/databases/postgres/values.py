"""Loaders that keep PostgreSQL values exact. They also apply to the elements of arrays."""

from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

# As Python values, JSON would lose digits, an interval would turn months into days, and a range
# would be a driver object.
_TEXT_TYPES = (
    *("json", "jsonb", "interval"),
    *(
        subtype + kind
        for subtype in ("int4", "int8", "num", "date", "ts", "tstz")
        for kind in ("range", "multirange")
    ),
)
_TEMPORAL_TYPES = ("date", "time", "timetz", "timestamp", "timestamptz")


def register_loaders(context: AdaptContext) -> None:
    for name in _TEXT_TYPES:
        context.adapters.register_loader(name, TextLoader)
    for name in _TEMPORAL_TYPES:
        context.adapters.register_loader(name, _TemporalLoader)


class _TemporalLoader(Loader):
    """Falls back to text for values that Python lacks: 'infinity', years BC or past 9999, 24:00."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        default_loader = psycopg.adapters.get_loader(oid, Format.TEXT) or TextLoader
        self._default_loader = default_loader(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._default_loader.load(data)
        except psycopg.DataError:
            return bytes(data).decode()
