"""Parse a chat completion response: its replies, token usage and cost."""

import json
import re
from typing import Any

from dail_sql.errors import ModelError
from dail_sql.models.base import Completion, Reply, Request, ToolCall, Usage
from dail_sql.models.prices import estimate_cost
from dail_sql.models.tokens import count_tokens
from dail_sql.unicode import replace_surrogates

# Gemini appends a category ("content_filter: RECITATION"), and some proxies send it alone.
_ABORTED_FINISH_REASON = re.compile(
    r"content_filter|(network_)?error|abort|insufficient_system_resource"
    r"|safety|recitation|blocklist|prohibited_content|spii|sensitive|guardrail"
)
_REASONING_TAG = re.compile(r"</?(think|thinking|thought)>|\[/?think\]", re.I)


def parse_completion(
    body: dict[str, Any],
    model_name: str | None = None,
    request: Request | None = None,
    base_url: str | None = None,
) -> Completion:
    """Parse `body` and price it at list price. Missing usage is estimated from the text."""
    name = model_name or str(body.get("model", ""))
    choices = body.get("choices")
    if not isinstance(choices, list) or not choices:
        raise ModelError("The server's reply has no answer: 'choices' is missing.")
    replies = tuple(map(_parse_reply, choices))
    if all(map(_is_aborted, choices)):
        finish_reason = choices[0].get("finish_reason")
        raise ModelError(f"The server aborted the reply (finish_reason {finish_reason!r:.80}).")

    prompt_tokens = _get_usage_count(body, "prompt_tokens")
    output_tokens = _count_output_tokens(body) or sum(count_tokens(r.text, name) for r in replies)
    prompt_tokens = prompt_tokens or (count_tokens(join_messages(request), name) if request else 0)
    cached = min(_count_cache_reads(body), prompt_tokens)
    cache_writes = min(_count_cache_writes(body), prompt_tokens - cached)
    cost = None
    if prompt_tokens and not is_from_ollama(body):  # Ollama can alias a local model as gpt-4.
        cost = estimate_cost(name, prompt_tokens, output_tokens, cached, base_url, cache_writes)
    return Completion(replies, Usage(1, prompt_tokens, output_tokens, cost))


def join_messages(request: Request) -> str:
    return "\n".join(message.content for message in request.messages)


def is_from_ollama(body: dict[str, Any]) -> bool:
    return body.get("system_fingerprint") == "fp_ollama"


def count_processed_tokens(body: dict[str, Any]) -> int:
    """The prompt tokens that the server reports, cached or not; 0 if it reports none."""
    reported = _get_usage_count(body, "prompt_tokens")
    cached = _count_cache_reads(body) + _count_cache_writes(body)
    return reported + cached if cached > reported else reported  # Some count them separately.


def has_reasoning(body: dict[str, Any], completion: Completion) -> bool:
    """Whether the model spent output tokens on reasoning. `completion` is the parsed `body`."""
    messages = [choice["message"] for choice in body["choices"] if not _is_aborted(choice)]
    if (
        _get_usage_count(body, "completion_tokens_details", "reasoning_tokens")
        or any(message.get("reasoning_content") or message.get("reasoning") for message in messages)
        or any(_REASONING_TAG.search(reply.text) for reply in completion.replies)
    ):
        return True
    # Unreported reasoning: the limit was reached with under one visible character per token.
    visible_length = sum(len(reply.text) for reply in completion.replies)
    is_cut = any(reply.cut for reply in completion.replies)
    return is_cut and visible_length <= _count_output_tokens(body)


def _is_aborted(choice: Any) -> bool:
    return isinstance(choice, dict) and bool(
        choice.get("error")
        or _ABORTED_FINISH_REASON.match(str(choice.get("finish_reason")).lower())
    )


def _parse_reply(choice: Any) -> Reply:
    if _is_aborted(choice):
        return Reply("")  # A partial query can still parse, and return wrong rows.
    message = choice.get("message") if isinstance(choice, dict) else None
    if not isinstance(message, dict):
        raise ModelError("The server's reply has no answer: a choice has no 'message'.")
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(map(_get_part_text, content))
    if not isinstance(content, str):
        raise ModelError("The server's reply has no answer: its 'content' is not text.")
    is_cut = str(choice.get("finish_reason")).lower() in ("length", "max_tokens", "model_length")
    calls = message.get("tool_calls")
    tool_calls = tuple(map(_parse_tool_call, calls)) if isinstance(calls, list) else ()
    return Reply(replace_surrogates(content), is_cut, tool_calls)


def _parse_tool_call(call: Any) -> ToolCall:
    """Some servers return the arguments as an object, not as JSON text."""
    function = call.get("function") if isinstance(call, dict) else None
    name, arguments = map((function if isinstance(function, dict) else {}).get, ToolCall._fields)
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(replace_surrogates(str(name)), replace_surrogates(text))


def _get_part_text(part: Any) -> str:
    if isinstance(part, dict) and part.get("type") not in ("thinking", "reasoning"):
        part = part.get("text") or part.get("refusal")
    return part if isinstance(part, str) else ""


def _get_usage_count(body: dict[str, Any], *path: str) -> int:
    value = body.get("usage")
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0


def _count_output_tokens(body: dict[str, Any]) -> int:
    # Gemini bills for reasoning, but includes it only in the total.
    prompt_tokens = _get_usage_count(body, "prompt_tokens")
    remainder = _get_usage_count(body, "total_tokens") - prompt_tokens if prompt_tokens else 0
    return max(_get_usage_count(body, "completion_tokens"), remainder)


def _count_cache_reads(body: dict[str, Any]) -> int:
    standard = _get_usage_count(body, "prompt_tokens_details", "cached_tokens")
    return standard or _get_usage_count(body, "prompt_cache_hit_tokens")  # DeepSeek's field.


def _count_cache_writes(body: dict[str, Any]) -> int:
    standard = _get_usage_count(body, "prompt_tokens_details", "cache_write_tokens")
    return standard or _get_usage_count(body, "cache_creation_input_tokens")  # Anthropic's field.
