"""Answer and score one question, locally or on a worker, from a given source of completions."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field, replace
from hashlib import sha256
from threading import Lock
from typing import Any

from dail_sql.errors import DatabaseError, InputError, ModelError
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import Experiment
from dail_sql.evaluation.runner.completion_log import TimedCompletion
from dail_sql.evaluation.runner.records import Record
from dail_sql.evaluation.scoring.scorer import Scorer
from dail_sql.models import Completion, Model, PromptTooLongError, Request
from dail_sql.prompts.hints import remove_current_date

CompletionSource = Callable[[Model, Request, str], TimedCompletion]
"""Returns the completion for a model, a request and the request's key in the log."""
Answerer = Callable[[Question, CompletionSource], Record]


@dataclass
class CallRecorder:
    """Keys and times the model calls of one question."""

    position: int
    source: CompletionSource
    seconds: float = 0.0
    """The model's latency, including that of saved completions."""
    wait_seconds: float = 0.0
    """The time that this process spent in `source`."""
    has_failed: bool = False
    _request_counts: Counter[str] = field(default_factory=Counter)

    def complete(self, model: Model, request: Request) -> Completion:
        start = time.perf_counter()
        try:
            completion, seconds = self.source(model, request, self._build_key(model.name, request))
        except ModelError as error:
            # The pipeline suppresses it if an earlier reply is usable, or shortens the prompt.
            self.has_failed = not isinstance(error, PromptTooLongError)
            raise
        self.seconds += seconds
        self.wait_seconds += time.perf_counter() - start
        return completion

    def _build_key(self, model: str, request: Request) -> str:
        *fields, _static_text, tools = astuple(request)  # `static_text` does not affect a reply.
        fields += [tools] if tools else []
        # A batch may return on a later day, and its keys must still match.
        content = remove_current_date(json.dumps([model, fields]))
        self._request_counts[content] += 1  # Votes may send one request twice, for two samples.
        digest = sha256(f"{self._request_counts[content]} {content}".encode()).hexdigest()
        return f"{self.position}-{digest[:32]}"


_current_recorder: ContextVar[CallRecorder] = ContextVar("recorder")


@dataclass(frozen=True)
class _RecordingModel:
    """Delegates to `model`, and routes its calls through the current question's recorder."""

    model: Model

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def complete(self, request: Request) -> Completion:
        return _current_recorder.get().complete(self.model, request)


def complete_timed(model: Model, request: Request) -> TimedCompletion:
    start = time.perf_counter()
    return TimedCompletion(model.complete(request), time.perf_counter() - start)


@contextmanager
def open_answerer(experiment: Experiment, questions: Sequence[Question]) -> Iterator[Answerer]:
    """Yield a thread-safe function that answers and scores one of `questions`."""
    model, draft_model = _RecordingModel(experiment.model), experiment.draft_model
    recording = replace(
        experiment, model=model, draft_model=draft_model and _RecordingModel(draft_model)
    )
    scorer_lock = Lock()

    def answer_question(question: Question, source: CompletionSource) -> Record:
        token = _current_recorder.set(recorder := CallRecorder(question.position, source))
        try:
            answer = session.ask(question)
        finally:
            _current_recorder.reset(token)
        answer = replace(answer, seconds=answer.seconds - recorder.wait_seconds + recorder.seconds)
        retry = recorder.has_failed or isinstance(
            answer.failure, DatabaseError | InputError | PromptTooLongError
        )
        with scorer_lock:
            return Record.from_answer(question, answer, scorer, retry=retry)

    with (
        recording.open_session(questions) as session,
        closing(Scorer(experiment.dataset, experiment.timeout)) as scorer,
    ):
        yield answer_question
