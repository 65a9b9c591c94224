"""A run's cost estimate, progress and results."""

from collections.abc import Sequence
from pathlib import Path

from dail_sql.cli.views.console import (
    format_cost,
    format_count,
    print_json,
    print_notice,
    show_progress,
)
from dail_sql.cli.views.messages import format_message
from dail_sql.cli.views.report import show_accuracy, show_comparison
from dail_sql.errors import DailError, InputError, ModelError
from dail_sql.evaluation.experiment import UPPER_BOUND_NOTICE
from dail_sql.evaluation.report.comparison import SavedRun
from dail_sql.evaluation.runner.dask_executor import Cluster
from dail_sql.evaluation.runner.openai_batch import Batch
from dail_sql.evaluation.runner.records import Record
from dail_sql.evaluation.runner.run import Run
from dail_sql.models import Usage


def finish_runs(runs: Sequence[Run], concurrency: int, cluster: Cluster | None = None) -> None:
    estimates = [_show_estimate(run) for run in runs]
    if len(runs) > 1 and any(run.pending for run in runs):
        print_notice(f"In all: {format_cost(sum(estimates, Usage()).cost, 'about ')}")
    for run in runs:
        try:
            _finish_run(run, concurrency, cluster)
        except DailError, KeyboardInterrupt:
            if done_count := len(run.questions) - len(run.pending):
                print_notice(
                    f"{run.directory.path} keeps {done_count:,} of {len(run.questions):,} answers."
                )
            raise


def _show_estimate(run: Run) -> Usage:
    estimate, pending_count = run.estimate_usage(), len(run.pending)
    summary = [f"{format_count(pending_count, 'question')} to ask"]
    if done_count := len(run.questions) - pending_count:
        summary[0] += f" ({done_count:,} done)"
    if pending_count:
        summary.append(f"{estimate.prompt_tokens / pending_count:,.0f} tokens in a first prompt")
        repairs = " before any repair" if run.experiment.recipe.repairs and estimate.cost else ""
        summary += [format_cost(estimate.cost, "about ") + repairs, run.experiment.model.name]
    print_notice(f"{run.directory.path}: {' · '.join(summary)}")
    return estimate


def _finish_run(run: Run, concurrency: int, cluster: Cluster | None) -> None:
    correct_count = answered_count = 0
    usage = Usage()
    with show_progress(len(run.pending)) as advance:

        def on_record(record: Record) -> None:
            nonlocal correct_count, answered_count, usage
            correct_count += record.verdict
            answered_count += 1
            usage += record.usage
            advance(f"{correct_count / answered_count:.0%} right · {format_cost(usage.cost)}")

        run.answer_pending(concurrency, on_record, cluster)


def finish_batch(batch: Batch, path: Path | None, runs: Sequence[Run]) -> None:
    unused_results = batch.find_unused_results(
        key for run in runs for key in run.completion_log.get_all_completions()
    )
    if unused_results and len(unused_results) == len(batch.results):
        raise InputError(
            "None of the batch's results answers a request of this run. "
            "Give the options that wrote the batch."
        )
    if unused_results:
        print_notice(
            f"Not used: {format_count(len(unused_results), 'result')} not requested by this run."
        )
    if failed := batch.failed & batch.pending_requests.keys():
        print_notice(
            f"{format_count(len(failed), 'request')} failed in the batch, and must be sent again."
        )
    if path:  # Even if empty, so that the previous batch file is not sent twice.
        print_notice(f"Wrote {format_count(batch.write(path), 'request')} to {path}.")
    elif batch.pending_requests:
        print_notice(
            f"{format_count(len(batch.pending_requests), 'more request')} must be made. "
            "Add --batch-out FILE "
            "for another round, or leave out --batch-in to call the model."
        )


def show_runs(runs: Sequence[Run], output_format: str, *, is_sweep: bool) -> None:
    if output_format == "json":
        summaries = [
            {"folder": str(run.directory.path), "upper_bound": run.experiment.is_upper_bound}
            | run.summary.to_json()
            | {"unanswered": len(run.questions) - len(run.records)}
            for run in runs
        ]
        print_json({"runs": summaries} if is_sweep else summaries[0])
    elif all(len(run.records) == len(run.questions) for run in runs):
        if is_sweep:
            show_comparison([_to_saved_run(run) for run in runs])
        else:
            _show_run(runs[0])
    report_failures(runs)


def _to_saved_run(run: Run) -> SavedRun:
    return SavedRun(run.directory.path.name, run.directory.read_manifest(), run.records)


def report_failures(runs: Sequence[Run]) -> None:
    failed = [record for run in runs for record in run.records if record.retry]
    if failed:
        cause = next((record.error for record in failed if record.error), "A later call failed.")
        if len(failed) == sum(len(run.questions) for run in runs):
            raise ModelError(f"Every question failed. The first: {cause}")
        print_notice(
            f"{format_count(len(failed), 'question')} could not be asked in full, and the same "
            f"command tries again. The first: {format_message(cause)}"
        )


def _show_run(run: Run) -> None:
    summary = run.summary
    show_accuracy(summary.accuracy, summary.by_hardness, summary.gold_failures)
    print_notice(
        f"A question: {summary.compute_mean(summary.usage.calls):.2f} calls · "
        f"{summary.mean_tokens:,.0f} tokens · {summary.compute_mean(summary.seconds):.2f} s. "
        f"In all: {format_cost(summary.usage.cost)}. Predictions: {run.directory.predictions}"
    )
    if run.experiment.is_upper_bound:
        print_notice(UPPER_BOUND_NOTICE)
