"""Rate limits and the spending cap, shared by every call of a run or a sweep."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from threading import Condition

from dail_sql.errors import DailError, InputError
from dail_sql.models import Completion, Model, Request
from dail_sql.pipeline.stages import TYPICAL_ANSWER_TOKENS


class RunAborted(DailError):
    """The run is ending. Not a `ModelError`, which would fail only one question."""


@dataclass(frozen=True)
class Limits:
    max_cost: float | None = None
    """US dollars, including the cost of the calls that the run directory has saved."""
    requests_per_minute: float | None = None
    tokens_per_minute: float | None = None


class RateLimiter:
    def __init__(self, limits: Limits) -> None:
        self._limits, self.total_cost = limits, 0.0
        self.stop_reason: Exception | None = None
        self._reserved: list[float] = []
        """The maximum cost of each call in flight."""
        self._next_start = 0.0
        self._condition = Condition()

    def check_model(self, model: Model) -> None:
        if self._limits.max_cost is not None and model.estimate_cost(1, 1) is None:
            raise InputError(
                f"The price of {model.name} is unknown, so `max_cost` can't be enforced."
            )

    def stop(self, reason: Exception) -> None:
        """Start no more calls. Only the first `reason` is stored."""
        with self._condition:
            self.stop_reason = self.stop_reason or reason
            self._condition.notify_all()

    @contextmanager
    def acquire(self, model: Model, request: Request) -> Iterator[None]:
        """Wait until the limits allow `request`. Call `charge` before the block ends."""
        reservation = self._reserve(model, request)
        try:
            yield
        finally:
            with self._condition:
                self._reserved.remove(reservation)
                self._condition.notify_all()

    def charge(self, completion: Completion) -> None:
        with self._condition:
            self.total_cost += completion.usage.cost or 0.0

    def _reserve(self, model: Model, request: Request) -> float:
        limits, tokens, estimate, reservation = self._limits, 0, 0.0, 0.0
        if limits.max_cost is not None or limits.tokens_per_minute:
            prompt_tokens = sum(model.count_tokens(message.content) for message in request.messages)
            answer_tokens = TYPICAL_ANSWER_TOKENS * request.samples
            tokens, estimate = (
                prompt_tokens + answer_tokens,
                model.estimate_cost(prompt_tokens, answer_tokens) or 0.0,
            )
            output_limit = request.max_tokens or model.answer_tokens
            reservation = (
                model.estimate_cost(prompt_tokens, output_limit) or 0.0
            ) * request.samples
        with self._condition:
            while not self.stop_reason:
                cap = limits.max_cost
                if cap is not None and self.total_cost + sum(self._reserved) + estimate > cap:
                    if self._reserved:  # They may cost less than they reserved.
                        self._condition.wait()
                    else:
                        detail = f"(${self.total_cost:.4f} spent). Raise `max_cost` to resume."
                        self.stop(RunAborted(f"The spending cap of ${cap:g} is reached {detail}"))
                elif (wait := self._next_start - time.monotonic()) > 0:
                    self._condition.wait(min(wait, 60))
                else:
                    self._next_start = time.monotonic() + self._get_interval(tokens)
                    self._reserved.append(reservation)
                    return reservation
        raise RunAborted

    def _get_interval(self, tokens: int) -> float:
        """Space calls evenly, since providers enforce per-minute limits over seconds."""
        max_requests, max_tokens = self._limits.requests_per_minute, self._limits.tokens_per_minute
        return 60 * max(1 / (max_requests or inf), tokens / (max_tokens or inf))
