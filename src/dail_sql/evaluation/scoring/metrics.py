"""Accuracy with its 95% interval, and the paired test between two runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import comb, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple, Self

_Z = NormalDist().inv_cdf(0.975)
_LEVELS = ("easy", "medium", "hard", "extra", "simple", "moderate", "challenging")


class Accuracy(NamedTuple):
    correct: int
    total: int

    @classmethod
    def from_verdicts(cls, verdicts: Iterable[int]) -> Self:
        values = list(verdicts)
        return cls(sum(values), len(values))

    @property
    def ratio(self) -> float:
        return self.correct / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """The Wilson score interval, which is valid for small samples and near 0 or 100%."""
        if not self.total:
            return 0.0, 1.0
        center = self.correct + _Z**2 / 2
        margin = _Z * sqrt(self.correct * (1 - self.ratio) + _Z**2 / 4)
        denominator = self.total + _Z**2
        return max(0.0, (center - margin) / denominator), min(1.0, (center + margin) / denominator)

    @property
    def interval_text(self) -> str:
        low, high = self.interval
        return f"{low * 100:.1f} to {high:.1%}"

    def to_json(self) -> dict[str, Any]:
        interval = [round(bound, 4) for bound in self.interval]
        return self._asdict() | {"accuracy": round(self.ratio, 4), "interval": interval}


def sort_levels(levels: Iterable[str]) -> list[str]:
    """Sort the known levels from easiest to hardest, then other labels alphabetically."""
    present = set(levels)
    return [level for level in _LEVELS if level in present] + sorted(present - set(_LEVELS))


def group_by_hardness(verdicts: Iterable[tuple[str, int]]) -> dict[str, Accuracy]:
    groups = defaultdict(list)
    for level, verdict in verdicts:
        groups[level].append(verdict)
    return {level: Accuracy.from_verdicts(groups[level]) for level in sort_levels(groups)}


def serialize_breakdown(levels: Mapping[str, Accuracy]) -> dict[str, Any]:
    return {level: accuracy.to_json() for level, accuracy in levels.items()}


class PairedTest(NamedTuple):
    """One run against another, on the questions that both answered."""

    shared: int
    won: int
    lost: int

    @classmethod
    def from_verdicts(cls, verdicts: Mapping[int, int], baseline: Mapping[int, int]) -> Self:
        changes = [verdicts[key] - baseline[key] for key in verdicts.keys() & baseline.keys()]
        return cls(len(changes), changes.count(1), changes.count(-1))

    @property
    def difference(self) -> float:
        return (self.won - self.lost) / self.shared if self.shared else 0.0

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        discordant = self.won + self.lost
        tail = sum(comb(discordant, count) for count in range(min(self.won, self.lost) + 1))
        return min(1.0, 2 * tail / (1 << discordant))

    @property
    def p_text(self) -> str:
        return "< 0.001" if self.p_value < 0.001 else f"= {self.p_value:.3f}"

    @property
    def verdict(self) -> str:
        if self.p_value >= 0.05:
            return "within noise"
        return "better" if self.won > self.lost else "worse"
