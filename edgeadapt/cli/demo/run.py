"""Running the demo: a daemon of its own, the story, and the read-out."""

import asyncio
import signal
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from edgeadapt.api.server import running
from edgeadapt.cli.demo.readout import Readout
from edgeadapt.cli.demo.story import Demo, demo_config
from edgeadapt.messages import DEFAULT_PORT


async def run_demo(port: int | None, *, keep: bool) -> bool:
    """Returns whether the story reached its end before a signal came."""
    this_task, is_told = asyncio.current_task(), False
    assert this_task is not None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, this_task.cancel)
    with TemporaryDirectory(prefix="edgeadapt-demo-") as folder, suppress(asyncio.CancelledError):
        config = demo_config(Path(folder), _default_port_or_any() if port is None else port)
        async with running(config) as (daemon, url):
            readout = Readout()
            readout.announce("A simulated elbow pad and a simulated IMU, on the real daemon.")
            readout.announce(f"Dashboard: {url}/\n")
            demo = Demo(daemon, readout.narrate)
            async with readout.following(demo):
                await demo.tell()
                is_told = True
                readout.conclude(_ending(url, keep=keep))
                if keep:
                    await asyncio.Event().wait()
    return is_told


def _ending(url: str, *, keep: bool) -> str:
    if keep:
        return f"The end. The wearer now follows your prompts at {url}/ until Ctrl-C."
    return "The end. To try the dashboard yourself: edgeadapt demo --keep"


def _default_port_or_any() -> int:
    try:
        socket.create_server(("127.0.0.1", DEFAULT_PORT)).close()
    except OSError:
        return 0
    return DEFAULT_PORT
