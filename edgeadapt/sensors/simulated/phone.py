"""A toy phone, held against the side of the simulated arm as the reference prompts ask."""

from collections import deque

import numpy as np

from edgeadapt.formats.units import STANDARD_GRAVITY_M_S2
from edgeadapt.tracking.samples import Rows

_UPPER_ARM_DEG = 20.0  # Forwards from hanging down.
_FROM_ELBOW_M = 0.15
_GRIP_TILT_DEG = 8.0
_SLIDE_S = 1.0
_NOISE = (0.05,) * 3 + (0.4,) * 3
_KEPT_ROWS = 4096


class SimulatedPhone:
    """Its screen (z) faces outwards along the elbow's axis, and its top (y) points down the arm."""

    def __init__(self, rate_hz: float, seed: int = 0) -> None:
        self.cue = ""
        self._period_s = 1 / rate_hz
        self._noise = np.random.default_rng(seed)
        self._row = 0
        self._slid = 0.0
        self._last_two_rad: Rows | None = None
        self._motion: deque[list[float]] = deque(maxlen=_KEPT_ROWS)

    def follow(self, flexion_deg: Rows) -> None:
        """Sense the arm's next rows, if a prompt has the phone on it."""
        count, first_row = len(flexion_deg), self._row
        self._row += count
        if not self.cue.startswith("reference"):
            self._slid, self._last_two_rad = 0.0, None
            return
        pace = (-1 if self.cue == "reference_upper" else 1) * self._period_s / _SLIDE_S
        slid = np.clip(self._slid + pace * np.arange(1, count + 1), 0, 1)
        self._slid, on_forearm = slid[-1], (1 - np.cos(np.pi * slid)) / 2
        pitch = np.radians(_UPPER_ARM_DEG + on_forearm * np.nan_to_num(flexion_deg))
        before = pitch[[0, 0]] if self._last_two_rad is None else self._last_two_rad
        path = np.concatenate([before, pitch])
        self._last_two_rad = path[-2:]
        # Central differences, so each row is sensed one row late, as over a real link.
        pitch, radius_m = path[1:-1], _FROM_ELBOW_M * on_forearm
        turn = (path[2:] - path[:-2]) / (2 * self._period_s)
        speeding = np.diff(path, 2) / self._period_s**2
        sideways = -STANDARD_GRAVITY_M_S2 * np.sin(pitch) - radius_m * speeding
        along = -STANDARD_GRAVITY_M_S2 * np.cos(pitch) - radius_m * turn**2
        cos, sin = np.cos(np.radians(_GRIP_TILT_DEG)), np.sin(np.radians(_GRIP_TILT_DEG))
        turn_deg_s = np.degrees(turn)
        sensed = np.column_stack(
            [cos * sideways, along, sin * sideways, -sin * turn_deg_s, 0 * turn, cos * turn_deg_s]
        )
        sensed += self._noise.normal(0, _NOISE, sensed.shape)
        time_s = (first_row + np.arange(count)) * self._period_s
        self._motion += np.column_stack([time_s, sensed]).tolist()

    def take_motion(self) -> list[list[float]]:
        motion = list(self._motion)
        self._motion.clear()
        return motion
