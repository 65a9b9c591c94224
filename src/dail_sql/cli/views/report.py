"""Accuracy tables: by hardness level, and across runs."""

from collections.abc import Mapping

import click

from dail_sql.cli.views.console import format_cost, format_count, print_notice
from dail_sql.cli.views.table import show_table
from dail_sql.evaluation.scoring.metrics import Accuracy
lazy from dail_sql.evaluation.report.comparison import SavedRun

_HEADINGS = ("Run", "Right", "Accuracy", "95% interval", "Tokens", "Calls", "Seconds", "Cost")
_PAIRED_HEADINGS = ("Shared", "Won", "Lost", "Points", "McNemar", "Reading")


def show_comparison(runs: list[SavedRun]) -> None:
    rows, paired_rows = [], []
    for run in runs:
        summary, accuracy = run.summary, run.summary.accuracy
        rows.append(
            (
                run.label,
                f"{accuracy.correct}/{accuracy.total}",
                f"{accuracy.ratio:.1%}",
                accuracy.interval_text,
                f"{summary.mean_tokens:,.0f}",
                f"{summary.compute_mean(summary.usage.calls):.2f}",
                f"{summary.compute_mean(summary.seconds):.2f}",
                format_cost(summary.usage.cost),
            )
        )
        if paired := run.compare_with(runs[0]):
            difference = f"{paired.difference * 100:+.1f}"
            paired_rows.append(
                (run.label, *map(str, paired), difference, f"p {paired.p_text}", paired.verdict)
            )
        elif run is not runs[0]:
            print_notice(f"{run.name} has no question in common with {runs[0].name}.")
        if summary.retries:
            print_notice(
                f"{run.name} has {format_count(summary.retries, 'question')} to ask again."
            )
    show_table(_HEADINGS, rows)
    if paired_rows:
        click.echo()
        show_table((f"Against {runs[0].name}", *_PAIRED_HEADINGS), paired_rows)


def show_accuracy(
    overall: Accuracy, by_hardness: Mapping[str, Accuracy], gold_failures: int
) -> None:
    rows = [
        (
            level,
            f"{accuracy.correct:,}",
            f"{accuracy.total:,}",
            f"{accuracy.ratio:.1%}",
            accuracy.interval_text,
        )
        for level, accuracy in [*by_hardness.items(), ("all", overall)]
    ]
    show_table(("Hardness", "Right", "Questions", "Accuracy", "95% interval"), rows)
    if gold_failures:
        print_notice(
            f"Counted as wrong: {format_count(gold_failures, 'question')} whose gold query fails."
        )
