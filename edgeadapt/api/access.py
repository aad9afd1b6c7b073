"""Who may ask. This is health data, and any web page can send requests to localhost.

Without a token, only loopback names are answered, which defeats DNS rebinding. With one, every
request needs it. Either way a page from another origin is refused, unless the config lists it.
"""

import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edgeadapt.daemon.http_settings import is_loopback

TOKEN_COOKIE = "edgeadapt_token"
_COOKIE_LIFE_S = 90 * 24 * 3600
_NEEDS_NO_TOKEN = "/healthz"


class AccessControl:
    def __init__(self, app: ASGIApp, token: str | None, allowed_origins: Collection[str]) -> None:
        self._app = app
        self._token = token
        self._allowed_origins = allowed_origins
        framers = " ".join(["'self'", *allowed_origins])
        self._headers = {
            "x-content-type-options": "nosniff",
            "referrer-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "cache-control": "no-store",
            "content-security-policy": (
                "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
                f"base-uri 'none'; form-action 'self'; frame-ancestors {framers}"
            ),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        if refusal := self._refusal(connection):
            status, reason = refusal
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})
                return
            challenge = {"www-authenticate": "Bearer"} if status == 401 else {}
            response = JSONResponse({"detail": reason}, status, self._headers | challenge)
            await response(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(connection, MutableHeaders(scope=message))
            await send(message)

        await self._app(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> tuple[int, str] | None:
        headers = connection.headers
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if self._token is None and not _names_loopback(host):
            return 403, "Use localhost or 127.0.0.1. Other names need `http.token` in the config."
        own_origins = (f"http://{host}", f"https://{host}")
        if origin is not None and origin.lower() not in (*own_origins, *self._allowed_origins):
            return 403, "This page's origin is not in `http.allowed_origins` in the config."
        if self._token and connection.scope["path"] != _NEEDS_NO_TOKEN:
            scheme, _, bearer = headers.get("authorization", "").partition(" ")
            offered = (
                bearer.strip() if scheme.lower() == "bearer" else None,
                connection.query_params.get("token"),
                connection.cookies.get(TOKEN_COOKIE),
            )
            if not any(map(self._is_token, offered)):
                return 401, (
                    "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, add "
                    "?token=TOKEN to the address, or set EDGEADAPT_TOKEN for the commands."
                )
        return None

    def _is_token(self, offered: str | None) -> bool:
        if offered is None or self._token is None:
            return False
        return secrets.compare_digest(offered.encode(errors="replace"), self._token.encode())

    def _add_headers(self, connection: HTTPConnection, headers: MutableHeaders) -> None:
        for name, value in self._headers.items():
            headers.setdefault(name, value)
        # A phone is given the token once, in the address of a page, and then keeps it.
        is_page = headers.get("content-type", "").startswith("text/html")
        if is_page and self._is_token(connection.query_params.get("token")):
            attributes = f"Max-Age={_COOKIE_LIFE_S}; Path=/; HttpOnly; SameSite=Lax"
            headers.append("set-cookie", f"{TOKEN_COOKIE}={self._token}; {attributes}")


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
