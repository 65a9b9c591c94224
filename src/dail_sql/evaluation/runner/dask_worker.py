"""The task of a Dask worker: replay a question's saved completions, and make the next call."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from dail_sql.errors import DailError, InputError, ModelUnavailable
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import Experiment
from dail_sql.evaluation.runner.completion_log import TimedCompletion
from dail_sql.evaluation.runner.openai_batch import CallDeferred
from dail_sql.evaluation.runner.rate_limiter import RunAborted
from dail_sql.evaluation.runner.records import Record
from dail_sql.evaluation.runner.run_directory import diff_manifests
from dail_sql.evaluation.runner.task import Answerer, complete_timed, open_answerer
from dail_sql.models import Model, Request

Sweep = tuple[Mapping[Path, Experiment], Sequence[Question]]

_state_lock = Lock()


@dataclass(frozen=True)
class ExperimentFactory:
    """Opens the experiments on a worker. `open` may hold secrets, and Dask logs the repr."""

    identity: str
    open: Callable[[], Sweep] = field(repr=False, compare=False)


@dataclass(frozen=True, repr=False)
class Task:
    factory: ExperimentFactory
    directory: Path
    manifest: Mapping[str, Any]
    question: Question
    saved: Mapping[str, TimedCompletion]
    max_calls: float


class TaskResult(NamedTuple):
    completions: dict[str, TimedCompletion]
    record: Record | None = None
    next_call: tuple[str, Request] | None = None
    """The model name and request of the call that exceeded `max_calls`."""
    error: DailError | None = None


def run_task(task: Task) -> TaskResult:
    result = TaskResult({})

    def get_completion(model: Model, request: Request, key: str) -> TimedCompletion:
        nonlocal result
        if key in task.saved:
            return task.saved[key]
        if len(result.completions) >= task.max_calls:
            result = result._replace(next_call=(model.name, request))
            raise CallDeferred
        try:
            return result.completions.setdefault(key, complete_timed(model, request))
        except (ModelUnavailable, InputError) as error:
            raise RunAborted(str(error)) from None

    try:
        with _state_lock:
            state = _get_worker_state(task.factory)  # Its databases close when it is released.
            answer = state.get_answerer(task)
        return TaskResult(result.completions, answer(task.question, get_completion))
    except CallDeferred:
        return result
    except DailError as error:
        error_type = InputError if isinstance(error, InputError) else RunAborted
        return result._replace(error=error_type(f"On a Dask worker: {error}"))


class _WorkerState:
    """Keeps one experiment of a sweep open at a time. All share a model and a pool."""

    def __init__(self, factory: ExperimentFactory) -> None:
        self._experiments, self._questions = factory.open()
        self._current: tuple[Path, Answerer, ExitStack] | None = None

    def get_answerer(self, task: Task) -> Answerer:
        if self._current is None or self._current[0] != task.directory:
            experiment, stack = self._experiments[task.directory], ExitStack()
            if changes := diff_manifests(task.manifest, experiment.build_manifest()):
                raise InputError(f"Its files differ from the client's: {'; '.join(changes)}.")
            if self._current:
                self._current[2].close()
            answer = stack.enter_context(open_answerer(experiment, self._questions))
            self._current = task.directory, answer, stack
        return self._current[1]


@lru_cache(maxsize=1)  # Release the model of an earlier sweep.
def _get_worker_state(factory: ExperimentFactory) -> _WorkerState:
    return _WorkerState(factory)
