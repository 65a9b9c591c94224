"""Answer a run's questions on Dask workers, with one model call per task.

The client saves each completion as it arrives, and applies one rate limiter to all workers.
"""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Any

from dail_sql.errors import InputError, import_extra
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import Experiment
from dail_sql.evaluation.runner.completion_log import CompletionLog
from dail_sql.evaluation.runner.dask_worker import ExperimentFactory, Task, TaskResult, run_task
from dail_sql.evaluation.runner.rate_limiter import RateLimiter, RunAborted
from dail_sql.evaluation.runner.records import Record
from dail_sql.pipeline.tools import MAX_TOOL_CALLS

CONNECT_TIMEOUT = 10
WORKER_TIMEOUT = 120
_POLL_INTERVAL = 1

_log = logging.getLogger("dail_sql")


class Cluster:
    def __init__(self, client: Any, factory: ExperimentFactory) -> None:
        self._client, self._factory = client, factory
        self._executor = client.get_executor(pure=False)

    @property
    def thread_count(self) -> int:
        return sum(self._client.nthreads().values())

    def build_ask_function(
        self, directory: Path, experiment: Experiment, log: CompletionLog, limiter: RateLimiter
    ) -> Callable[[Question], Record]:
        manifest, recipe = experiment.build_manifest(), experiment.recipe
        models = {model.name: model for model in experiment.models}

        def submit_task(question: Question, max_calls: float) -> TaskResult:
            saved = log.get_completions(question.position)
            task = Task(self._factory, directory, manifest, question, saved, max_calls)
            result = self._wait_for_result(self._executor.submit(run_task, task), limiter)
            for key, timed in result.completions.items():
                limiter.charge(timed.completion)
                log.save(key, timed)
            if result.error:
                limiter.stop(result.error)
                raise RunAborted
            return result

        def ask(question: Question) -> Record:
            result, call_count = submit_task(question, max_calls=0), 0
            while result.next_call:
                # If changing data keeps invalidating saved completions, finish in one task.
                call_count += 1
                with limiter.acquire(models[result.next_call[0]], result.next_call[1]):
                    is_stuck = call_count > 2 * recipe.votes + recipe.repairs + MAX_TOOL_CALLS
                    result = submit_task(question, max_calls=inf if is_stuck else 1)
            assert result.record
            return result.record

        return ask

    def _wait_for_result(self, future: Future[TaskResult], limiter: RateLimiter) -> TaskResult:
        try:
            idle_seconds = 0
            while not wait([future], _POLL_INTERVAL).done:
                idle_seconds = 0 if self.thread_count else idle_seconds + _POLL_INTERVAL
                if idle_seconds and (limiter.stop_reason or idle_seconds > WORKER_TIMEOUT):
                    raise TimeoutError("it has no workers left")
            return future.result()
        except Exception as error:  # From Dask, or from a worker.
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            limiter.stop(RunAborted(f"Dask could not finish a question: {cause}."))
            raise RunAborted from None


@contextmanager
def connect_cluster(address: str, factory: ExperimentFactory) -> Iterator[Cluster]:
    distributed = import_extra("distributed", "dask", "A Dask run")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # Its errors are also raised here.
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Can't reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            _log.info("Waiting for a Dask worker.")
            try:
                client.wait_for_workers(1, WORKER_TIMEOUT)
            except TimeoutError:
                raise RunAborted(f"The Dask scheduler at {address} has no workers.") from None
        yield Cluster(client, factory)
