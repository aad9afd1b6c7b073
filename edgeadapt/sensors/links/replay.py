"""Playing rows in real time as if a sensor sent them: from a table, or from a simulation."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from edgeadapt.formats.table import iter_table
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.links.config import ReplayConfig
from edgeadapt.sensors.source import LinkReporter, SourceStatus
from edgeadapt.tracking.samples import Rows, SampleBlock

_TICK_S = 0.06  # About as often as a BLE sensor's bursts come.
_MAX_BLOCK_S = 1.0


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
    def _take(self, count: int) -> Rows:
        """The next rows: at least one, and at most `count`."""

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        status = self.status
        LinkReporter(self._name, status, on_link).report("streaming")
        last_sample_s = time.monotonic()
        while True:
            status.measured_rate_hz = self._rate_hz * self.speed
            now_s, period_s = time.monotonic(), 1 / status.measured_rate_hz
            due = int((now_s - last_sample_s) / period_s)
            if due > 0:
                rows, seq = self._take(min(due, self._max_rows)), self._first_seq + status.samples
                block = SampleBlock(rows, seq, last_sample_s + period_s, period_s, now_s)
                last_sample_s = block.last_time_s
                status.samples += len(rows)
                due -= len(rows)
                deliver(block)
            await asyncio.sleep(0 if due > 0 else _TICK_S)


class ReplaySource(PacedSource):
    def __init__(self, config: SensorConfig, replay: ReplayConfig, first_seq: int) -> None:
        super().__init__(config, first_seq, replay.speed)
        self._file = replay.file
        self._channels = config.channels
        # A bad row is refused now, and not when its turn comes an hour from now.
        for _ in iter_table(self._file, self._channels):
            pass
        self._tables = iter_table(self._file, self._channels)
        self._unplayed: Rows = next(self._tables).values

    def _take(self, count: int) -> Rows:
        if not len(self._unplayed):
            if (table := next(self._tables, None)) is None:
                self._tables = iter_table(self._file, self._channels)
                table = next(self._tables)
            self._unplayed = table.values
        rows, self._unplayed = self._unplayed[:count].copy(), self._unplayed[count:]
        return rows
