"""Gathers a phone's or an IMU's motion while a calibration prompts."""

import math

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.estimator import ReferenceMotion
from edgeadapt.tracking.samples import Rows, SampleBlock, Signal

MAX_ROWS = 200_000
PHONE_SIGNAL = Signal(("ax", "ay", "az", "gx", "gy", "gz"), 60.0, "m/s^2,deg/s")


class ReferenceBuffer:
    def __init__(self, name: str, signal: Signal) -> None:
        self.name = name
        self._signal = signal
        self._parts: list[Rows] = []
        """Each row is a time on the reference's own clock, and then its values."""
        self._row_count = 0
        self._clock_offset_s = math.inf

    @property
    def heard_until_s(self) -> float:
        """On the daemon's clock."""
        return self._parts[-1][-1, 0] + self._clock_offset_s if self._parts else -math.inf

    def add_block(self, block: SampleBlock) -> None:
        """From a sensor, whose times are already the daemon's."""
        self._clock_offset_s = 0.0
        if self._row_count < MAX_ROWS:
            self._add(np.column_stack([block.times_s, block.values]))

    def add_timed(self, rows: Rows, arrival_s: float) -> None:
        """From a device with a clock of its own, which is in the first column."""
        if self._row_count >= MAX_ROWS:
            raise EdgeAdaptError(f"A calibration takes at most {MAX_ROWS:,} samples of motion.")
        # The batch that was least delayed gives the best estimate of the clocks' difference.
        self._clock_offset_s = min(self._clock_offset_s, arrival_s - rows[:, 0].max())
        self._add(rows)

    def motion(self, zero_s: float, speed: float) -> ReferenceMotion:
        """In order of time and without repeats, since requests may be overtaken or sent twice."""
        rows = np.concatenate(self._parts)
        times_s, first_rows = np.unique(rows[:, 0], return_index=True)
        times_s = (times_s + self._clock_offset_s - zero_s) * speed
        return ReferenceMotion(self.name, times_s, rows[first_rows, 1:], self._signal)

    def _add(self, rows: Rows) -> None:
        self._parts.append(rows)
        self._row_count += len(rows)
