"""Read a questions.json, and write the published scripts' result files."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

from dail_sql.cache import write_text
from dail_sql.errors import InputError
from dail_sql.evaluation.datasets import bird
from dail_sql.evaluation.datasets.base import Dataset, Question, find_databases, read_questions
from dail_sql.evaluation.datasets.predictions import (
    format_lines,
    read_predictions,
)
from dail_sql.evaluation.experiment import Experiment
from dail_sql.evaluation.paper.questions import QUESTIONS_FILE, open_paper_dataset
from dail_sql.models import Model
from dail_sql.pipeline import Recipe
from dail_sql.readers.records import parse_json, read_text

_log = logging.getLogger("dail_sql")


@dataclass(frozen=True)
class QuestionsFile:
    directory: Path
    args: dict[str, Any]
    prompts: list[str]
    questions: tuple[Question, ...]

    @classmethod
    def read(cls, directory: Path) -> Self:
        path = directory / QUESTIONS_FILE
        document = parse_json(read_text(path), path)
        try:
            entries, args = document["questions"], dict(document.get("args", {}))
            prompts = [str(entry["prompt"]) for entry in entries]
            questions = (Question(i, str(e["db_id"]), f"#{i}", "") for i, e in enumerate(entries))
            return cls(directory, args, prompts, tuple(questions))
        except KeyError, TypeError, ValueError:
            raise InputError(f"{path} needs questions, each with a prompt and a db_id.") from None

    def select(self, mini_index: Path | None, start: int, end: int | None) -> list[Question]:
        positions = range(len(self.questions))
        indexes = parse_json(read_text(mini_index), mini_index) if mini_index else list(positions)
        if not isinstance(indexes, list) or not all(
            type(i) is int and i in positions for i in indexes
        ):
            raise InputError(f"{mini_index} must be a list of positions below {len(positions)}.")
        if not indexes[start:end]:
            raise InputError(f"None of the {len(indexes):,} questions is in that range.")
        return [self.questions[position] for position in indexes[start:end]]

    def build_experiment(self, model: Model, db_dir: Path | None, **changes: Any) -> Experiment:
        databases: Mapping[str, Sequence[str]]
        # The published recipe for BIRD names a directory that only its preprocessing creates.
        if db_dir and (db_dir.is_dir() or self.args.get("data_type") != "bird"):
            databases = find_databases(db_dir, self.questions)
        else:
            flags = (self.args.get("data_type", "spider"), self.args.get("split", "test"))
            databases = open_paper_dataset(*flags, self.args.get("data_dir")).databases
        dataset = Dataset(str(db_dir or "The dataset"), "test", "spider", self.questions, databases)
        recipe = (
            Recipe.preset("paper-mini")
            .with_changes(k=0, representation="basic", values=False, max_prompt_tokens=10**8)
            .with_changes(max_answer_tokens=self.args.get("max_ans_len"))
        )
        return Experiment(dataset, recipe.with_changes(**changes), model, prompts=self.prompts)

    def get_run_directory(self, experiment: Experiment, selected: Sequence[Question]) -> Path:
        """Return the run directory that holds the completions until the results are complete."""
        identity = json.dumps(
            [experiment.build_manifest(), self.prompts, [q.position for q in selected]]
        )
        return self.directory / f"unfinished-{sha256(identity.encode()).hexdigest()[:12]}"

    def get_results_path(self, model_name: str, *, mini: bool) -> Path:
        name = re.sub(r"[/\\:]", "_", model_name)
        return self.directory / f"RESULTS_MODEL-{name}{'_MINI' if mini else ''}.txt"


def write_results(path: Path, predictions: Sequence[str], start: int) -> None:
    """Overwrite the lines from `start` on, so that repeating a range adds no lines."""
    lines = read_text(path).splitlines() if start and path.exists() else []
    if len(lines) < start:
        _log.warning("%s had %d lines, so the new ones don't start at %d.", path, len(lines), start)
    lines[start : start + len(predictions)] = predictions
    write_text(path, format_lines(lines))


def convert_to_bird_json(results: Path, bird_dev: Path) -> Path:
    path = results.with_suffix(".json")
    if path.resolve() in (results.resolve(), bird_dev.resolve()):
        raise InputError(f"The output would replace {path}. Rename the results file.")
    questions = read_questions([bird_dev], needs_gold=False)
    dataset = Dataset(bird_dev.name, "dev", "bird", questions, {})
    predictions = read_predictions(results, dataset, questions)
    write_text(path, bird.format_predictions(dataset, questions, predictions))
    return path
