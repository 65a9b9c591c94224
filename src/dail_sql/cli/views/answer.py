"""An answer as a table, CSV or JSON."""

import sys
from collections.abc import Sequence
from typing import Any
lazy import shutil

import click
lazy from rich.console import Console
lazy from rich.syntax import Syntax

from dail_sql.cli.views.console import (
    escape_control_characters,
    format_cost,
    format_count,
    print_json,
    print_notice,
    print_result,
)
from dail_sql.cli.views.explanation import explain_answer, show_explanation
from dail_sql.cli.views.messages import format_error, format_message
from dail_sql.output.csv import CsvExport, to_csv
from dail_sql.pipeline import Answer
from dail_sql.pipeline.strategies.confidence import PROBABLY_WRONG
lazy from dail_sql.cli.views.table import show_result


def show_answer(
    answer: Answer, output_format: str, *, explain: bool = False, export: CsvExport | None = None
) -> None:
    """With an `export`, write and close its file in place of `answer.rows`."""
    if output_format == "json":
        body = {**answer.to_json(), "error": answer.failure and format_error(answer.failure)}
        print_json(body | ({"explain": explain_answer(answer)} if explain else {}))
        return
    if explain:
        show_explanation(explain_answer(answer))
    if answer.dry_run:
        print_result(answer.prompt or "")
        cost = format_cost(answer.usage.cost, "about ")
        print_notice(f"\n{answer.usage.prompt_tokens:,} prompt tokens · {cost} · {answer.model}")
        for doubt in answer.doubts:
            print_notice(f"Warning: {doubt}.")
        return
    if answer.question and answer.sql:
        show_sql(answer.sql, err=output_format == "csv" or answer.failure is not None)
    if export:
        with export.file:
            shutil.copyfileobj(export.file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        _show_summary(answer, export.row_count)
    elif answer.columns is not None and answer.rows is not None:
        show_rows(answer.columns, answer.rows, output_format)
        _show_summary(answer, len(answer.rows))
    else:
        for doubt in answer.doubts:
            print_notice(f"Warning: {doubt}.")


def show_sql(sql: str, *, err: bool = False) -> None:
    text = escape_control_characters(sql.replace("\r\n", "\n"))
    if (sys.stderr if err else sys.stdout).isatty():
        highlighted = Syntax(text, "sql", theme="ansi_dark").highlight(text)
        Console(stderr=err).print(highlighted, soft_wrap=True)
    else:
        click.echo(f"{text}\n", err=err)


def show_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], output_format: str) -> None:
    if output_format == "csv":
        click.echo(to_csv(columns, rows).encode(errors="replace"), nl=False)
    else:
        show_result(columns, rows)


def _show_summary(answer: Answer, row_count: int) -> None:
    lines = [f"Fixed: {fix}" for fix in answer.fixes]
    for doubt in answer.doubts:  # Any other doubt may quote a MySQL name in backticks.
        text = format_message(doubt) if doubt.startswith(PROBABLY_WRONG) else doubt
        lines.append(f"Check this query: {text}.")
    if answer.assumption:
        lines.append(f"Assumed: {answer.assumption}")
    if answer.truncated:
        lines.append(
            f"Cut at {row_count:,} rows; there are more. Use --max-rows, or --format csv for all."
        )
    summary, usage = [format_count(row_count, "row")], answer.usage
    if usage.calls:
        calls = f" in {usage.calls} calls" if usage.calls > 1 else ""
        summary += [
            f"{usage.prompt_tokens:,} + {usage.completion_tokens:,} tokens{calls}",
            format_cost(usage.cost),
        ]
    if answer.saved:
        summary.append("a saved example, with no model call")
    if answer.confidence is not None:
        summary.append(f"confidence {answer.confidence:.0%}")
    elif answer.agreement:
        summary.append("{} of {} replies agree".format(*answer.agreement))
    summary += filter(None, [f"{answer.seconds:.2f} s", answer.model])
    print_notice("\n".join([*lines, " · ".join(summary)]))
