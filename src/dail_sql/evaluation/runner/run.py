"""Answer and score the questions of one or more experiments, resumably."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dail_sql.errors import InputError, ModelUnavailable
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import Experiment, raise_if_all_failed
from dail_sql.evaluation.runner.completion_log import CompletionLog, TimedCompletion
from dail_sql.evaluation.runner.dask_executor import Cluster
from dail_sql.evaluation.runner.openai_batch import Batch, CallDeferred
from dail_sql.evaluation.runner.rate_limiter import Limits, RateLimiter, RunAborted
from dail_sql.evaluation.runner.records import Record, RunSummary
from dail_sql.evaluation.runner.revalidation import revalidate_records
from dail_sql.evaluation.runner.run_directory import RunDirectory
from dail_sql.evaluation.runner.task import complete_timed, open_answerer
from dail_sql.models import Model, Request, Usage

RecordCallback = Callable[[Record], None]

_log = logging.getLogger("dail_sql")


class Run:
    """One experiment and its directory. Create it with `open_runs`."""

    def __init__(
        self,
        directory: RunDirectory,
        experiment: Experiment,
        questions: Sequence[Question],
        limiter: RateLimiter,
        batch: Batch | None,
    ) -> None:
        self.directory, self.experiment, self.questions = directory, experiment, questions
        self.completion_log = CompletionLog(directory.replies)
        self._limiter, self._batch = limiter, batch
        self._records = directory.read_records()

    @property
    def records(self) -> list[Record]:
        return [self._records[q.position] for q in self.questions if q.position in self._records]

    @property
    def summary(self) -> RunSummary:
        return RunSummary.from_records(self.records)

    @property
    def pending(self) -> list[Question]:
        """Grouped by database, so that a prefix cache can reuse the schema."""
        finished = {record.position for record in self.records if not record.retry}
        remaining = (question for question in self.questions if question.position not in finished)
        return sorted(remaining, key=lambda question: question.db_id)

    def revalidate(self) -> None:
        """Update the saved records for the current data, including unselected questions."""
        saved = self._records
        if not saved:
            return
        _log.info("Checking the saved answers in %s against the current data.", self.directory.path)
        self._records = revalidate_records(self.experiment, saved.values(), self.completion_log)
        if self._records != saved:
            self.directory.write_results(self.experiment.dataset, self.questions, self._records)
        if outdated_count := len(saved) - len(self._records):
            _log.info("Answers to request again because the data changed: %d.", outdated_count)

    def estimate_usage(self) -> Usage:
        """Return the pending questions' first-prompt tokens and the cost of their planned calls."""
        pending = self.pending
        with self.experiment.open_session(pending) as session:
            answers = [session.ask(question, dry_run=True) for question in pending]
        if len(pending) == len(self.questions):
            raise_if_all_failed(answers)
        return sum((answer.usage for answer in answers), Usage())

    def answer_pending(
        self,
        concurrency: int = 1,
        on_record: RecordCallback = lambda _: None,
        cluster: Cluster | None = None,
    ) -> None:
        """Answer the pending questions. If the run stops, save its results and raise the reason."""
        try:
            if cluster:
                ask = cluster.build_ask_function(
                    self.directory.path, self.experiment, self.completion_log, self._limiter
                )
                self._ask_pending(ask, concurrency, on_record)
            else:
                self._ask_locally(concurrency, on_record)
        finally:
            if self._records:
                self.directory.write_results(self.experiment.dataset, self.questions, self._records)
        if self._limiter.stop_reason:
            raise self._limiter.stop_reason

    def _ask_locally(self, concurrency: int, on_record: RecordCallback) -> None:
        def get_completion(model: Model, request: Request, key: str) -> TimedCompletion:
            if key not in self.completion_log:
                self.completion_log.save(key, self._complete(model, request, key))
            return self.completion_log.get(key)

        if self._batch or any(m.capabilities.max_concurrency == 1 for m in self.experiment.models):
            concurrency = 1
        with open_answerer(self.experiment, self.pending) as answer:
            self._ask_pending(lambda q: answer(q, get_completion), concurrency, on_record)

    def _ask_pending(
        self, ask: Callable[[Question], Record], concurrency: int, on_record: RecordCallback
    ) -> None:
        def try_ask(question: Question) -> Record | None:
            with suppress(RunAborted, CallDeferred):
                return None if self._limiter.stop_reason else ask(question)
            return None

        with ThreadPoolExecutor(concurrency) as executor:
            futures = [executor.submit(try_ask, q) for q in self.pending]
            try:
                for record in filter(None, (future.result() for future in as_completed(futures))):
                    self.directory.append_record(record)
                    self._records[record.position] = record
                    on_record(record)
            except BaseException:
                self._limiter.stop(RunAborted("The run was stopped."))
                if running := [f for f in futures if not (f.cancel() or f.done())]:
                    _log.info("Stopping, once the calls in flight are saved.")
                    wait(running)
                raise

    def _complete(self, model: Model, request: Request, key: str) -> TimedCompletion:
        if self._batch:
            return TimedCompletion(
                self._batch.complete(model, request, key, self.completion_log), 0.0
            )
        try:
            with self._limiter.acquire(model, request):
                timed = complete_timed(model, request)
                self._limiter.charge(timed.completion)
                return timed
        except (ModelUnavailable, InputError) as error:
            self._limiter.stop(error)
            raise RunAborted from None


@contextmanager
def open_runs(
    experiments: Mapping[Path, Experiment],
    questions: Sequence[Question],
    limits: Limits | None = None,
    batch: Batch | None = None,
) -> Iterator[list[Run]]:
    """Validate and lock every directory before any call. With a `batch`, call no model."""
    limiter = RateLimiter(limits or Limits())
    for model in (model for experiment in experiments.values() for model in experiment.models):
        limiter.check_model(model)
        if batch and model.capabilities.on_device:
            raise InputError(f"A batch file needs a remote `model`, got {model.name}.")
    with ExitStack() as stack:
        runs = []
        for path, experiment in experiments.items():
            directory = RunDirectory(path)
            stack.enter_context(directory.claim(experiment.build_manifest(), experiment.dataset))
            runs.append(Run(directory, experiment, questions, limiter, batch))
        for run in runs:
            run.revalidate()
        limiter.total_cost = sum(run.completion_log.total_cost for run in runs)
        yield runs
