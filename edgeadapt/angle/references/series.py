"""Whole recordings on an even grid of times, and smoothing that adds no delay."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

LONGEST_BRIDGED_S = 0.3
_LARGEST_READING = 1e12


class Series(NamedTuple):
    time_s: Rows
    """Rising."""
    values: Rows
    """A value or a row for each time. NaN is not known."""

    def at(self, time_s: Rows) -> Rows:
        """Interpolated, but NaN outside the recording and inside its longer gaps."""
        if self.values.ndim == 2:
            return np.stack([Series(self.time_s, each).at(time_s) for each in self.values.T]).T
        is_known = np.isfinite(self.values)
        known_s = self.time_s[is_known]
        if len(known_s) < 2:
            return np.full(len(time_s), np.nan)
        values = np.interp(time_s, known_s, self.values[is_known], left=np.nan, right=np.nan)
        for gap in np.flatnonzero(np.diff(known_s) > LONGEST_BRIDGED_S):
            first = np.searchsorted(time_s, known_s[gap], side="right")
            values[first : np.searchsorted(time_s, known_s[gap + 1])] = np.nan
        return values

    def resampled(self, time_s: Rows, rows_a_point: float) -> Rows:
        """Smoothed so that nothing aliases, with NaN all through a row that is partly unknown."""
        columns = np.atleast_2d(self.values.T)
        even = np.empty((len(columns), len(time_s)))
        for column, out in zip(columns, even, strict=True):  # One by one, to save memory.
            out[:] = Series(self.time_s, smooth(sensible(column), rows_a_point / 3)).at(time_s)
        even[:, ~np.isfinite(even).all(axis=0)] = np.nan
        return even.T

    def between(self, start_s: float, end_s: float) -> "Series":
        first, end = np.searchsorted(self.time_s, [start_s, end_s])
        return Series(self.time_s[first:end], self.values[first:end])

    def grid_s(self, rate_hz: float) -> Rows:
        return np.arange(self.time_s[0], self.time_s[-1], 1 / rate_hz)


def smooth(values: NDArray[Any], sigma_rows: float) -> NDArray[Any]:
    """Nearly a Gaussian along the first axis, by three running means. NaN stays, and is skipped."""
    reach = round(np.sqrt(sigma_rows**2 + 0.25) - 0.5)
    if not reach:
        return values
    columns = np.ascontiguousarray(values.T)
    is_known = np.isfinite(columns)
    # Channels are usually missing together, and then one weight serves them all.
    first = is_known if values.ndim == 1 else is_known[0]
    weight = _running_sums((first if (is_known == first).all() else is_known).astype(float), reach)
    total = _running_sums(np.where(is_known, columns, 0), reach)
    return np.where(is_known, total / np.maximum(weight, 1), np.nan).T


def _running_sums(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Three times over, along the last axis, in place."""
    count = values.shape[-1]
    sums = np.zeros((*values.shape[:-1], count + 2 * reach + 1), values.dtype)
    for _ in range(3):
        np.cumsum(values, axis=-1, out=sums[..., reach + 1 : -reach])
        sums[..., -reach:] = sums[..., -reach - 1, None]
        np.subtract(sums[..., 2 * reach + 1 :], sums[..., :count], out=values)
    return values


def sensible(values: Rows) -> Rows:
    """With NaN for what no sensor reads, and would swamp every running sum after it."""
    return np.where(np.abs(values) < _LARGEST_READING, values, np.nan)


def unbroken(is_known: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(is_known, prepend=False, append=False))
    return [slice(first, end) for first, end in edges.reshape(-1, 2)]
