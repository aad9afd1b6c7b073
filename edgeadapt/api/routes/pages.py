"""The pages: the dashboard, the wearer's, the API's reference, and a refusal. All work offline."""

from html import escape
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.requests import HTTPConnection
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse

from edgeadapt.errors import NotFound

STATIC = Path(__file__).resolve().parent.parent / "static"
# Not from `mimetypes`, whose answers vary by machine; a browser refuses a module of a wrong type.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ASSETS = {
    path.relative_to(STATIC).as_posix(): path
    for path in STATIC.rglob("*")
    if path.suffix in _MEDIA_TYPES
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def dashboard() -> FileResponse:
    return FileResponse(STATIC / "index.html", media_type="text/html")


@router.get("/wear")
async def wearers_page() -> FileResponse:
    return FileResponse(STATIC / "wear.html", media_type="text/html")


@router.get("/secure")
async def dashboard_over_https(request: Request) -> RedirectResponse:
    if "https" not in request.app.state.urls:
        raise NotFound(
            "A phone gives its movement only to a secure page. Add `https: true` under `http:` in "
            "the daemon's config, restart the daemon, and open this address again."
        )
    port = urlsplit(request.app.state.urls["https"]).port
    return RedirectResponse(request.url.replace(scheme="https", port=port, path="/"))


@router.get("/docs")
async def reference() -> FileResponse:
    return FileResponse(STATIC / "docs.html", media_type="text/html")


@router.get("/static/{name:path}")
async def asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise NotFound("The dashboard has no such file. Reload the page.")
    return FileResponse(_ASSETS[name], media_type=_MEDIA_TYPES[_ASSETS[name].suffix])


def problem_response(
    connection: HTTPConnection, status: int, reason: str, asks_for_token: bool = False, **more: Any
) -> Response:
    """JSON for a program, and a page that says what to do for a person who opened the address."""
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    if "text/html" not in connection.headers.get("accept", ""):
        return JSONResponse({"detail": reason, **more}, status, headers)
    page = Template((STATIC / "problem.html").read_text()).substitute(
        kind="token" if asks_for_token else "link" if status == 401 else "reason",
        reason=escape(reason.replace("`", "")),
        home="../" * (connection.scope["path"].count("/") - 1) or "./",
    )
    return HTMLResponse(page, status, headers)
