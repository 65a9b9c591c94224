"""BIRD's directory layout, and its JSON format for predictions."""

import json
from collections.abc import Sequence
from pathlib import Path

from dail_sql.errors import InputError
from dail_sql.evaluation.datasets.base import Dataset, Layout, Question

_SEPARATOR = "\t----- bird -----\t"


def find_layout(root: Path, split: str) -> Layout | None:
    """`root` is a release directory, such as dev/ or dev_20240627/, or its parent."""
    for release in (root / split, root, *sorted(root.glob(f"{split}_2*"), reverse=True)):
        directory = release / f"{split}_databases"
        if directory.is_dir():
            nested = directory / directory.name  # Some unzip tools add this level.
            files = [release / f"{split}.json"]
            return Layout("bird", files, nested if nested.is_dir() else directory)
    return None


def format_predictions(
    dataset: Dataset, questions: Sequence[Question], predictions: Sequence[str]
) -> str:
    keys = _list_keys(dataset)
    entries = {
        keys[question.position]: f"{sql}{_SEPARATOR}{question.db_id}"
        for question, sql in zip(questions, predictions, strict=True)
    }
    return json.dumps(entries, indent=4) + "\n"


def parse_predictions(
    entries: dict[str, object], path: Path, dataset: Dataset, questions: Sequence[Question]
) -> dict[int, str]:
    """Map positions to SQL. The keys of `entries` are question ids or positions."""
    if len(entries) not in (len(questions), len(dataset.questions)):
        raise InputError(
            f"{path} has {len(entries):,} predictions, and there are {len(questions):,} questions."
        )
    covered = questions if len(entries) == len(questions) else dataset.questions
    keys = _list_keys(dataset)
    is_by_position = entries.keys() == {str(question.position) for question in covered}
    is_by_id = entries.keys() == {keys[question.position] for question in covered}
    predictions = {}
    for question in covered:
        key = str(question.position) if is_by_position and not is_by_id else keys[question.position]
        if key not in entries:
            raise InputError(f"{path} has no prediction for question {key}.")
        entry = entries[key]  # BIRD's scripts write 0 for a failed call.
        sql, _, db_id = (entry if isinstance(entry, str) else "").partition(_SEPARATOR)
        if db_id and db_id.strip() != question.db_id:
            raise InputError(f"{path}: question {key} is about {question.db_id}, not {db_id}.")
        predictions[question.position] = sql.strip()
    return predictions


def _list_keys(dataset: Dataset) -> list[str]:
    """Return the question ids if all are present and unique, else the positions."""
    ids = [question.question_id for question in dataset.questions]
    return ids if all(ids) and len(set(ids)) == len(ids) else list(map(str, range(len(ids))))
