"""Progress reporting and cancellation. Outside `Job.run`, the functions are no-ops."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_INTERRUPT_INTERVAL = 0.05

logger = logging.getLogger("dail_sql")


class Cancelled(BaseException):
    """Derives from `BaseException`, so that no handler of query failures catches it."""


class Job:
    """A cancellable call. `on_step` is called in the thread that calls `run`.

    >>> Job(print).run(lambda: report_step("link"))
    link
    """

    def __init__(self, on_step: Callable[[str], object] = lambda _: None) -> None:
        self.on_step = on_step
        self.is_cancelled = False
        self._interrupt: Callable[[], object] | None = None
        self._lock = threading.Lock()

    def run[T](self, work: Callable[[], T]) -> T:
        token = _current_job.set(self)
        try:
            self._check_cancelled()
            return work()
        finally:
            _current_job.reset(token)

    def cancel(self) -> None:
        """Return immediately. `run` raises `Cancelled` from its query, or at its next step."""
        self.is_cancelled = True
        if self._interrupt:
            threading.Thread(target=self._repeat_interrupt, daemon=True).start()

    def _repeat_interrupt(self) -> None:
        # An engine ignores an interrupt that arrives just before its query does.
        while True:
            with self._lock, suppress(Exception):  # The query timeout still applies.
                if self._interrupt is None:
                    return
                self._interrupt()
            time.sleep(_INTERRUPT_INTERVAL)

    def _check_cancelled(self) -> None:
        if self.is_cancelled:
            raise Cancelled from None


_current_job: ContextVar[Job | None] = ContextVar("job", default=None)


def check_cancelled() -> None:
    if job := _current_job.get():
        job._check_cancelled()


def report_step(name: str) -> None:
    """Pass `name` to the current job's `on_step`, or raise `Cancelled`."""
    if job := _current_job.get():
        job._check_cancelled()
        job.on_step(name)


def report_fraction(description: str, fraction: float) -> None:
    """Log the progress of a long step. The record's `fraction` lets a handler draw it in place."""
    logger.info("%s: %d%%", description, 100 * fraction, extra={"fraction": fraction})


@contextmanager
def interrupt_on_cancel(interrupt: Callable[[], object]) -> Iterator[None]:
    """Make `Job.cancel` call `interrupt` from another thread, only while the block runs."""
    job = _current_job.get()
    if job is None:
        yield
        return
    outer_interrupt, job._interrupt = job._interrupt, interrupt
    try:
        job._check_cancelled()
        yield
    finally:
        with job._lock:
            job._interrupt = outer_interrupt
        job._check_cancelled()  # Replaces the engine's own error for the interrupt.
