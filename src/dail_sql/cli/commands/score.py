"""`dail score`."""

from typing import Any

import click

from dail_sql.cli.options import dataset_options, summary_format_option, timeout_option
from dail_sql.cli.views.console import print_json
lazy from dail_sql.cli.views.report import show_accuracy
lazy from dail_sql.evaluation.datasets import load_questions
lazy from dail_sql.evaluation.datasets.predictions import read_predictions
lazy from dail_sql.evaluation.scoring.hardness import get_question_hardness
lazy from dail_sql.evaluation.scoring.metrics import (
    Accuracy,
    group_by_hardness,
    serialize_breakdown,
)
lazy from dail_sql.evaluation.scoring.scorer import score_predictions


@click.command()
@dataset_options
@click.argument("predictions")
@summary_format_option
@timeout_option
def score(predictions: str, output_format: str, timeout: float, **options: Any) -> None:
    """Score a file of predicted queries by execution.

    DATASET is a directory in Spider's or BIRD's layout, and that benchmark's rules apply.
    PREDICTIONS has one query a line, or is BIRD's JSON.
    """
    dataset, questions = load_questions(**options)
    queries = read_predictions(predictions, dataset, questions)
    results = score_predictions(dataset, questions, queries, timeout)
    verdicts = [int(result.correct) for result in results]
    gold_failures = sum(result.gold_failed for result in results)
    hardness_labels = list(map(get_question_hardness, questions))
    overall = Accuracy.from_verdicts(verdicts)
    by_hardness = group_by_hardness(zip(hardness_labels, verdicts, strict=True))
    if output_format == "json":
        details = {"by_hardness": serialize_breakdown(by_hardness), "gold_failures": gold_failures}
        per_question = {"verdicts": verdicts, "hardness": hardness_labels}
        print_json(overall.to_json() | details | per_question)
    else:
        show_accuracy(overall, by_hardness, gold_failures)
