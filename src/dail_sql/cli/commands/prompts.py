"""`dail prompts`."""

from pathlib import Path
from typing import Any

import click

from dail_sql.cli.options import (
    PATH,
    dataset_options,
    experiment_options,
    summary_format_option,
    sweep_option,
)
from dail_sql.errors import InputError
lazy from dail_sql.cli.views.prompts import build_prompts_with_progress, show_prompt_metrics
lazy from dail_sql.evaluation.loading import open_experiments
lazy from dail_sql.evaluation.runner.jsonl import write_json_lines


@click.command()
@dataset_options
@click.option("--out", type=PATH, metavar="FILE", help="Write one JSON line for each question.")
@sweep_option
@summary_format_option
@experiment_options
def prompts(out: Path | None, sweep: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Show a benchmark's example quality, tokens and cost.

    DATASET is a directory in Spider's or BIRD's layout. No model is called.
    """
    if out and sweep:
        raise InputError("--out holds one recipe's prompts. Leave out --out or --sweep.")
    if options["model"] is None and options["pool_examples"] is None:
        options["pool_examples"] = True  # The default model is shown none, so none would be rated.
    experiments, questions = open_experiments(sweep, **options)
    results = {
        name: (experiment, build_prompts_with_progress(experiment, questions))
        for name, experiment in experiments.items()
    }
    if out:
        write_json_lines(out.expanduser(), (record.to_json() for record in results[""][1]))
    show_prompt_metrics(results, output_format)
