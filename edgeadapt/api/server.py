"""Runs the daemon and its HTTP and HTTPS servers in one event loop, until a signal stops them."""

import asyncio
import gc
import logging
import signal
import socket
import ssl
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from edgeadapt.api.app import create_app
from edgeadapt.api.tls import tls_context
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.http_settings import HttpSettings, HttpsSettings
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


class _Protocol(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        # Over TLS, asyncio would otherwise hold 512 kB for each slow client.
        transport.set_write_buffer_limits(SEND_BUFFER_BYTES)
        super().connection_made(transport)

    def shutdown(self) -> None:
        # Closing TLS waits for the other end's goodbye, which an idle browser never sends.
        if self.scheme == "https":
            self.transport.abort()
        else:
            super().shutdown()


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, tls: ssl.SSLContext | None) -> None:
        config = uvicorn.Config(
            app,
            http=_Protocol,
            ssl_context_factory=(lambda *_: tls) if tls else None,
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
        super().__init__(config)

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
    """Yields the daemon and its HTTP address. If the daemon fails, the block is cancelled."""
    http, https = config.http, config.http.https
    with closing(Daemon(config)) as daemon, ExitStack() as listening:
        listeners = {"http": listening.enter_context(_listen(http, "--port"))}
        contexts = {}
        if https:
            contexts["https"] = tls_context(https, config.state_dir)
            listeners["https"] = listening.enter_context(_listen(https, "http.https.port"))
        urls = {scheme: _url(scheme, listener) for scheme, listener in listeners.items()}
        app = create_app(daemon, urls)
        servers = {scheme: _Server(app, contexts.get(scheme)) for scheme in listeners}
        serving = [asyncio.create_task(servers[each].serve([listeners[each]])) for each in servers]
        try:
            async with asyncio.TaskGroup() as tasks:
                work = tasks.create_task(daemon.run())
                watch = tasks.create_task(_fail_with(serving))
                gc.freeze()  # Or each full collection would walk all that the imports built.
                names, places = ", ".join(daemon.sensors), " and ".join(urls.values())
                _log.info("Serving %s at %s", names, places)
                notify("READY=1")
                yield daemon, urls["http"]
                work.cancel()
                watch.cancel()
        except ExceptionGroup as failures:
            raise _first_cause(failures) from None
        finally:
            notify("STOPPING=1")
            daemon.hub.close()
            for server in servers.values():
                server.should_exit = True
            await asyncio.wait(serving)


def _first_cause(error: Exception) -> Exception:
    return _first_cause(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


async def _fail_with(serving: Sequence[asyncio.Task[None]]) -> None:
    stopped, _ = await asyncio.wait(serving, return_when=asyncio.FIRST_COMPLETED)
    stopped.pop().result()
    raise EdgeAdaptError("The HTTP server stopped, so the daemon stops. The log says why.")


def _listen(where: HttpSettings | HttpsSettings, port_setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in where.host else socket.AF_INET
    try:
        listener = socket.create_server((where.host, where.port), family=family)
    except OSError as error:
        raise EdgeAdaptError(
            f"Cannot listen on {where.host} port {where.port}: {error.strerror}. "
            f"Stop the daemon that is already running, or choose another {port_setting}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
    return listener


def _url(scheme: str, listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
