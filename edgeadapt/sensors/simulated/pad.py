"""A toy model of an arm that bends inside a sleeve with six stretch sensors.

The whole sleeve tightens towards full flexion. A sensor also stretches with the angle, by how
near it lies to the tip of the elbow; one that lies off the tip wrinkles as the arm straightens.
"""

from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Rows

FULL_FLEXION_DEG = 140.0
OFF_THE_ARM_S = 3.0
_STRAIGHTEST_DEG = 14.0
_STILL_CUES = ("start", "reference_upper", "reference_lower")

# Positions round the arm, where 1 is as far as the pad is ever turned to either side.
_PAD_TURNS = (0.0, 0.9, 0.1, -0.85)
_SENSOR_PLACES = np.array([-1.0, -0.3, 0.9, 0.0, 0.5, 0.9])
_SENSOR_REACH = np.array([0.65, 0.8, 0.8, 1.0, 1.0, 1.05])
_STRETCH_COUNTS = np.array([116.0, 70.0, 32.0, 4.0, 4.0, 134.0])
_WRINKLE_COUNTS = np.array([28.0, 0.0, 0.0, 3.0, 4.0, 0.0])
_WORN_COUNTS = np.array([732.0, 693.0, 717.0, 700.0, 714.0, 712.0])
_TIGHTENING_COUNTS = 33.0
_UNWORN_DROP_COUNTS = 110.0
_NOISE_COUNTS = 0.7


class SimulatedPad:
    """Seeded, and its output does not depend on how many rows are taken at a time."""

    def __init__(self, rate_hz: float = 50.0, seed: int = 0) -> None:
        self._rate_hz = rate_hz
        self._motion, self._noise = np.random.default_rng(seed).spawn(2)
        self._turns = cycle(_PAD_TURNS)
        self._flexion_deg = 18.0
        self._held_deg: float | None = None
        self._planned_deg: NDArray[np.float64] = np.empty(0)
        self.truth: dict[str, float | str | None] = {"flexion_deg": self._flexion_deg}
        self._put_on()

    def take(self, count: int) -> tuple[Rows, NDArray[np.float64]]:
        """Readings of r1 to r6, and the true flexion, which is NaN while the pad is off."""
        while len(self._planned_deg) < count:
            self._planned_deg = np.append(self._planned_deg, self._next_movement())
        flexion_deg, self._planned_deg = self._planned_deg[:count], self._planned_deg[count:]
        worn = not np.isnan(flexion_deg[-1])
        self._flexion_deg = float(flexion_deg[-1]) if worn else self._flexion_deg
        self.truth = {"flexion_deg": self._flexion_deg if worn else None}
        noise = self._noise.normal(0, _NOISE_COUNTS, (count, len(_WORN_COUNTS)))
        return np.round(self._counts(flexion_deg[:, None]) + noise), flexion_deg

    def shift(self) -> None:
        self._planned_deg = np.full(round(OFF_THE_ARM_S * self._rate_hz), np.nan)
        self._flexion_deg = 18.0
        self._put_on()

    def perform(self, label: str | None, cue: str = "") -> None:
        """Hold the flexion that `label` gives in degrees, keep still if cued, or go on bending."""
        try:
            held_deg = float(label) if label else _STRAIGHTEST_DEG if cue in _STILL_CUES else None
        except ValueError:
            held_deg = np.nan
        if held_deg is not None and not 0 <= held_deg <= 180:
            raise EdgeAdaptError(f"The simulated pad holds 0 to 180 degrees, not {label!r}.")
        if held_deg != self._held_deg:
            self._held_deg = held_deg
            self._planned_deg = self._planned_deg[np.isnan(self._planned_deg)]

    def _put_on(self) -> None:
        nearness = np.exp(-(((next(self._turns) - _SENSOR_PLACES) / _SENSOR_REACH) ** 2))
        self._stretch = _STRETCH_COUNTS * nearness
        self._wrinkle = _WRINKLE_COUNTS * (1 - nearness)
        self._baseline = _WORN_COUNTS + self._motion.uniform(-5, 5, len(_WORN_COUNTS))

    def _counts(self, flexion_deg: Rows) -> Rows:
        bend = flexion_deg / FULL_FLEXION_DEG
        worn = (
            self._baseline
            + self._stretch * bend**0.8
            + _TIGHTENING_COUNTS * bend**3.5
            + self._wrinkle * np.exp(-((flexion_deg / 28) ** 2))
        )
        return np.where(np.isnan(worn), _WORN_COUNTS - _UNWORN_DROP_COUNTS, worn)

    def _next_movement(self) -> NDArray[np.float64]:
        planned = self._planned_deg[~np.isnan(self._planned_deg)]
        start_deg = planned[-1] if len(planned) else self._flexion_deg
        if self._held_deg is not None:
            return self._stroke(start_deg, self._held_deg, 0.8)
        peak_deg, rest_deg, stroke_s = self._motion.uniform(
            (130, _STRAIGHTEST_DEG, 0.7), (141, 21, 0.9)
        )
        return np.concatenate(
            [
                self._stroke(start_deg, peak_deg, stroke_s),
                self._stroke(peak_deg, rest_deg, stroke_s),
                self._stroke(rest_deg, rest_deg, 0.25),
            ]
        )

    def _stroke(self, from_deg: float, to_deg: float, duration_s: float) -> NDArray[np.float64]:
        phase = np.linspace(0, np.pi, max(1, round(duration_s * self._rate_hz)) + 1)[1:]
        return from_deg + (to_deg - from_deg) * (1 - np.cos(phase)) / 2
