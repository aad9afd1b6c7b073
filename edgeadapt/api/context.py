"""What routes depend on."""

from typing import Annotated

from fastapi import Depends
from fastapi.dependencies.models import Dependant
from fastapi.requests import HTTPConnection

from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import EdgeAdaptError


async def _daemon(connection: HTTPConnection) -> Daemon:
    return connection.app.state.daemon


async def _refuse_unknown_parameters(connection: HTTPConnection) -> None:
    """A misspelt filter would otherwise give someone else's data, or another day's."""
    known = _query_names(connection.scope["route"].dependant)
    if unknown := connection.query_params.keys() - known - {"token", "_"}:
        raise EdgeAdaptError(
            f"There is no parameter {min(unknown)!r} here. "
            f"This route takes: {', '.join(sorted(known)) or 'none'}."
        )


def _query_names(dependant: Dependant) -> set[str]:
    own = {parameter.alias for parameter in dependant.query_params}
    return own.union(*map(_query_names, dependant.dependencies))


DaemonDep = Annotated[Daemon, Depends(_daemon)]
KNOWN_PARAMETERS_ONLY = Depends(_refuse_unknown_parameters)
