"""`dail run`."""

from pathlib import Path
from typing import Any

import click

from dail_sql.cli.errors import check_min_accuracy
from dail_sql.cli.options import (
    PATH,
    concurrency_option,
    dataset_options,
    define_option,
    experiment_options,
    fail_under_option,
    summary_format_option,
    sweep_option,
)
from dail_sql.errors import InputError
lazy from dail_sql.cli.views.run import finish_batch, finish_runs, show_runs
lazy from dail_sql.evaluation.loading import build_experiment_factory, open_sweep
lazy from dail_sql.evaluation.runner.dask_executor import connect_cluster
lazy from dail_sql.evaluation.runner.dask_worker import ExperimentFactory
lazy from dail_sql.evaluation.runner.openai_batch import Batch
lazy from dail_sql.evaluation.runner.rate_limiter import Limits
lazy from dail_sql.evaluation.runner.run import Run, open_runs

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@dataset_options
@click.option("--out", type=PATH, required=True, metavar="DIR", help="The run directory.")
@sweep_option
@concurrency_option
@define_option("--requests-per-minute", "N", "A rate limit.", type=_POSITIVE)
@define_option("--tokens-per-minute", "N", "A rate limit.", type=_POSITIVE)
@define_option("--max-cost", "USD", "Stop at this total cost.", type=_POSITIVE)
@click.option("--batch-out", type=PATH, metavar="FILE", help="Write an OpenAI Batch file instead.")
@click.option(
    "--batch-in", type=PATH, multiple=True, metavar="FILE", help="Read a batch's results."
)
@click.option("--dask", metavar="ADDRESS", help="Answer on the workers of this Dask scheduler.")
@fail_under_option
@summary_format_option
@experiment_options
def run(
    out: Path,
    sweep: tuple[str, ...],
    concurrency: int,
    requests_per_minute: float | None,
    tokens_per_minute: float | None,
    max_cost: float | None,
    batch_out: Path | None,
    batch_in: tuple[Path, ...],
    dask: str | None,
    fail_under: float | None,
    output_format: str,
    **options: Any,
) -> None:
    """Answer and score a benchmark's questions, or your own.

    DATASET is a directory in Spider's or BIRD's layout, or any database with --questions FILE.
    Every reply is saved as it arrives, and the same command resumes an interrupted run.
    """
    if batch_out and batch_out.resolve() in map(Path.resolve, batch_in):
        raise InputError("--batch-out would overwrite the --batch-in file.")
    if dask and (batch_in or batch_out):
        raise InputError("--dask can't be combined with --batch-in or --batch-out.")
    experiments, questions = open_sweep(out.expanduser(), sweep, options)
    limits = Limits(max_cost, requests_per_minute, tokens_per_minute)
    batch = Batch(batch_in) if batch_in or batch_out else None
    with open_runs(experiments, questions, limits, batch) as runs:
        if dask:
            factory = build_experiment_factory(out.expanduser(), sweep, options)
            _finish_on_dask(dask, runs, concurrency, factory)
        else:
            finish_runs(runs, concurrency)
        if batch:
            finish_batch(batch, batch_out, runs)
        show_runs(runs, output_format, is_sweep=bool(sweep))
        accuracies = {
            str(run.directory.path): run.summary.accuracy.correct / len(questions) for run in runs
        }
    check_min_accuracy(fail_under, accuracies)


def _finish_on_dask(
    address: str, runs: list[Run], concurrency: int, factory: ExperimentFactory
) -> None:
    source = click.get_current_context().get_parameter_source("concurrency")
    with connect_cluster(address, factory) as cluster:
        is_default = source is click.core.ParameterSource.DEFAULT
        finish_runs(runs, cluster.thread_count if is_default else concurrency, cluster)
