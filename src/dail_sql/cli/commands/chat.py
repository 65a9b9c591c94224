"""`dail chat`."""

from typing import Any

import click

from dail_sql.cli.options import dail_options, explain_option, format_option
lazy from dail_sql.cli.repl import Chat
lazy from dail_sql.pipeline import Dail


@click.command()
@click.argument("database", metavar="DB")
@format_option
@explain_option
@dail_options
def chat(database: str, output_format: str, explain: bool, **options: Any) -> None:
    """Have a conversation, with follow-up questions. DB is a file, a URL, or demo."""
    if output_format == "csv":
        options["max_rows"] = None
    with Dail(database, **options) as dail:
        Chat(dail, output_format, explain).run()
