"""Who may ask for what. This is health data, and any web page can send requests to localhost.

There are three kinds of token. The full one allows everything; the read-only one and a wearer's
allow only the routes listed here, so a new route is closed to them. With no full token in the
config, this machine has full access, but only under a loopback name, which defeats DNS rebinding.
A page from another origin is always refused, unless the config lists it.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edgeadapt.api.routes.pages import problem_response
from edgeadapt.daemon.http_settings import HttpSettings, is_loopback

Role = Literal["full", "read_only", "wearer"]

# Each is matched against "METHOD /path". Stronger roles come first.
_ALLOWED: dict[Role, re.Pattern[str]] = {
    "full": re.compile(r"(?s).*"),
    "read_only": re.compile(
        r"GET /(metrics|v1/(angle|activity|stream|ws|status|resources|history))"
    ),
    "wearer": re.compile(r"GET /(wear|static/.*)|\w+ /v1/wear(/.*)?"),
}
_NOT_ALLOWED: dict[Role, str] = {
    "read_only": "This token can only read metrics, readings, the status and the history.",
    "wearer": "This token opens only its wearer's page, /wear.",
}
_NEEDS_NO_TOKEN = "/healthz"
_COOKIES: dict[Role, str] = {"full": "edgeadapt_token", "wearer": "edgeadapt_wearer"}
_COOKIE_LIFE_S = 90 * 24 * 3600


@dataclass(frozen=True, slots=True)
class Grant:
    """What a request may do. Routes find it in `scope["auth"]`."""

    role: Role
    token: str = ""


class AccessControl:
    def __init__(
        self, app: ASGIApp, http: HttpSettings, is_wearers: Callable[[str], object]
    ) -> None:
        self._app = app
        full_token = http.read_token()
        self._is_token_of: dict[Role, Callable[[str], object]] = {
            "full": partial(_matches, full_token),
            "read_only": partial(_matches, http.read_token("read_only_token")),
            "wearer": is_wearers,
        }
        self._trusts_this_machine = full_token is None
        self._allowed_origins = http.allowed_origins
        framers = " ".join(["'self'", *http.allowed_origins])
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
        grant = scope["auth"] = self._grant(connection)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(connection, grant, MutableHeaders(scope=message))
            await send(message)

        refusal = self._refusal(connection, grant)
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (refusal or self._app)(scope, receive, send_with_headers)

    def _grant(self, connection: HTTPConnection) -> Grant | None:
        """A token that the request names decides. Otherwise the strongest of the rest does."""
        scheme, _, bearer = connection.headers.get("authorization", "").partition(" ")
        named = [
            bearer.strip() if scheme.lower() == "bearer" else "",
            connection.query_params.get("token", ""),
        ]
        kept = [each for name, each in connection.cookies.items() if name.startswith("edgeadapt_")]
        is_trusted = self._trusts_this_machine and _is_from_this_machine(connection)
        return self._strongest(named) or (Grant("full") if is_trusted else self._strongest(kept))

    def _strongest(self, offered: list[str]) -> Grant | None:
        for role in _ALLOWED:
            for token in filter(None, offered):
                if self._is_token_of[role](token):
                    return Grant(role, token)
        return None

    def _refusal(self, connection: HTTPConnection, grant: Grant | None) -> Response | None:
        headers, path = connection.headers, connection.scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        own_origins = (f"http://{host}", f"https://{host}")
        if origin is not None and origin.lower() not in (*own_origins, *self._allowed_origins):
            reason = "This page's origin is not in `http.allowed_origins` in the config."
            return problem_response(connection, 403, reason)
        if path == _NEEDS_NO_TOKEN:
            return None
        if grant is None:
            return self._ask_for_token(connection)
        if _ALLOWED[grant.role].fullmatch(f"{connection.scope.get('method', 'GET')} {path}"):
            return None
        if grant.role == "wearer" and path == "/":
            return RedirectResponse(f"wear?{connection.url.query}".rstrip("?"))
        return problem_response(connection, 403, _NOT_ALLOWED[grant.role])

    def _ask_for_token(self, connection: HTTPConnection) -> Response:
        if _ALLOWED["wearer"].fullmatch(f"GET {connection.scope['path']}"):
            reason = (
                "This link does not work, or no longer does. Scan the code that came with your "
                "sensor again, or ask the person who gave it to you for a new one."
            )
            return problem_response(connection, 401, reason)
        if self._trusts_this_machine:
            reason = "Use localhost or 127.0.0.1. Other names need `http.token` in the config."
            return problem_response(connection, 403, reason)
        reason = (
            "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, add "
            "?token=TOKEN to the address, or set EDGEADAPT_TOKEN for the commands."
        )
        return problem_response(connection, 401, reason, asks_for_token=True)

    def _add_headers(
        self, connection: HTTPConnection, grant: Grant | None, headers: MutableHeaders
    ) -> None:
        for name, value in self._headers.items():
            headers.setdefault(name, value)
        # A phone is given the token once, in the address of a page, and then keeps it.
        is_page = headers.get("content-type", "").startswith("text/html")
        is_given = grant is not None and grant.token == connection.query_params.get("token")
        if grant and is_page and is_given and grant.token and grant.role in _COOKIES:
            # Plain HTTP may not overwrite a Secure cookie, so each scheme has its own.
            suffix, secure = ("_tls", "; Secure") if connection.url.is_secure else ("", "")
            attributes = f"Max-Age={_COOKIE_LIFE_S}; Path=/; HttpOnly; SameSite=Lax{secure}"
            cookie = f"{_COOKIES[grant.role]}{suffix}={grant.token}; {attributes}"
            headers.append("set-cookie", cookie)


def _matches(token: str | None, offered: str) -> bool:
    if token is None:
        return False
    return secrets.compare_digest(offered.encode(errors="replace"), token.encode())


def _is_from_this_machine(connection: HTTPConnection) -> bool:
    try:
        name = urlsplit(f"//{connection.headers.get('host', '')}").hostname or ""
    except ValueError:
        return False
    return bool(connection.client and is_loopback(connection.client.host) and is_loopback(name))
