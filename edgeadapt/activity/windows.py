"""Windows of conditioned rows, and the distances between what is computed from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

Windows = NDArray[np.float64]
"""Shape (windows, rows, channels), at a model's rate and in its units, with no NaN."""
Indices = NDArray[np.intp]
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

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    def class_means(self, values: Rows) -> Rows:
        return np.stack([values[self.labels == each].mean(0) for each in range(self.class_count)])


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


def squared_distances(first: Rows, second: Rows) -> Rows:
    """(first, second). Worked in place, since this is a calibration's largest array."""
    squares = (-2 * first) @ second.T
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.maximum(squares, 0, out=squares)


def nearest_distances(asked: Rows, known: Rows) -> Rows:
    return np.sqrt(squared_distances(asked, known).min(axis=1))


def softmax(scores: Rows) -> Rows:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
