"""Build an experiment's prompts and measure their example quality, with no model call."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import Experiment
from dail_sql.linking.linker import get_question_pattern
from dail_sql.models import Usage
from dail_sql.models.tokens import count_tokens
from dail_sql.pipeline import Answer
from dail_sql.sql.skeleton import build_skeleton, compute_similarity, remove_joins


@dataclass(frozen=True)
class PromptRecord:
    question: Question
    answer: Answer
    """A dry run."""
    prompt_tokens: int
    """Counted with cl100k for every model."""
    skeleton_similarities: list[float]
    """Each example's similarity to the gold query, on `published` skeletons."""
    pattern_similarities: list[float]

    def to_json(self) -> dict[str, Any]:
        examples = zip(self.answer.examples, self.skeleton_similarities, strict=True)
        return {
            "position": self.question.position,
            "question": self.question.text,
            "db_id": self.question.db_id,
            "prompt": self.answer.prompt,
            "prompt_tokens": self.prompt_tokens,
            "model_tokens": self.answer.usage.prompt_tokens,
            "examples": [
                {"question": e.question, "sql": e.sql, "db_id": e.db_id, "quality": round(score, 4)}
                for e, score in examples
            ],
            "error": self.answer.error,
        }


def build_prompt_records(
    experiment: Experiment, questions: Sequence[Question]
) -> Iterator[PromptRecord]:
    with experiment.open_session(questions) as session:
        for question in questions:
            answer = session.ask(question, dry_run=True)
            schema = session.dails[question.db_id].database.get_schema()
            gold = build_skeleton(
                question.gold, "published", names=schema.names, dialect=schema.dialect
            )
            prompt = answer.first_prompt
            pattern = get_question_pattern(prompt.links.masked) if prompt else ""
            yield PromptRecord(
                question,
                answer,
                count_tokens(answer.prompt or ""),
                [compute_similarity(gold, remove_joins(e.skeleton)) for e in answer.examples],
                [
                    compute_similarity(pattern, get_question_pattern(e.masked))
                    for e in answer.examples
                ],
            )


@dataclass(frozen=True)
class PromptMetrics:
    """Means over the questions. The first three exclude prompts without examples."""

    example_quality: float | None
    best_example_similarity: float | None
    """The similarity of the top-ranked example."""
    pattern_similarity: float | None
    gold_skeleton_shown: float | None
    mean_examples: float | None
    mean_prompt_tokens: float | None
    cost: float | None
    """The estimated total for all planned calls, excluding repairs."""
    questions: int
    errors: int

    @classmethod
    def from_records(cls, records: Sequence[PromptRecord]) -> Self:
        built = [record for record in records if not record.answer.failure]
        with_examples = [record for record in built if record.answer.examples]
        return cls(
            _compute_mean(fmean(r.skeleton_similarities) for r in with_examples),
            _compute_mean(r.skeleton_similarities[0] for r in with_examples),
            _compute_mean(fmean(r.pattern_similarities) for r in with_examples),
            _compute_mean(1.0 in r.skeleton_similarities for r in built) if with_examples else None,
            _compute_mean(len(r.answer.examples) for r in built),
            _compute_mean(r.prompt_tokens for r in built),
            sum((r.answer.usage for r in built), Usage()).cost,
            len(records),
            len(records) - len(built),
        )


def _compute_mean(values: Iterable[float]) -> float | None:
    numbers = list(values)
    return round(fmean(numbers), 4) if numbers else None
