"""Causal conversion between sample rates, block by block."""

import math

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

_LOBES = 6
_PASSBAND = 0.92
_VALUES_AT_ONCE = 200_000


class Resampler:
    """Windowed-sinc interpolation, which also removes what the slower rate cannot hold.

    A row comes out once all the rows that it is made from are in: six periods of the slower rate
    late. Equal rates pass straight through. NaN spreads to the rows that it touches.
    """

    def __init__(self, from_hz: float, to_hz: float, columns: int) -> None:
        self._step = from_hz / to_hz
        self._stretch = max(self._step, 1.0)
        self._reach = math.ceil(_LOBES * self._stretch)
        self._kept = np.empty((0, columns))
        self._rows_in = 0
        self._rows_out = 0

    def push(self, rows: Rows) -> tuple[Rows, NDArray[np.intp]]:
        """The new rows, and for each the row of this block that completed it."""
        if self._step == 1:
            return rows, np.arange(len(rows))
        block_start, pool_start = self._rows_in, self._rows_in - len(self._kept)
        pool = np.concatenate([self._kept, rows])
        self._rows_in += len(rows)
        span = 2 * self._reach
        positions = np.arange(self._rows_out, self._rows_in / self._step) * self._step
        positions = positions[positions.astype(np.intp) + span <= self._rows_in]
        firsts = positions.astype(np.intp)

        resampled = np.empty((len(firsts), pool.shape[1]))
        batch = max(1, _VALUES_AT_ONCE // (span * pool.shape[1]))
        for start in range(0, len(firsts), batch):
            part = slice(start, start + batch)
            sources = pool[firsts[part, None] - pool_start + np.arange(span)]
            weights = self._weights(positions[part] - firsts[part])
            resampled[part] = (weights[:, None, :] @ sources)[:, 0]
        self._rows_out += len(firsts)
        self._kept = pool[-span:].copy()
        return resampled, firsts + span - 1 - block_start

    def _weights(self, fractions: NDArray[np.float64]) -> NDArray[np.float64]:
        offsets = np.arange(1 - self._reach, self._reach + 1) - fractions[:, None]
        angle = np.pi * offsets / self._reach
        blackman = 0.42 + 0.5 * np.cos(angle) + 0.08 * np.cos(2 * angle)
        weights = np.sinc(_PASSBAND * offsets / self._stretch) * blackman
        # An exact sum of one keeps a large electrode offset from turning into ripple.
        return weights / weights.sum(axis=1, keepdims=True)
