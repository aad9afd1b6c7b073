"""Windows of readings at fixed lags in seconds, so that one network serves every sample rate.

Each tap is a weighted sum of the rows before, taken backwards from the window's own row. So a
window depends on a finite stretch of the past, and never on where the stream began.
"""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.settings import NetworkSettings
from edgeadapt.tracking.samples import Rows

_NEWEST_TAP_WIDTH_S = 0.02
_TAP_OVERLAP = 0.8
_BUTTERWORTH_MEMORY_CYCLES = 2.0


def tap_weights(network: NetworkSettings, rate_hz: float) -> Rows:
    """(taps, rows of history), with the oldest first along both."""
    if network.low_pass_hz is None:
        return interpolating_weights(np.array(network.taps_s), rate_hz, smooth=True)
    memory_s = network.taps_s[0] + _BUTTERWORTH_MEMORY_CYCLES / network.low_pass_hz
    since_s = _ages_s(memory_s, rate_hz) - np.array(network.taps_s)[:, None]
    angle = 2 * np.pi * network.low_pass_hz * np.maximum(since_s, 0)
    turn = angle * np.sqrt(3) / 2
    impulse = np.exp(-angle) - np.exp(-angle / 2) * (np.cos(turn) - np.sin(turn) / np.sqrt(3))
    return impulse / impulse.sum(axis=1, keepdims=True)


def interpolating_weights(lags_s: Rows, rate_hz: float, *, smooth: bool = False) -> Rows:
    """Triangles centred on the lags: a row wide or, if `smooth`, up to the next lag."""
    widths_s = np.full(len(lags_s), 1 / rate_hz)
    if smooth:
        spacing_s = np.append(-np.diff(lags_s), _NEWEST_TAP_WIDTH_S)
        widths_s = np.maximum(widths_s, _TAP_OVERLAP * spacing_s)
    distance_s = np.abs(_ages_s(lags_s[0] + widths_s[0], rate_hz) - lags_s[:, None])
    weights = np.maximum(0, 1 - distance_s / widths_s[:, None])
    return weights / weights.sum(axis=1, keepdims=True)


def cut_windows(readings: Rows, rows: NDArray[np.intp], weights: Rows) -> Rows:
    """(taps, channels, count), ending at `rows`. Before the first reading, it is repeated.

    A channel is NaN throughout any window whose history holds a NaN.
    """
    past = np.maximum(np.arange(1 - weights.shape[1], 1)[:, None] + rows, 0)
    return _weighted(readings, past, weights)


class SlidingWindows:
    """The same windows, at every row of a stream."""

    def __init__(self, weights: Rows, max_block_rows: int) -> None:
        self._weights, self._kept_rows = weights, weights.shape[1] - 1
        self._past = np.arange(self._kept_rows + 1)[:, None] + np.arange(max_block_rows)
        self._earlier: Rows | None = None

    def cut(self, block: Rows) -> Rows:
        if self._earlier is None:
            self._earlier = block[:1].repeat(self._kept_rows, axis=0)
        readings = np.concatenate((self._earlier, block))
        self._earlier = readings[len(block) :]
        return _weighted(readings, self._past[:, : len(block)], self._weights)


def _weighted(readings: Rows, past: NDArray[np.intp], weights: Rows) -> Rows:
    return (weights @ readings.T.take(past, axis=1)).transpose(1, 0, 2)


def _ages_s(memory_s: float, rate_hz: float) -> Rows:
    return np.arange(int(memory_s * rate_hz), -1, -1) / rate_hz
