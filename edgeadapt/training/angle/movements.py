"""Movements and pads that might have been recorded, derived from those that were.

A movement takes some strokes of a recording, and perhaps squeezes them into a limited range. A pad
changes the sensors' gains and curves, as another pad or another position would.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import extremes, smoothed
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recipe import Simulation
from edgeadapt.training.angle.strokes import (
    Piece,
    at_rows,
    fast_noise,
    find_turns,
    rows_reaching,
    unhurried_rows,
)

_STROKES = (6, 300)
_LEAST_RANGE_DEG = 22.0
_BENT_START_SHARE = 0.35
_MAX_BENT_START_DEG = 50.0
_STIFFNESS_EXPONENT = 0.8  # Under 1, so that very stiff elbows are drawn a little more often.
_LATER_STROKES = 8
_UNHURRIED_STROKES = (6, 24)
_MAX_SLOWNESS = 4.0
_MAX_PAUSE_S = 1.5
_CURVE_TERMS = 5
_ROUNDED_TURN_SHARE = 0.6
_ROUNDING_S = 0.2
_MAX_SCATTER = 2.5
_BLEND_WEIGHTS = (-0.4, 0.7)

_ODD_GAIN_SPREADS = 4.0
_ODD_WARP_SPREADS = 2.2
_SHAPES_OVER_DEG = 120.0
_WRINKLES_UNDER_DEG = 34.0
_CURVED_SHAPE_SHARE = 0.7


@dataclass(frozen=True, slots=True)
class Movement:
    readings: Rows
    flexion_deg: Rows
    calibrated: int
    """The first rows calibrate. The rest are other strokes, over a range of their own."""


class Mover:
    def __init__(self, piece: Piece, simulation: Simulation, rng: np.random.Generator) -> None:
        self._piece, self._simulation, self._rng = piece, simulation, rng
        self._curve = np.linalg.lstsq(_powers(piece.flexion_deg), piece.readings)[0]
        self._curve_ends_deg = np.percentile(piece.flexion_deg, [1, 99])
        self._weakest_first = np.argsort(piece.readings.std(axis=0))
        self._noise = piece.readings - smoothed(piece.readings, piece.rate_hz)
        self._jitter = fast_noise(piece.readings)

    def movement(self, other: "Mover") -> Movement:
        simulation, rng = self._simulation, self._rng
        is_unhurried = rng.random() < simulation.unhurried_share
        strokes = int(
            np.exp(rng.uniform(*np.log(_UNHURRIED_STROKES if is_unhurried else _STROKES)))
        )
        calibration = self._stretch(strokes, rng.random() < simulation.limited_share)
        if is_unhurried:
            calibration = self._unhurried(*calibration)
        later = self._stretch(_LATER_STROKES, rng.random() < simulation.later_limited_share)
        if rng.random() < simulation.unhurried_share:
            later = self._unhurried(*later)
        flexion_deg, scatter = (
            np.concatenate(both) for both in zip(calibration, later, strict=True)
        )
        scatter *= min(np.exp(rng.normal(0, simulation.scatter_spread)), _MAX_SCATTER)
        readings = self._on_curve(flexion_deg) + scatter
        if rng.random() < simulation.blended_share:
            readings += rng.uniform(*_BLEND_WEIGHTS) * self._way_to(other, flexion_deg)
        return Movement(readings, flexion_deg, len(calibration[0]))

    def _way_to(self, other: "Mover", flexion_deg: Rows) -> Rows:
        """From these curves to the other's. Channels pair by strength: a pad may be turned."""
        shared_deg = np.clip(flexion_deg, *other._curve_ends_deg)
        paired = other._weakest_first[np.argsort(self._weakest_first)]
        difference = other._on_curve(shared_deg)[:, paired] - self._on_curve(shared_deg)
        return (difference - difference.mean(axis=0)) * self._piece.usable

    def _stretch(self, strokes: int, is_limited: bool) -> tuple[Rows, Rows]:
        """The angles of some strokes, and how far their readings stray from the usual curve."""
        piece, rng = self._piece, self._rng
        recorded, rows = self._rows(min(strokes, len(piece.turns) - 1), is_limited)
        flexion_deg = at_rows(piece.flexion_deg, rows)
        lag_rows = rng.normal(0, self._simulation.lag_spread_s * piece.rate_hz)
        lagged = np.clip(rows + lag_rows, 0, len(piece.readings) - 1)
        scatter = at_rows(piece.readings, lagged) - self._on_curve(flexion_deg)
        if is_limited and rng.random() < _ROUNDED_TURN_SHARE:
            # Where a derived stroke turns early its readings jump, which a real stiff elbow's do
            # not. The networks must not learn to tell a limited range by that.
            for _ in range(2):
                scatter = smoothed(scatter, piece.rate_hz, _ROUNDING_S)
            scatter += self._noise[recorded]
        return flexion_deg, scatter

    def _unhurried(self, flexion_deg: Rows, scatter: Rows) -> tuple[Rows, Rows]:
        rate_hz, rng = self._piece.rate_hz, self._rng
        straight_s, bent_s = np.maximum(rng.uniform(-_MAX_PAUSE_S, _MAX_PAUSE_S, 2), 0)
        pause_rows = (straight_s * rate_hz, bent_s * rate_hz)
        slowness = _MAX_SLOWNESS ** rng.random()
        rows = unhurried_rows(flexion_deg, find_turns(flexion_deg), slowness, pause_rows)
        noise = np.resize(self._jitter, (len(rows), scatter.shape[1]))
        return at_rows(flexion_deg, rows), at_rows(smoothed(scatter, rate_hz), rows) + noise

    def _rows(self, strokes: int, is_limited: bool) -> tuple[slice, Rows]:
        """Some of the recording's rows, and for each the fractional row to read in its place."""
        all_turns, rng = self._piece.turns, self._rng
        first = rng.integers(len(all_turns) - strokes)
        turns = all_turns[first : first + strokes + 1]
        recorded = slice(turns[0], turns[-1] + 1)
        if not is_limited and (not self._simulation.dwell_spread or rng.random() < 0.5):
            return recorded, np.arange(recorded.start, recorded.stop, dtype=np.float64)
        flexion_deg = self._piece.flexion_deg[recorded]
        low_deg, high_deg = flexion_deg.min(), flexion_deg.max()
        dwelling = np.exp(rng.normal(0, self._simulation.dwell_spread))
        position = ((flexion_deg - low_deg) / (high_deg - low_deg)) ** dwelling
        if is_limited:
            low_deg, high_deg = self._limited_range(low_deg, high_deg)
        wanted_deg = low_deg + position * (high_deg - low_deg)
        rows = rows_reaching(flexion_deg, [turn - turns[0] for turn in turns], wanted_deg)
        return recorded, turns[0] + rows

    def _limited_range(self, low_deg: float, high_deg: float) -> tuple[float, float]:
        spare_deg = max(0.0, high_deg - low_deg - _LEAST_RANGE_DEG)
        bent_deg = 0.0
        if self._rng.random() < _BENT_START_SHARE:
            bent_deg = self._rng.uniform(0, min(spare_deg, _MAX_BENT_START_DEG))
        lost_deg = self._rng.random() ** _STIFFNESS_EXPONENT * (spare_deg - bent_deg)
        return low_deg + bent_deg, high_deg - lost_deg

    def _on_curve(self, flexion_deg: Rows) -> Rows:
        """The recording's usual readings at these angles."""
        return _powers(flexion_deg) @ self._curve


def _powers(flexion_deg: Rows) -> Rows:
    return np.vander(flexion_deg / 100, _CURVE_TERMS)


class Pads:
    """A batch of them. Readings are (pads, rows, channels), and angles (pads, rows)."""

    def __init__(self, piece: Piece, simulation: Simulation, rng: np.random.Generator) -> None:
        count, channels = simulation.pads, len(piece.usable)
        self._floor, ceiling = extremes(piece.readings[:: -(-len(piece.readings) // 500)])
        self._spans = np.maximum(ceiling - self._floor, 1e-12)

        def spread(deviation: float | Rows, rows: int = 1, columns: int = channels) -> Rows:
            return deviation * rng.standard_normal((count, rows, columns))

        is_odd = rng.random((count, 1, 1)) < simulation.odd_share
        warp_spread = simulation.warp_spread * np.where(is_odd, _ODD_WARP_SPREADS, 1)
        self._warps = spread(warp_spread, columns=1) + spread(simulation.curve_spread)
        shapes = spread(simulation.shape_spread, 3) + spread(simulation.shape_spread / 2, 3, 1)
        self._shapes = shapes * self._spans.max()

        gains = spread(simulation.pad_gain_spread, columns=1) + spread(simulation.gain_spread)
        crosstalk = spread(simulation.crosstalk_spread / np.sqrt(max(1, channels - 1)), channels)
        wiring = _wiring(piece.usable, self._spans, count, rng)
        mixing = (wiring + crosstalk) * piece.usable[:, None]
        mixing *= np.exp(gains * np.where(is_odd, _ODD_GAIN_SPREADS, 1))

        wired = wiring.any(axis=1)
        surviving = wired & (rng.random((count, channels)) > simulation.missing_share)
        usable = np.where(surviving.any(axis=1, keepdims=True), surviving, wired)
        places = np.argsort(is_odd[:, 0] * rng.random((count, channels)), kind="stable")
        self.mixing: Rows = np.take_along_axis(mixing, places[:, None], 2)
        self.usable: NDArray[np.bool_] = np.take_along_axis(usable, places, 1)

    def read(self, readings: Rows, flexion_deg: Rows) -> Rows:
        stretch = readings - self._floor
        warped = stretch * np.exp(self._warps * np.clip(1 - stretch / self._spans, -0.5, 1))
        return (warped + _responses(flexion_deg) @ self._shapes) @ self.mixing


def _wiring(usable: NDArray[np.bool_], spans: Rows, count: int, rng: np.random.Generator) -> Rows:
    """(pads, recorded channel, channel read).

    Half the pads read a weak channel in place of a dead one, or a network might never see it work.
    """
    wiring = np.tile(np.diag(usable.astype(np.float64)), (count, 1, 1))
    weak = np.flatnonzero(usable & (spans < spans.max()))
    for dead in np.flatnonzero(~usable) if len(weak) else ():
        wiring[np.arange(count), rng.choice(weak, count), dead] = rng.random(count) < 0.5
    return wiring


def _responses(flexion_deg: Rows) -> Rows:
    """A sleeve stretches with the angle, tightens near full flexion and wrinkles when straight."""
    bend = flexion_deg / _SHAPES_OVER_DEG
    wrinkle = np.exp(-((flexion_deg / _WRINKLES_UNDER_DEG) ** 2))
    return np.stack([bend, _CURVED_SHAPE_SHARE * bend**3, _CURVED_SHAPE_SHARE * wrinkle], axis=-1)
