"""Lining a reference's angles up with the readings, when each has its own clock.

Both are reduced to one band-passed curve. The shorter is cut into pieces, and each piece is
correlated with the longer at every lag. A pair of clocks is a straight line through those
correlations: its height is the lag, and its slope is the drift.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.references.series import Series, sensible, smooth
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

MAX_DRIFT = 0.02
_NOISE_S, _BASELINE_S = 0.05, 1.0  # The band that bends lie in, as Gaussian widths.
_GRID_POINTS, _GRID_HZ = 100_000, (10.0, 100.0)
_PIECE_S = (8.0, 30.0)
_MOST_PIECES = 24
_PEAKS_A_PIECE = 3
_POLISH_S = 0.3
_DRIFT_MUST_ADD_S = 3.0  # Of evidence, or the clocks are taken to keep the same pace.
_LEAST_OVERLAP_S = 2.0


@dataclass(frozen=True, slots=True)
class Aligned:
    flexion_deg: Rows
    """For each row of the readings; NaN where it is not known."""
    lag_s: float
    """What the reference's clock shows when the readings' shows zero. Positive is late."""
    drift_ppm: float
    """How much faster the reference's clock runs."""
    match: float
    """The correlation of the readings with the angles, from 0 to 1."""
    bends: int
    """How many the two have in common."""
    readings_rise: bool
    """Whether most channels rise with the angle."""
    lead: float
    """The evidence for this alignment, over that for the best one a second or more from it."""


def best_alignment(readings: Series, angles: Series, max_lag_s: float | None = None) -> Aligned:
    """With `max_lag_s` the clocks keep the same pace, and a smaller lag is the likelier."""
    longest_s = max(np.ptp(readings.time_s), np.ptp(angles.time_s), 1.0)
    rate_hz = float(np.clip(_GRID_POINTS / longest_s, *_GRID_HZ))
    channels = _band_passed(readings, rate_hz)
    ours, theirs = _shared(channels), _shared(_band_passed(angles, rate_hz))
    if len(ours.values) <= len(theirs.values):
        pace, lag_s, lead = _Pieces(ours, theirs, rate_hz).best_line(max_lag_s)
    else:
        slope, offset_s, lead = _Pieces(theirs, ours, rate_hz).best_line(max_lag_s)
        pace, lag_s = 1 / slope, -offset_s / slope
    on_grid = Series(ours.time_s, angles.at(pace * ours.time_s + lag_s))
    flexion_deg = angles.at(pace * readings.time_s + lag_s)
    return Aligned(
        flexion_deg, float(lag_s), 1e6 * (pace - 1), *_compared(channels, on_grid, rate_hz), lead
    )


def refuse_poor_match(aligned: Aligned, remedy: str) -> None:
    """A few bends of any two people look alike at some lag, so a short match must be closer."""
    needed = float(np.interp(aligned.bends, [8, 30], [0.9, 0.6]))
    if aligned.match < needed:
        raise CalibrationRefused(
            f"The reference does not match the readings: their correlation is {aligned.match:.2f} "
            f"at best, and {needed:.2f} is needed. {remedy}"
        )


def label_lag_s(rows: Rows, flexion_deg: Rows, rate_hz: float) -> float | None:
    """How late the labels are, up to a second either way. None if they match at no lag."""
    time_s = np.arange(len(rows)) / rate_hz
    try:
        aligned = best_alignment(Series(time_s, rows), Series(time_s, flexion_deg), max_lag_s=1.0)
        refuse_poor_match(aligned, "")
    except CalibrationRefused:
        return None
    return aligned.lag_s


def _band_passed(series: Series, rate_hz: float) -> Series:
    """Each channel on an even grid and on one scale, without its noise and its baseline."""
    columns = series.values.reshape(len(series.values), -1)
    known_shares = np.isfinite(sensible(columns)).mean(axis=0)
    columns = columns[:, known_shares >= known_shares.mean() / 2]
    if np.ptp(series.time_s) < _LEAST_OVERLAP_S:
        raise CalibrationRefused(
            "The reference and the readings must each cover a few seconds. Record several bends."
        )
    rows_a_point = len(columns) / np.ptp(series.time_s) / rate_hz
    grid_s = series.grid_s(rate_hz)
    even = Series(series.time_s, columns).resampled(grid_s, rows_a_point)
    band = smooth(even, _NOISE_S * rate_hz) - smooth(even, _BASELINE_S * rate_hz)
    # Clipped, so that a spike or a jump of the baseline weighs no more than a bend.
    known = band[np.isfinite(band[:, 0])]
    size = np.quantile(np.abs(known), 0.99, axis=0) if len(known) else np.zeros(band.shape[1])
    size[size <= 1e-9 * np.abs(np.nan_to_num(even)).max(axis=0)] = np.inf
    return Series(grid_s, np.clip(band / size, -1.5, 1.5))


def _shared(channels: Series) -> Series:
    """The first principal component, which rises with most channels."""
    known = np.nan_to_num(channels.values)
    weights = np.linalg.eigh(known.T @ known)[1][:, -1]
    return Series(channels.time_s, channels.values @ weights * math.copysign(1, weights.sum()))


def _compared(channels: Series, angles: Series, rate_hz: float) -> tuple[float, int, bool]:
    """The match, the number of bends, and whether the readings rise with the angle."""
    both = np.isfinite(channels.values[:, 0] + angles.values)
    if both.sum() < _LEAST_OVERLAP_S * rate_hz:
        return 0.0, 0, True
    centred = np.where(both, angles.values - angles.values[both].mean(), np.nan)
    powers = _band_passed(Series(angles.time_s, centred[:, None] ** [1, 2, 3]), rate_hz)
    powers = Series(angles.time_s, powers.at(angles.time_s))
    both &= np.isfinite(powers.values[:, 0])
    curves, shared = powers.values[both], _shared(channels).values[both]
    # Either the channels together follow the angle, or they all follow one curve of it.
    match = max(_explained(curves[:, 0], channels.values[both]), _explained(shared, curves))
    sides = np.sign(curves[np.abs(curves[:, 0]) > 0.2, 0])
    return match, int(np.count_nonzero(np.diff(sides))) // 2, bool(shared @ curves[:, 0] > 0)


def _explained(target: Rows, columns: Rows) -> float:
    fitted = columns @ np.linalg.lstsq(columns.T @ columns, columns.T @ target, rcond=1e-6)[0]
    return math.sqrt(fitted @ fitted / max(target @ target, 1e-30))


class _Pieces:
    """The most active pieces of the shorter curve, against the longer at every shift."""

    def __init__(self, short: Series, long: Series, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._short_start_s, self._long_start_s = short.time_s[0], long.time_s[0]
        count = len(short.values)
        parts = int(np.clip(count / rate_hz / _PIECE_S[0], 1, _MOST_PIECES))
        self._length = length = min(count // parts, round(_PIECE_S[1] * rate_hz))
        energy = np.concatenate([[0], np.cumsum(np.nan_to_num(short.values) ** 2)])
        bounds = np.arange(parts + 1) * (count // parts)
        self._starts = np.array(
            [
                first
                + np.argmax(energy[first + length : end + 1] - energy[first : end + 1 - length])
                for first, end in pairwise(bounds)
            ]
        )
        size = 1 << (len(long.values) + length).bit_length()
        spectra = np.fft.rfft(_powers(long.values), size)
        # For each piece and each place of its end: the sum of products, then each curve's energy.
        self._sums = np.zeros((3, parts, len(long.values) + length), np.float32)
        for index, start in enumerate(self._starts):
            piece = _powers(short.values[start : start + length][::-1])[::-1]
            sums = np.fft.irfft(spectra * np.fft.rfft(piece, size), size)[[1, 0, 2]]
            self._sums[:, index, 1:] = sums[:, : len(long.values) + length - 1]
        self._middles = self._starts + length / 2

    def best_line(self, max_lag_s: float | None) -> tuple[float, float, float]:
        """The longer curve's time is `slope * time + offset_s`. Returns those two, and the lead."""
        start_lag_s = self._long_start_s - self._short_start_s
        if max_lag_s is None:
            shifts, drifts, evidence = self._free_lines()
        else:
            lags_s = np.arange(-max_lag_s, max_lag_s, 0.5 / self._rate_hz)
            shifts, drifts = np.round((lags_s - start_lag_s) * self._rate_hz), np.zeros(len(lags_s))
            evidence = self._evidence(shifts, drifts) * (1 - 0.1 * np.abs(lags_s))
        best = np.argmax(evidence)
        halfway = shifts + drifts * self._middles.mean()
        rival = evidence[np.abs(halfway - halfway[best]) > self._rate_hz].max(initial=1e-9)
        offset_s = start_lag_s + shifts[best] / self._rate_hz - drifts[best] * self._short_start_s
        return 1 + float(drifts[best]), float(offset_s), float(evidence[best] / rival)

    def _free_lines(self) -> tuple[Rows, Rows, Rows]:
        """The shifts and drifts that are worth trying, with the evidence for each."""
        shifts = np.arange(-self._starts[-1] - self._length, self._sums.shape[2], dtype=float)
        lines = [self._tried(shifts, np.zeros(len(shifts)))]
        if len(self._starts) >= 3:
            # Each two pieces that have a peak propose the line through both.
            peaks = np.array([self._peaks(index) for index in range(len(self._starts))]).ravel()
            middles = np.repeat(self._middles, _PEAKS_A_PIECE)
            early, late = np.nonzero(middles[:, None] < middles)
            drifts = (peaks[late] - peaks[early]) / (middles[late] - middles[early])
            likely = np.abs(drifts) <= MAX_DRIFT
            lines.append(
                self._tried((peaks[early] - drifts * middles[early])[likely], drifts[likely])
            )
            for reach_s in (_POLISH_S, _POLISH_S / 10):
                shift, drift, _ = max(
                    (each[:, np.argmax(each[2])] for each in lines if each.size),
                    key=lambda line: float(line[2]),
                )
                nudges = np.linspace(-reach_s, reach_s, 31) * self._rate_hz
                at_start, at_end = (each.ravel() for each in np.meshgrid(nudges, nudges))
                lines.append(
                    self._tried(shift + at_start, drift + (at_end - at_start) / self._middles[-1])
                )
        shifts, drifts, evidence = np.hstack(lines)
        used_s = len(self._starts) * self._length / self._rate_hz
        return shifts, drifts, evidence / np.where(drifts, 1 + _DRIFT_MUST_ADD_S / used_s, 1)

    def _tried(self, shifts: Rows, drifts: Rows) -> Rows:
        return np.stack([shifts, drifts, self._evidence(shifts, drifts)])

    def _evidence(self, shifts: Rows, drifts: Rows) -> Rows:
        """For each line, from the pieces' sums along it."""
        totals = np.zeros((3, len(shifts)))
        for index, (start, middle) in enumerate(zip(self._starts, self._middles, strict=True)):
            ends = np.round(start + self._length + shifts + drifts * middle).astype(np.intp)
            totals += self._sums[:, index, np.where(ends < self._sums.shape[2], ends, 0).clip(0)]
        return _likelihood(totals)

    def _peaks(self, index: int) -> Rows:
        evidence = _likelihood(self._sums[:, index])
        is_peak = (evidence >= np.roll(evidence, 1)) & (evidence > np.roll(evidence, -1))
        ends = np.argpartition(-evidence * is_peak, _PEAKS_A_PIECE)[:_PEAKS_A_PIECE]
        return ends - self._length - self._starts[index]


def _powers(values: Rows) -> Rows:
    known = np.nan_to_num(values)
    return np.stack([np.isfinite(values), known, known**2])


def _likelihood(sums: NDArray[np.floating[Any]]) -> Rows:
    """The evidence for a shift: more for a closer match, and for more movement in the overlap."""
    products, short_energy, long_energy = sums
    explained = products**2 / np.maximum(short_energy * long_energy, 1e-3)
    return -short_energy * np.log(1.001 - np.minimum(explained, 1))
