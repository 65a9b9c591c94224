"""`dail report`."""

from pathlib import Path

import click

from dail_sql.cli.errors import check_min_accuracy
from dail_sql.cli.options import PATH, fail_under_option, summary_format_option
from dail_sql.cli.views.console import print_json, print_notice
lazy from dail_sql.cache import write_text
lazy from dail_sql.cli.views.report import show_comparison
lazy from dail_sql.evaluation.report.comparison import load_runs
lazy from dail_sql.evaluation.report.html import render_report


@click.command()
@click.argument("directories", metavar="DIR...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out",
    type=PATH,
    metavar="FILE",
    help="The HTML file. Default: report.html, in DIR if there is only one.",
)
@click.option("--baseline", metavar="NAME", help="The run to compare with. Default: the first.")
@fail_under_option
@summary_format_option
def report(
    directories: tuple[Path, ...],
    out: Path | None,
    baseline: str | None,
    fail_under: float | None,
    output_format: str,
) -> None:
    """Compare runs, in a table and one HTML file.

    Each DIR is the directory of a run or of a sweep.
    """
    runs = load_runs(directories, baseline)
    path = out or (directories[0] if len(directories) == 1 else Path()) / "report.html"
    write_text(path.expanduser(), render_report(runs))
    if output_format == "json":
        print_json({"baseline": runs[0].name, "runs": [run.to_json(runs[0]) for run in runs]})
    else:
        show_comparison(runs)
    print_notice(f"Wrote {path}.")
    check_min_accuracy(fail_under, {run.name: run.summary.accuracy.ratio for run in runs})
