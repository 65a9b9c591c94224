"""Extensions of PyMySQL, through its private attributes: a row size limit and exact values."""

from functools import partial
from math import ceil
from typing import Any

import pymysql
from pymysql.constants import FIELD_TYPE
lazy import numpy as np

from dail_sql.errors import QueryFailed
from dail_sql.limits import MAX_RESULT_BYTES, build_result_size_error

_VECTOR_FIELD_TYPE = 242


class BoundedConnection(pymysql.Connection):
    """Refuses a row larger than `MAX_RESULT_BYTES` before it is all in memory."""

    has_catalog_settings = False
    """Whether only the backend's catalog queries have run since the session's limits were set."""
    read_only_variable: str
    _packet_size = 0

    def _read_packet(self, *args: Any, **kwargs: Any) -> Any:
        self._packet_size = 0
        return super()._read_packet(*args, **kwargs)  # type: ignore[no-untyped-call]

    def _read_bytes(self, num_bytes: int) -> Any:
        self._packet_size += num_bytes
        if self._packet_size > MAX_RESULT_BYTES:
            raise build_result_size_error()
        return super()._read_bytes(num_bytes)  # type: ignore[misc]


def set_converters(connection: Any) -> None:
    """Replace the lossy converters of the current unbuffered result, before any row is read."""
    result = connection._result
    for index, field in enumerate(result.fields if result.description else ()):
        if field.type_code == FIELD_TYPE.TIME:  # A time of day, or a duration up to ±838:59:59.
            result.converters[index] = "ascii", None
        elif field.type_code == FIELD_TYPE.BIT:
            result.converters[index] = None, partial(_decode_bit, field)
        elif field.type_code == _VECTOR_FIELD_TYPE:
            result.converters[index] = None, _decode_vector


def _decode_bit(field: Any, data: bytes) -> int:
    """A BIT column arrives as big-endian bytes, but some BIT expressions as decimal digits."""
    binary_value = int.from_bytes(data)
    if not data.isdigit():
        return binary_value
    if len(data) != ceil(field.length / 8) or binary_value >> field.length:
        return int(data)
    if field.org_table:
        return binary_value
    raise QueryFailed(
        f"The server's encoding of the BIT expression {field.name} is ambiguous. "
        "Convert it with CAST(... AS UNSIGNED)."
    )


def _decode_vector(data: bytes) -> list[float]:
    """Return each float32 as its shortest decimal: 0.1, not 0.10000000149011612."""
    return [float(str(element)) for element in np.frombuffer(data, "<f4")]
