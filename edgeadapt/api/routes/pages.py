"""The dashboard and the API's reference page. Neither needs the internet."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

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
async def dashboard() -> FileResponse:
    return FileResponse(_FOLDER / "index.html", media_type="text/html")


@router.get("/docs")
async def reference() -> FileResponse:
    return FileResponse(_FOLDER / "docs.html", media_type="text/html")


@router.get("/static/{name:path}")
async def asset(name: str) -> FileResponse:
    if name not in _ASSETS:
        raise NotFound("The dashboard has no such file. Reload the page.")
    return FileResponse(_ASSETS[name], media_type=_MEDIA_TYPES[_ASSETS[name].suffix])
