"""The real daemon on a thread, with simulated wearers who follow its prompts, sped up."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from edgeadapt.api.server import running
from edgeadapt.client import Client
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.demo_wearer import SimulatedWearer

PAD = {"name": "pad", "simulated": "pad"}
IMU = {"name": "imu", "simulated": "imu"}
# Users' text at its worst: markup, a formula, MQTT's and URLs' own signs, and other scripts.
AWKWARD = "=<img src=x onerror=alert(1)> #1/左 عرب &x"
SPEEDS = {"pad": 5.0, "imu": 25.0}


@dataclass
class Stage:
    url: str
    client: Client
    wearers: dict[str, SimulatedWearer]
    loop: asyncio.AbstractEventLoop
    stop: asyncio.Event

    def calibrate(self, **request):
        *_, ended = self.client.follow(self.client.calibrate(**request)["id"])
        assert ended["state"] == "accepted", ended["verdict"]
        return ended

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
        stage.loop.call_soon_threadsafe(stage.stop.set)
        thread.join(60)


async def _run(config, ready):
    async with running(config) as (daemon, url), asyncio.TaskGroup() as tasks:
        wearers = {
            name: SimulatedWearer(sensor, daemon.hub)
            for name, sensor in daemon.sensors.items()
            if sensor.config.simulated
        }
        for wearer in wearers.values():
            wearer.body.speed = SPEEDS[wearer.sensor.config.simulated]
        acting = [tasks.create_task(wearer.run()) for wearer in wearers.values()]
        client, stop = Client(url, config.http.read_token()), asyncio.Event()
        ready.set_result(Stage(url, client, wearers, asyncio.get_running_loop(), stop))
        await stop.wait()
        for task in acting:
            task.cancel()
