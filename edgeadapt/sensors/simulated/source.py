"""A simulated pad or IMU as a sensor, with the truth that it acts out."""

import numpy as np

from edgeadapt.formats.tables.recording import Run
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames.config import places_of
from edgeadapt.sensors.links.replay import PacedSource
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.sensors.simulated.phone import SimulatedPhone


class SimulatedSource(PacedSource):
    def __init__(self, config: SensorConfig, first_seq: int = 0) -> None:
        super().__init__(config, first_seq)
        self._body = (
            SimulatedPad(config.rate_hz)
            if config.simulated == "pad"
            else SimulatedImu(config.rate_hz, gyroscope=True)
        )
        self._phone = SimulatedPhone(config.rate_hz)
        self._columns = [places_of(name, config.columns)[0] for name in config.channels]

    @property
    def truth(self) -> dict[str, float | str | None]:
        """`flexion_deg` or `activity` at the latest sample; None while the sensor is off."""
        return self._body.truth

    def shift(self) -> None:
        """Take the sensor off for a moment, and put it on differently."""
        self._body.shift()

    def perform(self, label: str | None, cue: str = "") -> None:
        """Act out a prompt's `label` and `cue`. With neither, go back to the usual routine."""
        self._body.perform(label, cue)
        self._phone.cue = cue

    def take_phone_motion(self) -> list[list[float]]:
        """What a phone on the arm has sensed since the last call, under a reference's cues.

        Rows are as a page posts them: seconds, then m/s^2 with gravity, then deg/s. The seconds
        count the sensor's samples, so they are real ones only while `speed` is 1.
        """
        return self._phone.take_motion()

    def _take(self, count: int) -> Run:
        rows, truth = self._body.take(count)
        if isinstance(truth, np.ndarray):
            self._phone.follow(truth)
        return Run(rows[:, self._columns], 0.0)
