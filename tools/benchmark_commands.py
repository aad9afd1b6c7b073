"""Whole-process time and memory of the commands, and the Python interface, on simulated data.

python -m tools.benchmark_commands
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from edgeadapt.offline import load_model
from edgeadapt.sensors.simulated.imu import SimulatedImu
from tests.support.daemon import COMMAND, serving
from tests.support.pad_table import CHANNELS, RATE_HZ, bending, write_pad_table

REPEATS = 5
HOUR_S = 3600


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak memory in MB."""
    started_s, peak_mb = time.perf_counter(), 0.0
    command = [*COMMAND, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, process.memory_info().rss / 2**20)
            time.sleep(0.005)
        assert process.returncode == 0, process.stderr.read()
    return time.perf_counter() - started_s, peak_mb


def median_s(*arguments: object) -> float:
    return statistics.median(run(*arguments)[0] for _ in range(REPEATS))


def start_up(folder: Path) -> None:
    print(f"--help: {median_s('--help'):.2f} s")
    ready_s = []
    for attempt in range(REPEATS):
        started_s = time.perf_counter()
        with serving(folder / "daemon") as daemon:
            daemon.client.angle()
            ready_s.append(time.perf_counter() - started_s)
            if attempt == 0:
                print(f"status: {median_s('status', '--url', daemon.url):.2f} s")
    print(f"serve, until it answers: {statistics.median(ready_s):.2f} s")


def predict_angles(folder: Path, hours: int) -> None:
    rows = bending(hours * HOUR_S, seed=hours)[0]
    table = write_pad_table(folder / "pad.csv", rows)
    time_s, peak_mb = run("predict", table, "--out", folder / "out.csv")
    started_s = time.perf_counter()
    calibrated = load_model(channels=CHANNELS, rate_hz=RATE_HZ).calibrate(rows[: 20 * RATE_HZ])
    angles = calibrated.predict(rows)
    python_s = time.perf_counter() - started_s
    assert np.isfinite(angles.flexion_deg).mean() > 0.99
    print(f"predict, {hours} h of a pad: {time_s:.1f} s, {peak_mb:.0f} MB; Python {python_s:.1f} s")


def predict_activities(folder: Path, hours: int) -> None:
    imu, header = SimulatedImu(RATE_HZ, seed=hours), "acc_x,acc_y,acc_z"
    lines = [f"{header},label"]
    for label in ("walk", "sit", "run"):
        imu.perform(label)
        lines += [f"{x},{y},{z},{label}" for x, y, z in imu.take(40 * RATE_HZ)[0]]
    (folder / "examples.csv").write_text("\n".join(lines))
    imu.perform(None)
    rows = imu.take(hours * HOUR_S * RATE_HZ)[0]
    np.savetxt(folder / "imu.csv", rows, "%.4f", ",", header=header, comments="")
    time_s, peak_mb = run(
        *("predict", folder / "imu.csv", "--model", "imu", "--rate", RATE_HZ),
        *("--examples", folder / "examples.csv", "--out", folder / "out.csv"),
    )
    print(f"predict, {hours} h of an IMU: {time_s:.1f} s, {peak_mb:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        start_up(Path(name))
        for hours in (1, 10):
            predict_angles(Path(name), hours)
            predict_activities(Path(name), hours)


if __name__ == "__main__":
    main()
