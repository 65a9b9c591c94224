"""Thread pools with bounded queues, for blocking calls."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Self

from dail_sql.errors import DailError
from dail_sql.progress import Job


class QueueFullError(DailError):
    def __init__(self) -> None:
        super().__init__("The server is busy. Try again in a moment.")


class WorkerPool:
    """A FIFO thread pool, for use from one event loop."""

    def __init__(self, max_workers: int, max_queue_size: int, queue_timeout: float) -> None:
        """A task that is queued for over `queue_timeout` seconds raises `QueueFullError`."""
        self._slots = asyncio.Semaphore(max_workers)
        self._capacity, self._queue_timeout = max_workers + max_queue_size, queue_timeout
        self._tasks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread_count = self._running_count = 0
        self.load = 0
        """The number of running and queued tasks."""

    def check_capacity(self) -> None:
        if self.load >= self._capacity:
            raise QueueFullError

    async def run[T](self, function: Callable[[], T], job: Job | None = None) -> T:
        """Run `function` in a thread. Cancellation dequeues it, or interrupts its query."""
        job = job or Job()
        await self._acquire_slot(job)
        loop = asyncio.get_running_loop()
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run_in_thread() -> None:
            try:
                future.set_result(job.run(function))
            except BaseException as error:
                future.set_exception(error)

        def schedule_release(_: object) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(self._release_slot)

        # A model call can't be interrupted, so a cancelled task keeps its slot until it returns.
        future.add_done_callback(schedule_release)
        self._submit(run_in_thread)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            job.cancel()
            raise

    async def stream_steps[T](self, function: Callable[[], T]) -> AsyncIterator[str | T]:
        """Yield the name of each step as it begins, and then the result of `function`."""
        loop = asyncio.get_running_loop()
        steps: asyncio.Queue[str | None] = asyncio.Queue()
        job = Job(lambda name: loop.call_soon_threadsafe(steps.put_nowait, name))
        task = asyncio.create_task(self.run(function, job))
        task.add_done_callback(lambda _: loop.call_soon(steps.put_nowait, None))
        try:
            while name := await steps.get():
                yield name
            yield await task
        finally:
            task.cancel()

    async def _acquire_slot(self, job: Job) -> None:
        self.check_capacity()
        if self._slots.locked():
            job.on_step("wait")
        self.load += 1
        try:
            async with asyncio.timeout(self._queue_timeout):
                await self._slots.acquire()
        except (TimeoutError, asyncio.CancelledError) as error:
            self.load -= 1
            raise QueueFullError if isinstance(error, TimeoutError) else error from None

    def _submit(self, task: Callable[[], None]) -> None:
        self._running_count += 1
        if self._running_count > self._thread_count:
            # Daemon threads, unlike an executor's, don't make Ctrl-C wait for a model call.
            threading.Thread(target=self._run_tasks, daemon=True).start()
            self._thread_count += 1
        self._tasks.put(task)

    def _run_tasks(self) -> None:
        while True:
            self._tasks.get()()

    def _release_slot(self) -> None:
        self._running_count -= 1
        self.load -= 1
        self._slots.release()


@dataclass(frozen=True)
class WorkerPools:
    """Separate pools: a slow model blocks no query, and a slow query blocks no health check."""

    questions: WorkerPool
    queries: WorkerPool
    lookups: WorkerPool

    @classmethod
    def sized(cls, max_concurrency: int | None) -> Self:
        """Size the pools for a model that serves `max_concurrency` requests (None: unlimited)."""
        if max_concurrency is None:
            questions = WorkerPool(96, 96, queue_timeout=30)
        else:
            questions = WorkerPool(max_concurrency, 32, queue_timeout=600)
        return cls(
            questions=questions,
            queries=WorkerPool(8, 128, queue_timeout=30),
            lookups=WorkerPool(4, 128, queue_timeout=30),
        )
