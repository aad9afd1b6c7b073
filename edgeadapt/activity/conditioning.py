"""From a sensor's raw rows to rows at a model's rate and in its units. Causal."""

import math

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.windows import LARGEST_READING, Indices
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.resampling import Resampler
from edgeadapt.tracking.samples import Rows, Signal

_MAX_UPSAMPLING = 5
_MAX_DOWNSAMPLING = 400
_LONGEST_BRIDGE_S = 0.1
_BLOCK_ROWS = 4096


class Conditioner:
    """Takes one unbroken stream, with one column for each of the model's channels.

    Short holes are bridged by the last reading. Rows inside longer ones come out as NaN.
    """

    def __init__(self, signal: Signal, modality: Modality) -> None:
        rate_hz, columns = modality.rate_hz, modality.settings.channel_count
        if not 1 / _MAX_UPSAMPLING <= signal.rate_hz / rate_hz <= _MAX_DOWNSAMPLING:
            raise EdgeAdaptError(
                f"The model works at {rate_hz:g} Hz, and can convert from "
                f"{rate_hz / _MAX_UPSAMPLING:g} to {rate_hz * _MAX_DOWNSAMPLING:g} Hz, but the "
                f"sensor gives {signal.rate_hz:g} Hz. Check the rate, or choose another model."
            )
        self._factors, self._cleaner = modality.unit_factors(signal), modality.cleaner(signal)
        self._holes = _HoleFiller(columns, max(2, round(_LONGEST_BRIDGE_S * signal.rate_hz)))
        self._resampler = Resampler(signal.rate_hz, rate_hz, columns)
        self._filter = modality.filter(signal)

    def push(self, rows: Rows) -> tuple[Rows, NDArray[np.intp]]:
        """The new rows, and for each the row of this block that completed it."""
        filled, missing = self._holes.push(self._cleaner.clean(rows) if self._cleaner else rows)
        conditioned, sources = self._resampler.push(filled * self._factors)
        if self._filter:
            conditioned = self._filter.push(conditioned)
            if held_back := len(conditioned) - len(sources):
                sources = np.pad(sources, (held_back, 0)) if held_back > 0 else sources[:0]
        if missing is not None:
            conditioned[missing[sources]] = np.nan
        if math.isnan(np.add.reduce(conditioned, axis=None)):
            conditioned[np.isnan(conditioned).any(axis=1)] = np.nan
        return conditioned, sources


def condition(rows: Rows, signal: Signal, modality: Modality) -> Rows:
    """A whole unbroken recording. At equal rates, row i of the result is row i."""
    conditioner = Conditioner(signal, modality)
    blocks = np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)
    return np.concatenate([conditioner.push(block)[0] for block in blocks])


class _HoleFiller:
    def __init__(self, columns: int, longest_rows: int) -> None:
        self._longest_rows = longest_rows
        # Before a column's first reading there is nothing to hold. The filters spread this NaN as
        # far as a made-up value would have rung.
        self._last = np.full(columns, np.nan)
        self._age_rows: Indices | int = longest_rows

    def push(self, rows: Rows) -> tuple[Rows, NDArray[np.bool_] | None]:
        """The rows with every hole filled and, if there are holes, which lie too far into one."""
        if not len(rows):
            return rows, None
        if np.maximum.reduce(np.abs(rows), axis=None) < LARGEST_READING:
            self._last, self._age_rows = rows[-1].copy(), 0
            return rows, None
        present, index = np.abs(rows) < LARGEST_READING, np.arange(len(rows))[:, None]
        latest = np.maximum.accumulate(np.where(present, index, -1 - self._age_rows))
        held = np.take_along_axis(rows, np.maximum(latest, 0), axis=0)
        filled, ages = np.where(latest >= 0, held, self._last), index - latest
        self._last, self._age_rows = filled[-1].copy(), ages[-1].copy()
        return filled, ages.max(axis=1) > self._longest_rows
