"""The real daemon on a thread, with simulated wearers who follow its prompts, sped up."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass

from edgeadapt.api.server import running
from edgeadapt.client import Client
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.simulated_wearer import SimulatedWearer

PAD = {"name": "pad", "simulated": "pad"}
IMU = {"name": "imu", "simulated": "imu"}
TOKEN = "0123456789abcdef"
HTTPS = {"host": "127.0.0.1", "port": 0}
PI = "pi.test"
"""The browser's name for this machine. Unlike localhost, it is a secure page only over HTTPS."""
# Users' text at its worst: markup, a formula, MQTT's and URLs' own signs, and other scripts.
AWKWARD = "=<img src=x onerror=alert(1)> #1/左 عرب &x"


@dataclass
class Stage:
    url: str
    client: Client
    wearers: dict[str, SimulatedWearer]
    loop: asyncio.AbstractEventLoop
    is_over: bool = False
    # Streams speed up with their sensors, and Playwright relays each frame: hurry only as needed.
    prompted_speed: float = 10.0
    idle_speed: float = 1.0

    def shift(self, sensor):
        self.loop.call_soon_threadsafe(self.wearers[sensor].body.shift)

    def end_wearing(self, sensor):
        """As two minutes out of range would."""
        self.loop.call_soon_threadsafe(self.wearers[sensor].sensor.life.end_wearing, "silence")


@contextmanager
def staged(state_dir, *sensors, **http):
    settings = {"sensors": sensors, "state_dir": state_dir, "auto_calibrate": False}
    config = DaemonConfig.model_validate(settings | {"http": {"port": 0, **http}})
    ready = Future()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(asyncio.run, _run(config, ready))
        stage = next(as_completed([ready, run], timeout=60)).result()
        try:
            yield stage
        finally:
            stage.is_over = True
        run.result()


async def _run(config, ready):
    async with running(config) as (daemon, url):
        wearers = daemon.simulated_wearers
        client = Client(url, config.http.read_token())
        stage = Stage(url, client, wearers, asyncio.get_running_loop())
        ready.set_result(stage)
        while not stage.is_over:
            for wearer in wearers.values():
                attempt = wearer.sensor.life.attempt
                is_prompted = attempt and attempt.state == "collecting"
                wearer.body.speed = stage.prompted_speed if is_prompted else stage.idle_speed
            await asyncio.sleep(0.02)
