"""Progress and metrics of prompts that are built without a model call."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from dail_sql.cli.views.console import (
    format_cost,
    format_count,
    print_json,
    print_notice,
    show_progress,
)
from dail_sql.cli.views.messages import format_message
from dail_sql.cli.views.table import show_table
from dail_sql.evaluation.datasets.base import Question
from dail_sql.evaluation.experiment import UPPER_BOUND_NOTICE, Experiment, raise_if_all_failed
from dail_sql.evaluation.scoring.prompt_metrics import (
    PromptMetrics,
    PromptRecord,
    build_prompt_records,
)

_FIRST_PASS_NOTICE = (
    "These are the first call's prompts; the cost is for both calls. "
    "--drafts FILE shows the second's."
)
_METRICS = {
    "Questions": ("questions", ",d"),
    "Examples in a prompt": ("mean_examples", ".1f"),
    "Example quality": ("example_quality", ".3f"),
    "Best example's similarity": ("best_example_similarity", ".3f"),
    "Gold's skeleton shown": ("gold_skeleton_shown", ".1%"),
    "Pattern similarity": ("pattern_similarity", ".3f"),
    "Prompt tokens (cl100k)": ("mean_prompt_tokens", ",.0f"),
}


def build_prompts_with_progress(
    experiment: Experiment, questions: Sequence[Question]
) -> list[PromptRecord]:
    records = []
    with show_progress(len(questions)) as advance:
        for record in build_prompt_records(experiment, questions):
            records.append(record)
            advance("prompts")
    raise_if_all_failed([record.answer for record in records])
    return records


def show_prompt_metrics(
    results: Mapping[str, tuple[Experiment, list[PromptRecord]]], output_format: str
) -> None:
    """`results` is keyed by recipe name. Without a sweep, the only key is the empty string."""
    metrics = {name: PromptMetrics.from_records(records) for name, (_, records) in results.items()}
    headings = [*_METRICS, "Estimated cost"]
    if output_format == "json":
        summaries = [
            asdict(metrics[name])
            | {"name": name, "first_pass": e.writes_drafts, "upper_bound": e.is_upper_bound}
            for name, (e, _) in results.items()
        ]
        print_json(summaries[0] if "" in results else {"recipes": summaries})
    elif "" in results:
        rows = list(zip(headings, _format_metrics(metrics[""]), strict=True))
        show_table(("", results[""][0].model.name), rows)
    else:
        show_table(
            ("Recipe", *headings), [(name, *_format_metrics(m)) for name, m in metrics.items()]
        )
    for name, (experiment, records) in results.items():
        for notice in _build_notices(experiment, records):
            print_notice(f"{name}: {notice}" if name else notice)


def _format_metrics(metrics: PromptMetrics) -> list[str]:
    values = ((getattr(metrics, field), format_spec) for field, format_spec in _METRICS.values())
    cells = ["-" if value is None else format(value, format_spec) for value, format_spec in values]
    return [*cells, format_cost(metrics.cost)]


def _build_notices(experiment: Experiment, records: Sequence[PromptRecord]) -> list[str]:
    notices = [_FIRST_PASS_NOTICE] if experiment.writes_drafts else []
    if experiment.is_upper_bound:
        notices.append(UPPER_BOUND_NOTICE)
    if errors := [record.answer.error for record in records if record.answer.error]:
        question_count = format_count(len(errors), "question")
        notices.append(f"No prompt for {question_count}. The first: {format_message(errors[0])}")
    return notices
