"""Infer the request fields that an OpenAI-compatible server supports from its errors."""

import re
from dataclasses import dataclass, replace
from typing import Any

MIN_OUTPUT_TOKENS = 256
"""The output limit is not lowered below this: if it still fails, the prompt is too long."""

_OPENAI_REASONING_MODEL = re.compile(r"gpt-[5-9]|o\d")
_REASONING_MODEL = re.compile(
    r"(?:^|/)(?:gpt-(?:[5-9]|oss)|o\d|gemini-(?:2\.5|[3-9])|grok-(?:3-mini|[4-9])|qwq|magistral)"
    r"|deepseek-r\d|(?<!non-)reason|thinking"
)
_SYSTEM_ROLE_ERROR = re.compile(
    r"system['\"`]? (?:role|message|prompt|instruction)|(?:role|support|got)\W{1,4}system"
    r"|developer instruction|roles must alternate|only user\b.{0,30} roles"
)
_TOOL_ERROR = re.compile(r"(?<![a-z])tools?(?![a-z])|function.?call|\bfunctions\b")
_CONTEXT_ERROR = re.compile(
    r"context.(length|window|size|limit)|max_model_len|max_new_tokens|input token count"
    r"|(prompt|input|request( body| entity)?)( is)? too (long|large)"
    r"|maximum (model|prompt|input|allowed) length|reduce the length of"
)
_WINDOW_SIZE = re.compile(
    r"(?:(?:context|model|prompt) (?:length|window|size)(?: is| of)?(?: only)?"
    r"|tokens allowed|tokens >|max size:) \(?(\d{3,})"
)
_OUTPUT_LIMIT_ERROR = re.compile(r"max_?(completion_|output_?)?tokens")
_UNKNOWN_FIELD = re.compile(
    r"unsupported|not supported|unknown|unrecogni[sz]ed|unexpected|extra|not permitted|instead"
)
_N_ERROR = re.compile(r"(?<![\w\\])n(?!\w)|n_cmpl|candidate|best_of|choices|completion choice")
_UPPER_BOUND = re.compile(
    r"(?:\[1, ?|value <= |at most |less than or equal to |between 1 and |> )(\d+)"
)


@dataclass(frozen=True)
class ServerCapabilities:
    limit_field: str = "max_tokens"
    """Ollama silently ignores the newer name, while OpenAI returns an error if it requires it."""
    accepts_temperature: bool = True
    max_samples: int | None = None
    accepts_greedy_samples: bool = True
    max_output_tokens: int | None = None
    window: int | None = None
    accepts_system_role: bool = True
    accepts_tools: bool = True
    is_reasoning: bool = False
    """Reasoning tokens count toward the output limit, so requests start at the highest one."""


def guess_capabilities(model_name: str) -> ServerCapabilities:
    """Infer capabilities from `model_name` alone, for the first request or a batch file."""
    if _OPENAI_REASONING_MODEL.match(model_name):
        return ServerCapabilities(
            "max_completion_tokens",
            accepts_temperature=False,
            accepts_system_role=not model_name.startswith(("o1-mini", "o1-preview")),
            is_reasoning=True,
        )
    return ServerCapabilities(is_reasoning=bool(_REASONING_MODEL.search(model_name.lower())))


def _rejects_system_role(body: dict[str, Any], reason: str) -> bool:
    has_system_message = any(message["role"] == "system" for message in body["messages"])
    return has_system_message and bool(_SYSTEM_ROLE_ERROR.search(reason.lower()))


def is_tool_error(reason: str) -> bool:
    """OpenRouter's context window error also counts the tokens "of tool input"."""
    return bool(_TOOL_ERROR.search(reason.lower())) and not is_context_window_error(reason)


def rejects_field(body: dict[str, Any], reason: str) -> bool:
    """Whether `reason` names the tools or the system message of `body`."""
    return ("tools" in body and is_tool_error(reason)) or _rejects_system_role(body, reason)


def is_context_window_error(reason: str) -> bool:
    return bool(_CONTEXT_ERROR.search(reason.lower()))


def adapt_capabilities(
    current: ServerCapabilities, body: dict[str, Any], reason: str
) -> ServerCapabilities:
    """Return capabilities that avoid the `reason` for which `body` was rejected, or `current`."""
    reason = reason.lower()
    if is_context_window_error(reason):
        match = _WINDOW_SIZE.search(reason)
        return replace(current, window=int(match[1])) if match else current
    if "tools" in body and is_tool_error(reason):
        return replace(current, accepts_tools=False)
    if _rejects_system_role(body, reason):
        return replace(current, accepts_system_role=False)
    if _OUTPUT_LIMIT_ERROR.search(reason):
        if _UNKNOWN_FIELD.search(reason) and not _UPPER_BOUND.search(reason):
            other_field = "max_completion_tokens" if "max_tokens" in body else "max_tokens"
            return replace(current, limit_field=other_field)
        limit = body[current.limit_field]
        new_limit = _parse_upper_bound(reason, below=limit) or max(limit // 2, MIN_OUTPUT_TOKENS)
        return replace(current, max_output_tokens=new_limit) if new_limit < limit else current
    if "n" in body and _N_ERROR.search(reason):
        if body.get("temperature") == 0 and re.search("greedy|temperature", reason):
            return replace(current, accepts_greedy_samples=False)
        return replace(current, max_samples=_parse_upper_bound(reason, below=body["n"]) or 1)
    if "temperature" in body and "temperature" in reason:
        return replace(current, accepts_temperature=False)
    # Some servers do not name the rejected field, and these two are the least supported.
    if "tools" in body:
        return replace(current, accepts_tools=False)
    return replace(current, max_samples=1) if "n" in body else current


def _parse_upper_bound(reason: str, below: int) -> int | None:
    return next((n for n in map(int, _UPPER_BOUND.findall(reason)) if 0 < n < below), None)
