"""What the networks learn from: windows of readings, grouped into wearings.

A simulated wearing is a derived movement on a changed pad. Its profile comes from the code that
calibrates on the device, so the network learns to allow for that step's errors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.dense.range_prior import Profile, describe
from edgeadapt.angle.discrepancy.lstm import PUBLISHED_RANGE_DEG
from edgeadapt.angle.movement import (
    Motion,
    extremes,
    find_moving,
    motion_of,
    noise_deviation,
    smoothed,
)
from edgeadapt.angle.settings import FixedScaling, NetworkSettings
from edgeadapt.angle.windows import cut_windows, interpolating_weights, tap_weights
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.movements import Movement, Mover, Pads
from edgeadapt.training.angle.recipe import Simulation
from edgeadapt.training.angle.strokes import Piece

RANGE_END_SHARE = 0.01
"""A range runs from this share of the angles to all but this share."""
_PROFILED_ROWS = 96
_LABEL_OFFSET_SPREAD_DEG = 2.0
_PACES_PER_E_FOLD = 5
_BRIEF_S = 0.001


@dataclass(frozen=True, slots=True)
class Wearings:
    """Some wearings, along the first axis of each array."""

    scaled: Rows
    """(wearings, windows, taps, inputs), after the affine layer. NaN for a missing channel."""
    flexion_deg: Rows
    """(wearings, windows, taps)."""
    range_deg: Rows
    descriptor: Rows


class Cutter:
    """Cuts windows, with each regressor's label, at one rate."""

    def __init__(self, network: NetworkSettings, rate_hz: float) -> None:
        self._taps = tap_weights(network, rate_hz)
        self._labels = interpolating_weights(np.array(network.taps_s) + network.delay_s, rate_hz)

    def readings(self, readings: Rows, rows: NDArray[np.intp]) -> Rows:
        """(windows, taps, channels)."""
        return cut_windows(readings, rows, self._taps).transpose(2, 0, 1)

    def labels(self, flexion_deg: Rows, rows: NDArray[np.intp]) -> Rows:
        """(taps, windows)."""
        return cut_windows(flexion_deg[:, None], rows, self._labels)[:, 0]


def recorded_wearings(
    pieces: Sequence[Piece], network: NetworkSettings, scaling: FixedScaling
) -> list[Wearings]:
    """Every window as it was recorded, with the interior angle over 180 as its position."""
    wearings = []
    for piece in pieces:
        cutter, rows = Cutter(network, piece.rate_hz), np.arange(len(piece.readings))
        readings = np.where(piece.usable, piece.readings, np.nan)
        wearings.append(
            Wearings(
                (cutter.readings(readings, rows)[None] - scaling.offset) / scaling.span,
                cutter.labels(piece.flexion_deg, rows).T[None],
                np.array([PUBLISHED_RANGE_DEG]),
                np.empty((1, 0)),
            )
        )
    return wearings


def simulate_wearings(
    pieces: Sequence[Piece],
    network: NetworkSettings,
    simulation: Simulation,
    typical_span: float,
    rng: np.random.Generator,
) -> Iterator[Wearings]:
    """For each movement, the wearings of all its pads."""
    simulator = _Simulator(network, simulation, typical_span, rng)
    movers = [Mover(piece, simulation, rng) for piece in pieces]
    for index in range(simulation.movements):
        own, other = index % len(pieces), rng.integers(len(pieces))
        yield simulator.wearings(pieces[own], movers[own].movement(movers[other]))


class _Simulator:
    def __init__(
        self,
        network: NetworkSettings,
        simulation: Simulation,
        typical_span: float,
        rng: np.random.Generator,
    ) -> None:
        self._simulation, self._typical_span, self._rng = simulation, typical_span, rng
        self._settling_s = max(1.0, network.taps_s[0])
        self._cutter = cache(lambda rate_hz: Cutter(network, rate_hz))

    def wearings(self, piece: Piece, movement: Movement) -> Wearings:
        simulation, rng = self._simulation, self._rng
        noise = simulation.max_noise * self._typical_span * rng.random() ** 2
        readings = movement.readings + noise * rng.standard_normal(movement.readings.shape)
        movement = Movement(readings, movement.flexion_deg, movement.calibrated)
        # Reading the rows at another rate changes the pace.
        pace = round(rng.normal(0, simulation.pace_spread) * _PACES_PER_E_FOLD) / _PACES_PER_E_FOLD
        rate_hz = piece.rate_hz * np.exp(pace)

        pads = Pads(piece, simulation, rng)
        profile = self._profile(movement, pads, rate_hz)
        windows, labels_deg = self._windows(movement, pads, rate_hz)
        range_deg = np.array(extremes(movement.flexion_deg[: movement.calibrated], RANGE_END_SHARE))
        offsets_deg = rng.normal(0, _LABEL_OFFSET_SPREAD_DEG, (simulation.pads, 1))
        return Wearings(
            np.take_along_axis(self._scaled(windows, profile), profile.order[:, None, None], 3),
            labels_deg + offsets_deg[..., None],
            range_deg + offsets_deg,
            profile.descriptor,
        )

    def _profile(self, movement: Movement, pads: Pads, rate_hz: float) -> Profile:
        readings = movement.readings[: movement.calibrated]
        smooth = smoothed(readings, rate_hz)
        rows = np.flatnonzero(find_moving(smooth, noise_deviation(readings), rate_hz))
        if len(rows) < 4 * _PROFILED_ROWS:
            rows = rows[np.linspace(0, len(rows) - 1, _PROFILED_ROWS).astype(int)]
        else:  # Even steps could fall in time with the strokes.
            rows = self._rng.choice(rows, (self._simulation.pads, _PROFILED_ROWS))
        motion, flexion_deg = motion_of(smooth, rows, rate_hz), movement.flexion_deg[rows]
        level = pads.read(motion.level, flexion_deg)
        moved = pads.read(motion.level + _BRIEF_S * motion.velocity, flexion_deg) - level
        changed = Motion(level, moved / _BRIEF_S, motion.flutter @ pads.mixing)
        return describe(changed, pads.usable, self._typical_span)

    def _windows(self, movement: Movement, pads: Pads, rate_hz: float) -> tuple[Rows, Rows]:
        """(pads, windows, taps, channels) of readings, and the angle at each tap."""
        simulation, rng, cutter = self._simulation, self._rng, self._cutter(rate_hz)
        count, length = simulation.pads * simulation.windows, len(movement.readings)
        # Later windows must not reach back across the join.
        settled = min(movement.calibrated + round(self._settling_s * rate_hz), length - 1)
        rows = np.where(
            rng.random(count) < simulation.later_share,
            rng.integers(settled, length, count),
            rng.integers(movement.calibrated, size=count),
        )
        windows = cutter.readings(movement.readings, rows)
        labels_deg = cutter.labels(movement.flexion_deg, rows).T
        held = rng.random(count) < simulation.held_share
        windows[held], labels_deg[held] = windows[held, -1:], labels_deg[held, -1:]
        shape = (simulation.pads, simulation.windows, *windows.shape[1:])
        windows = pads.read(
            windows.reshape(shape[0], -1, shape[3]), labels_deg.reshape(shape[0], -1)
        )
        return windows.reshape(shape), labels_deg.reshape(shape[:3])

    def _scaled(self, windows: Rows, profile: Profile) -> Rows:
        """As in use: with drift not wholly followed, and channels that fail after calibration."""
        simulation, rng = self._simulation, self._rng
        floor, spans, gain = (
            each[:, None, None] for each in (profile.floor, profile.spans, profile.gain)
        )
        shape = windows[:, :, :1].shape
        stretch = (windows - floor) * rng.normal(1, simulation.later_gain_spread, shape)
        stretch += spans.max(axis=3, keepdims=True) * rng.normal(0, simulation.drift_spread, shape)
        present = (gain > 0) & (rng.random(shape) > simulation.missing_share)
        return np.where(present, stretch * gain, np.nan)
