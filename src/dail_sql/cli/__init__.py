"""The `dail` command. It parses options and shows results; the library does the rest."""

import atexit
import gc
import logging
import os
import sys

import click

from dail_sql.cli.commands.chat import chat
from dail_sql.cli.commands.examples import examples
from dail_sql.cli.commands.paper import paper
from dail_sql.cli.commands.pool import pool
from dail_sql.cli.commands.prompts import prompts
from dail_sql.cli.commands.query import ask, sql
from dail_sql.cli.commands.report import report
from dail_sql.cli.commands.run import run
from dail_sql.cli.commands.score import score
from dail_sql.cli.commands.serve import mcp, serve
from dail_sql.cli.commands.skeleton import skeleton
from dail_sql.cli.config import load_defaults
from dail_sql.cli.errors import ErrorHandlingGroup
from dail_sql.cli.views.messages import NoticeHandler

_DATABASE_COMMANDS = ask, sql, chat, examples, skeleton, pool
_BENCHMARK_COMMANDS = prompts, run, score, report, paper


@click.group(
    cls=ErrorHandlingGroup,
    commands=[*_DATABASE_COMMANDS, *_BENCHMARK_COMMANDS, serve, mcp],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="dail-sql")
@click.pass_context
def dail(context: click.Context) -> None:
    """Ask a database a question in plain language; get SQL and rows.

    \b
    Try: dail ask demo "Which five customers placed the most orders?"
    """
    context.default_map = load_defaults(dail)


def main() -> None:
    # Shortens start-up: OpenBLAS starts a busy-waiting thread per core when numpy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects come from imports and are never freed. Collecting them takes 0.4 s.
    gc.set_threshold(50_000)
    atexit.register(_skip_final_collection)
    logger = logging.getLogger("dail_sql")
    logger.addHandler(NoticeHandler(sys.stderr))
    logger.setLevel(logging.INFO)
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    # On Windows, click would expand a pattern such as --exclude "*secret*" to file names.
    dail(prog_name="dail", windows_expand_args=False)


def _skip_final_collection() -> None:
    # torch imports triton, which reports each of its uncollected objects as a leak.
    if "torch" not in sys.modules:
        gc.freeze()
