"""A day of a pad and an IMU together, with faults and recalibrations, on a simulated clock.

    python -m tools.soak [--hours 24]

Simulated sensors send text over ptys to the real daemon, store and estimators. It fails if memory
grows by 5 MB after the first hour, or if a sample is neither stored nor counted as bad.
"""

import argparse
import asyncio
import logging
import os
import random
import sqlite3
import sys
import tempfile
import tty
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from edgeadapt.api.server import running
from edgeadapt.cli.process import prepare_for_daemon
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.hub import Subscription
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host.allocator import RETURN_EVERY_S
from edgeadapt.kinds import Request
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from tools.virtual_time import virtual_time

RATE_HZ = 50
BURST_S = 0.5
FAULT_EVERY_S = 600
MAX_GROWTH_MB = 5.0
FAULTS = ("garbled", "dropout", "unplugged", "moved", "clock jump", "long silence", "recalibration")


class Board:
    """Sends from the start command on, so that nothing is written to a port that nobody reads."""

    def __init__(self, port: Path, body: SimulatedPad | SimulatedImu) -> None:
        self.port, self.body = port, body
        self.sent = self.garbled = self.to_garble = 0
        self.is_on, self._is_started = True, False
        self.plug()

    def plug(self) -> None:
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        tty.setraw(self._slave)
        self.port.symlink_to(os.ttyname(self._slave))

    def unplug(self) -> None:
        self.port.unlink()
        os.close(self._master)
        os.close(self._slave)

    def send_burst(self) -> None:
        lines = []
        with suppress(BlockingIOError):
            if self.port.is_symlink() and os.read(self._master, 4096):
                self._is_started = True
                lines.append("")  # The daemon drops a link's first line.
        # A command heard while off is forgotten: the daemon may since have closed the port.
        self._is_started &= self.is_on
        if self._is_started:
            rows = self.body.take(round(BURST_S * RATE_HZ))[0]
            lines += [",".join(f"{value:g}" for value in row) for row in rows.tolist()]
            if self.to_garble:
                lines[-2] = "1,?"
                self.to_garble, self.garbled = self.to_garble - 1, self.garbled + 1
            os.write(self._master, "".join(f"{line}\n" for line in lines).encode())
            self.sent += len(rows)


def allocated_mb() -> float:
    """Not the resident size: the kernel may drop libraries' idle pages, which would hide a leak."""
    memory = psutil.Process().memory_full_info()
    return (memory.rss - memory.shared + memory.swap) / BYTES_PER_MB


async def keep_sending(board: Board, sensor: Sensor) -> None:
    loop: Any = asyncio.get_running_loop()
    prompted = None
    while True:
        attempt = sensor.life.attempt
        label = attempt.guide.step.label if attempt and attempt.guide else None
        if label != prompted:
            board.body.perform(prompted := label)
        board.send_burst()
        loop.expect_input()
        await asyncio.sleep(BURST_S)


async def inflict(fault: str, board: Board, sensor: Sensor, chance: random.Random) -> None:
    if fault == "garbled":
        board.to_garble = 20
    elif fault == "moved":
        board.body.shift()
    elif fault == "clock jump":
        loop: Any = asyncio.get_running_loop()
        loop.clock.wall_offset_s += chance.uniform(-3600, 3600)
    elif fault == "recalibration":
        with suppress(EdgeAdaptError):
            await sensor.calibrate(None, Request(), None)
    else:
        board.is_on = False
        await asyncio.sleep(200 if fault == "long silence" else 10)
        if fault == "unplugged":
            board.unplug()
            await asyncio.sleep(10)
            board.plug()
        board.is_on = True


async def soak(folder: Path, hours: float) -> bool:
    boards = {
        "pad": Board(folder / "pad", SimulatedPad(RATE_HZ)),
        "imu": Board(folder / "imu", SimulatedImu(RATE_HZ)),
    }
    entries = [{"name": "pad"}, {"name": "imu", "preset": "arduino"}]
    sensors = [each | {"serial": str(folder / each["name"]), "start": "go"} for each in entries]
    config = DaemonConfig(sensors=sensors, state_dir=folder / "state", http={"port": 0})
    chance, faults, memory_mb, process = random.Random(0), Counter(), [], psutil.Process()
    async with running(config) as (daemon, _), asyncio.TaskGroup() as tasks:
        senders = [
            tasks.create_task(keep_sending(board, daemon.sensors[name]))
            for name, board in boards.items()
        ]
        await daemon.sensors["imu"].calibrate(None, Request(teach=("walk", "sit", "run")), None)
        with daemon.hub.subscribed(Subscription(None, 1)):  # A client that never reads.
            for turn in range(1, round(hours * 3600 / FAULT_EVERY_S) + 1):
                name, fault = chance.choice(list(boards)), FAULTS[turn % len(FAULTS)]
                faults[fault] += 1
                troubles = inflict(fault, boards[name], daemon.sensors[name], chance)
                await asyncio.gather(troubles, asyncio.sleep(FAULT_EVERY_S))
                if turn * FAULT_EVERY_S % 3600 == 0:
                    # The store's thread keeps real time, so minutes of records wait for it.
                    await asyncio.to_thread(daemon.recorder.flush)
                    await asyncio.sleep(RETURN_EVERY_S)
                    memory_mb.append(allocated_mb())
                    print(
                        f"hour {len(memory_mb)}: {memory_mb[-1]:.1f} MB, {process.num_fds()} "
                        f"files, {len(asyncio.all_tasks())} tasks",
                        flush=True,
                    )
        for sender in senders:
            sender.cancel()
        await asyncio.sleep(BURST_S)
    growth_mb = max(memory_mb) - memory_mb[0]
    print(f"Faults: {dict(faults)}\nGrowth after the first hour: {growth_mb:.1f} MB")
    return account(folder / "state", boards, daemon.sensors) and growth_mb < MAX_GROWTH_MB


def account(state_dir: Path, boards: dict[str, Board], sensors: dict[str, Sensor]) -> bool:
    by_sensor = (
        "SELECT sensor, sum(rows) FROM samples JOIN sources s ON s.id = source_id GROUP BY 1"
    )
    with closing(sqlite3.connect(state_dir / "edgeadapt.db")) as store:
        stored = dict(store.execute(by_sensor))
        outcomes = "SELECT sensor, outcome, count(*) FROM calibrations GROUP BY 1, 2"
        print(f"Calibrations: {store.execute(outcomes).fetchall()}")
        endings = "SELECT end_reason, count(*) FROM wearings GROUP BY 1"
        print(f"Wearings, by how they ended: {store.execute(endings).fetchall()}")
    is_whole = True
    for name, board in boards.items():
        bad = sensors[name].source.status.bad_frames
        print(f"{name}: {board.sent:,} sent, {stored[name]:,} stored, {bad:,} bad frames")
        is_whole &= board.sent == stored[name] + bad and bad == board.garbled
    return is_whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    prepare_for_daemon(logging.ERROR)
    hours = parser.parse_args().hours
    with tempfile.TemporaryDirectory() as folder, virtual_time() as runner:
        passed = runner.run(soak(Path(folder), hours))
    sys.exit(0 if passed else "The soak failed.")


if __name__ == "__main__":
    main()
