"""Execution accuracy, by Spider's rules, BIRD's, or stricter ones for a custom dataset."""

import re
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

from dail_sql.databases import Database, Result, Row
from dail_sql.errors import QueryError, QueryFailed
from dail_sql.evaluation.datasets import spider
from dail_sql.evaluation.datasets.base import Dataset, Question, open_benchmark_database
from dail_sql.limits import DEFAULT_TIMEOUT
from dail_sql.sql.parsing import check_size, try_parse
from dail_sql.sql.result_comparison import are_rows_equal

_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)


class Verdict(NamedTuple):
    correct: bool
    reason: str | None = None
    gold_failed: bool = False


class Scorer:
    """Keeps one db_id open at a time, so group the questions by database."""

    def __init__(self, dataset: Dataset, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.dataset, self._timeout = dataset, timeout
        self._databases: dict[str, list[Database]] = {}
        self._execute_gold = lru_cache(maxsize=128)(self._execute)

    def score_prediction(self, question: Question, sql: str) -> Verdict:
        for database in self._open_databases(question.db_id):
            try:
                gold = self._normalize_query(question.gold)
                expected = self._execute_gold(database, gold, None)
            except QueryError as error:
                return Verdict(False, f"The gold query fails: {error}", gold_failed=True)
            try:
                predicted = self._normalize_query(sql)
                if predicted != gold and not self._matches_gold(
                    database, predicted, gold, expected
                ):
                    return Verdict(False, "The rows differ.")
            except QueryError as error:
                return Verdict(False, str(error))
        return Verdict(True)

    def close(self) -> None:
        self._execute_gold.cache_clear()
        while self._databases:
            for database in self._databases.popitem()[1]:
                database.close()

    def _normalize_query(self, sql: str) -> str:
        check_size(sql)
        return spider.normalize_query(sql) if self.dataset.rules == "spider" else sql

    def _matches_gold(self, database: Database, sql: str, gold: str, expected: Result) -> bool:
        if self.dataset.rules == "bird":
            return set(self._execute(database, sql, None).rows) == set(expected.rows)
        actual = self._execute(database, sql, len(expected.rows))
        if self.dataset.custom:
            tree = try_parse(gold, database.dialect)
            is_ordered = bool(tree.unnest().args.get("order") if tree else _ORDER_BY.search(gold))
            rows = _round_rows(expected.rows), _round_rows(actual.rows)
            return not actual.truncated and are_rows_equal(*rows, ordered=is_ordered)
        ordered = _ORDER_BY.search(gold) is not None
        return not actual.truncated and are_rows_equal(expected.rows, actual.rows, ordered=ordered)

    def _execute(self, database: Database, sql: str, max_rows: int | None) -> Result:
        if self.dataset.custom:
            return database.run(sql, max_rows, self._timeout)
        # The guard in `run` refuses some statements that the official scorers accept.
        result = database.execute(sql, max_rows, self._timeout)
        if not result.columns:  # Otherwise an empty line would match any empty result.
            raise QueryFailed("There is no query.")
        return result

    def _open_databases(self, db_id: str) -> list[Database]:
        if db_id not in self._databases:
            self.close()
            test_suite = self.dataset.get_paths(db_id)[1:] if self.dataset.rules == "spider" else ()
            self._databases[db_id] = [
                self.dataset.open(db_id),
                *map(open_benchmark_database, test_suite),
            ]
        return self._databases[db_id]


def _round_rows(rows: Sequence[Row]) -> list[Row]:
    """Round to 12 digits: equivalent queries may sum in another order or numeric type."""
    return [
        tuple(float(f"{cell:.12g}") if _is_fraction(cell) else cell for cell in row) for row in rows
    ]


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float | Decimal) and isfinite(cell) and cell != int(cell)


def score_predictions(
    dataset: Dataset,
    questions: Sequence[Question],
    predictions: Sequence[str],
    timeout: float = DEFAULT_TIMEOUT,
) -> list[Verdict]:
    pairs = sorted(zip(questions, predictions, strict=True), key=lambda pair: pair[0].db_id)
    with closing(Scorer(dataset, timeout)) as scorer:
        verdicts = {question: scorer.score_prediction(question, sql) for question, sql in pairs}
    return [verdicts[question] for question in questions]
