"""`dail pool`."""

from pathlib import Path

import click

from dail_sql.cli.errors import ErrorHandlingGroup
from dail_sql.cli.options import SPLITS, define_option
from dail_sql.cli.views.console import print_result
from dail_sql.errors import InputError
lazy from dail_sql.cli.views.pool import describe_pool
lazy from dail_sql.evaluation.datasets import open_dataset
lazy from dail_sql.evaluation.datasets.base import build_training_pool
lazy from dail_sql.examples.pairs import read_pairs
lazy from dail_sql.examples.pool_builder import build_pool


@click.group(cls=ErrorHandlingGroup)
def pool() -> None:
    """Build a pool of examples."""


@pool.command()
@click.argument("source")
@click.option("--out", required=True, metavar="PATH", help="The file to write, for --pool.")
@click.option("--split", type=SPLITS, default="train", help="Default: train.")
@click.option("--questions", metavar="FILE", help="Other questions over the same databases.")
@define_option("--values", "on|off", "off: read no stored value.", type=click.BOOL, default=True)
def build(source: str, out: str, split: str, questions: str | None, values: bool) -> None:
    """Link, skeletonise and index pairs of question and SQL.

    SOURCE is a directory in Spider's or BIRD's layout, or a file of pairs with no databases: JSON,
    JSON Lines, Parquet, or hf://datasets/OWNER/NAME/FILE.
    """
    if Path(source).expanduser().is_dir():
        dataset = open_dataset(source, split, questions=questions)
        new_pool = build_training_pool(dataset, link_values=values)
    elif questions:
        raise InputError(f"--questions needs a dataset directory, got {source!r}.")
    else:
        new_pool = build_pool(read_pairs(source))
    new_pool.save(out)
    print_result(f"Wrote {out}: {describe_pool(new_pool)}")
