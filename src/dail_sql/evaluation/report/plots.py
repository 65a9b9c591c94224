"""Coordinates for the report's plots."""

from collections.abc import Sequence
from math import ceil, floor, hypot, log10
from typing import NamedTuple, Self

_MAX_STEPS = 6
_STEP_SIZES = (1, 2, 5, 10)


class Axis(NamedTuple):
    """Maps values to pixels, between round numbers."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def from_range(cls, low: float, high: float, start: float, end: float) -> Self:
        """
        >>> Axis.from_range(0, 870, 0, 100).ticks
        [0.0, 200.0, 400.0, 600.0, 800.0, 1000.0]
        """
        min_step = ((high - low) or 1) / _MAX_STEPS
        unit = 10.0 ** floor(log10(min_step))
        step = next(size * unit for size in _STEP_SIZES if size * unit >= min_step)
        first = floor(low / step)
        last = max(ceil(round(high / step, 9)), first + 1)
        return cls([number * step for number in range(first, last + 1)], start, end)

    def to_pixel(self, value: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + fraction * (self.end - self.start), 1)


def position_labels(
    points: Sequence[tuple[float, float]], size: float
) -> list[tuple[float, float]]:
    """Put each label right of its point, moving it further until it overlaps nothing."""
    labels: list[tuple[float, float]] = []
    for x, y in points:
        x += size
        while any(hypot(x - other[0], y - other[1]) < size for other in (*labels, *points)):
            x += 2
        labels.append((x, y))
    return labels
