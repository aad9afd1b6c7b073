"""What the daemon uses of its board, sampled from the event loop into a bounded history."""

import asyncio
import logging
import math
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from edgeadapt.host.board import (
    THROTTLES_FROM_C,
    Board,
    VoltageAlarm,
    available_memory_mb,
    cpu_temperature_c,
    disk_free_mb,
)
from edgeadapt.kernel_files import read_kernel_text
from edgeadapt.messages import BYTES_PER_MB

LAG_PROBE_S = 0.25
PROBES_PER_SAMPLE = 20
HISTORY_SAMPLES = 720  # An hour.
HISTORY_CALIBRATIONS = 50
WARNING_REPEAT_S = 6 * 3600  # A weak supply dips all day, and must not fill the journal.
_MEMORY_POLL_S = 0.01

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ResourceSample:
    """Rates, means and maxima cover the time since the previous sample. None is not known."""

    monotonic_s: float
    cpu_percent: float | None
    """Of one core."""
    rss_mb: float
    peak_rss_mb: float
    over_budget: bool
    swap_mb: float | None
    """How much of the daemon is swapped out."""
    available_memory_mb: float | None
    disk_free_mb: float | None
    temperature_c: float | None
    under_voltage: bool | None
    under_voltage_since_start: bool | None
    throttled: bool | None
    """Whether a Pi's firmware has cause to slow the CPU: under-voltage, or heat."""
    loop_lag_ms: float
    """The longest that a timer ran late."""
    estimate_latency_ms: float | None
    """The mean for one block of samples."""
    estimate_latency_max_ms: float | None


@dataclass(frozen=True, slots=True)
class CalibrationCost:
    monotonic_s: float
    sensor: str
    kind: str
    duration_s: float
    cpu_s: float
    peak_rss_mb: float


@dataclass(slots=True)
class _Interval:
    """What has been noted since the last sample."""

    started_s: float
    started_cpu_s: float
    lag_s: float = 0.0
    under_voltage: bool | None = None
    estimates: int = 0
    latency_sum_s: float = 0.0
    latency_max_s: float = 0.0


class ResourceMonitor:
    def __init__(self, state_dir: Path, board: Board, root: Path = Path("/")) -> None:
        self.board = board
        self._state_dir = state_dir
        self._alarm = VoltageAlarm(root)
        self._has_dipped: bool | None = None
        self._samples: deque[ResourceSample] = deque(maxlen=HISTORY_SAMPLES)
        self._calibrations: deque[CalibrationCost] = deque(maxlen=HISTORY_CALIBRATIONS)
        self._warned_s: dict[str, float] = {}
        self._interval = _Interval(time.monotonic(), time.process_time())
        self.sample()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            for probe in range(PROBES_PER_SAMPLE):
                due_s = loop.time() + LAG_PROBE_S
                await asyncio.sleep(LAG_PROBE_S)
                self._interval.lag_s = max(self._interval.lag_s, loop.time() - due_s)
                self._watch_voltage()
                if probe == 0:  # Early, so that a new daemon soon has a CPU figure to show.
                    self.sample()

    def latest(self) -> ResourceSample:
        sample = self._samples[-1]
        # A calibration that ended since the sample must not show a higher peak than the daemon.
        peaks_mb = [sample.peak_rss_mb, *(cost.peak_rss_mb for cost in self.calibrations())]
        return replace(sample, peak_rss_mb=max(peaks_mb))

    def history(self) -> list[ResourceSample]:
        """Oldest first."""
        return list(self._samples)

    def calibrations(self) -> list[CalibrationCost]:
        """Oldest first, refused ones included."""
        return list(self._calibrations)

    def note_estimate(self, latency_s: float) -> None:
        interval = self._interval
        interval.estimates += 1
        interval.latency_sum_s += latency_s
        interval.latency_max_s = max(interval.latency_max_s, latency_s)

    @contextmanager
    def measure_calibration(self, sensor: str, kind: str) -> Iterator[dict[str, float]]:
        """As `measure_cost`, keeping the result. It may be used on any thread."""
        cost: dict[str, float] = {}
        try:
            with measure_cost() as cost:
                yield cost
        finally:
            if cost:
                self._calibrations.append(CalibrationCost(time.monotonic(), sensor, kind, **cost))

    def _watch_voltage(self) -> None:
        is_low = self._alarm.is_raised()
        self._interval.under_voltage = self._interval.under_voltage or is_low
        self._has_dipped = self._has_dipped or is_low

    def sample(self) -> None:
        self._watch_voltage()
        ended, self._interval = self._interval, _Interval(time.monotonic(), time.process_time())
        sample = self._describe(ended, self._interval)
        self._samples.append(sample)
        self._warn_about(sample)

    def _describe(self, ended: _Interval, begun: _Interval) -> ResourceSample:
        elapsed_s = begun.started_s - ended.started_s
        cpu_s = begun.started_cpu_s - ended.started_cpu_s
        memory = psutil.Process().memory_full_info()
        resident_mb, swap_mb = memory.rss / BYTES_PER_MB, memory.swap / BYTES_PER_MB
        temperature_c, is_low = cpu_temperature_c(), ended.under_voltage
        is_hot = (temperature_c or 0) >= THROTTLES_FROM_C
        count = ended.estimates
        return ResourceSample(
            monotonic_s=begun.started_s,
            cpu_percent=100 * cpu_s / elapsed_s if self._samples and elapsed_s else None,
            rss_mb=resident_mb,
            peak_rss_mb=max(resident_mb, peak_rss_mb()),
            over_budget=resident_mb + swap_mb > self.board.memory_budget_mb,
            swap_mb=swap_mb,
            available_memory_mb=available_memory_mb(),
            disk_free_mb=disk_free_mb(self._state_dir),
            temperature_c=temperature_c,
            under_voltage=is_low,
            under_voltage_since_start=self._has_dipped,
            throttled=None if is_low is None else is_low or is_hot,
            loop_lag_ms=1000 * ended.lag_s,
            estimate_latency_ms=1000 * ended.latency_sum_s / count if count else None,
            estimate_latency_max_ms=1000 * ended.latency_max_s if count else None,
        )

    def _warn_about(self, sample: ResourceSample) -> None:
        troubles = {
            f"The daemon is over this board's memory budget of {self.board.memory_budget_mb} MB. "
            "Serve fewer sensors or smaller models.": sample.over_budget,
            "Under-voltage: use a stronger power supply or a shorter cable.": sample.under_voltage,
            "Heat is slowing the CPU: fit a heat sink, or open the case.": sample.throttled
            and not sample.under_voltage,
        }
        for message, present in troubles.items():
            quiet_s = sample.monotonic_s - self._warned_s.get(message, -math.inf)
            if present and quiet_s >= WARNING_REPEAT_S:
                self._warned_s[message] = sample.monotonic_s
                _log.warning(message)


def rss_mb() -> float:
    return psutil.Process().memory_info().rss / BYTES_PER_MB


def peak_rss_mb() -> float:
    """Since the process began. psutil lacks it, and getrusage's is inherited from the parent."""
    mark = re.search(r"VmHWM:\s*(\d+)", read_kernel_text(Path("/proc/self/status")) or "")
    return max(rss_mb(), int(mark[1]) * 1024 / BYTES_PER_MB if mark else 0.0)


@contextmanager
def measure_cost() -> Iterator[dict[str, float]]:
    """Yield a dict that holds duration_s, cpu_s and peak_rss_mb once the block has ended.

    CPU and memory are the whole process's, so that they take in the BLAS threads.
    """
    cost: dict[str, float] = {}
    watcher = _PeakWatcher()
    watcher.start()
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    try:
        yield cost
    finally:
        cost["duration_s"] = time.perf_counter() - started_s
        cost["cpu_s"] = time.process_time() - started_cpu_s
        cost["peak_rss_mb"] = watcher.finish()


class _PeakWatcher(threading.Thread):
    """The kernel's high-water mark is exact, but silent about work that stays under an old peak.

    Resetting the mark would mislead every other reader of it, so such work is polled.
    """

    def __init__(self) -> None:
        super().__init__(name="peak-memory", daemon=True)
        self._done = threading.Event()
        self._earlier_mark_mb = peak_rss_mb()
        self._polled_mb = rss_mb()

    def run(self) -> None:
        while not self._done.wait(_MEMORY_POLL_S):
            self._polled_mb = max(self._polled_mb, rss_mb())

    def finish(self) -> float:
        self._done.set()
        self.join(timeout=1.0)
        mark_mb = peak_rss_mb()
        return max(self._polled_mb, mark_mb if mark_mb > self._earlier_mark_mb else rss_mb())
