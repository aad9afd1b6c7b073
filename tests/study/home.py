"""A home with the real daemon in it, on a clock that jumps ahead, so that weeks take seconds.

Simulated sensors send text over ptys to the shipped models. Tests use only HTTP and the commands.
"""

import asyncio
import io
import zipfile
from contextlib import suppress
from itertools import cycle

from typer.testing import CliRunner

from edgeadapt.api.server import running
from edgeadapt.cli.app import app
from edgeadapt.client import Client
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from tests.store.reading import table
from tests.support.recording import NOON
from tools.soak import BURST_S, RATE_HZ, Board

DAY_S = 86_400
STROKE_BURSTS = 3
BEND_S = 2 * STROKE_BURSTS * BURST_S


def command(*arguments, answer=None):
    """What it prints. Raises `EdgeAdaptError`."""
    result = CliRunner().invoke(app, list(map(str, arguments)), answer, catch_exceptions=False)
    return result.stdout + result.stderr


class Home:
    def __init__(self, folder, runner, monkeypatch):
        self.folder, self.state_dir, self._runner = folder, folder / "state", runner
        self._loop, self._boots, self._serving = runner.get_loop(), 0, None
        monkeypatch.setattr("edgeadapt.store.clock._BOOT_ID", folder / "boot")
        monkeypatch.setattr("edgeadapt.store.clock._SYNCHRONISED", folder / "synchronised")
        monkeypatch.setattr("edgeadapt.store.clock._HARDWARE_CLOCK", folder / "no clock")

    def boot(self, sensors=None, unix_s=NOON, is_set=True, **config):
        """`sensors` gives each one's name and further settings. One named imu is an IMU."""
        self.stop()
        self._boots += 1
        (self.folder / "boot").write_text(f"{self.folder} {self._boots}")
        if is_set:
            (self.folder / "synchronised").touch()
        self._loop.clock.wall_offset_s = unix_s - self._loop.clock.now_s
        self.boards, self._strokes, entries = {}, {}, []
        for name, entry in (sensors or {"pad": {}}).items():
            if "simulated" in entry:
                entries.append({"name": name} | entry)
                continue
            body = SimulatedImu(RATE_HZ) if name == "imu" else SimulatedPad(RATE_HZ)
            self.boards[name] = Board(self.folder / name, body)
            preset = {"preset": "arduino"} if name == "imu" else {}
            entries.append({"name": name, "serial": str(self.folder / name), "start": "go"})
            entries[-1] |= preset | entry
        settings = {"sensors": entries, "state_dir": self.state_dir, "http": {"port": 0}}
        self._runner.run(self._start(DaemonConfig(**settings | config)))
        self.bend_between(10, 120)
        while not all(each["link"]["samples"] for each in self.get("/v1/status")["sensors"]):
            self.wait(1)
        return self

    def stop(self):
        if self._serving:
            self._serving.cancel()
            self._runner.run(asyncio.wait([self._serving]))
            with suppress(asyncio.CancelledError):
                self._serving.result()
            for board in self.boards.values():
                board.unplug()
            self._serving = None

    @property
    def now(self):
        return self._loop.clock.now_s + self._loop.clock.wall_offset_s

    def bend_between(self, low_deg, high_deg, *pads):
        for name in pads or self.boards.keys() - {"imu"}:
            self._strokes[name] = cycle([low_deg] * STROKE_BURSTS + [high_deg] * STROKE_BURSTS)

    def hold(self, flexion_deg, seconds):
        self.bend_between(flexion_deg, flexion_deg)
        self.wait(seconds)

    def wait(self, seconds):
        self._runner.run(self._send(seconds))

    def go_silent(self, seconds):
        with self._daemon.recorder.editing():  # Or its thread might read the clocks in mid-jump.
            self._loop.clock.now_s += seconds
        self._runner.run(asyncio.sleep(1.1))

    def next_day(self):
        """The pad is put away, and goes on again at noon."""
        self.go_silent(DAY_S - (self.now - NOON) % DAY_S)
        self.wait(3)

    def pose(self, held_deg):
        """`held_deg` gives the flexion that is really held for each pose that is asked for."""
        number, bending = self.begin(poses_deg=list(held_deg)), self._strokes["pad"]
        while attempt := self._daemon.sensors["pad"].life.attempt:
            label = attempt.guide.step.label
            self._strokes["pad"] = cycle([held_deg[float(label)]]) if label else bending
            self.wait(BURST_S)
        self._strokes["pad"] = bending
        self.finish(number)
        return number

    def measure_with_a_phone(self, wearer):
        """On a sensor that the daemon itself simulates."""
        self._daemon.simulated_wearers["pad"].holds_phone = True
        return self.finish(self.begin(wearer=wearer, reference=["phone"]))

    def begin(self, **request):
        return self.ask("POST", "/v1/calibrations", body=request)["id"]

    def finish(self, number):
        while (status := self.get(f"/v1/calibrations/{number}"))["state"] in (
            "collecting",
            "computing",
        ):
            self.wait(BEND_S)
        assert status["state"] == "accepted", status["verdict"]
        return status["wearing"]

    def put_on(self, wearer, range_deg=(10, 120), sensor="pad", bends=5, stated=True):
        """Calibrates with a goniometer's range, and does some bends. Returns the wearing."""
        self.bend_between(*range_deg, sensor)
        self.wait(BEND_S)
        number = self.begin(sensor=sensor, wearer=wearer, range_deg=range_deg if stated else None)
        wearing = self.finish(number)
        self.wait(bends * BEND_S)
        return wearing

    def ask(self, method, path, params=None, body=None):
        return self._on_a_thread(self.client.request, method, path, params, body)

    def get(self, path, **params):
        return self.ask("GET", path, params)

    def download(self, path, **params):
        file = io.BytesIO()
        self._on_a_thread(self.client.download, path, params, file)
        return file.getvalue()

    def cli(self, *arguments, answer=None):
        return self._on_a_thread(
            lambda: command(*arguments, "--url", self.client.url, answer=answer)
        )

    def export(self, **params):
        return table(self.download("/v1/export", **params).decode())

    def page(self, **params):
        return self.download("/v1/report", **{"timezone": "UTC"} | params).decode()

    def rows(self, kind, **params):
        return [row for row in table(self.page(format="csv", **params)) if row["row"] == kind]

    def archive(self, wearer, **params):
        data = self.download("/v1/wearers/export", wearer=wearer, **params)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    def notes(self, **params):
        return [each["note"] for each in self.get("/v1/markers", **params)]

    def _on_a_thread(self, function, *arguments):
        return self._runner.run(asyncio.to_thread(function, *arguments))

    async def _start(self, config):
        async def serve():
            async with running(config) as (self._daemon, url):
                self.client = Client(url)
                started.set()
                await asyncio.Event().wait()

        started = asyncio.Event()
        self._serving = asyncio.create_task(serve())
        self._serving.add_done_callback(lambda _: started.set())
        await started.wait()

    async def _send(self, seconds):
        for _ in range(round(seconds / BURST_S)):
            for name, board in self.boards.items():
                if name in self._strokes:
                    board.body.perform(str(next(self._strokes[name])))
                board.send_burst()
            self._loop.expect_input()
            await asyncio.sleep(BURST_S)
