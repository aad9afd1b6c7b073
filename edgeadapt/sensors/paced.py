"""Playing rows in real time, as if a sensor were sending them."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.status import LinkReporter, SourceStatus
from edgeadapt.tracking.samples import Rows, SampleBlock

_TICK_S = 0.06  # About as often as a BLE sensor's bursts come.
_MAX_BLOCK_S = 1.0


class PacedSource(ABC):
    def __init__(self, config: SensorConfig, first_seq: int, speed: float = 1.0) -> None:
        self.status = SourceStatus()
        self._name = config.name
        self._first_seq = first_seq
        self._period_s = 1 / (config.rate_hz * speed)
        self._max_rows = round(_MAX_BLOCK_S * config.rate_hz)

    @abstractmethod
    def _take(self, count: int) -> Rows:
        """The next rows: at least one, and at most `count`."""

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        status, period_s = self.status, self._period_s
        status.measured_rate_hz = 1 / period_s
        LinkReporter(self._name, status, on_link).report("streaming")
        origin_s = time.monotonic() - status.samples * period_s
        while True:
            now_s = time.monotonic()
            due = int((now_s - origin_s) / period_s) + 1 - status.samples
            if due > 0:
                rows = self._take(min(due, self._max_rows))
                seq, time_s = self._first_seq + status.samples, origin_s + status.samples * period_s
                status.samples += len(rows)
                due -= len(rows)
                deliver(SampleBlock(rows, seq, time_s, period_s, now_s))
            await asyncio.sleep(0 if due > 0 else _TICK_S)
