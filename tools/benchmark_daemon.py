"""The daemon's CPU, memory and latency, with simulated sensors on real links.

    python -m tools.benchmark_daemon

Needs dbus-daemon and mosquitto. BLE goes through bleak to a stand-in BlueZ; serial through a pty.
"""

import asyncio
import http.client
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from websockets.asyncio.client import connect

from edgeadapt.daemon.config import MAX_SENSORS
from edgeadapt.kinds import Request
from edgeadapt.offline import load_model
from edgeadapt.sensors.presets import IMU_CHANNELS
from edgeadapt.sensors.simulated.imu import ACTIVITIES, SimulatedImu
from tests.mqtt.broker import Broker
from tests.support.bluez import PrivateBluetooth
from tests.support.daemon import RunningDaemon, serving, wait_for
from tests.support.pad_table import RATE_HZ, bending
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames, text_frames

STATIC = Path(__file__).resolve().parents[1] / "edgeadapt/api/static"
CPU_WINDOW_S = 30
CLIENTS = 50
BLOCK_ROWS = 3
BLEAK_ALONE = """
import asyncio, bleak
async def main():
    async with bleak.BleakClient(await bleak.BleakScanner.find_device_by_name("ElbowPad")) as pad:
        await pad.start_notify("6e400003-b5a3-f393-e0a9-e50e24dcca9e", lambda *_: None)
        await asyncio.sleep(600)
asyncio.run(main())
"""
LISTENER = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", "/v1/stream?rate_hz=25&samples=true")
for line in connection.getresponse():
    pass
"""


def cpu_percent(pid: int, window_s: float = CPU_WINDOW_S) -> float:
    process = psutil.Process(pid)
    process.cpu_percent()
    return process.cpu_percent(window_s)


def memory(daemon: RunningDaemon) -> str:
    now_mb = psutil.Process(daemon.process.pid).memory_info().rss / 2**20
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    peak_mb = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return f"{now_mb:.0f} MB, peak {peak_mb:.0f} MB"


def percentiles(times_s: list[float]) -> str:
    median_ms, worst_ms = np.percentile(times_s, [50, 99]) * 1000
    return f"median {median_ms:.1f} ms, 99th percentile {worst_ms:.1f} ms, of {len(times_s):,}"


def pad_over_ble(folder: Path) -> None:
    frames = pad_frames(bending(600)[0])
    with PrivateBluetooth() as bluetooth:
        pad = bluetooth.add_device("pad")
        pad.stream(frames, RATE_HZ)
        with serving(folder, env={"DBUS_SYSTEM_BUS_ADDRESS": bluetooth.address}) as daemon:
            assert daemon.calibrate()["state"] == "accepted"
            daemon_percent = cpu_percent(daemon.process.pid)
            assert daemon.client.angle()["state"] == "ok"
            print(f"Pad over BLE, calibrated: {memory(daemon)}")
        with subprocess.Popen([sys.executable, "-c", BLEAK_ALONE]) as alone:
            wait_for(lambda: pad.state()["is_subscribed"])
            bleak_percent = cpu_percent(alone.pid)
            alone.terminate()
    print(f"CPU with no client: {daemon_percent:.1f}% of a core; bleak alone {bleak_percent:.1f}%")


def angle_latencies_while_computing(daemon: RunningDaemon, **request: object) -> list[float]:
    connection = http.client.HTTPConnection(urlsplit(daemon.url).netloc)

    def get(path: str) -> dict[str, object]:
        connection.request("GET", path)
        return json.loads(connection.getresponse().read())

    path, times_s = f"/v1/calibrations/{daemon.client.calibrate(**request)['id']}", []
    while (state := get(path)["state"]) in ("collecting", "computing"):
        started_s = time.perf_counter()
        get("/v1/angle")
        times_s += [time.perf_counter() - started_s] * (state == "computing")
        time.sleep(0.002 if state == "computing" else 0.02)
    connection.close()
    assert state == "accepted", daemon.client.request("GET", path)
    return times_s


def imu_teaching_then_routine(*, gyroscope: bool = False) -> np.ndarray:
    imu = SimulatedImu(RATE_HZ, gyroscope=gyroscope)
    estimator = load_model("imu", channels=IMU_CHANNELS, rate_hz=RATE_HZ).estimator
    parts = []
    for step in estimator.steps(Request(teach=tuple(ACTIVITIES))):
        imu.perform(step.label)
        length_s = step.countdown_s + step.reaction_s + step.duration_s
        parts.append(imu.take(round(length_s * RATE_HZ))[0])
    imu.perform(None)
    return np.concatenate([*parts, imu.take(1200 * RATE_HZ)[0]])


@contextmanager
def dashboard(daemon: RunningDaemon) -> Iterator[None]:
    """Fetches the page's files six at a time, as a browser does, and listens to its stream."""
    files = [each for each in STATIC.rglob("*") if each.suffix in (".js", ".css", ".svg")]
    paths = ["/", *(f"/static/{each.relative_to(STATIC)}" for each in files)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda path: daemon.client.download(path, {}, io.BytesIO()), paths))
    daemon.client.status()
    # A process, because a thread would hold up the requests that are being timed.
    address = urlsplit(daemon.url).netloc
    with subprocess.Popen([sys.executable, "-c", LISTENER, address]) as listener:
        try:
            yield
            assert listener.poll() is None
        finally:
            listener.terminate()


def pad_and_imu(folder: Path) -> None:
    folder.mkdir()
    imu_entry = {"name": "imu", "preset": "arduino", "serial": str(folder / "imu")}
    config = {"sensors": [{"name": "pad", "preset": "pad"}, imu_entry], "auto_calibrate": False}
    with PrivateBluetooth() as bluetooth, PtyBoard(folder / "imu") as board:
        bluetooth.add_device("pad").stream(pad_frames(bending(900)[0]), RATE_HZ)
        bus = {"DBUS_SYSTEM_BUS_ADDRESS": bluetooth.address}
        # The IMU sends its six minutes in a tenth of that.
        with serving(folder, config=config, env=bus, hurried=True) as daemon, dashboard(daemon):
            times_s = angle_latencies_while_computing(daemon, sensor="pad")
            board.stream(text_frames(imu_teaching_then_routine()), 10 * RATE_HZ)
            times_s += angle_latencies_while_computing(daemon, teach=ACTIVITIES)
            for _ in range(3):
                times_s += angle_latencies_while_computing(daemon, sensor="imu")
            for path in ("/v1/history", "/v1/wearings", "/v1/wearers", "/v1/resources"):
                daemon.client.request("GET", path)
            time.sleep(1)  # The daemon hands back a calibration's memory just after the verdict.
            print(f"Pad, IMU and a dashboard's requests, after teaching: {memory(daemon)}")
            print(f"GET /v1/angle during calibrations: {percentiles(times_s)}")


def long_replay(folder: Path) -> None:
    """The heaviest default job: the six-channel model's ReplaySSL, beside a pad, with HTTPS on."""
    folder.mkdir()
    imu = {"name": "imu", "serial": str(folder / "imu"), "models": ["imu6"], "units": "g,deg/s"}
    imu["channels"] = [*IMU_CHANNELS, "gyro_x", "gyro_y", "gyro_z"]
    http = {"https": {"host": "127.0.0.1", "port": 0}}
    config = {"sensors": [{"name": "pad", "preset": "pad"}, imu], "http": http}
    with PrivateBluetooth() as bluetooth, PtyBoard(folder / "imu") as board:
        bluetooth.add_device("pad").stream(pad_frames(bending(900)[0]), RATE_HZ)
        bus = {"DBUS_SYSTEM_BUS_ADDRESS": bluetooth.address}
        with serving(folder, config=config, env=bus, hurried=True) as daemon, dashboard(daemon):
            board.stream(text_frames(imu_teaching_then_routine(gyroscope=True)), 10 * RATE_HZ)
            taught = daemon.calibrate(teach=ACTIVITIES)["id"]
            times_s = []
            while daemon.client.activity()["calibration"] == taught:
                status = daemon.client.status()["sensors"][1]
                assert status["link"]["state"] == "streaming", "the replay never took over"
                started_s = time.perf_counter()
                daemon.client.angle()
                times_s += [time.perf_counter() - started_s] * bool(status["calibrating"])
                time.sleep(0.01 if status["calibrating"] else 0.1)
            replay = daemon.client.status()["sensors"][1]["models"][0]["calibration"]
            cpu_s = replay["cost"]["cpu_s"]
            time.sleep(1)
            print(f"Pad, imu6 and HTTPS, after a replay of {cpu_s:.2f} s of CPU: {memory(daemon)}")
            print(f"GET /v1/angle during it, on new connections: {percentiles(times_s)}")


def poses_and_mqtt(folder: Path) -> None:
    folder.mkdir()
    broker = Broker(folder)
    broker.start()
    try:
        for count in (1, MAX_SENSORS):
            sensors = [{"name": f"pad{index}", "simulated": "pad"} for index in range(count)]
            for mqtt in (None, {"host": "127.0.0.1", "port": broker.port}):
                config = {"sensors": sensors, "mqtt": mqtt}
                with serving(folder / f"{count}-{bool(mqtt)}", config=config) as daemon:
                    cost = daemon.calibrate(sensor="pad0", poses_deg=[10, 90])["cost"]
                    print(
                        f"{count} simulated pads, MQTT {'on' if mqtt else 'off'}: "
                        f"{cpu_percent(daemon.process.pid, 10):.1f}% of a core; "
                        f"a calibration with poses took {cost['cpu_s'] * 1000:.0f} ms"
                    )
    finally:
        broker.stop()


async def listen(url: str, over_websocket: bool, heard: list[tuple[float, bytes]]) -> None:
    if over_websocket:
        async with connect(f"{url.replace('http', 'ws')}/v1/ws", proxy=None) as socket:
            while True:
                message = await socket.recv(decode=False)
                heard.append((time.perf_counter(), message))
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
    try:
        async for line in reader:
            if line.startswith(b"data: "):
                heard.append((time.perf_counter(), line[6:]))
    finally:
        writer.close()


async def fan_out(daemon: RunningDaemon, master: int, frames: list[bytes]) -> None:
    written_s: list[float] = []

    async def send(rows: int, pace_hz: float) -> None:
        for _ in range(rows // BLOCK_ROWS):
            block = b"".join(frames[len(written_s) : len(written_s) + BLOCK_ROWS])
            written_s.extend([time.perf_counter()] * BLOCK_ROWS)
            os.write(master, block)
            await asyncio.sleep(BLOCK_ROWS / pace_hz)

    while daemon.client.angle()["state"] != "ok":
        await send(RATE_HZ, RATE_HZ)
    for over_websocket in (False, True):
        heard: list[tuple[float, bytes]] = []
        clients = [
            asyncio.create_task(listen(daemon.url, over_websocket, heard)) for _ in range(CLIENTS)
        ]
        await send(2 * RATE_HZ, RATE_HZ)
        first_seq = len(written_s)
        await send(20 * RATE_HZ, RATE_HZ)
        await asyncio.sleep(0.2)
        for client in clients:
            client.cancel()
        delays_s = [
            time_s - written_s[message["seq"]]
            for time_s, message in ((time_s, json.loads(text)) for time_s, text in heard)
            if message["type"] == "angle" and message["seq"] >= first_seq
        ]
        missed = CLIENTS * (len(written_s) - first_seq) - len(delays_s)
        kind = "WebSocket" if over_websocket else "SSE"
        print(f"Bytes in to {CLIENTS} {kind} clients: {percentiles(delays_s)}; {missed} missed")
    assert daemon.client.status()["sensors"][0]["link"]["samples"] == len(written_s)


def many_clients(folder: Path) -> None:
    master, slave = os.openpty()
    tty.setraw(slave)
    config = {"sensors": [{"name": "pad", "serial": os.ttyname(slave)}]}
    with serving(folder, config=config) as daemon:
        time.sleep(1)  # Opening the port discards what is waiting in it.
        asyncio.run(fan_out(daemon, master, text_frames(bending(300)[0])))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for measure in (pad_over_ble, pad_and_imu, long_replay, poses_and_mqtt, many_clients):
            if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
                measure(Path(folder) / measure.__name__)


if __name__ == "__main__":
    main()
