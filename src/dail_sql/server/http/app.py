"""The web application: the API, the page, and the exception handlers."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from dail_sql.errors import DailError
from dail_sql.knowledge.conflicts import ExampleConflict
from dail_sql.limits import MAX_REQUEST_BYTES
from dail_sql.pipeline import Dail
from dail_sql.server.http.routes import build_router
from dail_sql.server.http.serializers import encode_json, get_http_status
from dail_sql.server.middleware import build_error_response
from dail_sql.server.worker_pool import QueueFullError, WorkerPools

_PAGE_DIRECTORY = Path(__file__).parent.with_name("page")


def build_web_app(dail: Dail, pools: WorkerPools | None = None) -> FastAPI:
    """Build the application without access control: `run_server` adds `AccessMiddleware`."""
    app = FastAPI(
        title="DAIL-SQL",
        summary="Ask a database a question in plain language; get SQL and rows.",
        version=version("dail-sql"),
        docs_url=None,  # Both viewers load from a CDN.
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            DailError: _handle_dail_error,
            ExampleConflict: _handle_conflict,
            RequestValidationError: _handle_validation_error,
            HTTPException: _handle_http_error,
            ClientDisconnect: _handle_disconnect,
        },
    )
    pools = pools or WorkerPools.sized(dail.model.capabilities.max_concurrency)
    app.include_router(build_router(dail, pools))
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may map it to text/plain.
    app.mount("/page", StaticFiles(directory=_PAGE_DIRECTORY))

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return FileResponse(_PAGE_DIRECTORY / "index.html")

    return app


async def _handle_dail_error(_: Request, error: DailError) -> Response:
    headers = {"Retry-After": "1"} if isinstance(error, QueueFullError) else None
    return build_error_response(get_http_status(error) or 400, str(error), headers)


async def _handle_conflict(_: Request, error: ExampleConflict) -> Response:
    current = error.current and error.current._asdict()
    body = {"error": str(error), "reason": error.reason, "current": current}
    return Response(encode_json(body), 409, media_type="application/json")


async def _handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    first_error = error.errors()[0]
    if first_error["type"] == "json_invalid" or len(first_error["loc"]) < 2:
        return build_error_response(
            400, "The body must be a JSON object, sent as application/json."
        )
    field = ".".join(map(str, first_error["loc"][1:]))
    return build_error_response(400, f"{field[:100]}: {first_error['msg']}.")


async def _handle_http_error(_: Request, error: HTTPException) -> Response:
    return build_error_response(error.status_code, f"{error.detail}.", dict(error.headers or {}))


async def _handle_disconnect(_: Request, __: ClientDisconnect) -> Response:
    return Response(status_code=499)  # The client has closed the connection.
