"""Deriving other movements from a recording, such as those of a stiff elbow."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from edgeadapt.angle.movement import smoothed, turning_points
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording

LEAST_STROKE_DEG = 20.0
_NOISE_ORDER = 3
_HELD_NEAREST_SHARE = 0.025


def find_turns(flexion_deg: Rows) -> list[int]:
    """The rows between strokes: a stroke is one bend, or one straightening."""
    least_deg = min(LEAST_STROKE_DEG, 0.4 * float(np.ptp(flexion_deg)))
    return turning_points(flexion_deg.tolist(), least_deg)


def rows_reaching(flexion_deg: Rows, turns: list[int], wanted_deg: Rows) -> Rows:
    """For each row, the fractional row of the same stroke at which the arm had the wanted angle.

    Where the stroke never had it, its nearest end. Rows outside all strokes use the nearest one.
    """
    rows = np.empty(len(flexion_deg))
    edges = [0, *turns[1:-1], len(flexion_deg)]
    for (first, last), (start, end) in zip(pairwise(turns), pairwise(edges), strict=True):
        sign = 1 if flexion_deg[last] > flexion_deg[first] else -1
        reached = np.maximum.accumulate(sign * flexion_deg[first : last + 1])
        rows[start:end] = np.interp(
            sign * wanted_deg[start:end], reached, np.arange(first, last + 1)
        )
    return rows


def at_rows(values: Rows, rows: Rows) -> Rows:
    """Linear interpolation along the first axis."""
    before = np.minimum(rows.astype(np.intp), len(values) - 2)
    share = (rows - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] * (1 - share) + values[before + 1] * share


def unhurried_rows(
    flexion_deg: Rows, turns: list[int], slowness: float, pause_rows: tuple[float, float]
) -> Rows:
    """Fractional rows that play the strokes slower, with pauses when (straight, bent)."""
    durations = np.full(len(flexion_deg), slowness)
    for before, turn in pairwise(turns):
        durations[turn] += pause_rows[int(flexion_deg[turn] > flexion_deg[before])]
    times = np.cumsum(durations) - durations[0]
    return np.interp(np.arange(times[-1]), times, np.arange(len(times)))


def unhurried(recording: Recording, slowness: float, pauses_s: tuple[float, float]) -> Recording:
    """The same strokes as a patient might make them. The sensors' noise keeps its own pace."""
    rate_hz, flexion_deg = recording.signal.rate_hz, recording.flexion_deg
    pause_rows = (pauses_s[0] * rate_hz, pauses_s[1] * rate_hz)
    rows = unhurried_rows(flexion_deg, find_turns(flexion_deg), slowness, pause_rows)
    smooth = smoothed(recording.rows, rate_hz)
    noise = np.resize(fast_noise(recording.rows), (len(rows), smooth.shape[1]))
    return replace(
        recording,
        name=f"{recording.name} slowed {slowness:g}x, pauses {pauses_s[0]:g} and {pauses_s[1]:g} s",
        rows=at_rows(smooth, rows) + noise,
        flexion_deg=at_rows(flexion_deg, rows),
    )


def held_still(recording: Recording, flexion_deg: float, duration_s: float) -> Rows:
    """The usual readings near an angle, with the sensors' noise. No recording holds a pose."""
    by_distance = np.argsort(np.abs(recording.flexion_deg - flexion_deg))
    nearest = recording.rows[by_distance[: math.ceil(_HELD_NEAREST_SHARE * len(by_distance))]]
    noise = fast_noise(recording.rows)[: round(duration_s * recording.signal.rate_hz)]
    return np.median(nearest, axis=0) + noise


def fast_noise(readings: Rows) -> Rows:
    """The jitter from row to row, at its own size, with nothing of the movement left in it."""
    return (
        np.diff(readings, _NOISE_ORDER, axis=0) / math.comb(2 * _NOISE_ORDER, _NOISE_ORDER) ** 0.5
    )


def stiffened(recording: Recording, low_deg: float | None, high_deg: float) -> Recording:
    """The same movements at the same pace, squeezed into a range. None keeps the straight end."""
    flexion_deg = recording.flexion_deg
    ends_deg = [flexion_deg.min() if low_deg is None else low_deg, high_deg]
    wanted_deg = np.interp(flexion_deg, [flexion_deg.min(), flexion_deg.max()], ends_deg)
    rows = rows_reaching(flexion_deg, find_turns(flexion_deg), wanted_deg)
    name = "{} {:.0f}-{:.0f}".format(recording.name, *ends_deg)
    return replace(
        recording,
        name=name,
        rows=at_rows(recording.rows, rows),
        flexion_deg=at_rows(flexion_deg, rows),
    )
