"""Cutting raw stretches into a bounded number of conditioned windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeadapt.activity.conditioning import condition
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows, Signal

Windows = NDArray[np.float64]
"""Shape (windows, rows, channels), at a model's rate and in its units, with no NaN."""
Indices = NDArray[np.intp]
T = TypeVar("T")

_SHORTEST_SHARE = 0.6
_WINDOWS_IN_AN_EXCERPT = 6


@dataclass(frozen=True, slots=True)
class Labelled:
    windows: Windows
    labels: Indices
    starts: Indices
    """In rows. Windows of one class overlap where these differ by less than a window."""

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    def class_means(self, values: Rows) -> Rows:
        return np.stack([values[self.labels == each].mean(0) for each in range(self.class_count)])


class WindowCutter:
    def __init__(self, model: ModelFile, settings: ActivitySettings) -> None:
        self._model, self._settings = model, settings
        self.window_s = settings.window_rows / model.header.rate_hz

    def readings(self, rows: Rows, signal: Signal) -> Rows:
        """The columns that the model reads, still raw."""
        return rows[:, signal.columns_for(self._model.name, self._model.header.channel_sets)]

    def conditioned(self, rows: Rows, signal: Signal) -> Rows:
        """A stretch a little short of a window, as resampling may leave one, is filled out."""
        header, length = self._model.header, self._settings.window_rows
        readings = self.readings(rows, signal)
        result = condition(readings, signal, self._settings.sensor, header.rate_hz, header.units)
        if _SHORTEST_SHARE * length <= len(result) < length:
            return np.pad(result, ((0, length - len(result)), (0, 0)), "symmetric")
        return result

    def cut(
        self, stretches: Sequence[tuple[Rows, Signal]], limit: int, overlaps: int
    ) -> tuple[Windows, Indices]:
        """At most `limit` windows, spread over the stretches in order, and where each starts.

        Up to `overlaps` windows start within the length of one.
        """
        length = self._settings.window_rows
        windows, starts, offset = [], [], 0
        for rows, signal in self._excerpts(stretches, limit):
            conditioned = self.conditioned(rows, signal)
            if len(conditioned) >= length:
                every = sliding_window_view(conditioned, length, axis=0).transpose(0, 2, 1)
                holes = np.concatenate([[0], np.cumsum(np.isnan(conditioned).any(axis=1))])
                for start in range(0, len(every), max(1, length // overlaps)):
                    if holes[start + length] == holes[start]:
                        windows.append(every[start])
                        starts.append(offset + start)
            offset += len(conditioned)
        return np.array(spread(windows, limit)), np.array(spread(starts, limit), np.intp)

    def _excerpts(
        self, stretches: Sequence[tuple[Rows, Signal]], limit: int
    ) -> list[tuple[Rows, Signal]]:
        """Hours of rows cost no more than minutes, as only pieces of them are conditioned."""
        usable = [
            (rows, signal)
            for rows, signal in stretches
            if len(rows) / signal.rate_hz >= _SHORTEST_SHARE * self.window_s
        ]
        if sum(len(rows) / signal.rate_hz for rows, signal in usable) <= 4 * limit * self.window_s:
            return usable
        pieces = []
        for rows, signal in usable:
            size = round(_WINDOWS_IN_AN_EXCERPT * self.window_s * signal.rate_hz)
            starts = range(0, max(1, len(rows) - size + 1), size)
            pieces += [(rows[start : start + size], signal) for start in starts]
        present = [piece for piece in pieces if not np.isnan(piece[0]).all()]
        return spread(present, max(40, limit // _WINDOWS_IN_AN_EXCERPT))


def spread(items: Sequence[T], limit: int) -> list[T]:
    """At most `limit` of the items, evenly spaced."""
    count = min(len(items), limit)
    return [items[index * len(items) // count] for index in range(count)]
