"""What routes depend on."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, params
from fastapi.requests import HTTPConnection

from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import EdgeAdaptError

_ANYWHERE = {"token", "_"}  # jQuery and Grafana add `_` to get past caches.


async def _daemon(connection: HTTPConnection) -> Daemon:
    return connection.app.state.daemon


async def _refuse_ignored_parameters(connection: HTTPConnection) -> None:
    """A misspelt or repeated filter would otherwise give someone else's data, or another day's."""
    given, known = connection.query_params, _declared_queries(connection.scope["endpoint"])
    for name in given.keys() - _ANYWHERE:
        if name not in known:
            raise EdgeAdaptError(
                f"There is no parameter {name!r} here. "
                f"This route takes: {', '.join(sorted(known)) or 'none'}."
            )
        if len(given.getlist(name)) > 1:
            raise EdgeAdaptError(f"The parameter {name!r} is given twice. It takes one value.")


@cache
def _declared_queries(function: Callable[..., Any]) -> set[str]:
    """The arguments that a route, or a function that it depends on, marks with `Query()`."""
    names = set()
    for name, hint in get_type_hints(function, include_extras=True).items():
        for mark in getattr(hint, "__metadata__", ()):
            if isinstance(mark, params.Query):
                names.add(mark.alias or name)
            elif isinstance(mark, params.Depends) and mark.dependency:
                names |= _declared_queries(mark.dependency)
    return names


DaemonDep = Annotated[Daemon, Depends(_daemon)]
KNOWN_PARAMETERS_ONLY = Depends(_refuse_ignored_parameters)
