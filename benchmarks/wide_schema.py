"""Merges all of Spider's databases into one, and checks which tables reach the prompt.

python benchmarks/wide_schema.py SPIDER [dev|train] [--embedder NAME] [--questions FILE]
"""

import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import mean, median

import click
from sqlglot import exp

from dail_sql import Dail
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.models.tokens import count_tokens
from dail_sql.sql.parsing import parse
from dail_sql.sql.quoting import quote_identifier

_FILE_HELP = "Other wordings of the split's questions: a JSON list with db_id, question and query."


def merge_databases(files, target):
    """Return each table's source file. On a name collision, the earlier file wins."""
    owners = {}
    with closing(sqlite3.connect(target, isolation_level=None, uri=True)) as merged:
        merged.execute("PRAGMA synchronous = OFF")
        for file in files:
            merged.execute("ATTACH ? AS source", (f"file:{file}?mode=ro",))
            listing = "SELECT name, sql FROM source.sqlite_master WHERE type = 'table'"
            for name, ddl in merged.execute(listing).fetchall():
                if name.lower() not in owners and not name.startswith("sqlite_"):
                    owners[name.lower()] = file.stem
                    merged.execute(ddl)
                    table = quote_identifier(name, "sqlite")
                    merged.execute(f"INSERT INTO main.{table} SELECT * FROM source.{table}")
            merged.execute("DETACH source")
    return owners


@click.command(help=__doc__)
@click.argument("spider", type=click.Path(exists=True, path_type=Path))
@click.argument("split", type=click.Choice(["dev", "train"]), default="dev")
@click.option("--embedder", help="A sentence-transformers or model2vec model.")
@click.option("--questions", "questions_file", type=click.File(encoding="utf-8"), help=_FILE_HELP)
@click.option("--sample", "sample_size", type=click.IntRange(1), help="A fixed random sample.")
def main(spider, split, embedder, questions_file, sample_size):
    originals = [(q.db_id, q.text, q.gold) for q in open_dataset(spider, split).questions if q.gold]
    questions = originals if split == "dev" else originals[:7000:5]
    if questions_file:
        questions = [(q["db_id"], q["question"], q["query"]) for q in json.load(questions_file)]
    if sample_size:
        questions = Random(0).sample(questions, min(sample_size, len(questions)))
    db_ids = {db_id for db_id, _, _ in originals}
    files = sorted(spider.resolve().glob("database/*/*.sqlite"))
    files.sort(key=lambda file: file.stem not in db_ids)
    with tempfile.TemporaryDirectory() as directory:
        owners = merge_databases(files, Path(directory, "all.db").as_uri())
        dail = Dail(Path(directory, "all.db"), "gpt-4", embedder=embedder)
        is_complete, tokens, seconds = [], [], []
        for db_id, question, gold in questions:
            needed = {table.name.lower() for table in parse(gold, "sqlite").find_all(exp.Table)}
            # In training, skip tables lost to a name collision. In dev, every question counts.
            if split != "dev" and any(owners.get(name) != db_id for name in needed):
                continue
            started = time.process_time()
            prompt = dail.prompt(question)
            seconds.append(time.process_time() - started)
            is_complete.append(needed <= {table.name.lower() for table in prompt.tables})
            tokens.append(count_tokens(prompt.text))
    print(f"{len(owners)} tables, {len(is_complete)} questions")
    print(
        f"every needed table shown: {mean(is_complete):.1%}, in a mean of {mean(tokens):.0f} tokens"
    )
    print(f"median {median(seconds) * 1000:.1f} ms a prompt")


if __name__ == "__main__":
    main()
