"""The routes under /api."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from typing import IO, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from dail_sql.errors import DailError, InputError
from dail_sql.knowledge.types import SavedExample
from dail_sql.pipeline import Answer, Dail, Turn
from dail_sql.pipeline.clarification import apply_clarification
from dail_sql.progress import report_step
from dail_sql.server.http import schemas
from dail_sql.server.http.serializers import (
    encode_json,
    get_http_status,
    serialize_answer,
    serialize_schema,
)
from dail_sql.server.worker_pool import QueueFullError, WorkerPool, WorkerPools

_JSON_LINES = "application/jsonl"
_CHUNK_BYTES = 2**18
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "model": schemas.ErrorResponse,
        "description": "An invalid or refused request. 429: the queue is full.",
    },
    502: {"model": schemas.ErrorResponse, "description": "The model failed."},
    503: {"model": schemas.ErrorResponse, "description": "The database is unreachable."},
}
_CONFLICT_RESPONSE: dict[int | str, dict[str, Any]] = {
    409: {"model": schemas.Conflict, "description": "The write conflicts with a saved example."}
}


def build_router(dail: Dail, pools: WorkerPools) -> APIRouter:
    router = APIRouter(prefix="/api", responses=_ERROR_RESPONSES)

    def answer_question(body: schemas.AskRequest) -> Answer:
        report_step("link")
        history = [Turn(turn.question, turn.sql) for turn in body.history]
        question = body.question
        if clarification := body.clarification:
            question = apply_clarification(question, clarification.question, clarification.reply)
        try:
            return dail.ask(question, history=history)
        except DailError as error:
            return Answer(body.question, failure=error)

    @router.post("/ask", response_model=schemas.Answer)
    async def ask(body: schemas.AskRequest, request: Request) -> Response:
        """Answer a question. A declined, refused or failed query gives 200 and an `error`."""
        return await _run_until_disconnect(
            request,
            pools.questions,
            lambda: _build_answer_response(answer_question(body), body.details),
        )

    @router.post(
        "/ask/stream", response_class=Response, responses={200: {"content": {_JSON_LINES: {}}}}
    )
    async def ask_with_progress(body: schemas.AskRequest) -> Response:
        """Stream JSON Lines: `{"step": ...}` as each step begins, then `{"answer": ...}`."""

        def encode_answer(answer: Answer) -> bytes:
            return _encode_line(answer=serialize_answer(answer, details=body.details))

        async def stream_lines() -> AsyncIterator[bytes]:
            try:
                async for event in pools.questions.stream_steps(
                    lambda: encode_answer(answer_question(body))
                ):
                    yield event if isinstance(event, bytes) else _encode_line(step=event)
            except QueueFullError as error:
                yield encode_answer(Answer(body.question, failure=error))

        pools.questions.check_capacity()
        return StreamingResponse(
            stream_lines(), media_type=_JSON_LINES, headers={"X-Accel-Buffering": "no"}
        )

    @router.post("/sql", response_model=schemas.Answer)
    async def run_sql(body: schemas.SqlRequest, request: Request) -> Response:
        """Run one read-only query, with the same guard and limits as a generated query."""
        return await _run_until_disconnect(
            request,
            pools.queries,
            lambda: _build_answer_response(
                dail.run_sql(body.sql, check=body.details), body.details
            ),
        )

    @router.post("/csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    async def export(body: schemas.Query, request: Request) -> Response:
        """Export all rows of a query as CSV."""
        csv_export = await _run_until_disconnect(
            request, pools.queries, lambda: dail.export_csv(body.sql)
        )
        headers = {"Content-Disposition": 'attachment; filename="result.csv"'}
        return _FileStreamResponse(csv_export.file, headers, "text/csv")

    @router.get("/schema")
    async def schema() -> schemas.Schema:
        """List the tables and columns that are not excluded."""
        return await pools.lookups.run(lambda: serialize_schema(dail.database.get_schema()))

    @router.get("/examples", response_model=list[schemas.Example])
    async def examples() -> Response:
        """List the saved examples, except those that name an excluded table or column."""
        visible = await pools.lookups.run(dail.visible_examples)
        records = [{"question": e.question, "sql": e.sql, "note": e.note} for e in visible]
        return Response(encode_json(records), media_type="application/json")

    @router.post("/examples", status_code=204, responses=_CONFLICT_RESPONSE)
    async def save_example(body: schemas.NewExample) -> None:
        """Save an example, replacing any with the same question. Its query must run."""
        await pools.queries.run(lambda: dail.add_example(**body.model_dump()))

    @router.post("/examples/edit", status_code=204, responses=_CONFLICT_RESPONSE)
    async def edit_example(body: schemas.ExampleEdit) -> None:
        """Atomically change the given fields of an example, if it still equals `expected`."""
        expected = SavedExample(**body.expected.model_dump())
        changes = body.model_dump(exclude={"expected"})
        await pools.queries.run(lambda: dail.edit_example(expected, **changes))

    @router.post("/examples/remove", status_code=204, responses=_CONFLICT_RESPONSE)
    async def remove_example(body: schemas.RemoveExampleRequest) -> None:
        """Remove the example with this question."""
        expected = body.expected and SavedExample(**body.expected.model_dump())
        if expected and expected.question != body.question:
            raise InputError(f"question must equal expected.question, got {body.question!r}.")
        await pools.lookups.run(lambda: dail.remove_example(expected or body.question))

    @router.get("/health")
    async def health() -> schemas.Health:
        """Check that the database responds. The model is not called."""

        def check_health() -> schemas.Health:
            dail.database.get_schema()
            if failure := dail.run_sql("SELECT 1").failure:
                raise failure
            loads = {"questions": pools.questions.load, "queries": pools.queries.load}
            return schemas.Health(status="ok", model=dail.model.name, **loads)

        return await pools.lookups.run(check_health)

    return router


class _FileStreamResponse(StreamingResponse):
    """Sends a whole file in chunks, and closes it even if the client disconnects."""

    def __init__(self, file: IO[bytes], headers: dict[str, str], media_type: str) -> None:
        headers = headers | {"Content-Length": str(file.seek(0, os.SEEK_END))}
        file.seek(0)
        super().__init__(iter(lambda: file.read(_CHUNK_BYTES), b""), 200, headers, media_type)
        self._file = file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file:
            await super().__call__(scope, receive, send)


def _encode_line(**event: object) -> bytes:
    return encode_json(event) + b"\n"


def _build_answer_response(answer: Answer, details: bool) -> Response:
    content = encode_json(serialize_answer(answer, details=details))
    return Response(content, get_http_status(answer.failure) or 200, media_type="application/json")


async def _run_until_disconnect[T](
    request: Request, pool: WorkerPool, function: Callable[[], T]
) -> T:
    """Run `function` in `pool`, and cancel it if the client disconnects."""
    task = asyncio.create_task(pool.run(function))
    disconnect = asyncio.ensure_future(request.receive())  # The only event after the body.
    try:
        await asyncio.wait((task, disconnect), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        disconnect.cancel()
