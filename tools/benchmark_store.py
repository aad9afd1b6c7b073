"""The store's speed and size, on a simulated two-channel pad at 50 Hz that is never taken off.

python -m tools.benchmark_store [--days 30] [--only reports]
"""

import argparse
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import psutil

from edgeadapt.offline import load_model
from edgeadapt.store.database import FILE_NAME, editing, size_mb, transaction
from edgeadapt.store.recorder import COMMIT_INTERVAL_S
from edgeadapt.store.tables.plans import Plan, set_plan
from edgeadapt.store.tables.values import END_S, add_to_counter
from edgeadapt.study.local import LocalData
from edgeadapt.study.summary import figures
from tests.study.courses import share_called_changed
from tests.support.daemon import serving
from tests.support.pad_table import CHANNELS, bending
from tests.support.recording import NOON, PAD, Clock, Feed, bends, open_recorder
from tools.benchmark_commands import run

HOUR_S, DAY_S = 3600, 86_400
REPEATS = 7
ONE_PAD = {"sensors": [{"name": "live", "simulated": "pad"}], "auto_calibrate": False}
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
    with serving(folder, config=ONE_PAD) as daemon:
        spans = {"an hour": HOUR_S, "3 hours": 3 * HOUR_S, "a day": DAY_S, "all": days * DAY_S}
        for name, span_s in spans.items():
            query = {"sensor": "pad", "start": NOON, "end": NOON + span_s, "points": 1440}
            took_ms = median_ms(lambda q=query: daemon.client.request("GET", "/v1/history", q))
            print(f"GET /v1/history, {name}: {took_ms:.0f} ms")
        took_ms = median_ms(lambda: daemon.client.request("GET", "/v1/wearings"))
        print(f"GET /v1/wearings, 50 of 8 hours: {took_ms:.0f} ms")
        out = ("--out", folder / "out", "--url", daemon.url)
        for hours in (1, 10):
            span = ("--sensor", "pad", "--start", NOON, "--end", NOON + hours * HOUR_S)
            timed(f"export of {hours} h", "export", *span, *out, "--state-dir", daemon.state_dir)
            timed("  through the daemon", "export", *span, *out)
        for name, method, path, body in (
            (
                "a plan",
                "PUT",
                "/v1/plan?wearer=benchmark",
                {"low_deg": 0, "high_deg": 9, "repetitions": 1},
            ),
            ("a marker at a stated time", "POST", "/v1/markers", {"note": "a", "time": NOON + 9}),
            ("erasure's preview", "GET", "/v1/wearers/erasure?wearer=benchmark", None),
        ):
            route, _, query = path.partition("?")
            ask = partial(daemon.client.request, method, route, dict(parse_qsl(query)), body)
            print(f"{method} {route}, {name}: {median_ms(ask):.0f} ms")
        timed("split of 8 h", "wearers", "split", 1, "--at", NOON + 4 * HOUR_S, "--url", daemon.url)
        timed("backup through the daemon", "backup", *out)
        daemon_mb = daemon.client.request("GET", "/v1/resources")["peak_rss_mb"]
        print(f"The daemon's peak: {daemon_mb:.0f} MB")
    timed("restore", "restore", folder / "out", "--state-dir", folder / "restored")


def timed(title: str, *arguments: object, repeats: int = 1) -> None:
    time_s, cpu_s, peak_mb = min(run(*arguments) for _ in range(repeats))
    print(f"{title}: {time_s:.2f} s, {cpu_s:.2f} s of CPU, {peak_mb:.0f} MB")


def fill_study(state_dir: Path, days: int) -> None:
    """Three wearings of 8 h and 1,200 repetitions a day, with a plan.

    One day is recorded, and the rows that reports read are then repeated for the others.
    """
    with closing(open_recorder(state_dir, clock := Clock())) as recorder:
        pad = Feed(recorder, clock, signal=replace(PAD, rate_hz=5.0))
        for _ in range(3):
            pad.open("benchmark", low_deg=10, high_deg=130)
            for _ in range(400):
                pad.send(bends(72, rate_hz=5.0), block_rows=360)
                peak_deg, start_deg = RANDOM.normal((120, 15), 5).round(1).tolist()
                pad.event("repetition", peak_deg=peak_deg, start_deg=start_deg, duration_s=3.0)
            pad.close()
            recorder.flush()
    with editing(state_dir) as db, transaction(db):
        for table in ("wearings", "calibrations", "events", "rollups", "hourly_rollups"):
            steps = {"id": 10**5, "wearing_id": 10**5, "calibration_id": 10**5, "minute": 1440}
            steps |= dict.fromkeys(("start_s", "end_s", "time_s"), DAY_S)
            names = [row["name"] for row in db.execute(f"PRAGMA table_info({table})")]
            shifted = ", ".join(f"{n} + ?1 * {steps[n]}" if n in steps else n for n in names)
            db.execute(f"CREATE TEMP TABLE one_{table} AS SELECT * FROM {table}")
            copy = f"INSERT INTO {table} ({', '.join(names)}) SELECT {shifted} FROM one_{table}"
            db.executemany(copy, [(day,) for day in range(1, days)])
        add_to_counter(db, END_S, (days - 1) * DAY_S)
        set_plan(db, "benchmark", Plan(90, 110, 10, 0, 3), NOON)


def reports(folder: Path) -> None:
    for days in (42, 365):
        fill_study(state_dir := folder / f"{days}" / "state", days)
        for kind in ("html", "csv"):
            out = ("--out", folder / f"report.{kind}", "--state-dir", state_dir)
            timed(f"report of {days} days as {kind}", "report", *out, repeats=3)
        started_s = time.process_time()
        LocalData(state_dir).report("html")
        print(f"  from Python: {time.process_time() - started_s:.2f} s of CPU")
        with serving(state_dir.parent, config=ONE_PAD) as daemon:
            cpu = psutil.Process(daemon.process.pid).cpu_times
            before_s, fetch = sum(cpu()[:2]), partial(daemon.client.download, "/v1/report", None)
            took_ms = median_ms(lambda fetch=fetch: fetch(io.BytesIO()))
            peak_mb = daemon.client.request("GET", "/v1/resources")["peak_rss_mb"]
            cpu_s = (sum(cpu()[:2]) - before_s) / REPEATS
            print(f"  GET /v1/report: {took_ms:.0f} ms, {cpu_s:.2f} s of CPU, {peak_mb:.0f} MB")
    for count in (12, 120):
        homes = [folder / f"home-{count}-{number}.db" for number in range(count)]
        for home in homes:
            home.hardlink_to(folder / "42" / "state" / FILE_NAME)
        stores = [each for home in homes for each in ("--state-dir", home)]
        timed(f"report of {count} six-week stores", "report", *stores, "--out", folder / "all.csv")


def trend() -> None:
    """With the ends' error that the shipped model gives for a stated range."""
    model = load_model("elbow", channels=CHANNELS, rate_hz=50)
    summary = model.calibrate(bending(20)[0], range_deg=(15, 138)).calibration.summary
    errors = {
        f"flexion_{a}_error_deg": summary[f"{b}_error_deg"]
        for a, b in (("min", "low"), ("max", "high"))
    }
    visit = replace(figures([]), scale_source="stated", **errors)
    print(f"Six visits, {errors}")
    for error_deg in (2, 3, 4, 6, 10):
        shares = [share_called_changed(visit, 6, gain, error_deg, 4000) for gain in (0, 15, 30)]
        print(f"  ranges off by {error_deg} (SD), gains of 0, 15, 30: {np.round(shares, 3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--only", choices=("store", "reports", "trend"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.only in (None, "store"):
            recording_cost(folder / "hour")
            fill(folder / "state", arguments.days)
            queries(folder, arguments.days)
        if arguments.only in (None, "reports"):
            reports(folder)
    if arguments.only in (None, "trend"):
        trend()


if __name__ == "__main__":
    main()
