"""Prediction files: one query per line, as in Spider, or BIRD's JSON."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from dail_sql.errors import InputError, QueryRefused
from dail_sql.evaluation.datasets import bird
from dail_sql.evaluation.datasets.base import Dataset, Question
from dail_sql.readers.records import parse_json, read_text
from dail_sql.sql.edits import remove_sql_comments

NO_ANSWER = "NO ANSWER"
"""A syntax error in every engine. `SELECT NULL` or an empty line could match a gold result."""


def format_prediction(sql: str | None, failure: Exception | None, dialect: str) -> str:
    # The official scorers execute any statement, including writes.
    if not sql or isinstance(failure, QueryRefused):
        return NO_ANSWER
    return remove_sql_comments(sql, dialect) or NO_ANSWER


def format_lines(predictions: Sequence[str]) -> str:
    return "".join(f"{sql}\n" for sql in predictions)


def read_predictions(
    source: str | PathLike[str], dataset: Dataset, questions: Sequence[Question]
) -> list[str]:
    """Return the SQL for each of `questions`. The file covers those or the whole split."""
    predictions = read_predictions_by_position(source, dataset, questions)
    return [predictions[question.position] for question in questions]


def read_predictions_by_position(
    source: str | PathLike[str], dataset: Dataset, questions: Sequence[Question]
) -> dict[int, str]:
    """Return every prediction in the file, which may cover more than `questions`."""
    path = Path(source).expanduser()
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return bird.parse_predictions(parse_json(text, path), path, dataset, questions)
    lines = text.removesuffix("\n").split("\n") if text else []
    sizes = (len(questions), len(dataset.questions))
    while len(lines) not in sizes and lines and not lines[-1].strip():
        lines.pop()
    if len(lines) not in sizes:
        suffix = f" (or {sizes[1]:,}, for the whole split)" if sizes[0] != sizes[1] else ""
        raise InputError(
            f"{path} has {len(lines):,} lines, and there are {sizes[0]:,} questions{suffix}. "
            "It needs one query per line. For a sample, pass the same `limit`, `seed`, `only` and "
            "`excluded` as the run did."
        )
    covered = questions if len(lines) == len(questions) else dataset.questions
    return {q.position: _parse_line(line, q) for line, q in zip(lines, covered, strict=True)}


def _parse_line(line: str, question: Question) -> str:
    """Strip the db_id that ends each line of a gold file."""
    return line.strip().removesuffix(f"\t{question.db_id}").partition("\t----- bird")[0].strip()
