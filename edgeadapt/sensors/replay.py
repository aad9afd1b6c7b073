"""A table, played over and over as a sensor."""

from collections.abc import Iterator

from edgeadapt.formats.table import iter_table
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.link_config import ReplayConfig
from edgeadapt.sensors.paced import PacedSource
from edgeadapt.tracking.samples import Rows


class ReplaySource(PacedSource):
    def __init__(self, config: SensorConfig, replay: ReplayConfig, first_seq: int) -> None:
        super().__init__(config, first_seq, replay.speed)
        self._file = replay.file
        self._channels = config.channels
        # A bad row is refused now, and not when its turn comes an hour from now.
        for _ in iter_table(self._file, self._channels):
            pass
        self._blocks = self._endless_blocks()
        self._unplayed: Rows = next(self._blocks)

    def _endless_blocks(self) -> Iterator[Rows]:
        while True:
            for table in iter_table(self._file, self._channels):
                yield table.values

    def _take(self, count: int) -> Rows:
        if not len(self._unplayed):
            self._unplayed = next(self._blocks)
        rows, self._unplayed = self._unplayed[:count].copy(), self._unplayed[count:]
        return rows
