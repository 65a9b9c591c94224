"""Serve an ASGI application behind `AccessMiddleware`."""

import gc
import logging
import socket
import threading
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from dail_sql.errors import DailError, InputError
from dail_sql.pipeline import Dail
from dail_sql.server.middleware import AccessMiddleware, check_token

log = logging.getLogger("dail_sql")


def run_server(app: ASGIApp, host: str, port: int, token: str | None, path: str = "") -> None:
    """Serve `app` until the process is interrupted. `port` 0 selects a free port."""
    check_token(host, token)
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Can't listen on {host}, port {port}: {error.strerror}. Try another `port` or `host`."
        ) from None
    # asyncio sets this only on sockets that it creates. Without it, each response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    config = uvicorn.Config(
        AccessMiddleware(app, token),
        log_level="warning",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    url_host = f"[{host}]" if is_ipv6 else host
    log.info("Listening at http://%s:%d%s", url_host, listener.getsockname()[1], path)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def warm_up(dail: Dail) -> None:
    """Load the value index and the example pool in the background, before the first question."""

    def load_caches() -> None:
        try:
            dail.dry_run("How many are there?")
        except DailError as error:
            log.warning("%s", error)
        gc.freeze()  # Otherwise each full collection traverses the tokenizer, pool and modules.

    threading.Thread(target=load_caches, daemon=True).start()
