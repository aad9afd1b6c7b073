"""Run the installed wheel on an emulated Cortex-A53, and compare its numbers with this machine's.

    python -m tools.emulation.aarch64 WORK_FOLDER

Needs Debian's mmdebstrap and qemu-user, and Python 3.11. It shows that the code runs on a Pi's
instruction set and computes the same there; its timings and memory say nothing about a Pi.
"""

import argparse
import csv
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from edgeadapt.client import Client
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.offline import load_model
from edgeadapt.sensors.presets import IMU_CHANNELS, PAD_CHANNELS
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from tools.emulation.building import build_wheel, debian_root, emptied, pip, run

RATE_HZ = 50
TOLERANCE_DEG = 0.01
TOLERANCE_CONFIDENCE = 0.001
LIVE_READINGS = 500
START_TIMEOUT_S = 900
# Bookworm has glibc 2.36, and pip does not take a newer tag to cover the older ones.
PLATFORMS = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)]
WHEELS_ONLY = ["--only-binary=:all:", "--platform=manylinux2014_aarch64", *PLATFORMS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a folder for the arm64 root, about 300 MB")
    work = parser.parse_args().work.resolve()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    arm = install(work)
    tables = emptied(work / "tables")
    outcomes = [
        compare_live_angles(arm, tables),
        compare_predicted_activities(arm, tables),
    ]
    sys.exit(0 if all(outcomes) else "The numbers differ.")


def install(work: Path) -> list[str]:
    """Returns the command that runs edgeadapt on the emulated core."""
    options = ("--variant=extract", "--architectures=arm64", "--include=python3,libstdc++6")
    root = debian_root(work / "root", *options)
    wheel = f"{build_wheel(work / 'wheel')}[mqtt]"
    packages = emptied(work / "packages")
    pip("install", *WHEELS_ONLY, "--python-version=3.11", "--target", packages, wheel)
    pip("download", *WHEELS_ONLY, "--python-version=3.13", "--dest", work / "trixie", wheel)
    print("Every dependency has an aarch64 wheel, for Python 3.11 and for 3.13.")
    # -P keeps the checkout off the path, so that it is the installed wheel that runs.
    python = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", str(root), "-E", f"PYTHONPATH={packages}"]
    python += [str(root / "usr/bin/python3.11"), "-P"]
    describe = "print(platform.machine(), 'NumPy', numpy.__version__, *edgeadapt.__path__)"
    run(*python, "-c", f"import platform, numpy, edgeadapt, bleak, serialx; {describe}")
    return [*python, "-m", "edgeadapt"]


def compare_live_angles(arm: Sequence[str], tables: Path) -> bool:
    rows = SimulatedPad(RATE_HZ).take(START_TIMEOUT_S * 2 * RATE_HZ)[0]
    write_table(tables / "pad.csv", PAD_CHANNELS, rows.tolist())
    config = tables / "config.yaml"
    config.write_text(
        "auto_calibrate: false\nsensors: [{name: pad, replay: pad.csv, rate_hz: 50}]\n"
    )
    port = free_port()
    serve = ["serve", "--config", config, "--state-dir", tables / "state", "--port", str(port)]
    with subprocess.Popen([*arm, *serve]) as daemon:
        try:
            client = wait_until_serving(daemon, f"http://127.0.0.1:{port}")
            run(*arm, "calibrate", "--yes", "--url", client.url)
            used = client.status()["sensors"][0]["models"][0]["calibration"]
            stream = (each for each in client.stream(RATE_HZ) if each["type"] == "angle")
            readings = list(islice(stream, LIVE_READINGS))
        finally:
            daemon.terminate()

    model = load_model("elbow", channels=PAD_CHANNELS, rate_hz=RATE_HZ)
    calibrated = model.calibrate(rows[used["first_seq"] : used["last_seq"] + 1])
    native_deg = calibrated.predict(rows[used["first_seq"] : readings[-1]["seq"] + 1]).flexion_deg
    served_deg = np.array([each["flexion_deg"] for each in readings], dtype=float)
    expected_deg = native_deg[[each["seq"] - used["first_seq"] for each in readings]]
    worst_deg = np.abs(served_deg - expected_deg).max()
    print(
        f"Angles: {len(readings)} served, from {served_deg.min():.0f} to {served_deg.max():.0f} "
        f"degrees; the largest difference is {worst_deg:.5f} degrees."
    )
    return len(readings) == LIVE_READINGS and bool(worst_deg <= TOLERANCE_DEG)


def compare_predicted_activities(arm: Sequence[str], tables: Path) -> bool:
    imu = SimulatedImu(RATE_HZ)
    for name, duration_s in (("taught", 180), ("later", 60)):
        rows, labels = imu.take(duration_s * RATE_HZ)
        labelled = ([*row, label] for row, label in zip(rows.tolist(), labels, strict=True))
        write_table(tables / f"{name}.csv", [*IMU_CHANNELS, "label"], labelled)
    predict = ["predict", tables / "later.csv", "--examples", tables / "taught.csv"]
    predict += ["--model", "imu", "--rate", RATE_HZ, "--out", tables / "out.csv"]
    results = []
    for edgeadapt in (arm, [sys.executable, "-m", "edgeadapt"]):
        run(*edgeadapt, *predict)
        with (tables / "out.csv").open(newline="") as file:
            results.append(list(csv.DictReader(file)))
    pairs = [pair for pair in zip(*results, strict=True) if any(row["activity"] for row in pair)]
    differing = sum(ours["activity"] != native["activity"] for ours, native in pairs)
    worst = max(abs(float(a["confidence"] or 0) - float(b["confidence"] or 0)) for a, b in pairs)
    print(f"Activities: {differing} of {len(pairs)} rows differ; confidences by up to {worst:.5f}.")
    return differing == 0 and worst <= TOLERANCE_CONFIDENCE


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_serving(daemon: subprocess.Popen[bytes], url: str) -> Client:
    client, deadline_s = Client(url), time.monotonic() + START_TIMEOUT_S
    while daemon.poll() is None and time.monotonic() < deadline_s:
        with suppress(EdgeAdaptError):
            client.status()
            return client
        time.sleep(1)
    raise SystemExit("The emulated daemon did not start.")


if __name__ == "__main__":
    main()
