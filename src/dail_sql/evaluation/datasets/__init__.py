"""Load questions, gold queries and predictions."""

from collections.abc import Iterable, Sequence
from os import PathLike
from os.path import isdir
from pathlib import Path

from dail_sql.databases import FileOptions, open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import InputError
from dail_sql.evaluation.datasets import bird, spider
from dail_sql.evaluation.datasets.base import (
    Dataset,
    Layout,
    Question,
    find_databases,
    read_questions,
)
lazy from dail_sql.evaluation.datasets.custom import open_custom_dataset


def open_dataset(
    directory: str | PathLike[str],
    split: str = "dev",
    *,
    questions: str | PathLike[str] | None = None,
    databases: str | PathLike[str] | None = None,
) -> Dataset:
    """Open a benchmark. `questions` and `databases` override the split's file and directory."""
    root = Path(directory).expanduser()
    if not root.is_dir():
        may_hold_password = "@" in str(directory) or "=" in str(directory)
        raise InputError(
            f"There is no dataset directory at {'that URL' if may_hold_password else directory}. "
            "To evaluate on your own database, set `questions` to a file of questions."
        )
    layout = _detect_layout(root, split)
    database_directory = Path(databases).expanduser() if databases else layout.database_directory
    if not database_directory.is_dir():
        raise InputError(
            f"There are no databases at {database_directory}. Spider's layout has database/ "
            f"beside dev.json; BIRD's has {split}/{split}_databases/."
        )
    files = [questions] if questions else layout.question_files
    parsed = read_questions(files, needs_gold=split != "test")
    name = Path(questions).name if questions else f"{root.resolve().name} {split}"
    return Dataset(name, split, layout.rules, parsed, find_databases(database_directory, parsed))


def load_questions(
    dataset: str,
    *,
    split: str = "dev",
    questions: str | None = None,
    databases: str | None = None,
    files: FileOptions | None = None,
    include: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    only: Sequence[str] = (),
    excluded: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
) -> tuple[Dataset, list[Question]]:
    """Open `dataset`, a benchmark directory or any database, and select from its questions."""
    if questions and not (databases or _is_benchmark(dataset, split)):
        opened = open_custom_dataset(
            lambda: restrict_database(open_database(dataset, files), include, exclude),
            questions,
            files,
        )
    else:
        opened = open_dataset(dataset, split, questions=questions, databases=databases)
    return opened, opened.select(only=only, excluded=excluded, limit=limit, seed=seed)


def _is_benchmark(location: str, split: str) -> bool:
    root = Path(location).expanduser()
    # Path.is_dir raises on a URL that is too long for a file name.
    return isdir(root) and _detect_layout(root, split).database_directory.is_dir()  # noqa: PTH112


def _detect_layout(root: Path, split: str) -> Layout:
    return bird.find_layout(root, split) or spider.get_layout(root, split)
