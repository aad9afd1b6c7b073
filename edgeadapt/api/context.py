"""How a route reaches the daemon."""

from typing import Annotated

from fastapi import Depends
from fastapi.requests import HTTPConnection

from edgeadapt.daemon.service import Daemon


async def _daemon(connection: HTTPConnection) -> Daemon:
    return connection.app.state.daemon


DaemonDep = Annotated[Daemon, Depends(_daemon)]
