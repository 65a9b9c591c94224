"""The published scripts' directory layout, and writing their questions.json."""

import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dail_sql.cache import get_cache_path, read_cache, write_cache
from dail_sql.errors import InputError
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.evaluation.datasets.base import Dataset, build_training_pool
from dail_sql.evaluation.datasets.predictions import read_predictions_by_position
from dail_sql.evaluation.experiment import Experiment, build_recipe
from dail_sql.evaluation.scoring.prompt_metrics import PromptRecord
from dail_sql.examples.pool import FORMAT, Pool
from dail_sql.models import open_model

_DATASET_ROOT = Path("dataset")
QUESTIONS_FILE = "questions.json"

_DIRECTORY_NAMES = {"spider": "spider", "realistic": "spider_realistic", "bird": "bird"}
_PAPER_PRICES = {"gpt-4": 0.03, "gpt-3.5-turbo": 0.002, "text-davinci-003": 0.02}
"""US dollars for 1,000 tokens."""
_LEADING_SELECT = re.compile(r"^select\s+", re.IGNORECASE)

_log = logging.getLogger("dail_sql")


def open_paper_dataset(data_type: str, split: str, data_dir: str | None = None) -> Dataset:
    """Split `test` means dev. Spider-Realistic uses Spider's databases and training split."""
    directory = Path(data_dir) if data_dir else _DATASET_ROOT / _DIRECTORY_NAMES[data_type]
    root = directory
    if data_type == "realistic" and (directory.parent / "spider").is_dir():
        root = directory.parent / "spider"
    if split == "train":
        return open_dataset(root, "train")
    questions = directory / "spider-realistic.json" if data_type == "realistic" else None
    return open_dataset(root, "dev", questions=questions)


def load_paper_pool(data_type: str, data_dir: str | None = None, *, rebuild: bool = False) -> Pool:
    """Cache the pool outside the dataset directory, which is never written to."""
    train = open_paper_dataset(data_type, "train", data_dir)
    files = sorted(str(Path(p).resolve()) for paths in train.databases.values() for p in paths)
    path = get_cache_path("pools", train.digest, *files, version("dail-sql"), str(FORMAT))
    if not rebuild and (content := read_cache(path)):
        return Pool.from_bytes(content, train.name)
    _log.info("Building the pool from %s examples.", f"{len(train.questions):,}")
    pool = build_training_pool(train, link_values=train.rules != "bird")
    write_cache(path, pool.to_bytes())
    return pool


@dataclass(frozen=True)
class QuestionFlags:
    """The flags of generate_question.py, plus `data_dir` and `embedder`."""

    data_type: str
    split: str
    k_shot: int
    prompt_repr: str
    example_type: str
    selector_type: str
    max_seq_len: int
    max_ans_len: int
    tokenizer: str
    scope_factor: int
    pre_test_result: str | None
    data_dir: str | None
    embedder: str | None

    @property
    def path(self) -> Path:
        examples = f"_{self.selector_type}_{self.example_type}-EXAMPLE" if self.k_shot else ""
        # The published names also swap the labels of the two lengths.
        name = (
            f"{self.data_type}-{self.split}_{self.prompt_repr}_{self.k_shot}-SHOT{examples}"
            f"_CTX-{self.max_ans_len}_ANS-{self.max_seq_len}"
        )
        return _DATASET_ROOT / "process" / name.upper() / QUESTIONS_FILE

    def build_experiment(self) -> Experiment:
        if self.max_seq_len <= self.max_ans_len:
            raise InputError(
                f"`max_seq_len={self.max_seq_len}` must exceed `max_ans_len={self.max_ans_len}`."
            )
        dataset = open_paper_dataset(self.data_type, self.split, self.data_dir)
        recipe = build_recipe(
            dataset,
            "paper",
            representation=self.prompt_repr,
            organisation=self.example_type,
            selector=self.selector_type,
            embedder=self.embedder,
            k=self.k_shot,
            scope_factor=self.scope_factor,
            max_prompt_tokens=self.max_seq_len - self.max_ans_len,
            max_answer_tokens=self.max_ans_len,
        )
        results = self.pre_test_result
        drafts = (
            read_predictions_by_position(results, dataset, dataset.questions) if results else {}
        )
        experiment = Experiment(dataset, recipe, open_model(self.tokenizer), drafts=drafts)
        if experiment.writes_drafts:
            raise InputError(f"{self.selector_type} needs drafts: set `pre_test_result`.")
        pool = load_paper_pool(self.data_type, self.data_dir) if self.k_shot else None
        return replace(experiment, pool=pool)

    def build_document(self, records: Sequence[PromptRecord]) -> dict[str, Any]:
        for record in records:
            if record.answer.failure:  # Skipping it would misalign the lines of the results.
                error = record.answer.error or ""
                error = error.replace("max_prompt_tokens", "max_seq_len")
                raise InputError(f"Question {record.question.position}: {error}")
        tokens = sum(record.answer.usage.prompt_tokens for record in records)
        costs = {model: round(tokens * price / 1_000, 4) for model, price in _PAPER_PRICES.items()}
        questions = [
            {
                "prompt": record.answer.prompt,
                "prompt_tokens": record.answer.usage.prompt_tokens,
                "response": _LEADING_SELECT.sub("", record.question.gold),
                "n_examples": len(record.answer.examples),
                "db_id": record.question.db_id,
            }
            for record in records
        ]
        return {
            "args": asdict(self),
            "costs": {"prompt_tokens_per_prompt": tokens / len(records), **costs},
            "questions": questions,
        }
