"""Playing rows in real time as if a sensor sent them: from a table, or from a simulation."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from edgeadapt.formats.tables.recording import Run, describe_table, iter_runs
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.links.config import ReplayConfig
from edgeadapt.sensors.source import LinkReporter, SourceStatus
from edgeadapt.tracking.samples import SampleBlock

_TICK_S = 0.06  # About as often as a BLE sensor's bursts come.
_MAX_BLOCK_S = 1.0
_REPORTED_GAP_S = 1.0


class PacedSource(ABC):
    def __init__(self, config: SensorConfig, first_seq: int, speed: float = 1.0) -> None:
        self.status = SourceStatus()
        self.speed = speed
        """Times real time. It may be changed while the source runs."""
        self._name = config.name
        self._first_seq = first_seq
        self._rate_hz = config.rate_hz
        self._max_rows = round(_MAX_BLOCK_S * config.rate_hz)

    @abstractmethod
    def _take(self, count: int) -> Run:
        """The next rows, at least one and at most `count`, and the time missing before them."""

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        status, reporter = self.status, LinkReporter(self._name, self.status, on_link)
        reporter.report("streaming")
        last_sample_s = time.monotonic()
        while True:
            status.measured_rate_hz = self._rate_hz * self.speed
            period_s = 1 / status.measured_rate_hz
            due = int((time.monotonic() - last_sample_s) / period_s)
            if due > 0:
                rows, gap_s = self._take(min(due, self._max_rows))
                first_s = last_sample_s + period_s + gap_s / self.speed
                last_sample_s = first_s + (len(rows) - 1) * period_s
                if gap_s:
                    await self._wait_out(gap_s, last_sample_s, reporter)
                seq, status.samples = self._first_seq + status.samples, status.samples + len(rows)
                due -= len(rows)
                deliver(SampleBlock(rows, seq, first_s, period_s, time.monotonic(), gap_s))
            await asyncio.sleep(0 if due > 0 else _TICK_S)

    async def _wait_out(self, gap_s: float, until_s: float, reporter: LinkReporter) -> None:
        if gap_s > _REPORTED_GAP_S:
            reporter.report("silent", f"The recording has a gap of {gap_s:.0f} s here.")
        await asyncio.sleep(until_s - time.monotonic())
        self.status.lost_samples += round(gap_s * self._rate_hz)
        reporter.report("streaming")


class ReplaySource(PacedSource):
    def __init__(self, config: SensorConfig, replay: ReplayConfig, first_seq: int) -> None:
        super().__init__(config, first_seq, replay.speed)
        self._table = describe_table(replay.file, config.channels, config.rate_hz)
        # A bad row is refused now, and not when its turn comes an hour from now.
        for _ in iter_runs(self._table):
            pass
        self._runs = iter_runs(self._table)
        self._unplayed = next(self._runs)

    def _take(self, count: int) -> Run:
        if not len(self._unplayed.values):
            if (run := next(self._runs, None)) is None:
                self._runs = iter_runs(self._table)
                run = next(self._runs)
            self._unplayed = run
        rows, gap_s = self._unplayed
        self._unplayed = Run(rows[count:], 0.0)
        return Run(rows[:count].copy(), gap_s)
