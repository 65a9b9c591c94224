"""An HTTP client for one endpoint, with retries, error classification and secret redaction."""

import json
import logging
import os
import random
import re
import threading
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

lazy import httpx2
lazy import openai

from dail_sql.errors import InputError, ModelError, ModelUnavailable
from dail_sql.models.openai import error_bodies
from dail_sql.models.openai.capabilities import rejects_field
from dail_sql.progress import check_cancelled

OPENAI_URL = "https://api.openai.com/v1"
REPLY_TIMEOUT = 180.0
CONNECT_TIMEOUT = 4.0
MAX_RETRIES = 4
INITIAL_RETRY_DELAY = 0.5
MAX_TOTAL_RETRY_DELAY = 60.0

_INVALID_KEY = re.compile(r"(invalid|incorrect|valid).api.key|api.key.(not valid|invalid)", re.I)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit|funds)|credit balance|arrearage", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|model.{0,80} not (exist|found)", re.I
)
_CONTENT_BLOCKED = re.compile(
    r"moderation|flagged_input|input was flagged|content.(policy|filter)|guardrail|refusal"
    r"|request blocked:|prohibited_content",
    re.I,
)
# The quotes are escaped where a gateway relays the upstream body as a string.
_RETRY_DELAY = re.compile(r'"retryDelay\\?":\s*\\?"(\d+(?:\.\d+)?)s')

logger = logging.getLogger("dail_sql")


class RequestRejectedError(ModelError):
    """The server rejected this request for `reason`. It may accept different fields."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class _TransientError(ModelError):
    """A retry may succeed. `delay` is the server's Retry-After value, in seconds."""

    def __init__(self, message: str, delay: float | None = None) -> None:
        super().__init__(message)
        self.delay = delay


class _ConnectionError(_TransientError):
    """The connection failed. It is retried only once."""


class Endpoint:
    def __init__(self, base_url: str | None, api_key: str | None, timeout: float | None) -> None:
        parts = _parse_url(base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)
        self._api_key = (api_key or os.environ.get("OPENAI_API_KEY") or "").strip()
        if timeout is not None and not 0 < timeout < float("inf"):
            raise InputError(f"The model's timeout must be positive and finite, got {timeout!r}.")
        self._timeout = timeout or REPLY_TIMEOUT
        host = parts.netloc.rpartition("@")[2]
        self.url = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
        """Without credentials or query string, so it is safe to log."""
        self._query = dict(parse_qsl(parts.query))
        self._headers: dict[str, str] = {}
        self._secrets = {self._api_key, *self._query.values()}
        if parts.username or parts.password:
            password = unquote(parts.password or "")
            credentials = b64encode(f"{unquote(parts.username or '')}:{password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {credentials}"
            self._secrets |= {credentials, password, parts.password or parts.username or ""}
        self._client: openai.OpenAI | None = None
        self._lock = threading.Lock()

    def create_completion(self, body: dict[str, Any]) -> dict[str, Any]:
        retry_count, total_delay = 0, 0.0
        while True:
            try:
                return self._post(body)
            except _TransientError as error:
                if retry_count and isinstance(error, _ConnectionError):
                    raise ModelUnavailable(str(error)) from None
                if retry_count == MAX_RETRIES:
                    raise ModelError(f"{error} (Tried {retry_count + 1} times.)") from None
                backoff = INITIAL_RETRY_DELAY * 2**retry_count * random.uniform(0.75, 1)
                delay = backoff if error.delay is None else error.delay
                if total_delay + delay > MAX_TOTAL_RETRY_DELAY:
                    raise ModelError(f"{error} (Try again in {delay:,.0f} s.)") from None
                logger.log(logging.INFO if delay > 2 else logging.DEBUG, "%s Retrying.", error)
            time.sleep(delay)
            check_cancelled()
            retry_count, total_delay = retry_count + 1, total_delay + delay

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        # Bytes skip the SDK's typed models. Its errors may contain secrets, so none is chained.
        try:
            content = self._get_client().post("/chat/completions", cast_to=bytes, body=body)
        except openai.APIStatusError as error:
            reply = error.response
            raise self._classify_error(body, reply.status_code, reply.text, reply.headers) from None
        except openai.APIConnectionError as error:
            raise self._build_connection_error(error.__cause__ or error) from None
        response = error_bodies.try_parse_json(content)
        if not isinstance(response, dict):
            raise ModelError(f"The reply from {self.url} is not JSON. Check `base_url`.")
        if embedded_error := error_bodies.find_embedded_error(response):
            raise self._classify_error(body, *embedded_error)
        return response

    def _get_client(self) -> openai.OpenAI:
        with self._lock:
            if self._client is None:
                if not self._api_key and self.url == OPENAI_URL:
                    raise ModelUnavailable(
                        "There is no API key. Set OPENAI_API_KEY, set `base_url` to another "
                        "server, or omit `model` to use the embedded model."
                    )
                if not (self._api_key.isascii() and self._api_key.isprintable()):
                    raise ModelUnavailable("The API key contains a non-ASCII or control character.")
                connect_timeout = min(CONNECT_TIMEOUT, self._timeout)
                self._client = openai.OpenAI(
                    base_url=self.url,
                    api_key=self._api_key or "none",  # The SDK requires a key.
                    default_headers=self._headers,
                    default_query=self._query,
                    max_retries=0,  # The SDK ignores Gemini's delay, and retries quota errors.
                    timeout=openai.Timeout(self._timeout, connect=connect_timeout),
                )
            return self._client

    def _build_connection_error(self, cause: BaseException) -> ModelError:
        detail = self._redact_secrets(str(cause))
        message = f"Can't reach {self.url} ({detail}). Is the server running at that address?"
        if isinstance(cause, httpx2.ConnectTimeout):
            return ModelUnavailable(message)
        if isinstance(cause, httpx2.ConnectError | httpx2.ProxyError):
            return _ConnectionError(message)
        if isinstance(cause, httpx2.TimeoutException):
            # The server may still generate and bill the reply, so do not retry.
            return ModelError(f"{self.url} timed out: no reply in {self._timeout:g} s.")
        return _TransientError(f"{self.url} closed the connection during its reply ({detail}).")

    def _classify_error(
        self, body: dict[str, Any], status: int, text: str, headers: Mapping[str, str] | None = None
    ) -> ModelError:
        reason = self._redact_secrets(error_bodies.extract_error_message(text))
        summary = f"HTTP {status}: {reason}" if reason else f"HTTP {status}"
        # First, because this body quotes the prompt, which could match any pattern below.
        if status == 403 and _CONTENT_BLOCKED.search(text):
            return ModelError(f"The content filter at {self.url} blocked this request ({summary}).")
        if status == 402 or _NO_CREDIT.search(text):
            return ModelUnavailable(f"{self.url} reports no quota or credit ({summary}).")
        if status in (401, 403) or (status == 400 and _INVALID_KEY.search(text)):
            problem = "refused the API key" if self._api_key else "needs an API key"
            return ModelUnavailable(f"{self.url} {problem}; check OPENAI_API_KEY ({summary}).")
        # llama.cpp rejects a role or tools with HTTP 500, and OpenRouter rejects tools with 404.
        is_field_error = rejects_field(body, reason)
        if (status in (404, 405) and not is_field_error) or (
            status == 400 and _NO_MODEL.search(text)
        ):
            problem = f"has no model '{body['model']}'; check `model` and `base_url`"
            return ModelUnavailable(f"{self.url} {problem} ({summary}).")
        if status in (408, 409, 429) or (status >= 500 and not is_field_error):
            delay = _parse_retry_delay(headers or {}, text)
            return _TransientError(f"{self.url} failed ({summary}).", delay)
        return RequestRejectedError(f"{self.url} rejected the request ({summary}).", reason)

    def _redact_secrets(self, text: str) -> str:
        for secret in sorted(filter(None, self._secrets), key=len, reverse=True):
            # A placeholder key such as "x" must not match inside other words.
            template = r"(?<!\w){}(?!\w)" if len(secret) < 6 else "{}"
            for variant in (secret, json.dumps(secret)[1:-1]):
                text = re.sub(template.format(re.escape(variant)), "***", text)
        # OpenAI echoes the first and last characters of an invalid key, around asterisks.
        words = ("***" if "***" in word else word for word in text.split())
        return "".join(filter(str.isprintable, " ".join(words)[:400])).rstrip(".")


def _parse_url(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    # Do not quote the URL: if it does not parse, its password cannot be redacted.
    raise InputError("`base_url` must look like http://localhost:11434/v1 or https://HOST/v1.")


def _parse_retry_delay(headers: Mapping[str, str], text: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(match[1]) if (match := _RETRY_DELAY.search(text)) else None
