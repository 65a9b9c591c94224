"""Write requests to OpenAI Batch files and read their results, instead of calling a model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dail_sql.errors import DailError, InputError, ModelError
from dail_sql.evaluation.runner.completion_log import (
    TRUNCATED_SUFFIX,
    CompletionLog,
    TimedCompletion,
)
from dail_sql.evaluation.runner.jsonl import write_json_lines
from dail_sql.models import Completion, Model, Request
from dail_sql.models.openai.capabilities import guess_capabilities, is_tool_error
from dail_sql.models.openai.model import build_request_body, get_output_limits
from dail_sql.models.openai.responses import parse_completion
from dail_sql.readers.records import read_records

_BATCH_PRICE_RATIO = 0.5
_MAX_REQUESTS = 50_000
_RETRY_SUFFIX = "-retry"


class CallDeferred(DailError):
    """The question needs a completion that is not available yet."""


class Batch:
    def __init__(self, results: Sequence[Path] = ()) -> None:
        self.pending_requests: dict[str, dict[str, Any]] = {}
        self.failed: set[str] = set()
        self._rejects_tools = False
        self.results: dict[str, dict[str, Any]] = {}
        for record in (record for path in results for record in read_records(path)):
            key, response = record.get_text("custom_id"), record.fields.get("response")
            if not key or not record.fields.keys() & {"response", "error"}:
                raise InputError(
                    f"{record.location} is not a Batch result: it needs a custom_id and a response."
                )
            body = response.get("body") if isinstance(response, dict) else None
            if isinstance(body, dict) and body.get("choices"):
                self.results[key] = body
            else:
                self.failed.add(key)
                self._rejects_tools |= is_tool_error(str([body, record.fields.get("error")]))

    def complete(self, model: Model, request: Request, key: str, log: CompletionLog) -> Completion:
        """Raise `CallDeferred` if a request must go into the next file.

        A truncated result is saved in `log`, and requested again with a higher output limit.
        """
        limit, retry_limit = get_output_limits(
            request, guess_capabilities(model.name), model.answer_tokens
        )
        if key + TRUNCATED_SUFFIX in log:
            first = log.get(key + TRUNCATED_SUFFIX).completion
        else:
            first = self._get_result(model, replace(request, max_tokens=limit), key)
            if retry_limit <= limit or not any(reply.cut for reply in first.replies):
                return first
            log.save(key + TRUNCATED_SUFFIX, TimedCompletion(first, 0.0))
        finished = tuple(reply for reply in first.replies if not reply.cut)
        retry = replace(request, max_tokens=retry_limit, samples=request.samples - len(finished))
        second = self._get_result(model, retry, key + _RETRY_SUFFIX)
        return replace(second, replies=finished + second.replies)

    def find_unused_results(self, saved_keys: Iterable[str]) -> set[str]:
        """The `custom_id` of each result that matches no saved or pending request."""
        known = {
            key.removesuffix(TRUNCATED_SUFFIX) for key in (*saved_keys, *self.pending_requests)
        }
        return {
            key for key in self.results if known.isdisjoint({key, key.removesuffix(_RETRY_SUFFIX)})
        }

    def _get_result(self, model: Model, request: Request, key: str) -> Completion:
        if key in self.results:
            try:
                completion = parse_completion(self.results[key], model.name, request)
            except ModelError:
                self.failed.add(key)
            else:
                cost = completion.usage.cost
                usage = replace(completion.usage, cost=cost and cost * _BATCH_PRICE_RATIO)
                return Completion(completion.replies[: request.samples], usage)
        server = replace(guess_capabilities(model.name), accepts_tools=not self._rejects_tools)
        self.pending_requests[key] = build_request_body(model.name, request, server)
        raise CallDeferred

    def write(self, path: Path) -> int:
        """Write up to `_MAX_REQUESTS` for one model, as the API requires. Return the count."""
        model = next(iter(self.pending_requests.values()), {}).get("model")
        lines = [
            {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}
            for key, body in self.pending_requests.items()
            if body["model"] == model
        ][:_MAX_REQUESTS]
        write_json_lines(path, lines)
        return len(lines)
