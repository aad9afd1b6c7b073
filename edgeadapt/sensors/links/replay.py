"""A table, played over and over as a sensor."""

from edgeadapt.formats.table import iter_table
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.links.config import ReplayConfig
from edgeadapt.sensors.links.paced import PacedSource
from edgeadapt.tracking.samples import Rows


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
