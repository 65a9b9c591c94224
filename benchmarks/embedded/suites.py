"""The question sets. Tune on `held-out`, calibrate on `starter`, and only report the others."""

import csv
import random
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from defog import contains_result, expand_gold

from dail_sql.evaluation.datasets import open_dataset
from dail_sql.evaluation.scoring.scorer import Scorer
from dail_sql.examples.pool import Pool
from dail_sql.examples.pool_builder import build_pool
from dail_sql.examples.starter import load_starter_pairs, open_starter_database
from dail_sql.sql.result_comparison import are_rows_equal

CALIBRATION_SCHEMAS = ("bike_rental", "charity", "freight", "helpdesk", "solar_farms")
HELD_OUT_DATABASES = (
    "customers_and_addresses debate e_learning flight_1 gas_company machine_repair school_finance"
    " ship_1 storm_record student_1 tracking_orders wine_1"
).split()


class Case(NamedTuple):
    position: int
    database_name: str
    question: str
    open_database: Callable
    """Returns what `Dail` takes as its database."""
    score: Callable
    """Takes the `Dail`, a query and its rows. Returns 1 if they are right, and 0 if wrong."""


class Suite(NamedTuple):
    cases: list[Case]
    pool: Pool | None


def load_spider_dev(options, limit, uses_spider_pool=True):
    dataset = open_dataset(options.data / "spider")
    cases = _list_spider_cases(dataset, dataset.select(excluded=["wta_1"], limit=limit))
    return Suite(cases, Pool.open(options.work / "spider.pool") if uses_spider_pool else None)


def load_held_out(options, limit):
    directory = options.work / "held"
    dataset = open_dataset(options.data / "spider", questions=directory / "questions.json")
    questions = dataset.select(only=HELD_OUT_DATABASES, limit=limit)
    return Suite(_list_spider_cases(dataset, questions), Pool.open(directory / "pool"))


def load_starter(options, limit):
    """The predictor is fitted on the other schemas."""
    pairs = load_starter_pairs()
    others = [pair for pair in pairs if pair.db_id not in CALIBRATION_SCHEMAS]
    cases = [
        Case(
            position,
            pair.db_id,
            pair.question,
            partial(open_starter_database, pair.db_id),
            partial(_score_starter_answer, pair.sql),
        )
        for position, pair in enumerate(pairs)
        if pair.db_id in CALIBRATION_SCHEMAS and pair.question.isascii()
    ]
    return Suite(_sample(cases, limit), build_pool(others, open_starter_database))


def load_defog(options, limit):
    with Path(options.data, "defog", "questions_gen_postgres.csv").open(newline="") as file:
        cases = [
            Case(
                position,
                row["db_name"],
                f"{row['question']} {row['instructions']}",
                partial(options.postgres.format, row["db_name"]),
                partial(_contains_gold, list(expand_gold(row["query"]))),
            )
            for position, row in enumerate(csv.DictReader(file))
        ]
    return Suite(_sample(cases, limit), None)


SUITES = {
    "starter": load_starter,
    "held-out": load_held_out,
    "spider": load_spider_dev,
    "spider-starter-pool": partial(load_spider_dev, uses_spider_pool=False),
    "defog": load_defog,
}


def _list_spider_cases(dataset, questions):
    score = cache(Scorer(dataset).score_prediction)
    return [
        Case(
            question.position,
            question.db_id,
            question.text,
            partial(dataset.open, question.db_id, lenient=False),
            lambda _dail, sql, _rows, question=question: int(score(question, sql).correct),
        )
        for question in questions
    ]


def _sample(cases, limit):
    random.Random(0).shuffle(cases)
    return sorted(cases[:limit], key=lambda case: (case.database_name, case.position))


def _contains_gold(gold_queries, dail, _sql, rows):
    expected = (dail.run_sql(query).rows for query in gold_queries)
    return int(any(gold is not None and contains_result(rows, gold) for gold in expected))


def _score_starter_answer(gold_query, dail, _sql, rows):
    """An extra or a missing column is half right: Spider rejects it, and a user may not."""
    expected = dail.run_sql(gold_query).rows
    is_ordered = "ORDER BY" in gold_query.rpartition(")")[2] or " DESC" in gold_query
    if are_rows_equal(rows, expected, ordered=is_ordered):
        return 1
    overlaps = contains_result(rows, expected, is_ordered) or (
        rows and isinstance(rows[0][0], str) and contains_result(expected, rows, is_ordered)
    )
    return 0.5 if overlaps else 0
