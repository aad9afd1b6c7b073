"""Whole-process time and memory of the commands, and the Python interface, on simulated data.

python -m tools.benchmark_commands
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from edgeadapt.offline import align, load_model
from edgeadapt.sensors.simulated.imu import SimulatedImu
from tests.references.motion import IMU_CHANNELS, sensed
from tests.support.daemon import COMMAND, serving
from tests.support.pad_table import CHANNELS, RATE_HZ, bending, write_pad_table

REPEATS = 5
HOUR_S = 3600


def run(*arguments: object) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the peak memory in MB."""
    started_s, before, peak_mb = time.perf_counter(), os.times(), 0.0
    command = [*COMMAND, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, process.memory_info().rss / 2**20)
            time.sleep(0.005)
        assert process.returncode == 0, process.stderr.read()
    return time.perf_counter() - started_s, sum(os.times()[2:4]) - sum(before[2:4]), peak_mb


def median_s(*arguments: object) -> float:
    return statistics.median(run(*arguments)[0] for _ in range(REPEATS))


def report(title: str, hours: int, *arguments: object) -> None:
    time_s, cpu_s, peak_mb = min(run(*arguments) for _ in range(REPEATS if hours == 1 else 1))
    print(f"{title}, {hours} h: {time_s:.2f} s, {cpu_s:.2f} s of CPU, {peak_mb:.0f} MB")


@contextmanager
def in_python(title: str) -> Iterator[None]:
    started_s = time.process_time()
    yield
    print(f"{title} from Python: {time.process_time() - started_s:.2f} s of CPU")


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


def predict_and_align_angles(folder: Path, hours: int) -> None:
    rows, true_deg = bending(hours * HOUR_S, seed=hours)
    table, out = write_pad_table(folder / "pad.csv", rows), ("--out", folder / "out.csv")
    report("predict, a pad", hours, "predict", table, *out)
    with in_python("predict"):
        model = load_model(channels=CHANNELS, rate_hz=RATE_HZ)
        angles = model.calibrate(rows[: 20 * RATE_HZ]).predict(rows)
    assert np.isfinite(angles.flexion_deg).mean() > 0.99

    # A reference at 100 Hz that starts 5 s late, on a clock that is 100 ppm slow.
    own_s = np.arange(0, hours * HOUR_S - 10, 0.01)
    reference_deg = np.interp(5 + own_s * 1.0001, np.arange(len(rows)) / RATE_HZ, true_deg)
    imu, names = sensed(own_s, reference_deg), ",".join(IMU_CHANNELS)
    np.savetxt(folder / "imu.csv", imu, "%.3f", ",", header=names, comments="")
    np.savetxt(folder / "angle.csv", reference_deg, "%.2f", header="angle", comments="")
    flags = ("--channels", ",".join(CHANNELS), "--reference-rate", 100, *out)
    report("align, angles", hours, "align", table, folder / "angle.csv", "--label", "angle", *flags)
    flags += ("--start-deg", reference_deg[0])
    report("align, an IMU", hours, "align", table, folder / "imu.csv", "--imu", names, *flags)
    with in_python("align, an IMU"):
        aligned = align(
            rows, imu, rate_hz=RATE_HZ, reference_rate_hz=100, start_deg=reference_deg[0]
        )
    assert abs(aligned.drift_ppm + 100) < 10

    taught = np.column_stack([rows, true_deg])[: 30 * RATE_HZ]
    header = ",".join([*CHANNELS, "reference_deg"])
    np.savetxt(folder / "examples.csv", taught, "%g", ",", header=header, comments="")
    flags = ("--examples", folder / "examples.csv", *out)
    report("predict, a pad with examples", hours, "predict", table, *flags)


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
    report(
        "predict, an IMU",
        hours,
        *("predict", folder / "imu.csv", "--model", "imu", "--rate", RATE_HZ),
        *("--examples", folder / "examples.csv", "--out", folder / "out.csv"),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        # An installed package comes with its bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{name}/bytecode")
        start_up(Path(name))
        for hours in (1, 10):
            predict_and_align_angles(Path(name), hours)
            predict_activities(Path(name), hours)


if __name__ == "__main__":
    main()
