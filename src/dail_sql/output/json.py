"""Convert cell values to values that strict JSON can hold."""

import math
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any


def to_json_value(cell: Any) -> Any:
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(Decimal(cell))
    if isinstance(cell, Decimal):
        return format(cell, "f")  # As a JSON number, most readers would round it.
    if isinstance(cell, bytes | bytearray | memoryview):
        return cell.hex()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        return f"-{-cell}" if cell.days < 0 else str(cell)
    if isinstance(cell, list | tuple):
        return list(map(to_json_value, cell))
    if isinstance(cell, dict):
        return {str(key): to_json_value(value) for key, value in cell.items()}
    return str(cell)
