"""`dail serve` and `dail mcp`."""

import logging
from contextlib import ExitStack
from typing import Any

import click

from dail_sql.cli.options import combine_options, dail_options, define_option
from dail_sql.errors import import_extra
lazy from dail_sql.pipeline import Dail
lazy from dail_sql.server.http.app import build_web_app
lazy from dail_sql.server.mcp.tools import HTTP_PATH, build_mcp_app, build_mcp_server
lazy from dail_sql.server.middleware import check_token
lazy from dail_sql.server.serve import run_server, warm_up

_address_options = combine_options(
    define_option(
        "--host",
        "ADDRESS",
        "The address to bind (127.0.0.1). A non-loopback address requires a token.",
        default="127.0.0.1",
    ),
    define_option(
        "--port",
        "N",
        "The port (8000). 0 selects a free one.",
        type=click.IntRange(0, 65_535),
        default=8000,
    ),
    define_option(
        "--token", "SECRET", "The bearer token. DAIL_TOKEN keeps it out of the process list."
    ),
)


@click.command()
@click.argument("database", metavar="DB")
@_address_options
@dail_options
def serve(database: str, host: str, port: int, token: str | None, **options: Any) -> None:
    """Serve a web page and an HTTP API. DB is a file, a URL, or demo."""
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "server", "dail serve")
    check_token(host, token)  # Fail before opening the database, which can be slow.
    with Dail(database, **options) as dail:
        warm_up(dail)
        run_server(build_web_app(dail), host, port, token)


@click.command()
@click.argument("database", metavar="DB")
@click.option("--http", is_flag=True, help="Use streamable HTTP, not standard input and output.")
@_address_options
@dail_options
def mcp(database: str, http: bool, host: str, port: int, token: str | None, **options: Any) -> None:
    """Serve an agent over the Model Context Protocol."""
    for module in ("mcp", "uvicorn"):
        import_extra(module, "server", "dail mcp")
    if http:
        check_token(host, token)
    logging.getLogger("dail_sql").propagate = False  # The SDK's handler would repeat each notice.
    with ExitStack() as stack:
        dail = context_dail = stack.enter_context(Dail(database, **options))
        if dail.model.capabilities.on_device:
            # The `context` tool serves a larger model, and must not download the local one.
            context_options: dict[str, Any] = options | {"model": "agent", "draft_model": None}
            context_dail = stack.enter_context(Dail(database, **context_options))
        warm_up(context_dail)
        server = build_mcp_server(dail, context_dail)
        if http:
            run_server(build_mcp_app(server), host, port, token, HTTP_PATH)
        else:
            server.run("stdio")
