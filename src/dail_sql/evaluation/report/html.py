"""One HTML file that compares runs. It has no external resources or scripts."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from dail_sql.evaluation.report.comparison import SavedRun
from dail_sql.evaluation.report.plots import Axis, position_labels
from dail_sql.evaluation.runner.run_directory import flatten_manifest
from dail_sql.evaluation.scoring.metrics import sort_levels

_TEMPLATE = Path(__file__).with_name("report.html")
_LABEL_PIXELS = 19


def render_report(runs: Sequence[SavedRun]) -> str:
    """The first run is the baseline."""
    summaries = [run.summary for run in runs]
    bounds = [bound * 100 for summary in summaries for bound in summary.accuracy.interval]
    tokens = Axis.from_range(
        0, max(10, *(summary.mean_tokens * 1.05 for summary in summaries)), 52, 1_000
    )
    percent = Axis.from_range(min(bounds), max(bounds), 290, 14)
    points = [
        (tokens.to_pixel(s.mean_tokens), percent.to_pixel(s.accuracy.ratio * 100))
        for s in summaries
    ]

    settings = [flatten_manifest(run.manifest) for run in runs]
    values = {key: [flat.get(key) for flat in settings] for key in settings[0] if key != "format"}
    differing = {key: row for key, row in values.items() if row.count(row[0]) < len(row)}

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(_TEMPLATE.read_text("utf-8")).render(
        runs=runs,
        datasets=list(dict.fromkeys(run.manifest["dataset"]["name"] for run in runs)),
        levels=sort_levels(level for summary in summaries for level in summary.by_hardness),
        tokens=tokens,
        percent=percent,
        points=points,
        labels=position_labels(points, _LABEL_PIXELS),
        differing=differing,
        common={key: row[0] for key, row in values.items() if key not in differing},
    )
