"""`dail ask` and `dail sql`."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from dail_sql.cli.errors import EXIT_FAILURE, AnswerCommand, exit_with_error, get_exit_status
from dail_sql.cli.options import dail_options, explain_option, format_option, query_options
from dail_sql.cli.views.console import print_notice
from dail_sql.cli.views.messages import format_error
from dail_sql.errors import DailError
lazy from dail_sql.cli.views.answer import show_answer
lazy from dail_sql.output.csv import CsvExport
lazy from dail_sql.pipeline import Answer, Dail
lazy from dail_sql.workers.pool import prestart_worker


@click.command(cls=AnswerCommand)
@click.argument("database", metavar="DB")
@click.argument("question")
@format_option
@click.option(
    "--dry-run", is_flag=True, help="Show the prompt, its tokens and cost; call no model."
)
@explain_option
@dail_options
def ask(
    database: str, question: str, output_format: str, dry_run: bool, explain: bool, **options: Any
) -> None:
    """Answer a question with SQL and rows. DB is a file, a URL, or demo."""

    def get_answer(dail: Dail) -> Answer:
        answer = dail.dry_run(question) if dry_run else dail.ask(question)
        is_interactive = output_format != "json" and sys.stdin.isatty() and sys.stderr.isatty()
        while answer.clarification and is_interactive:
            print_notice(str(answer.error))
            answer = dail.ask(answer.clarify(click.prompt("Your reply", err=True)))
        return answer

    _run_and_show(database, question, output_format, options, get_answer, explain)


@click.command(cls=AnswerCommand)
@click.argument("database", metavar="DB")
@click.argument("statement", metavar="SQL")
@format_option
@query_options
def sql(database: str, statement: str, output_format: str, **options: Any) -> None:
    """Run one query, through the same guard and limits."""

    def get_answer(dail: Dail) -> Answer:
        return Answer(None, statement) if output_format == "csv" else dail.run_sql(statement)

    _run_and_show(database, None, output_format, options, get_answer)


def _run_and_show(
    database: str,
    question: str | None,
    output_format: str,
    options: dict[str, Any],
    get_answer: Callable[[Dail], Answer],
    explain: bool = False,
) -> None:
    export = None
    try:
        prestart_worker(database)
        with Dail(database, **options) as dail:
            if options.get("knowledge") and (path := dail.knowledge_path) and not path.exists():
                print_notice(f"There is no knowledge file at {path} yet.")
            answer = get_answer(dail)
            lacks_rows = not answer.failure and (answer.rows is None or answer.truncated)
            if output_format == "csv" and answer.sql is not None and lacks_rows:
                answer, export = _export_all_rows(dail, answer, answer.sql)
    except DailError as error:
        answer = Answer(question, failure=error)
    show_answer(answer, output_format, explain=explain, export=export)
    if answer.clarification:
        print_notice(
            f"{answer.error}\nAsk again with your reply in the question, or use dail chat."
        )
        sys.exit(EXIT_FAILURE)
    if answer.failure:
        exit_with_error(format_error(answer.failure), get_exit_status(answer.failure))


def _export_all_rows(dail: Dail, answer: Answer, sql: str) -> tuple[Answer, CsvExport | None]:
    """Stream the result of `sql`, in place of the truncated rows that `answer` may have."""
    start_time = time.perf_counter()
    answer = replace(answer, columns=None, rows=None, truncated=False)
    try:
        export = dail.export_csv(sql)
    except DailError as error:
        return replace(answer, failure=error), None
    return replace(answer, seconds=answer.seconds + time.perf_counter() - start_time), export
