"""A model behind an OpenAI-compatible chat completions endpoint."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dail_sql.models import prices
from dail_sql.models.base import (
    Completion,
    Message,
    ModelCapabilities,
    PromptTooLongError,
    Reply,
    Request,
    Tool,
    Usage,
)
from dail_sql.models.openai import responses
from dail_sql.models.openai.capabilities import (
    MIN_OUTPUT_TOKENS,
    ServerCapabilities,
    adapt_capabilities,
    guess_capabilities,
    is_context_window_error,
)
from dail_sql.models.openai.client import Endpoint, RequestRejectedError
from dail_sql.models.openai.truncation import (
    estimate_window,
    find_window,
    has_dropped_messages,
    was_truncated,
)
from dail_sql.models.tokens import count_tokens

INITIAL_OUTPUT_TOKENS = 1024
"""The first limit for a model that does not reason. Rate limits count the requested tokens."""
MAX_OUTPUT_TOKENS = 8192
"""The limit for a reasoning model, and for the retry of a truncated reply."""

_MAX_ADAPTATIONS = 10


def get_output_limits(
    request: Request, server: ServerCapabilities, max_tokens: int
) -> tuple[int, int]:
    """Return the output limit of the first call, and of the retry of a truncated reply.

    They are equal if there is no retry. An explicit `request.max_tokens` is never raised.
    """
    if request.max_tokens:
        return request.max_tokens, request.max_tokens
    first_limit = max_tokens if server.is_reasoning else min(INITIAL_OUTPUT_TOKENS, max_tokens)
    return first_limit, max_tokens


def build_request_body(
    model_name: str, request: Request, server: ServerCapabilities | None = None
) -> dict[str, Any]:
    server = server or guess_capabilities(model_name)
    limit = request.max_tokens
    if not limit:
        window = prices.get_context_window(model_name)
        limit, _ = get_output_limits(request, server, _get_max_output_tokens(window))
    messages = request.messages
    if not server.accepts_system_role:
        messages = _merge_system_messages(messages)
    body: dict[str, Any] = {
        "model": model_name,
        "messages": [message._asdict() for message in messages],
        server.limit_field: min(limit, server.max_output_tokens or limit),
    }
    if server.accepts_temperature:
        body["temperature"] = request.temperature
    samples = min(request.samples, server.max_samples or request.samples)
    if samples > 1 and (request.temperature or server.accepts_greedy_samples):
        body["n"] = samples
    if request.tools and server.accepts_tools:  # No `tool_choice`: not every server has it.
        body["tools"] = list(map(_serialize_tool, request.tools))
    return body


class RemoteModel:
    # Constant, so that a request and its replay key do not depend on what a server has rejected.
    capabilities = ModelCapabilities(tools=True)

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name = name
        self._endpoint = endpoint
        # Some reasoning models accept a temperature, which only a request can determine.
        self._server = replace(guess_capabilities(name), accepts_temperature=True)
        self._recent_prompts: deque[str] = deque(maxlen=16)

    @property
    def window(self) -> int | None:
        return self._server.window or prices.get_context_window(self.name, self._endpoint.url)

    @property
    def answer_tokens(self) -> int:
        limit = _get_max_output_tokens(self.window)
        return min(limit, self._server.max_output_tokens or limit)

    def count_tokens(self, text: str) -> int:
        return count_tokens(text, self.name)

    def estimate_cost(self, prompt_tokens: int, completion_tokens: int) -> float | None:
        base_url = self._endpoint.url
        return prices.estimate_cost(self.name, prompt_tokens, completion_tokens, base_url=base_url)

    def complete(self, request: Request) -> Completion:
        limit, retry_limit = get_output_limits(request, self._server, self.answer_tokens)
        try:
            first, sent_limit = self._collect_samples(replace(request, max_tokens=limit))
        except RequestRejectedError as rejection:
            if not is_context_window_error(rejection.reason):
                raise
            self._lower_window(request, self._server.window)
            raise PromptTooLongError(str(rejection)) from None
        finished = tuple(reply for reply in first.replies if not reply.cut)
        truncated_count = len(first.replies) - len(finished)
        # A server that rejected the first limit would reject a higher one.
        if not truncated_count or sent_limit < limit or retry_limit <= limit:
            return first
        try:
            retry = replace(request, max_tokens=retry_limit, samples=truncated_count)
            second, _ = self._collect_samples(retry, min_tokens=limit + 1)
        except RequestRejectedError:
            return first
        return Completion(finished + second.replies, first.usage + second.usage)

    def _collect_samples(self, request: Request, min_tokens: int = 1) -> tuple[Completion, int]:
        """Return `request.samples` replies, and the output limit that the server accepted."""
        replies: tuple[Reply, ...] = ()
        usage, sent_limit = Usage(), 0
        # Many servers return fewer choices than `n`, sometimes silently.
        while (missing_count := request.samples - len(replies)) > 0:
            remaining = replace(request, samples=missing_count)
            response, sent_limit = self._send_request(remaining, min_tokens)
            completion = responses.parse_completion(
                response, self.name, request, self._endpoint.url
            )
            self._check_truncation(request, response, usage + completion.usage)
            if not self._server.is_reasoning and responses.has_reasoning(response, completion):
                self._server = replace(self._server, is_reasoning=True)
            replies += completion.replies[:missing_count]
            usage += completion.usage
        return Completion(replies, usage), sent_limit

    def _send_request(self, request: Request, min_tokens: int) -> tuple[dict[str, Any], int]:
        """Adapt `request` until the server accepts it, and save the inferred capabilities.

        Returns the response and its output limit, which is not lowered below `min_tokens`.
        """
        server = initial = self._server
        limit = request.max_tokens or self.answer_tokens
        rejected_bodies: list[dict[str, Any]] = []
        body = build_request_body(self.name, replace(request, max_tokens=limit), server)
        while True:
            try:
                response = self._endpoint.create_completion(body)
            except RequestRejectedError as rejection:
                rejected_bodies.append(body)
                server = adapt_capabilities(server, body, rejection.reason)
                if is_context_window_error(rejection.reason):
                    new_limit = min(limit // 2, _get_max_output_tokens(server.window))
                    limit = min(limit, max(new_limit, MIN_OUTPUT_TOKENS))
                    if server.window:  # Save it even if this request fails.
                        self._server = replace(self._server, window=server.window)
                body = build_request_body(self.name, replace(request, max_tokens=limit), server)
                is_too_low = body[server.limit_field] < min_tokens
                if is_too_low or body in rejected_bodies or len(rejected_bodies) > _MAX_ADAPTATIONS:
                    raise
            else:
                if server != initial:
                    self._server = server
                return response, body[server.limit_field]

    def _check_truncation(self, request: Request, response: dict[str, Any], usage: Usage) -> None:
        prompt = responses.join_messages(request)
        reported = responses.count_processed_tokens(response)
        is_ollama = responses.is_from_ollama(response)
        if was_truncated(prompt, reported, self._recent_prompts.copy(), is_ollama) or (
            is_ollama and has_dropped_messages(request.messages, reported)
        ):
            self._lower_window(request, find_window(reported))
            raise PromptTooLongError(
                f"The server truncated the prompt: it read {reported:,} of about "
                f"{self.count_tokens(prompt):,} tokens. Raise its context window (for Ollama, "
                "OLLAMA_CONTEXT_LENGTH) or lower `max_prompt_tokens`.",
                usage,
            )
        self._recent_prompts.append(prompt)

    def _lower_window(self, request: Request, stated_window: int | None) -> None:
        prompt_tokens = self.count_tokens(responses.join_messages(request))
        if window := estimate_window(prompt_tokens, stated_window):
            self._server = replace(self._server, window=min(window, self.window or window))


def _serialize_tool(tool: Tool) -> dict[str, Any]:
    properties = {name: {"type": "string", "description": text} for name, text in tool.parameters}
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": tool.name, "description": tool.description, "parameters": schema}
    return {"type": "function", "function": function}


def _get_max_output_tokens(window: int | None) -> int:
    return min(MAX_OUTPUT_TOKENS, window // 4) if window else MAX_OUTPUT_TOKENS


def _merge_system_messages(messages: Sequence[Message]) -> tuple[Message, ...]:
    """Move the text of the system messages to the start of the first user message."""
    texts = [message.content for message in messages if message.role == "system"]
    others = [message for message in messages if message.role != "system"]
    if others and others[0].role == "user":
        texts.append(others.pop(0).content)
    return Message("user", "\n\n".join(texts)), *others
