"""Counts false refusals: gold queries of Spider, BIRD and Defog that the guard refuses.

    python benchmarks/guard_gold.py DATA [--postgres postgresql://user@host/{}]

DATA holds spider/, bird/ and defog/. With --postgres, where {} stands for each Defog database,
the checks that need a server's catalog run too.
"""

import argparse
import csv
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from defog import expand_gold

from dail_sql.databases import Database, open_database
from dail_sql.errors import QueryError
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.sql.guard import guard_query


def find_false_refusals(
    queries: Iterable[str], dialect: str, database: Database | None
) -> Iterator[str]:
    """Yield each query that the guard refuses, unless `database` rejects it too."""
    for sql in queries:
        try:
            tree = guard_query(sql, dialect)
            if database:
                database.check_query(sql, tree)
        except QueryError as error:
            try:
                if database:
                    database.execute(sql, 1, 30)
            except QueryError:
                continue
            yield f"{error}\n    {sql}"


def read_defog_queries(directory: Path, dialect: str) -> dict[str, set[str]]:
    matches = defaultdict(set)
    for path in directory.glob(f"*_{dialect}.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                matches[row["db_name"]].update(expand_gold(row["query"], all_subsets=False))
    return matches


def report_refusals(
    name: str, queries: dict[str, set[str]], dialect: str, locations: dict[str, str]
) -> int:
    refusals = []
    for db_id, db_queries in queries.items():
        if db_id in locations:
            with closing(open_database(locations[db_id])) as database:
                refusals += find_false_refusals(db_queries, dialect, database)
        else:
            refusals += find_false_refusals(db_queries, dialect, None)
    print(
        f"{name}: {len(refusals)} refused, of {sum(map(len, queries.values())):,} distinct queries"
    )
    for refusal in refusals:
        print(" ", refusal)
    return len(refusals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--postgres", metavar="URL")
    options = parser.parse_args()
    total = 0
    for name in ("spider", "bird"):
        for split in ("dev", "train"):
            dataset, queries = open_dataset(options.data / name, split), defaultdict(set)
            for question in dataset.questions:
                queries[question.db_id].add(question.gold)
            locations = {
                db_id: matches[0] for db_id, matches in dataset.databases.items() if matches
            }
            total += report_refusals(f"{name} {split}", queries, "sqlite", locations)
    for dialect in ("postgres", "mysql", "sqlite"):
        queries = read_defog_queries(options.data / "defog", dialect)
        url = options.postgres if dialect == "postgres" else None
        locations = {db_id: url.replace("{}", db_id) for db_id in queries} if url else {}
        total += report_refusals(f"defog {dialect}", queries, dialect, locations)
    sys.exit(bool(total))


if __name__ == "__main__":
    main()
