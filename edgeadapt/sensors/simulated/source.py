"""A simulated pad or IMU as a sensor, with the truth that it acts out."""

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames.config import places_of
from edgeadapt.sensors.links.replay import PacedSource
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.tracking.samples import Rows


class SimulatedSource(PacedSource):
    def __init__(self, config: SensorConfig, first_seq: int = 0) -> None:
        super().__init__(config, first_seq)
        self._body = (SimulatedPad if config.simulated == "pad" else SimulatedImu)(config.rate_hz)
        self._columns = [places_of(name, config.columns)[0] for name in config.channels]

    @property
    def truth(self) -> dict[str, float | str | None]:
        """`flexion_deg` or `activity` at the latest sample; None while the sensor is off."""
        return self._body.truth

    def shift(self) -> None:
        """Take the sensor off for a moment, and put it on differently."""
        self._body.shift()

    def perform(self, label: str | None) -> None:
        """Act out one activity or hold one flexion. None goes back to the usual routine."""
        self._body.perform(label)

    def _take(self, count: int) -> Rows:
        return self._body.take(count)[0][:, self._columns]
