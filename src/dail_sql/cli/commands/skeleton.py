"""`dail skeleton`."""

from contextlib import closing

import click

from dail_sql.cli.options import file_options
from dail_sql.errors import InputError
lazy from dail_sql.databases import FileOptions, open_database
lazy from dail_sql.schema import Schema
lazy from dail_sql.sql.parsing import check_size
lazy from dail_sql.sql.skeleton import Style, build_skeleton, compute_similarity


@click.command()
@click.argument("sql", required=False)
@click.option(
    "--style",
    type=click.Choice(["joins", "published"]),
    default="joins",
    help="Keep joins (default), or drop them as the paper does.",
)
@click.option("--db", metavar="DB", help="The query's database, for its dialect and names.")
@click.option(
    "--against", metavar="SQL", help="Print the similarity to this query's skeleton instead."
)
@file_options
def skeleton(
    sql: str | None,
    style: Style,
    db: str | None,
    against: str | None,
    files: FileOptions | None = None,
) -> None:
    """Print the skeleton of SQL, or of each line of standard input."""
    schema = Schema((), "sqlite")
    if db:
        with closing(open_database(db, files)) as database:
            schema = database.get_schema()

    def build_query_skeleton(query: str) -> str:
        check_size(query)
        return build_skeleton(query, style, names=schema.names, dialect=schema.dialect)

    if sql is not None and not sql.strip():
        raise InputError("The SQL is empty.")
    reference = None if against is None else build_query_skeleton(against)
    with click.open_file("-", encoding="utf-8-sig", errors="replace") as lines:
        for query in lines if sql is None else [sql]:
            result = build_query_skeleton(query)
            click.echo(
                result if reference is None else f"{compute_similarity(result, reference):.3f}"
            )
