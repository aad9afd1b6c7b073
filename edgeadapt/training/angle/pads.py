"""Other pads, or the same one worn otherwise: random changes to the sensors' gains and curves."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.profile import extremes
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.pieces import Piece
from edgeadapt.training.angle.recipe import Simulation

_ODD_GAIN_SPREADS = 4.0
_ODD_WARP_SPREADS = 2.2
_SHAPES_OVER_DEG = 120.0
_WRINKLES_UNDER_DEG = 34.0
_CURVED_SHAPE_SHARE = 0.7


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
