"""Runs the mechanical fixes over gold queries and published predictions, and counts the verdicts.

python benchmarks/fixes.py DATA
"""

import sys
from functools import cache
from pathlib import Path

from dail_sql.databases import open_database
from dail_sql.errors import QueryError
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.evaluation.scoring.scorer import score_predictions
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.linking.mentions import Mentions
from dail_sql.models import Reply
from dail_sql.pipeline import Attempt
from dail_sql.pipeline.execution import NoQueryError, QueryExecutor


def report_fixes(name, dataset, queries):
    @cache
    def open_executor(db_id):
        database = open_database(dataset.get_paths(db_id)[0])
        linker = LinkerCache(database, values=True).get_linker()
        return QueryExecutor(database, 1, 5, fixes=True), linker

    changed = {}
    for question, sql in zip(dataset.questions, queries, strict=True):
        executor, linker = open_executor(question.db_id)
        mentions = Mentions(linker.link(question.text), linker)
        try:
            attempt = Attempt(None, sql, executor.extract_query(Reply(sql)))
            attempt = executor.run_query(attempt, mentions, may_rewrite=False)
        except QueryError, NoQueryError:
            continue
        if attempt.fixes:
            changed[question] = sql, attempt
    before = score_predictions(dataset, list(changed), [sql for sql, _ in changed.values()])
    after = score_predictions(
        dataset, list(changed), [attempt.sql for _, attempt in changed.values()]
    )
    deltas = [new.correct - old.correct for old, new in zip(before, after, strict=True)]
    print(
        f"{name}: {len(queries)} queries, {len(changed)} changed, "
        f"{deltas.count(1)} won, {deltas.count(-1)} lost"
    )
    for (question, (_, attempt)), delta in zip(changed.items(), deltas, strict=True):
        if delta < 0:
            print("  lost:", question.db_id, question.text, *attempt.fixes)


def main(data):
    for name, split in (("spider", "dev"), ("spider", "train"), ("bird", "dev")):
        dataset = open_dataset(Path(data, name), split)
        report_fixes(
            f"{name} {split} gold", dataset, [question.gold for question in dataset.questions]
        )
    dev = open_dataset(Path(data, "spider"), "dev")
    for path in sorted(Path(data, "reference").glob("predictions_*.txt")):
        report_fixes(path.stem, dev, path.read_text().splitlines())


if __name__ == "__main__":
    main(*sys.argv[1:])
