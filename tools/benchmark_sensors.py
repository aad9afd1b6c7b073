"""CPU time from a sensor's bytes to timed samples, and that of `edgeadapt record`.

Run it from the repository's root: `python tools/benchmark_sensors.py`.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.link_source import decoder_for
from edgeadapt.sensors.links.clock import SampleClock
from edgeadapt.sensors.record import record

SAMPLES = 10_000
A_BURST = 3
RECORDED_S = 4
LAYOUTS = {
    "Bare text": lambda row: ",".join(map(str, row.values())),
    "Labelled text": lambda row: " | ".join(f"{name} = {value}" for name, value in row.items()),
    "A line for each value": lambda row: "\n".join(f">{n}:{value}" for n, value in row.items()),
    "JSON": json.dumps,
}


def decoding_us(layout, channels):
    names = [f"r{number}" for number in range(channels)]
    rows = np.random.default_rng(0).integers(600, 900, (SAMPLES, channels)).tolist()
    lines = [f"{layout(dict(zip(names, row, strict=True)))}\n".encode() for row in rows]
    decoder = decoder_for(SensorConfig(name="board", serial="port", channels=names))
    clock, timed = SampleClock(50, decoder.numbering, 0), 0
    started_s = time.process_time()
    for first in range(0, SAMPLES, A_BURST):
        samples = decoder.feed(b"".join(lines[first : first + A_BURST]))
        timed += sum(len(block.values) for block in clock.stamp(samples, first / 50))
    assert timed > 0.99 * SAMPLES
    return 1e6 * (time.process_time() - started_s) / timed


def recording_percent(rate_hz):
    """Of one core, for two simulated sensors. The simulation is included."""
    sensors = [SensorConfig(name=each, simulated=each, rate_hz=rate_hz) for each in ("pad", "imu")]
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.process_time()
        record(sensors, Path(folder), RECORDED_S, lambda _: None)
        return 100 * (time.process_time() - started_s) / RECORDED_S


if __name__ == "__main__":
    print("| Decoding and timing a sample | 6 channels | 60 channels |\n|---|---|---|")
    for title, layout in LAYOUTS.items():
        print(f"| {title} | {decoding_us(layout, 6):.0f} µs | {decoding_us(layout, 60):.0f} µs |")
    usual, tenfold = map(recording_percent, (50, 500))
    print(f"\n`record`, two sensors: {usual:.1f}% of a core at 50 Hz, {tenfold:.1f}% at 500 Hz")
