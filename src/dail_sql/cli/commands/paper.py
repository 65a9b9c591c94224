"""`dail paper`: the published scripts, with their own flags and files."""

from pathlib import Path
from typing import Any
lazy import shutil

import click

from dail_sql.cli.errors import ErrorHandlingGroup
from dail_sql.cli.options import PATH, base_url_option, concurrency_option, define_option
from dail_sql.cli.views.console import format_cost, format_count, print_notice, show_progress
lazy from dail_sql.cli.views.pool import describe_pool
lazy from dail_sql.cli.views.prompts import build_prompts_with_progress, show_prompt_metrics
lazy from dail_sql.cli.views.run import report_failures
lazy from dail_sql.evaluation.paper import results
lazy from dail_sql.evaluation.paper.questions import QuestionFlags, load_paper_pool
lazy from dail_sql.evaluation.paper.results import QuestionsFile, write_results
lazy from dail_sql.evaluation.runner.jsonl import write_json
lazy from dail_sql.evaluation.runner.run import open_runs
lazy from dail_sql.models import open_model
lazy from dail_sql.pipeline.stages import TYPICAL_ANSWER_TOKENS

_COUNT = click.IntRange(min=0)
_data_dir_option = click.option("--data_dir", metavar="DIR", help="Default: in dataset/.")


@click.group(cls=ErrorHandlingGroup, context_settings={"show_default": True})
def paper() -> None:
    """The published scripts, with their own flags and files."""


@paper.command()
@click.option("--data_type", type=click.Choice(["spider", "bird"]), default="spider")
@_data_dir_option
def preprocess(data_type: str, data_dir: str | None) -> None:
    """As data_preprocess.py: link and index the training split."""
    click.echo(describe_pool(load_paper_pool(data_type, data_dir, rebuild=True)))


@paper.command()
@click.option("--data_type", type=click.Choice(["spider", "realistic", "bird"]), default="spider")
@click.option("--split", type=click.Choice(["train", "test"]), default="test", help="test is dev.")
@click.option("--k_shot", type=_COUNT, default=0)
@click.option("--prompt_repr", default="SQL")
@click.option("--example_type", default="QA")
@click.option("--selector_type", default="EUCDISQUESTIONMASK")
@click.option("--max_seq_len", type=_COUNT, default=2048)
@click.option("--max_ans_len", type=_COUNT, default=200)
@click.option("--tokenizer", default="gpt-3.5-turbo", help="A model's name, or local:ID_OR_PATH.")
@click.option("--scope_factor", type=_COUNT, default=100)
@click.option("--pre_test_result", metavar="FILE", help="Drafts, one a line.")
@_data_dir_option
@define_option("--embedder", "NAME", "ngrams, or another sentence-transformers model.")
def generate_question(**options: Any) -> None:
    """As generate_question.py: write the prompts to questions.json."""
    flags = QuestionFlags(**options)
    experiment = flags.build_experiment()
    prompt_records = build_prompts_with_progress(experiment, experiment.dataset.questions)
    write_json(flags.path, flags.build_document(prompt_records))
    show_prompt_metrics({"": (experiment, prompt_records)}, "table")
    print_notice(f"Wrote {flags.path}.")


@paper.command()
@click.option("--question", type=PATH, required=True, help="The directory of questions.json.")
@click.option("--model", "model_name", default="gpt-3.5-turbo")
@click.option("--openai_api_key", help="OPENAI_API_KEY keeps it out of the process list.")
@click.option("--n", "votes", type=int, default=5, help="Samples to vote among.")
@click.option("--temperature", type=float, default=0.0)
@click.option("--db_dir", type=PATH, help="Default: those that the prompts were made from.")
@click.option("--start_index", type=_COUNT, default=0)
@click.option("--end_index", type=_COUNT)
@click.option("--mini_index_path", type=PATH, help="A JSON list of positions.")
@click.option("--max_ans_len", "max_answer_tokens", type=int, help="Default: the prompts' own.")
@click.option("--openai_group_id", "--batch_size", hidden=True, expose_value=False)
@base_url_option
@concurrency_option
def ask_llm(
    question: Path,
    model_name: str,
    openai_api_key: str | None,
    db_dir: Path | None,
    start_index: int,
    end_index: int | None,
    mini_index_path: Path | None,
    base_url: str | None,
    concurrency: int,
    **recipe_changes: Any,
) -> None:
    """As ask_llm.py: send the prompts, and write one query a line."""
    questions_file = QuestionsFile.read(question)
    questions = questions_file.select(mini_index_path, start_index, end_index)
    model = open_model(model_name, base_url=base_url, api_key=openai_api_key)
    experiment = questions_file.build_experiment(model, db_dir, **recipe_changes)
    run_directory = questions_file.get_run_directory(experiment, questions)
    with open_runs({run_directory: experiment}, list(dict.fromkeys(questions))) as (run,):
        if pending_count := len(run.pending):
            token_count = sum(
                model.count_tokens(questions_file.prompts[q.position]) for q in run.pending
            )
            unit_cost = model.estimate_cost(
                token_count // pending_count, TYPICAL_ANSWER_TOKENS * experiment.recipe.votes
            )
            cost = format_cost(unit_cost and unit_cost * pending_count, "about ")
            question_count = format_count(pending_count, "question")
            print_notice(f"{question_count} to ask · {token_count:,} prompt tokens · {cost}")
        with show_progress(pending_count) as advance:
            run.answer_pending(concurrency, lambda _: advance(""))
        report_failures([run])
        predictions = {record.position: record.prediction for record in run.records}
        path = questions_file.get_results_path(model_name, mini=mini_index_path is not None)
        write_results(path, [predictions[q.position] for q in questions], start_index)
    if not run.pending:
        shutil.rmtree(run_directory)
    print_notice(f"Wrote {path}.")


@paper.command()
@click.option("--dail_output", type=PATH, required=True, help="The results of ask-llm.")
@click.option("--bird_dev", type=PATH, default="dataset/bird/dev/dev.json")
def to_bird_output(dail_output: Path, bird_dev: Path) -> None:
    """As to_bird_output.py: write the results as BIRD's JSON."""
    print_notice(f"Wrote {results.convert_to_bird_json(dail_output, bird_dev)}.")
