"""Windows of conditioned rows, and the distances between what is computed from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

Windows = NDArray[np.float64]
"""Shape (windows, rows, channels), at a model's rate and in its units, with no NaN."""
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
T = TypeVar("T")

LARGEST_READING = 1e12
"""Anything larger is a garbled frame, and counts as missing."""
_BATCH_ROWS = 8192


@dataclass(frozen=True, slots=True)
class Labelled:
    windows: Windows
    labels: Indices
    starts: Indices
    """In rows. Windows of one class overlap where these differ by less than a window."""
    names: Sequence[str] = ()
    """Of the classes, in lower case."""

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def memberships(self) -> Rows:
        return np.eye(self.class_count)[self.labels]

    def joined(self, later: "Labelled") -> "Labelled":
        starts = later.starts + self.starts.max() + self.windows.shape[1]
        windows = np.concatenate([self.windows, later.windows])
        return Labelled(
            windows, np.r_[self.labels, later.labels], np.r_[self.starts, starts], self.names
        )

    def class_means(self, values: Rows) -> Rows:
        return np.stack([values[self.labels == each].mean(0) for each in range(self.class_count)])


def whole_window_starts(rows: NDArray[Any], length: int, hop: int) -> Indices:
    """Every `hop` rows, but only where the window has no hole. Conditioned holes span a row."""
    missing_before = np.concatenate([[0], np.cumsum(np.isnan(rows[:, 0]))])
    starts = np.arange(0, len(rows) - length + 1, hop)
    return starts[missing_before[starts + length] == missing_before[starts]]


def in_batches(windows: NDArray[Any]) -> list[NDArray[Any]]:
    """A few windows at a time, so that working memory stays small and in the processor's cache."""
    count = max(1, _BATCH_ROWS // windows.shape[1])
    if 0 < len(windows) <= count:
        return [windows]
    return [windows[start : start + count] for start in range(0, len(windows), count)]


def by_channel(windows: NDArray[Any]) -> NDArray[Any]:
    """A copy as (channels, windows, rows), in which sums over time are fast."""
    return windows.transpose(2, 0, 1).copy()


def by_window(channels: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(channels.transpose(1, 2, 0))


def sliding(rows: Rows, length: int, hop: int = 1) -> Windows:
    """Views of contiguous rows: `sliding_window_view` without its slow checks."""
    by_row, by_column = rows.strides
    shape = (max(0, (len(rows) - length) // hop + 1), length, rows.shape[1])
    return np.ndarray(shape, rows.dtype, rows, 0, (hop * by_row, by_row, by_column))


def spread(items: Sequence[T], limit: int) -> list[T]:
    """At most `limit` of the items, evenly spaced."""
    count = max(0, min(len(items), limit))
    return [items[index * len(items) // count] for index in range(count)]


def squared_distances(first: Rows, second: Rows) -> Rows:
    """(first, second). Worked in place, since this is a calibration's largest array."""
    squares = (-2 * first) @ second.T
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.maximum(squares, 0, out=squares)


def distances_to(known: Rows) -> Callable[[Rows], Rows]:
    """Gives (asked, known). For many small questions, where NumPy's call overhead dominates."""
    doubled, lengths = np.ascontiguousarray(-2 * known.T), np.vecdot(known, known)

    def distances(asked: Rows) -> Rows:
        squares = asked @ doubled
        squares += lengths
        squares += np.vecdot(asked, asked)[:, None]
        return np.sqrt(np.abs(squares, out=squares), out=squares)

    return distances


def nearest_distances(asked: Rows, known: Rows) -> Rows:
    return np.sqrt(squared_distances(asked, known).min(axis=1))


def quantile(values: NDArray[Any], share: float) -> float:
    """`np.quantile` would import `numpy.ma`, a megabyte that the daemon has no other use for."""
    index = min(int(share * values.size), values.size - 1)
    return float(np.partition(values.ravel(), index)[index])


def softmax(scores: Rows) -> Rows:
    weights = np.exp(scores - np.maximum.reduce(scores, axis=1, keepdims=True))
    return weights / np.add.reduce(weights, axis=1, keepdims=True)
