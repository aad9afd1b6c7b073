"""Cutting raw stretches into a bounded number of conditioned windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.conditioning import condition
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.samples import Rows, Signal

Windows = NDArray[np.float64]
"""Shape (windows, rows, channels), at a model's rate and in its units, with no NaN."""
Indices = NDArray[np.intp]
Stretch = tuple[Rows, Signal]
"""Raw rows with no break in time."""
T = TypeVar("T")

_SHORTEST_SHARE = 0.6
_WINDOWS_IN_AN_EXCERPT = 6
_FEWEST_EXCERPTS = 40
_BATCH_ROWS = 8192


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
        self.model, self.settings = model, settings
        self.window_s = settings.window_rows / model.header.rate_hz

    def readings(self, rows: Rows, signal: Signal) -> Rows:
        """The columns that the model reads, still raw."""
        return rows[:, signal.columns_for(self.model.name, self.model.header.channel_sets)]

    def conditioned(self, rows: Rows, signal: Signal) -> Rows:
        """A stretch a little short of a window, as resampling may leave one, is filled out."""
        header, length = self.model.header, self.settings.window_rows
        readings = self.readings(rows, signal)
        result = condition(readings, signal, self.settings.sensor, header.rate_hz, header.units)
        if _SHORTEST_SHARE * length <= len(result) < length:
            return np.pad(result, ((0, length - len(result)), (0, 0)), "symmetric")
        return result

    def cut(
        self, stretches: Sequence[Stretch], limit: int, overlaps: int
    ) -> tuple[Windows, Indices]:
        """At most `limit` windows, spread over the stretches in order, and where each starts.

        Up to `overlaps` windows start within the length of one.
        """
        length = self.settings.window_rows
        windows, starts, offset = [], [], 0
        for rows, signal in self._excerpts(stretches, limit):
            conditioned = self.conditioned(rows, signal)
            for start in whole_window_starts(conditioned, length, max(1, length // overlaps)):
                windows.append(conditioned[start : start + length])
                starts.append(offset + start)
            offset += len(conditioned)
        return np.array(spread(windows, limit)), np.array(spread(starts, limit), np.intp)

    def _excerpts(self, stretches: Sequence[Stretch], limit: int) -> list[Stretch]:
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
        return spread(present, max(_FEWEST_EXCERPTS, limit // _WINDOWS_IN_AN_EXCERPT))


def whole_window_starts(rows: NDArray[Any], length: int, hop: int) -> Indices:
    """Every `hop` rows, but only where the window has no hole. Conditioned holes span a row."""
    missing_before = np.concatenate([[0], np.cumsum(np.isnan(rows[:, 0]))])
    starts = np.arange(0, len(rows) - length + 1, hop)
    return starts[missing_before[starts + length] == missing_before[starts]]


def in_batches(windows: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A few windows at a time, so that working memory stays small and in the processor's cache."""
    count = max(1, _BATCH_ROWS // windows.shape[1])
    return (windows[start : start + count] for start in range(0, len(windows), count))


def spread(items: Sequence[T], limit: int) -> list[T]:
    """At most `limit` of the items, evenly spaced."""
    count = min(len(items), limit)
    return [items[index * len(items) // count] for index in range(count)]
