"""The dashboard and the API's reference page. Neither needs the internet."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, Response

from edgeadapt.errors import NotFound

_FOLDER = Path(__file__).resolve().parent.parent / "static"
# Not from `mimetypes`, whose answers vary by machine; a browser refuses a module of a wrong type.
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ASSETS = {
    path.relative_to(_FOLDER).as_posix(): path
    for path in _FOLDER.rglob("*")
    if path.suffix in _MEDIA_TYPES
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def dashboard() -> Response:
    return await _file(_FOLDER / "index.html", "text/html")


@router.get("/docs")
async def reference() -> Response:
    return await _file(_FOLDER / "docs.html", "text/html")


@router.get("/static/{name:path}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise NotFound("The dashboard has no such file. Reload the page.")
    return await _file(_ASSETS[name], _MEDIA_TYPES[_ASSETS[name].suffix])


async def _file(path: Path, media_type: str) -> Response:
    # They are small, and FileResponse would load a second pool of threads and 0.7 MB of code.
    return Response(await asyncio.to_thread(path.read_bytes), media_type=media_type)
