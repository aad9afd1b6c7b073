"""The FastAPI application."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from edgeadapt import __version__
from edgeadapt.api.access import AccessControl
from edgeadapt.api.routes import calibrations, history, live, pages, resources, streams, study
from edgeadapt.api.schemas import PROBLEMS
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import Busy, EdgeAdaptError, NotFound
from edgeadapt.formats.settings import describe_problems

MAX_BODY_BYTES = 16_384


def create_app(daemon: Daemon) -> FastAPI:
    http = daemon.config.http
    app = FastAPI(
        title="edgeadapt",
        version=__version__,
        summary="Joint angles and activities from wearables",
        # FastAPI's own pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Nothing about a request leaves the machine, whatever the environment says.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.daemon = daemon
    for routes in (live, calibrations, streams, history, study, resources, pages):
        app.include_router(routes.router, responses=PROBLEMS)
    app.add_exception_handler(EdgeAdaptError, _explain)
    app.add_exception_handler(RequestValidationError, _explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(AccessControl, token=http.read_token(), allowed_origins=http.allowed_origins)
    if http.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=http.allowed_origins,
            allow_methods=["*"],
            allow_headers=["authorization"],
        )
    return app


async def _explain(_: HTTPConnection, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        return JSONResponse({"detail": f"{describe_problems(error.errors())}."}, 422)
    status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Busy) else 422
    return JSONResponse({"detail": str(error)}, status)
