"""Convert rows to a pandas DataFrame without changing a value."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

lazy import pandas

from dail_sql.errors import import_extra

_INT64_RANGE = range(-(2**63), 2**63)
_MAX_FLOAT_DIGITS = 15


def build_dataframe(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> pandas.DataFrame:
    import_extra("pandas", "pandas", "A DataFrame")
    series = {i: _build_series([row[i] for row in rows]) for i in range(len(columns))}
    return pandas.DataFrame(series).set_axis(list(columns), axis="columns")


def _build_series(cells: list[Any]) -> pandas.Series:
    """pandas would round integers beside a NULL or a float, and not count decimals as numbers."""
    values = [cell for cell in cells if cell is not None]
    types = set(map(type, values))
    if not types or not types <= {int, float, Decimal}:
        return pandas.Series(cells)
    if types == {int} and all(value in _INT64_RANGE for value in values):
        return pandas.Series(cells, dtype="int64" if len(values) == len(cells) else "Int64")
    return pandas.Series(cells, dtype=float if all(map(_fits_float, values)) else object)


def _fits_float(value: int | float | Decimal) -> bool:
    if isinstance(value, float):
        return True
    exact = Decimal(value)
    return (
        exact.is_finite()
        and exact.adjusted() < _MAX_FLOAT_DIGITS
        and Decimal(repr(float(exact))) == exact
    )
