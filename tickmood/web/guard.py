"""Who may ask, and how much: the checks that every request passes first."""

import ipaddress
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tickmood.web.limits import MAX_BODY_BYTES

# These hold no data, so probes need no token and other sites may link to the dashboard.
PUBLIC_PATHS = frozenset({"/", "/ping", "/health", "/ready", "/openapi.json"})

_TOO_LARGE = f"The body is over {MAX_BODY_BYTES >> 20} MiB; send smaller batches."
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, reason = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            app = JSONResponse({"error": reason}, status, challenge)
        await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1, and a browser then calls that one origin.
        if self._token is None and not is_loopback(_without_port(host)):
            return 403, "Without a token, ask for localhost or 127.0.0.1; see TICKMOOD_API__TOKEN."
        if path in PUBLIC_PATHS or path.startswith("/static/"):
            return None
        if _from_another_origin(headers, host):
            return 403, "Pages on other origins may not use this API; call it from a program."
        if self._token is not None:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            matches = compare_digest(offered.strip().encode(), self._token.encode())
            if scheme.lower() != "bearer" or not matches:
                return 401, "The token is missing or wrong; send Authorization: Bearer TOKEN."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def _without_port(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


def _from_another_origin(headers: Headers, host: str) -> bool:
    # The browser's own verdict still holds behind a proxy that rewrites Host.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != host
