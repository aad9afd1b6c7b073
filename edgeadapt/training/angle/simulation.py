"""Training through the calibration step, on wearings simulated from the real ones.

Each takes some strokes of a recording, perhaps squeezes them into a limited range, and changes the
sensors' gains and curves. Its profile then comes from the very code that calibrates on the device.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import find_moving, noise_deviation, smoothed
from edgeadapt.angle.profile import describe, extremes
from edgeadapt.angle.scale import RANGE_END_SHARE
from edgeadapt.angle.settings import Network
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.examples import Cutter, Wearing
from edgeadapt.training.angle.pieces import Piece
from edgeadapt.training.angle.recipe import Simulation
from edgeadapt.training.angle.strokes import at_rows, rows_reaching

_STROKES = (6, 300)
_LEAST_RANGE_DEG = 22.0
_BENT_START_SHARE = 0.35
_MAX_BENT_START_DEG = 50.0
_LABEL_OFFSET_SPREAD_DEG = 2.0
_BEYOND_S = 6.0
_HELD_SHARE = 0.08
_ODD_PAD_SPREADS = 4.0
_PACES_PER_E_FOLD = 5


def simulate_wearings(
    pieces: Sequence[Piece],
    network: Network,
    simulation: Simulation,
    typical_span: float,
    rng: np.random.Generator,
) -> Iterator[Wearing]:
    simulator = _Simulator(network, simulation, typical_span, rng)
    curves = [extremes(piece.readings) for piece in pieces]
    for index in range(simulation.wearings):
        yield simulator.wearing(pieces[index % len(pieces)], *curves[index % len(pieces)])


class _Simulator:
    def __init__(
        self,
        network: Network,
        simulation: Simulation,
        typical_span: float,
        rng: np.random.Generator,
    ) -> None:
        self._simulation, self._typical_span, self._rng = simulation, typical_span, rng
        self._cutter = cache(lambda rate_hz: Cutter(network, rate_hz))

    def wearing(self, piece: Piece, floor: Rows, ceiling: Rows) -> Wearing:
        simulation, rng, rate_hz = self._simulation, self._rng, piece.rate_hz
        readings, flexion_deg = self._calibration_movements(piece)
        calibrated = len(readings)
        start = rng.integers(max(1, len(piece.readings) - round(_BEYOND_S * rate_hz)))
        beyond = slice(start, start + round(_BEYOND_S * rate_hz))
        readings = np.concatenate([readings, piece.readings[beyond]])
        flexion_deg = np.concatenate([flexion_deg, piece.flexion_deg[beyond]])
        flexion_deg += rng.normal(0, _LABEL_OFFSET_SPREAD_DEG)
        readings, usable = self._another_pad(readings - floor, ceiling - floor, piece.usable)

        smooth = smoothed(readings[:calibrated], rate_hz)
        moving = find_moving(smooth, noise_deviation(readings[:calibrated]), rate_hz)
        profile = describe(smooth[moving], usable, self._typical_span)

        count = simulation.windows
        # Windows beyond the calibration must not reach back across the join.
        settled = min(calibrated + round(rate_hz), len(readings) - 1)
        rows = np.where(
            rng.random(count) < simulation.beyond_share,
            rng.integers(settled, len(readings), count),
            rng.integers(calibrated, size=count),
        )
        pace = round(rng.normal(0, simulation.pace_spread) * _PACES_PER_E_FOLD) / _PACES_PER_E_FOLD
        cutter = self._cutter(rate_hz * np.exp(pace))
        scaled = (cutter.readings(readings, rows) - profile.floor[:, None]) / profile.spans.sum()
        labels = cutter.labels(flexion_deg, rows)
        held = rng.random(count) < _HELD_SHARE
        scaled[..., held], labels[:, held] = scaled[-1:, :, held], labels[-1:, held]
        return Wearing(
            self._imperfect(scaled, usable)[:, profile.order],
            labels,
            np.array(extremes(flexion_deg[:calibrated], RANGE_END_SHARE)),
            profile.descriptor,
        )

    def _calibration_movements(self, piece: Piece) -> tuple[Rows, Rows]:
        simulation, rng = self._simulation, self._rng
        strokes = min(len(piece.turns) - 1, int(np.exp(rng.uniform(*np.log(_STROKES)))))
        first = rng.integers(len(piece.turns) - strokes)
        start, end = piece.turns[first], piece.turns[first + strokes] + 1
        turns = [turn - start for turn in piece.turns[first : first + strokes + 1]]
        flexion_deg = piece.flexion_deg[start:end]
        low_deg, high_deg = flexion_deg.min(), flexion_deg.max()
        dwelling = np.exp(rng.normal(0, simulation.dwell_spread))
        position = ((flexion_deg - low_deg) / (high_deg - low_deg)) ** dwelling
        rows = np.arange(len(flexion_deg), dtype=np.float64)
        if rng.random() < simulation.limited_share:
            low_deg, high_deg = self._limited_range(low_deg, high_deg)
            rows = rows_reaching(flexion_deg, turns, low_deg + position * (high_deg - low_deg))
        elif rng.random() < 0.5:
            rows = rows_reaching(flexion_deg, turns, low_deg + position * (high_deg - low_deg))
        lag_rows = rng.normal(0, simulation.lag_spread_s * piece.rate_hz)
        lagged = np.clip(start + rows + lag_rows, 0, len(piece.readings) - 1)
        return at_rows(piece.readings, lagged), at_rows(flexion_deg, rows)

    def _limited_range(self, low_deg: float, high_deg: float) -> tuple[float, float]:
        spare_deg = max(0.0, high_deg - low_deg - _LEAST_RANGE_DEG)
        lost_deg = 0.0
        if self._rng.random() < _BENT_START_SHARE:
            lost_deg = self._rng.uniform(0, min(spare_deg, _MAX_BENT_START_DEG))
        return low_deg + lost_deg, high_deg - self._rng.uniform(0, spare_deg - lost_deg)

    def _another_pad(
        self, stretch: Rows, spans: Rows, usable: NDArray[np.bool_]
    ) -> tuple[Rows, NDArray[np.bool_]]:
        simulation, rng, channels = self._simulation, self._rng, len(spans)
        is_odd = rng.random() < simulation.odd_share
        oddness = _ODD_PAD_SPREADS if is_odd else 1.0
        gains = np.exp(
            rng.normal(0, oddness * simulation.pad_gain_spread)
            + rng.normal(0, oddness * simulation.channel_gain_spread, channels)
        )
        slack = np.clip(1 - stretch / np.maximum(spans, 1e-12), -0.5, 1)
        curved = stretch * np.exp(rng.normal(0, simulation.curve_spread, channels) * slack)
        noise = simulation.max_noise * self._typical_span * rng.random() ** 2
        readings = curved * gains + noise * rng.standard_normal(stretch.shape)
        surviving = usable & (rng.random(channels) > simulation.missing_share)
        usable = surviving if surviving.any() else usable
        places = rng.permutation(channels) if is_odd else np.arange(channels)
        return (readings * usable)[:, places], usable[places]

    def _imperfect(self, scaled: Rows, usable: NDArray[np.bool_]) -> Rows:
        """As in use: with drift not wholly followed, and channels that fail after calibration."""
        simulation, shape = self._simulation, scaled.shape[1:]
        gains, offsets = self._rng.normal(0, simulation.affine_spread, (2, *shape))
        present = usable[:, None] & (self._rng.random(shape) > simulation.missing_share)
        return np.where(present, scaled * (1 + gains) + 0.4 * offsets, np.nan)
