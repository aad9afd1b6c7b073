"""A toy IMU on the thigh: gravity as the leg swings, and each step's jolt."""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Rows

OFF_THE_LEG_S = 3.0
_TURN_S = 12.0  # How long each activity lasts when none is asked for.
_MOUNT_TILTS_DEG = (0.0, 25.0, -20.0, 10.0)
_NOISE_G, _NOISE_DEG_S = 0.012, 0.5


class _Gait(NamedTuple):
    thigh_deg: float
    """From the vertical."""
    swing_deg: float
    stride_hz: float
    jolt_g: float


ACTIVITIES = {
    "walk": _Gait(8, 20, 0.9, 0.3),
    "sit": _Gait(85, 0.5, 0.2, 0),
    "run": _Gait(18, 36, 1.4, 1.0),
    "stand": _Gait(0, 0.8, 0.3, 0),
    "jump": _Gait(30, 25, 0.65, 1.4),
}


class SimulatedImu:
    """Seeded, and its output does not depend on how many rows are taken at a time."""

    def __init__(self, rate_hz: float = 50.0, seed: int = 0, *, gyroscope: bool = False) -> None:
        self._rate_hz = rate_hz
        self._gyroscope_noise = np.random.default_rng([seed, 1]) if gyroscope else None
        self._noise = np.random.default_rng(seed)
        self._tilts_deg = cycle(_MOUNT_TILTS_DEG)
        self._tilt_deg = next(self._tilts_deg)
        self._asked: str | None = None
        self._row = 0
        self._worn_from_row = 0
        self.truth: dict[str, float | str | None] = {"activity": next(iter(ACTIVITIES))}

    def take(self, count: int) -> tuple[Rows, list[str | None]]:
        """Readings in g, then any in deg/s, and the true activity: None while the sensor is off."""
        rows = self._row + np.arange(count)
        self._row += count
        time_s, worn = rows / self._rate_hz, rows >= self._worn_from_row
        names = [self._asked] if self._asked else list(ACTIVITIES)
        turns = (time_s // _TURN_S).astype(int) % len(names)
        gaits = np.array([ACTIVITIES[name] for name in names])[turns]
        lying_flat = [0.0, 0.0, 1.0]
        acceleration = np.where(worn[:, None], self._felt(time_s, gaits), lying_flat)
        truth = [names[turn] if on else None for turn, on in zip(turns, worn, strict=True)]
        self.truth = {"activity": truth[-1]}
        readings = acceleration + self._noise.normal(0, _NOISE_G, (count, 3))
        if self._gyroscope_noise:
            turn_deg_s = self._turn_deg_s(time_s, gaits) * worn[:, None]
            noise = self._gyroscope_noise.normal(0, _NOISE_DEG_S, (count, 3))
            readings = np.hstack([readings, turn_deg_s + noise])
        return readings, truth

    def shift(self) -> None:
        self._worn_from_row = self._row + round(OFF_THE_LEG_S * self._rate_hz)
        self._tilt_deg = next(self._tilts_deg)

    def perform(self, label: str | None, cue: str = "") -> None:
        """Act out one of `ACTIVITIES`, or go through them in turn."""
        if label is not None and label.casefold() not in ACTIVITIES:
            raise EdgeAdaptError(
                f"The simulated IMU cannot act out {label!r}. Choose from {', '.join(ACTIVITIES)}."
            )
        self._asked = label and label.casefold()

    def _felt(self, time_s: Rows, gaits: Rows) -> Rows:
        phase, effort, thigh_deg = _stride(time_s, gaits)
        jolt_g, thigh = gaits[:, -1], np.radians(thigh_deg)
        upward = 1 + effort * jolt_g * (np.sin(2 * phase) + 0.4 * np.sin(4 * phase + 1))
        across = 0.3 * jolt_g * np.sin(phase + 0.8)
        return self._as_mounted(across, upward * np.cos(thigh), upward * np.sin(thigh))

    def _turn_deg_s(self, time_s: Rows, gaits: Rows) -> Rows:
        before_deg, after_deg = (_stride(time_s + step_s, gaits)[2] for step_s in (-1e-3, 1e-3))
        return self._as_mounted((before_deg - after_deg) / 2e-3, 0 * time_s, 0 * time_s)

    def _as_mounted(self, across: Rows, along: Rows, forward: Rows) -> Rows:
        cos, sin = np.cos(np.radians(self._tilt_deg)), np.sin(np.radians(self._tilt_deg))
        return np.column_stack([cos * across - sin * along, sin * across + cos * along, forward])


def _stride(time_s: Rows, gaits: Rows) -> tuple[Rows, Rows, Rows]:
    """Its phase, its effort and the thigh's angle. The first two wander, as a person's do."""
    thigh_deg, swing_deg, stride_hz, _ = gaits.T
    phase = 2 * np.pi * stride_hz * time_s + 0.6 * np.sin(0.37 * time_s)
    effort = 1 + 0.08 * np.sin(0.61 * time_s) + 0.05 * np.sin(1.7 * time_s)
    return phase, effort, thigh_deg + effort * swing_deg * np.sin(phase)
