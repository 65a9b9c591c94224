"""A custom dataset: a file of questions and gold queries for any single database."""

from collections.abc import Callable
from contextlib import closing
from os import PathLike
from pathlib import Path

from dail_sql.databases import Database, FileOptions
from dail_sql.evaluation.datasets.base import CustomDatabase, Dataset, Question
from dail_sql.examples.pairs import parse_pair
from dail_sql.knowledge.importers import read_import_records
from dail_sql.knowledge.store import get_default_path

_DB_ID = "database"


def open_custom_dataset(
    opener: Callable[[], Database], questions: str | PathLike[str], files: FileOptions | None = None
) -> Dataset:
    """Only `opener` holds the database URL, which may contain a password."""
    path = Path(questions).expanduser()
    records = read_import_records(path, files)
    parsed = tuple(
        Question(position, _DB_ID, pair.question, pair.sql, record.get_text("difficulty"))
        for position, record in enumerate(records)
        if (pair := parse_pair(record))
    )
    with closing(opener()) as database:
        digest = database.get_schema().fingerprint[:16]
        custom = CustomDatabase(opener, database.dialect, digest, get_default_path(database))
    return Dataset(path.name, "dev", "own", parsed, {}, custom)
