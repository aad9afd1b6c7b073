"""The FastAPI application."""

from collections.abc import Mapping
from functools import partial

import yaml
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.requests import HTTPConnection
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from edgeadapt import __version__
from edgeadapt.api.access import AccessControl
from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY
from edgeadapt.api.routes import calibrations, history, live, pages, resources, streams, study, wear
from edgeadapt.api.schemas import PROBLEMS
from edgeadapt.api.tokens import Pairings
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import Busy, EdgeAdaptError, NotFound
from edgeadapt.formats.settings import describe_problems
from edgeadapt.kinds import Json

MAX_BODY_BYTES = 16_384


class _DescribedApp(FastAPI):
    def openapi(self) -> Json:
        """With a description for every field, and an example for every body."""
        if self.openapi_schema:
            return self.openapi_schema
        spec = super().openapi()
        reference = yaml.safe_load((pages.STATIC / "reference.yaml").read_bytes())
        meanings = reference["fields"]
        for owner, schema in spec["components"]["schemas"].items():
            for name, field in schema.get("properties", {}).items():
                if meaning := meanings.get(f"{owner}.{name}", meanings.get(name)):
                    field.setdefault("description", meaning)
        for path, methods in spec["paths"].items():
            for method, operation in methods.items():
                for parameter in operation.get("parameters", ()):
                    parameter.setdefault("description", meanings.get(parameter["name"], ""))
                if example := reference["bodies"].get(f"{method.upper()} {path}"):
                    operation["requestBody"]["content"]["application/json"]["example"] = example
        return spec


def create_app(daemon: Daemon, urls: Mapping[str, str]) -> FastAPI:
    """`urls` are the listeners' addresses, by scheme."""
    http = daemon.config.http
    app = _DescribedApp(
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
    app.state.daemon, app.state.urls = daemon, urls
    pairings = app.state.pairings = Pairings(daemon)
    for routes in (live, calibrations, streams, history, study, wear, resources):
        app.include_router(routes.router, responses=PROBLEMS, dependencies=[KNOWN_PARAMETERS_ONLY])
    app.include_router(pages.router)
    for kind in (EdgeAdaptError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(AccessControl, http=http, is_wearers=pairings.of_token)
    if http.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=http.allowed_origins,
            allow_methods=["*"],
            allow_headers=["authorization"],
        )
    return app


async def _explain(connection: HTTPConnection, error: Exception) -> Response:
    respond = partial(pages.problem_response, connection)
    match error:
        case RequestValidationError():
            fields = {
                str(problem["loc"][1]): describe_problems([{**problem, "loc": ()}])
                for problem in error.errors()
                if len(problem["loc"]) > 1 and problem["type"] != "extra_forbidden"
            }
            return respond(422, f"{describe_problems(error.errors())}.", fields=fields)
        case EdgeAdaptError():
            status = 404 if isinstance(error, NotFound) else 409 if isinstance(error, Busy) else 422
            return respond(status, str(error))
        case HTTPException():
            remedy = " /docs lists the routes." if error.status_code in (404, 405) else ""
            response = respond(error.status_code, f"{error.detail}.{remedy}")
            response.headers.update(error.headers or {})
            return response
    return respond(500, "This is a bug in edgeadapt. The daemon's log has the details.")
