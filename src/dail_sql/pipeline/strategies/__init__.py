"""The ways to generate a query. To add one, subclass `Strategy` and list it in `STRATEGIES`."""

from dail_sql.pipeline.strategies.base import ModelCall, Outcome, Strategy
from dail_sql.pipeline.strategies.constrained import ConstrainedStrategy
from dail_sql.pipeline.strategies.repair import RepairStrategy

STRATEGIES: list[type[Strategy]] = [ConstrainedStrategy, RepairStrategy]
"""A question gets the first that applies to its recipe and model."""

__all__ = ["STRATEGIES", "ModelCall", "Outcome", "Strategy"]
