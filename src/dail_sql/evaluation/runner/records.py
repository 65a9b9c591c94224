"""A run's record of each question, and the summary of many records."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self
lazy from importlib.metadata import version

from dail_sql.cache import cache_once
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.datasets.predictions import format_prediction
from dail_sql.evaluation.scoring.hardness import get_question_hardness
from dail_sql.evaluation.scoring.metrics import Accuracy, group_by_hardness, serialize_breakdown
from dail_sql.evaluation.scoring.scorer import Scorer
from dail_sql.models import Usage
from dail_sql.models.tokens import count_tokens
from dail_sql.pipeline import Answer, Attempt


@cache_once
def get_package_version() -> str:
    return version("dail-sql")


@dataclass(frozen=True)
class Record:
    position: int
    db_id: str
    question: str
    gold: str
    sql: str | None
    prediction: str
    """The line of predictions.txt, which `verdict` scores."""
    verdict: int
    reason: str | None
    gold_failed: bool
    hardness: str
    usage: Usage
    seconds: float
    error: str | None
    retry: bool
    """A call failed or was never made, so resuming the run asks again."""
    fixes: list[str]
    prompt: str | None
    prompt_tokens: int
    """The first prompt's size, counted with cl100k for every model."""
    attempts: list[dict[str, Any]]
    version: str | None = None
    """The dail-sql version that built the prompts, if recorded."""
    doubts: Sequence[str] = ()
    confidence: float | None = None

    @classmethod
    def from_answer(
        cls, question: Question, answer: Answer, scorer: Scorer, *, retry: bool
    ) -> Self:
        prediction = format_prediction(answer.sql, answer.failure, scorer.dataset.dialect)
        return cls(
            position=question.position,
            db_id=question.db_id,
            question=question.text,
            sql=answer.sql,
            prediction=prediction,
            **_score_prediction(question, prediction, scorer),
            usage=answer.usage,
            seconds=round(answer.seconds, 4),
            error=answer.error,
            retry=retry,
            fixes=list(answer.fixes),
            prompt=answer.prompt,
            prompt_tokens=count_tokens(answer.prompt or ""),
            attempts=[_serialize_attempt(attempt, answer.prompt) for attempt in answer.attempts],
            version=get_package_version(),
            doubts=list(answer.doubts),
            confidence=answer.confidence,
        )

    def rescore(self, question: Question, scorer: Scorer) -> Self:
        """Return a copy whose saved prediction is scored on the current data and gold query."""
        return replace(self, **_score_prediction(question, self.prediction, scorer))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), usage=Usage(**fields["usage"]))


def _score_prediction(question: Question, prediction: str, scorer: Scorer) -> dict[str, Any]:
    verdict = scorer.score_prediction(question, prediction)
    return {
        "gold": question.gold,
        "verdict": int(verdict.correct),
        "reason": verdict.reason,
        "gold_failed": verdict.gold_failed,
        "hardness": get_question_hardness(question),
    }


def _serialize_attempt(attempt: Attempt, first_prompt: str | None) -> dict[str, Any]:
    prompt = attempt.prompt.text
    return attempt.to_json() | {
        "prompt": None if prompt == first_prompt else prompt,
        "reply": attempt.reply,
        "doubts": [{"reason": doubt.reason, "kind": doubt.kind} for doubt in attempt.doubts],
    }


@dataclass(frozen=True)
class RunSummary:
    accuracy: Accuracy
    by_hardness: dict[str, Accuracy]
    usage: Usage
    seconds: float
    first_prompt_tokens: int
    errors: int
    retries: int
    gold_failures: int

    @classmethod
    def from_records(cls, records: Sequence[Record]) -> Self:
        return cls(
            Accuracy.from_verdicts(record.verdict for record in records),
            group_by_hardness((record.hardness, record.verdict) for record in records),
            sum((record.usage for record in records), Usage()),
            sum(record.seconds for record in records),
            sum(record.prompt_tokens for record in records),
            sum(record.error is not None for record in records),
            sum(record.retry for record in records),
            sum(record.gold_failed for record in records),
        )

    def compute_mean(self, total: float) -> float:
        return total / (self.accuracy.total or 1)

    @property
    def mean_tokens(self) -> float:
        """Prompt and completion tokens per question, as the model reported them."""
        return self.compute_mean(self.usage.prompt_tokens + self.usage.completion_tokens)

    def to_json(self) -> dict[str, Any]:
        return self.accuracy.to_json() | {
            "by_hardness": serialize_breakdown(self.by_hardness),
            "usage": asdict(self.usage),
            "mean_seconds": round(self.compute_mean(self.seconds), 4),
            "mean_prompt_tokens": round(self.compute_mean(self.first_prompt_tokens), 1),
            "errors": self.errors,
            "retries": self.retries,
            "gold_failures": self.gold_failures,
        }
