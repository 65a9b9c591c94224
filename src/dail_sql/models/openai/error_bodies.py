"""Parse the error in a response body, whose schema differs between providers."""

import json
import re
from typing import Any

_TRANSIENT_FINISH_REASONS = ("error", "network_error", "insufficient_system_resource")
_TRANSIENT_ERROR = re.compile(
    r"rate.?limit|overloaded|unavailable|server.error|internal|timeout|timed out|provider returned"
)


def try_parse_json(content: str | bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError, RecursionError:
        return None


def extract_error_message(text: str) -> str:
    """Return the error's message, followed by the upstream provider's if a gateway relays one."""
    error = _unwrap_error(text)
    message = _get_message(error) or text
    metadata = error.get("metadata") if isinstance(error, dict) else None
    if not isinstance(metadata, dict):
        return message
    # OpenRouter's own message is only "Provider returned error".
    if raw := metadata.get("raw"):
        raw_text = raw if isinstance(raw, str) else json.dumps(raw)
        message += f": {_get_message(_unwrap_error(raw_text)) or raw_text}"
    if provider := metadata.get("provider_name"):
        message += f" [{provider}]"
    return message


def find_embedded_error(response: dict[str, Any]) -> tuple[int, str] | None:
    """Return the equivalent HTTP status and error body if a 200 `response` reports a failure.

    A gateway sends its status line before the upstream provider has finished.
    """
    error, choices = response.get("error"), response.get("choices")
    if not (isinstance(choices, list) and choices):
        if not error:
            return None
        default_status = 502 if _TRANSIENT_ERROR.search(json.dumps(error).lower()) else 400
    elif all(_has_failed(choice, error) for choice in choices):
        finish_reason = choices[0].get("finish_reason")
        error = choices[0].get("error") or error or f"The reply ended with '{finish_reason}'"
        default_status = 502
    else:
        return None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    status = int(code) if re.fullmatch(r"[45][0-9]{2}", code) else default_status
    return status, json.dumps({"error": error})


def _has_failed(choice: Any, response_error: Any) -> bool:
    if not isinstance(choice, dict):
        return False
    if choice.get("error") or choice.get("finish_reason") in _TRANSIENT_FINISH_REASONS:
        return True
    return bool(response_error) and not choice.get("finish_reason")


def _unwrap_error(text: str) -> Any:
    error = try_parse_json(text)
    if isinstance(error, list) and error:
        error = error[0]
    return error.get("error", error) if isinstance(error, dict) else error


def _get_message(error: Any) -> str | None:
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        param = error.get("param")
        return f"'{param}': {message}" if param and f"'{param}'" not in message else message
    return error if isinstance(error, str) else None
