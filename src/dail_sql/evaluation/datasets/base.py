"""Questions with gold queries, and the databases that they refer to."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from dail_sql.databases import Database, open_database
from dail_sql.databases.sqlite.backend import allow_double_quoted_strings
from dail_sql.errors import InputError
from dail_sql.examples.pairs import parse_pair
from dail_sql.readers.records import read_records
lazy from dail_sql.examples.example import Example
lazy from dail_sql.examples.pool import Pool
lazy from dail_sql.examples.pool_builder import build_pool

Rules = Literal["spider", "bird", "own"]


@dataclass(frozen=True)
class Question:
    position: int
    """The 0-based index in the whole split."""
    db_id: str
    text: str
    """The question, followed by BIRD's evidence if any."""
    gold: str
    difficulty: str = ""
    question_id: str = ""


@dataclass(frozen=True)
class CustomDatabase:
    """The single database of a custom dataset."""

    open: Callable[[], Database] = field(repr=False)
    dialect: str
    schema_digest: str
    default_knowledge: Path


@dataclass(frozen=True)
class Dataset:
    name: str
    split: str
    rules: Rules
    questions: tuple[Question, ...]
    databases: Mapping[str, Sequence[str]]
    """Paths by db_id. The pipeline queries the first; a prediction must be correct on all."""
    custom: CustomDatabase | None = None

    @cached_property
    def digest(self) -> str:
        """A hash of the rules and questions, independent of file locations."""
        content = [(q.db_id, q.text, q.gold) for q in self.questions]
        return sha256(json.dumps([self.rules, content]).encode()).hexdigest()[:16]

    @property
    def dialect(self) -> str:
        return self.custom.dialect if self.custom else "sqlite"

    def get_paths(self, db_id: str) -> Sequence[str]:
        if not (paths := self.databases.get(db_id)):
            raise InputError(f"{self.name} has no database {db_id}/{db_id}.sqlite.")
        return paths

    def open(self, db_id: str, *, lenient: bool = True) -> Database:
        """With `lenient`, a benchmark's database reads an unknown "name" as a string."""
        if self.custom:
            return self.custom.open()
        return (open_benchmark_database if lenient else open_database)(self.get_paths(db_id)[0])

    def select(
        self,
        *,
        only: Sequence[str] = (),
        excluded: Sequence[str] = (),
        limit: int | None = None,
        seed: int = 0,
    ) -> list[Question]:
        """Filter by db_id and sample, in split order. Samples with one `seed` are nested."""
        if unknown := {*only, *excluded} - {question.db_id for question in self.questions}:
            raise InputError(f"No question of {self.name} is about a database {min(unknown)!r}.")
        selected = [
            question
            for question in self.questions
            if (not only or question.db_id in only) and question.db_id not in excluded
        ]
        if not selected:
            raise InputError(f"`only` {[*only]} and `excluded` {[*excluded]} leave no question.")
        random.Random(seed).shuffle(selected)
        return sorted(selected[:limit], key=lambda question: question.position)


class Layout(NamedTuple):
    rules: Rules
    question_files: list[Path]
    database_directory: Path


def open_benchmark_database(path: str) -> Database:
    """Spider's and BIRD's official scorers read an unknown "name" as a string."""
    return allow_double_quoted_strings(open_database(path))


def read_questions(files: Sequence[str | PathLike[str]], needs_gold: bool) -> tuple[Question, ...]:
    questions = []
    for position, record in enumerate(record for file in files for record in read_records(file)):
        pair = parse_pair(record, needs_sql=needs_gold)
        if not pair.db_id:
            raise InputError(f"{record.location} has no db_id.")
        labels = record.get_text("difficulty"), str(record.fields.get("question_id", ""))
        questions.append(Question(position, pair.db_id, pair.question, pair.sql, *labels))
    return tuple(questions)


def find_databases(directory: Path, questions: Sequence[Question]) -> dict[str, list[str]]:
    return {db_id: _list_sqlite_files(directory, db_id) for db_id in {q.db_id for q in questions}}


def build_training_pool(dataset: Dataset, *, link_values: bool = True) -> Pool:
    for db_id in dataset.databases:
        dataset.get_paths(db_id)  # Report a missing database before any linking starts.
    pairs = [Example(q.text, q.gold, q.db_id) for q in dataset.questions]
    return build_pool(pairs, dataset.open, link_values=link_values, name=dataset.name)


def _list_sqlite_files(directory: Path, db_id: str) -> list[str]:
    files = (directory / db_id).glob("[!.]*.sqlite")
    return [str(file) for file in sorted(files, key=lambda file: (file.stem != db_id, file))]
