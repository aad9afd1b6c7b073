"""From a sensor's raw rows to rows at a model's rate and in its units. Causal."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.emg_filter import EmgFilter
from edgeadapt.activity.units import conversion_factor
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.cleaning import PAD_JUMP_COUNTS, Cleaner
from edgeadapt.tracking.resampling import Resampler
from edgeadapt.tracking.samples import Rows, Signal

_MAX_UPSAMPLING = 5
_MAX_DOWNSAMPLING = 400
_LONGEST_BRIDGE_S = 0.1
LARGEST_READING = 1e12
"""Anything larger is a garbled frame, and counts as missing."""
_PAD_JUMP_RATE_HZ = 30.0
_BLOCK_ROWS = 4096


class Conditioner:
    """Takes one unbroken stream, with one column for each of the model's channels.

    Short holes are bridged by the last reading. Rows inside longer ones come out as NaN.
    """

    def __init__(self, signal: Signal, sensor: str, rate_hz: float, units: str, columns: int):
        if not 1 / _MAX_UPSAMPLING <= signal.rate_hz / rate_hz <= _MAX_DOWNSAMPLING:
            raise EdgeAdaptError(
                f"The model works at {rate_hz:g} Hz, and can convert from "
                f"{rate_hz / _MAX_UPSAMPLING:g} to {rate_hz * _MAX_DOWNSAMPLING:g} Hz, but the "
                f"sensor gives {signal.rate_hz:g} Hz. Check the rate, or choose another model."
            )
        self._factors = np.ones(columns)
        # An IMU's units are those of its accelerometer, which comes first.
        converted = slice(3 if sensor == "imu" else None)
        self._factors[converted] = conversion_factor(sensor, signal.units, units)
        self._cleaner = None
        if sensor == "pad" and units == "counts":
            jump = PAD_JUMP_COUNTS * max(1.0, _PAD_JUMP_RATE_HZ / signal.rate_hz)
            self._cleaner = Cleaner(columns, signal.rate_hz, jump)
        self._holes = _HoleFiller(columns, max(2, round(_LONGEST_BRIDGE_S * signal.rate_hz)))
        self._resampler = Resampler(signal.rate_hz, rate_hz, columns)
        self._filter = EmgFilter(rate_hz, signal.mains_hz, columns) if sensor == "emg" else None

    def push(self, rows: Rows) -> tuple[Rows, NDArray[np.intp]]:
        """The new rows, and for each the row of this block that completed it."""
        filled, missing = self._holes.push(self._cleaner.clean(rows) if self._cleaner else rows)
        conditioned, sources = self._resampler.push(filled * self._factors)
        if self._filter:
            conditioned = self._filter.push(conditioned)
            held_back = len(conditioned) - len(sources)
            sources = np.pad(sources, (held_back, 0)) if held_back >= 0 else sources[:0]
        conditioned[missing[sources] | np.isnan(conditioned).any(axis=1)] = np.nan
        return conditioned, sources


def condition(rows: Rows, signal: Signal, sensor: str, rate_hz: float, units: str) -> Rows:
    """A whole unbroken recording. At equal rates, row i of the result is row i."""
    conditioner = Conditioner(signal, sensor, rate_hz, units, rows.shape[1])
    blocks = np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)
    return np.concatenate([conditioner.push(block)[0] for block in blocks])


class _HoleFiller:
    def __init__(self, columns: int, longest_rows: int) -> None:
        self._longest_rows = longest_rows
        # Before a column's first reading there is nothing to hold. The filters spread this NaN as
        # far as a made-up value would have rung.
        self._last = np.full(columns, np.nan)
        self._age_rows = np.full(columns, longest_rows)

    def push(self, rows: Rows) -> tuple[Rows, NDArray[np.bool_]]:
        """The rows with every hole filled, and which of them lie too far into a hole."""
        present = np.abs(rows) < LARGEST_READING
        if present.all():
            filled, ages = rows, np.zeros(rows.shape, int)
        else:
            index = np.arange(len(rows))[:, None]
            latest = np.maximum.accumulate(np.where(present, index, -1 - self._age_rows))
            held = np.take_along_axis(rows, np.maximum(latest, 0), axis=0)
            filled, ages = np.where(latest >= 0, held, self._last), index - latest
        if len(rows):
            self._last, self._age_rows = filled[-1].copy(), ages[-1].copy()
        return filled, ages.max(axis=1) > self._longest_rows
