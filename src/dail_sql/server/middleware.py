"""Access control: the checks that every request passes before its body is read."""

import re
from asyncio import CancelledError
from dataclasses import dataclass
from ipaddress import ip_address
from secrets import compare_digest

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dail_sql.errors import InputError
from dail_sql.limits import MAX_REQUEST_BYTES
from dail_sql.unicode import replace_surrogates

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_HOST_HEADER = re.compile(r"(?:\[(?P<v6>[\da-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
_STATIC_PATH = re.compile(r"/(page/[\w-]+\.\w+)?")


def is_loopback(host: str) -> bool:
    """
    >>> is_loopback("::1"), is_loopback("localhost.example.com"), is_loopback("0.0.0.0")
    (True, False, False)
    """
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_token(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(
            f"`host={host!r}` is not a loopback address, so it requires a token. Set "
            "DAIL_TOKEN to a secret, such as the output of: openssl rand -hex 16"
        )
    if token is not None and not re.fullmatch(r"[!-~]{16,}", token):
        raise InputError("`token` must have at least 16 ASCII characters and no spaces.")


@dataclass(frozen=True, repr=False)
class AccessMiddleware:
    """With a `token`, any Host is accepted: a DNS-rebinding page does not have the token."""

    app: ASGIApp
    token: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return

        has_response_started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_response_started
            if message["type"] == "http.response.start":
                has_response_started = True
                message["headers"] = [*message.get("headers", ()), *_SECURITY_HEADERS]
            await send(message)

        app = self._check_request(scope["path"], Headers(scope=scope)) or self.app
        try:
            await app(scope, receive, send_with_headers)
        except CancelledError:  # uvicorn is stopping, and would send a 500 and log a traceback.
            if not has_response_started:
                response = build_error_response(503, "The server is stopping.")
                await response(scope, receive, send_with_headers)

    def _check_request(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        match = _HOST_HEADER.fullmatch(host)
        if not (match and (self.token or is_loopback(match["v6"] or match["name"]))):
            return build_error_response(403, "Without a token, the Host must be loopback.")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return build_error_response(403, "Cross-origin requests are not allowed.")
        if self.token and not _STATIC_PATH.fullmatch(path):  # Static files hold no data.
            scheme, _, token = headers.get("authorization", "").partition(" ")
            is_bearer = scheme.lower() == "bearer"
            if not (is_bearer and compare_digest(token.encode(), self.token.encode())):
                message = "Send the server's token as Authorization: Bearer TOKEN."
                return build_error_response(401, message, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return build_error_response(
                413, f"The request exceeds {MAX_REQUEST_BYTES // 10**6} MB."
            )
        return None


def build_error_response(
    status: int, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"error": replace_surrogates(message)}, status, headers)
