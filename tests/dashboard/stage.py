"""The real daemon on a thread, with simulated wearers who follow its prompts, sped up."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from edgeadapt.api.server import running
from edgeadapt.client import Client
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.simulated_wearer import SimulatedWearer

PAD = {"name": "pad", "simulated": "pad"}
IMU = {"name": "imu", "simulated": "imu"}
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


@contextmanager
def staged(state_dir, *sensors, **http):
    settings = {"sensors": sensors, "state_dir": state_dir, "auto_calibrate": False}
    config = DaemonConfig.model_validate(settings | {"http": {"port": 0, **http}})
    ready = Future()
    thread = threading.Thread(target=asyncio.run, args=[_run(config, ready)])
    thread.start()
    stage = ready.result(timeout=60)
    try:
        yield stage
    finally:
        stage.is_over = True
        thread.join(60)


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
