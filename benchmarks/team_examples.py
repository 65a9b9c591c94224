"""Measure accuracy with 0, 10 and 30 saved examples, on one BIRD database.

    python benchmarks/team_examples.py BIRD superhero --out runs/team [options of `dail run`]

No test question shares its gold query with an example, and the smaller sets of examples are part
of the larger. Examples and test questions both carry BIRD's evidence, unless --no-evidence is
given. Scoring is by BIRD's rules. Run it again to resume.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path

from dail_sql import Dail, DailError
from dail_sql.cache import write_text
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.evaluation.runner.jsonl import write_json
from dail_sql.examples.pairs import parse_pair
from dail_sql.readers.records import read_records
from dail_sql.sql.parsing import parse

Record = dict[str, str]


def normalize_query(sql: str) -> str:
    return parse(sql, "sqlite").sql("sqlite", normalize=True, identify=True, comments=False).lower()


def split_records(records: list[Record], size: int, seed: int) -> tuple[list[Record], list[Record]]:
    """Return `size` examples with distinct queries, and the records with any other query."""
    examples: dict[str, Record] = {}
    for record in random.Random(seed).sample(records, len(records)):
        if len(examples) < size:
            examples.setdefault(normalize_query(record["sql"]), record)
    tests = [record for record in records if normalize_query(record["sql"]) not in examples]
    if not tests:
        sys.exit(f"There are too few questions for {size} examples and a test.")
    return list(examples.values()), tests


def read_questions(bird: Path, db_id: str, with_evidence: bool) -> list[Record]:
    file = next(
        (path for path in (bird / "dev.json", *bird.glob("dev*/dev.json")) if path.exists()), None
    )
    if file is None:
        sys.exit(f"There is no dev.json in {bird}.")
    return [
        {
            "db_id": db_id,
            "question": parse_pair(record).question
            if with_evidence
            else record.get_text("question"),
            "sql": parse_pair(record).sql,
            "difficulty": record.get_text("difficulty"),
        }
        for record in read_records(file)
        if record.get_text("db_id") == db_id
    ]


def write_knowledge(path: Path, database: str, examples: list[Record], descriptions: bool) -> None:
    write_text(path, "version: 1\n")
    with Dail(database, knowledge=path) as dail:
        for example in examples:
            dail.add_example(example["question"], example["sql"])
        if descriptions:
            dail.import_examples(Path(database).with_name("database_description"))


def run_dail(*arguments: object) -> None:
    if status := subprocess.call([sys.executable, "-m", "dail_sql", *map(str, arguments)]):
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("bird", type=Path)
    parser.add_argument("db_id")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 10, 30])
    parser.add_argument("--split-seed", type=int, default=0)
    parser.add_argument("--no-evidence", action="store_true")
    parser.add_argument("--descriptions", action="store_true", help="Import BIRD's too.")
    arguments, run_options = parser.parse_known_args()

    database = open_dataset(arguments.bird).get_paths(arguments.db_id)[0]
    records = read_questions(arguments.bird, arguments.db_id, not arguments.no_evidence)
    examples, tests = split_records(records, max(arguments.sizes), arguments.split_seed)
    write_json(questions := arguments.out / "questions.json", tests)
    directories = [arguments.out / f"examples-{size}" for size in arguments.sizes]
    for size, directory in zip(arguments.sizes, directories, strict=True):
        knowledge = arguments.out / f"knowledge-{size}.yaml"
        write_knowledge(knowledge, database, examples[:size], arguments.descriptions)
        options = ("--questions", questions, "--knowledge", knowledge, "--out", directory)
        run_dail("run", arguments.bird, *options, *run_options)
    run_dail("report", *directories, "--out", arguments.out / "report.html")


if __name__ == "__main__":
    try:
        main()
    except DailError as error:
        sys.exit(f"Error: {error}")
