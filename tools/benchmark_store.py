"""The store's speed and size, on a simulated two-channel pad at 50 Hz that is never taken off.

python -m tools.benchmark_store
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from edgeadapt.store.database import FILE_NAME, size_mb
from edgeadapt.store.recorder import COMMIT_INTERVAL_S
from tests.support.daemon import serving
from tests.support.recording import NOON, Clock, Feed, bends, open_recorder
from tools.benchmark_commands import run

HOUR_S, DAY_S = 3600, 86_400
REPEATS = 7
RANDOM = np.random.default_rng(0)


def send(pad: Feed, seconds: float, block_rows: int, gap_s: float = 0.0) -> None:
    """With noise, since smooth values would compress better than real ones."""
    flexions = bends(seconds)
    flexions += RANDOM.normal(0, 1, len(flexions))
    raw = np.round(700 + flexions[:, None] + RANDOM.normal(0, 2, (len(flexions), 2)))
    uncertainty_deg = RANDOM.uniform(5, 9, len(flexions))
    pad.send(flexions, block_rows, gap_s, uncertainty_deg=uncertainty_deg, raw=raw)


def record_as_the_daemon_does(pad: Feed, seconds: int, block_rows: int) -> None:
    for _ in range(round(seconds / COMMIT_INTERVAL_S)):
        send(pad, COMMIT_INTERVAL_S, block_rows)
        pad.event("repetition", peak_deg=130.0, start_deg=10.0, range_deg=120.0, duration_s=3.0)
        pad.recorder.flush()


def recording_cost(state_dir: Path) -> None:
    clock, process = Clock(), psutil.Process()
    written = process.io_counters().write_chars
    with closing(open_recorder(state_dir, clock)) as recorder:
        pad = Feed(recorder, clock)
        pad.open()
        started_s = time.process_time()
        record_as_the_daemon_does(pad, HOUR_S, block_rows=3)
        share = (time.process_time() - started_s) / HOUR_S
    written_mb = (process.io_counters().write_chars - written) / 2**20
    print(f"An hour of recording: {share:.3%} of a core, with the making of the records")
    print(f"  {size_mb(state_dir / FILE_NAME):.1f} MB stored, {written_mb:.0f} MB of writes")


def fill(state_dir: Path, days: int) -> None:
    """The first ten hours in the daemon's own small commits, and the rest in long ones."""
    clock = Clock()
    with closing(open_recorder(state_dir, clock)) as recorder:
        pad = Feed(recorder, clock)
        for hour in range(24 * days):
            if hour % 8 == 0:
                pad.open("benchmark")
            if hour < 10:
                record_as_the_daemon_does(pad, HOUR_S, block_rows=150)
            else:
                send(pad, HOUR_S, block_rows=HOUR_S * 50)
                recorder.flush()
            if hour % 8 == 7:
                pad.close()
    print(f"{days} days: {size_mb(state_dir / FILE_NAME):.0f} MB")


def median_ms(action: Callable[[], object]) -> float:
    times_s = []
    for _ in range(REPEATS):
        started_s = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - started_s)
    return 1000 * statistics.median(times_s)


def queries(folder: Path, days: int) -> None:
    with serving(folder, config={"sensors": [{"name": "live", "simulated": "pad"}]}) as daemon:
        spans = {"an hour": HOUR_S, "3 hours": 3 * HOUR_S, "a day": DAY_S, "all": days * DAY_S}
        for name, span_s in spans.items():
            query = {"sensor": "pad", "start": NOON, "end": NOON + span_s, "points": 1440}
            took_ms = median_ms(lambda q=query: daemon.client.request("GET", "/v1/history", q))
            print(f"GET /v1/history, {name}: {took_ms:.0f} ms")
        took_ms = median_ms(lambda: daemon.client.request("GET", "/v1/wearings"))
        print(f"GET /v1/wearings, 50 of 8 hours: {took_ms:.0f} ms")
        out = ("--out", folder / "out", "--url", daemon.url)
        print("report of all: {:.2f} s".format(*run("report", *out)))
        for hours in (1, 10):
            span = ("--sensor", "pad", "--start", NOON, "--end", NOON + hours * HOUR_S)
            direct_s, direct_mb = run("export", *span, *out, "--state-dir", daemon.state_dir)
            served_s, _ = run("export", *span, *out)
            daemon_mb = daemon.client.request("GET", "/v1/resources")["peak_rss_mb"]
            print(
                f"export of {hours} h: {direct_s:.2f} s and {direct_mb:.0f} MB from the folder; "
                f"{served_s:.2f} s through the daemon, whose peak so far is {daemon_mb:.0f} MB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        recording_cost(folder / "hour")
        fill(folder / "state", days)
        queries(folder, days)


if __name__ == "__main__":
    main()
