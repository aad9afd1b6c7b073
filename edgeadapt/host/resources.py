"""What the daemon uses of its board, sampled from the event loop into a bounded history."""

import asyncio
import logging
import math
import shutil
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from edgeadapt.host.board import Board
from edgeadapt.host.cost import measure_cost, peak_rss_mb
from edgeadapt.host.vitals import VitalsReader
from edgeadapt.kernel_files import read_kernel_size_mb, rss_mb
from edgeadapt.messages import BYTES_PER_MB

LAG_PROBE_S = 0.25
PROBES_PER_SAMPLE = 20
HISTORY_SAMPLES = 720  # An hour.
HISTORY_CALIBRATIONS = 50
WARNING_REPEAT_S = 6 * 3600  # A weak supply dips all day, and must not fill the journal.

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
    throttled: bool | None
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
    estimates: int = 0
    latency_sum_s: float = 0.0
    latency_max_s: float = 0.0


class ResourceMonitor:
    def __init__(self, state_dir: Path, board: Board, root: Path = Path("/")) -> None:
        self.board = board
        self._state_dir = state_dir
        self._root = root
        self._vitals = VitalsReader(root)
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

    def sample(self) -> None:
        ended, self._interval = self._interval, _Interval(time.monotonic(), time.process_time())
        sample = self._describe(ended, self._interval)
        self._samples.append(sample)
        self._warn_about(sample)

    def _describe(self, ended: _Interval, begun: _Interval) -> ResourceSample:
        elapsed_s = begun.started_s - ended.started_s
        cpu_s = begun.started_cpu_s - ended.started_cpu_s
        vitals = self._vitals.read()
        resident_mb = rss_mb()
        swap_mb = read_kernel_size_mb(self._root / "proc/self/status", "VmSwap")
        count = ended.estimates
        return ResourceSample(
            monotonic_s=begun.started_s,
            cpu_percent=100 * cpu_s / elapsed_s if self._samples and elapsed_s else None,
            rss_mb=resident_mb,
            peak_rss_mb=max(resident_mb, peak_rss_mb()),
            over_budget=resident_mb + (swap_mb or 0.0) > self.board.memory_budget_mb,
            swap_mb=swap_mb,
            available_memory_mb=read_kernel_size_mb(self._root / "proc/meminfo", "MemAvailable"),
            disk_free_mb=disk_free_mb(self._state_dir),
            temperature_c=vitals.temperature_c,
            under_voltage=vitals.under_voltage,
            throttled=vitals.throttled,
            loop_lag_ms=1000 * ended.lag_s,
            estimate_latency_ms=1000 * ended.latency_sum_s / count if count else None,
            estimate_latency_max_ms=1000 * ended.latency_max_s if count else None,
        )

    def _warn_about(self, sample: ResourceSample) -> None:
        troubles = {
            f"The daemon is over this board's memory budget of {self.board.memory_budget_mb} MB. "
            "Serve fewer sensors or smaller models.": sample.over_budget,
            "Under-voltage: use a stronger power supply or a shorter cable.": sample.under_voltage,
            "The CPU is being slowed: check the cooling and the power supply.": sample.throttled,
        }
        for message, present in troubles.items():
            quiet_s = sample.monotonic_s - self._warned_s.get(message, -math.inf)
            if present and quiet_s >= WARNING_REPEAT_S:
                self._warned_s[message] = sample.monotonic_s
                _log.warning(message)


def disk_free_mb(folder: Path) -> float | None:
    """None if the folder cannot be reached, as when a USB drive has been pulled."""
    try:
        return shutil.disk_usage(folder).free / BYTES_PER_MB
    except OSError:
        return None
