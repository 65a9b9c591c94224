"""Counts the gold queries that draw a finding, per check and in total. Needs no model.

    python benchmarks/gold_findings.py DATA [--postgres postgresql://user@host/{}] [--verbose]

DATA holds spider/, bird/ and defog/. The sets are Spider's training split, BIRD's `superhero`
and, with --postgres, where {} stands for each database, Defog. A query that fails is not counted.
The set `wrong` is the opposite: model-written queries on Defog, each with a wrong filter.
"""

import argparse
import csv
import random
import re
from collections import Counter
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from defog import expand_gold

from dail_sql.correction.checks import CHECKS, CheckContext
from dail_sql.databases import open_database
from dail_sql.errors import QueryError
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.knowledge.retrieval import KnowledgeIndexCache
from dail_sql.knowledge.types import Knowledge
from dail_sql.limits import DEFAULT_MAX_ROWS
from dail_sql.pipeline import Attempt
from dail_sql.pipeline.execution import QueryExecutor
from dail_sql.prompts.question_context import link_question
from dail_sql.readers.records import read_records
from dail_sql.sql.quoting import quote_string

TIMEOUT = 10


class Query(NamedTuple):
    location: str
    position: int
    question: str
    sql: str


def read_dataset(directory, split, db_id=None):
    dataset = open_dataset(directory, split)
    return [
        Query(str(paths[0]), position, question.text, question.gold)
        for position, question in enumerate(dataset.questions)
        if db_id in (None, question.db_id) and (paths := dataset.databases.get(question.db_id))
    ]


def read_spider(directory):
    """Spider writes strings in double quotes, which would fail as unknown columns."""

    def requote(match):
        return match[0] if match[1] is None else quote_string(match[1], "sqlite")

    return [
        query._replace(sql=re.sub(r"""'[^']*'|"([^"]*)\"""", requote, query.sql))
        for query in read_dataset(directory, "train")
    ]


def read_defog(directory, url):
    rows = []
    for path in sorted(directory.glob("*_postgres.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            rows += csv.DictReader(file)
    return [
        Query(
            url.replace("{}", row["db_name"]),
            position,
            f"{row['question']} {row.get('instructions') or ''}".strip(),
            next(expand_gold(row["query"], all_subsets=False)),
        )
        for position, row in enumerate(rows)
    ]


def read_wrong_queries(url):
    records = read_records(Path(__file__).with_name("wrong_filters.jsonl"))
    return [
        Query(url.replace("{}", row["db_name"]), position, row["question"], row["sql"])
        for position, row in enumerate(record.fields for record in records)
    ]


def iter_findings(queries):
    """Yield each query that runs, with the reported findings by the name of their check."""
    knowledge = Knowledge()
    for location, group in groupby(sorted(queries), lambda query: query.location):
        with closing(open_database(location)) as database:
            index = KnowledgeIndexCache(database, lambda: knowledge, values=True).get_index()
            executor = QueryExecutor(database, DEFAULT_MAX_ROWS, TIMEOUT, fixes=True)
            for query in group:
                question = link_question(query.question, (), index, None, 0, held_out=False)
                attempt = Attempt(None, query.sql, query.sql)
                try:
                    attempt = executor.run_query(attempt, question.mentions, may_rewrite=False)
                except QueryError:
                    continue
                context = CheckContext(attempt.sql, attempt.result, question, database)
                findings = {
                    check.__name__: [f.reason for f in check(context) if f.always_reported]
                    for check in CHECKS
                }
                yield query, {name: reasons for name, reasons in findings.items() if reasons}


def report_findings(name, queries, verbose):
    counts, total = Counter(), 0
    for query, findings in iter_findings(queries):
        total += 1
        counts.update([*findings, "any check"] if findings else [])
        if verbose and (findings or name == "wrong"):
            print(f"[{name} {query.position}] {Path(query.location).stem}: {query.question}")
            print("   ", " ".join(query.sql.split()))
            for check_name, reasons in findings.items():
                print(f"    {check_name}:", " | ".join(reasons))
    print(f"{name}: {total:,} queries")
    for check_name in (*(check.__name__ for check in CHECKS), "any check"):
        print(f"  {check_name}: {counts[check_name]} ({counts[check_name] / max(total, 1):.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--postgres", metavar="URL")
    parser.add_argument("--only", choices=["spider", "superhero", "defog", "wrong"])
    parser.add_argument("--limit", type=int, help="Sample this many of each set, by database.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="List the queries with a finding.")
    options = parser.parse_args()
    data, url = options.data, options.postgres
    readers = {
        "spider": lambda: read_spider(data / "spider"),
        "superhero": lambda: read_dataset(data / "bird", "dev", "superhero"),
        "defog": lambda: read_defog(data / "defog", url) if url else [],
        "wrong": lambda: read_wrong_queries(url) if url else [],
    }
    for name in [options.only] if options.only else readers:
        queries = readers[name]()
        queries.sort(key=lambda query: random.Random(f"{options.seed}{query.location}").random())
        if queries:
            report_findings(name, queries[: options.limit], options.verbose)


if __name__ == "__main__":
    main()
