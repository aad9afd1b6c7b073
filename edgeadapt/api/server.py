"""Runs the daemon and its HTTP server in one event loop, until a signal stops them."""

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager

import uvicorn

from edgeadapt.api.app import create_app
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.http_settings import HttpSettings
from edgeadapt.daemon.hub import MAX_CLIENTS
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host.notify import notify

MAX_CONNECTIONS = MAX_CLIENTS + 100
MAX_WEBSOCKET_MESSAGE_BYTES = 4096
SHUTDOWN_GRACE_S = 2
# Inherited by each connection. Left to the kernel, megabytes of stale readings would queue
# for a slow client before any were dropped.
SEND_BUFFER_BYTES = 65_536

_log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would re-raise SIGTERM on its way out, before the store is closed."""
        yield


async def serve(config: DaemonConfig) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with running(config):
        await stop.wait()


@asynccontextmanager
async def running(config: DaemonConfig) -> AsyncIterator[tuple[Daemon, str]]:
    """Yields the daemon and its address. If the daemon fails, the block is cancelled."""
    with closing(Daemon(config)) as daemon, _listen(config.http) as listener:
        server = _Server(_uvicorn_config(daemon))
        host = f"[{config.http.host}]" if ":" in config.http.host else config.http.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        http = asyncio.create_task(server.serve([listener]))
        try:
            async with asyncio.TaskGroup() as tasks:
                work = tasks.create_task(daemon.run())
                watch = tasks.create_task(_fail_with(http))
                gc.freeze()  # Or each full collection would walk all that the imports built.
                _log.info("Serving %s at %s", ", ".join(daemon.sensors), url)
                notify("READY=1")
                yield daemon, url
                work.cancel()
                watch.cancel()
        except ExceptionGroup as failures:
            raise _first_cause(failures) from None
        finally:
            notify("STOPPING=1")
            daemon.hub.close()
            server.should_exit = True
            await asyncio.wait([http])


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _fail_with(http: asyncio.Task[None]) -> None:
    await asyncio.shield(http)
    raise EdgeAdaptError("The HTTP server stopped, so the daemon stops. The log says why.")


def _listen(http: HttpSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        listener = socket.create_server((http.host, http.port), family=family)
    except OSError as error:
        raise EdgeAdaptError(
            f"Cannot listen on {http.host} port {http.port}: {error.strerror}. "
            "Stop the daemon that is already running, or choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    return listener


def _uvicorn_config(daemon: Daemon) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(daemon),
        lifespan="off",
        ws="websockets-sansio",
        ws_max_size=MAX_WEBSOCKET_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=SHUTDOWN_GRACE_S,
        proxy_headers=False,
        server_header=False,
        # Below this level uvicorn logs request lines, which may carry the token.
        log_level="error",
        log_config=None,
        access_log=False,
    )
