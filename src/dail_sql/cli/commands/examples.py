"""`dail examples`."""

import sys
from dataclasses import asdict
from typing import Any

import click

from dail_sql.cli.errors import EXIT_FAILURE, ErrorHandlingGroup
from dail_sql.cli.options import (
    combine_options,
    format_option,
    knowledge_option,
    query_options,
    summary_format_option,
)
from dail_sql.cli.views.console import format_count, print_json, print_notice, print_result
lazy from dail_sql.cli.views.answer import show_rows
lazy from dail_sql.cli.views.examples import format_example, report_replaced, save_example
lazy from dail_sql.knowledge.store import read_knowledge
lazy from dail_sql.pipeline import Dail

_database_argument = click.argument("database", metavar="DB")
_example_options = combine_options(knowledge_option, query_options)


@click.group(cls=ErrorHandlingGroup)
def examples() -> None:
    """Manage the saved examples of a database."""


@examples.command()
@_database_argument
@click.argument("question")
@click.argument("statement", metavar="SQL")
@click.option("--note", metavar="TEXT", help='Shown to the model with the example. "" clears it.')
@_example_options
def add(database: str, question: str, statement: str, note: str | None, **options: Any) -> None:
    """Save an example, if its SQL runs. The same question gets the new SQL."""
    with Dail(database, **options) as dail:
        save_example(dail, question, statement, note)


@examples.command("list")
@_database_argument
@format_option
@_example_options
def list_examples(database: str, output_format: str, **options: Any) -> None:
    """Show the saved examples."""
    with Dail(database, **options) as dail:
        saved_examples = dail.examples()
        if output_format == "json":
            print_json([example._asdict() for example in saved_examples])
        elif output_format == "csv":
            show_rows(("question", "sql", "note"), saved_examples, output_format)
        else:
            for example in saved_examples:
                print_result(format_example(example) + "\n")
        print_notice(f"{format_count(len(saved_examples), 'example')} in {dail.knowledge_path}.")


@examples.command()
@_database_argument
@click.argument("question")
@_example_options
def remove(database: str, question: str, **options: Any) -> None:
    """Remove the example that has this question."""
    with Dail(database, **options) as dail:
        dail.remove_example(question)
        print_notice(f"Removed from {dail.knowledge_path}.")


@examples.command("import")
@_database_argument
@click.argument("file")
@summary_format_option
@_example_options
def import_examples(database: str, file: str, output_format: str, **options: Any) -> None:
    """Save the examples, descriptions or notes in a file.

    FILE is CSV, xlsx, JSON, JSON Lines, YAML, SQL with each question in a comment, Vanna's
    training data, or a directory such as BIRD's database_description. Valid rows are saved even if
    others are rejected, and the exit status is then 1.
    """
    with Dail(database, **options) as dail:
        result = dail.import_examples(file, options.get("files"))
        for previous in result.replaced:
            report_replaced(dail, previous)
    omitted = {"skipped": result.skipped, "rejected": result.rejected}
    if output_format == "json":
        records = omitted | {"replaced": result.replaced}
        print_json(asdict(result) | {k: [r._asdict() for r in v] for k, v in records.items()})
    else:
        for verdict, rows in omitted.items():
            for location, reason in rows:
                print_notice(f"{location} is {verdict}. {reason}")
    counts = {"description": result.descriptions, "note": result.notes}
    imported = [format_count(result.examples, "example")]
    imported += [format_count(count, noun) for noun, count in counts.items() if count]
    summary = f"Imported {', '.join(imported)} into {dail.knowledge_path}."
    if result.rejected:
        print_notice(f"{summary} Rejected {format_count(len(result.rejected), 'row')}.")
        sys.exit(EXIT_FAILURE)
    print_notice(summary)


@examples.command()
@_database_argument
@click.argument("file")
@_example_options
def export(database: str, file: str, **options: Any) -> None:
    """Write the examples to a .csv, .json, .jsonl or .sql file."""
    with Dail(database, **options) as dail:
        print_notice(f"Wrote {format_count(dail.export_examples(file), 'example')} to {file}.")


@examples.command()
@_database_argument
@summary_format_option
@_example_options
def check(database: str, output_format: str, **options: Any) -> None:
    """Validate the knowledge file against the database. Exits with 1 on any problem."""
    with Dail(database, **options) as dail:
        if options["knowledge"]:  # Raises if the file does not exist.
            read_knowledge(options["knowledge"])
        issues, example_count = dail.check_examples(), len(dail.examples())
    if output_format == "json":
        print_json({"examples": example_count, "problems": [issue._asdict() for issue in issues]})
    else:
        for line, subject, reason in issues:
            print_result(f"{dail.knowledge_path}, line {line}: {subject}\n    {reason}")
    print_notice(
        f"Checked {format_count(example_count, 'example')}: {format_count(len(issues), 'problem')}."
    )
    if issues:
        sys.exit(EXIT_FAILURE)
