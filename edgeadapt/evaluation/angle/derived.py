"""Movements that no public recording holds, derived for scoring: stiff joints, slow bends, poses.

Training derives such movements too. This shares no code with it, so that a model cannot score
well by learning the marks that one derivation leaves.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks, savgol_filter

from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording

LIMITED_RANGES_DEG = ((None, 45.0), (None, 60.0), (None, 80.0), (None, 100.0), (40.0, 90.0))
UNHURRIED_PACES = ((3.0, (0.0, 0.0)), (1.0, (1.0, 0.0)), (2.0, (1.0, 1.0)))
"""How many times slower, and the pauses in seconds with the joint straight and bent."""
_LEAST_STROKE_DEG = 20.0
_HELD_NEAREST_SHARE = 0.025
_SMOOTHED_ROWS = 7


def stiff_elbows(recording: Recording) -> list[Recording]:
    return [stiffened(recording, *limits) for limits in LIMITED_RANGES_DEG]


def unhurried_bends(recording: Recording) -> list[Recording]:
    return [unhurried(recording, *pace) for pace in UNHURRIED_PACES]


def stiffened(recording: Recording, low_deg: float | None, high_deg: float) -> Recording:
    """The same movements at the same pace, squeezed into a range. None keeps the straight end.

    Each row takes the readings of the moment in its stroke when the joint had that angle, or
    came nearest to it.
    """
    true_deg = recording.flexion_deg
    ends_deg = [true_deg.min() if low_deg is None else low_deg, high_deg]
    wanted_deg = np.interp(true_deg, [true_deg.min(), true_deg.max()], ends_deg)
    turns = _turns(true_deg)
    moments = np.empty(len(true_deg))
    for start, end in pairwise(turns):
        stroke = np.arange(start, end + 1)[:: 1 if true_deg[end] > true_deg[start] else -1]
        # Rows before the first turn and after the last borrow the nearest whole stroke.
        own = slice(start if start > turns[0] else 0, end if end < turns[-1] else None)
        # A stroke that falters passes some angles twice. Sorting spreads those rows evenly.
        moments[own] = np.interp(wanted_deg[own], np.sort(true_deg[stroke]), stroke)
    name = "{} {:.0f}-{:.0f}".format(recording.name, *ends_deg)
    return _played(replace(recording, name=name), moments)


def unhurried(recording: Recording, slowness: float, pauses_s: tuple[float, float]) -> Recording:
    """The same strokes as a patient might make them. The sensors' noise keeps its own pace."""
    true_deg, turns = recording.flexion_deg, _turns(recording.flexion_deg)
    lasts_rows = np.full(len(true_deg), float(slowness))
    is_bent = np.diff(true_deg[turns]) > 0
    lasts_rows[turns[1:]] += np.array(pauses_s)[is_bent.astype(int)] * recording.signal.rate_hz
    starts = np.cumsum(lasts_rows) - slowness
    moments = np.interp(np.arange(starts[-1]), starts, np.arange(len(starts)))
    noise = _noise(recording)
    name = f"{recording.name} slowed {slowness:g}x, pauses {pauses_s[0]:g} and {pauses_s[1]:g} s"
    slow = _played(replace(recording, name=name, rows=recording.rows - noise), moments)
    return replace(slow, rows=slow.rows + np.resize(noise, slow.rows.shape))


def held_still(recording: Recording, flexion_deg: float, duration_s: float) -> Rows:
    """The usual readings near an angle, with the sensors' noise."""
    by_distance = np.argsort(np.abs(recording.flexion_deg - flexion_deg))
    nearest = recording.rows[by_distance[: int(_HELD_NEAREST_SHARE * len(by_distance)) + 1]]
    noise = _noise(recording)[: round(duration_s * recording.signal.rate_hz)]
    return np.median(nearest, axis=0) + noise


def _turns(flexion_deg: Rows) -> NDArray[np.intp]:
    """The rows where strokes begin and end. Padding lets the first and last rows be among them."""
    found = [
        find_peaks(np.pad(each, 1, constant_values=each.min()), prominence=_LEAST_STROKE_DEG)[0] - 1
        for each in (flexion_deg, -flexion_deg)
    ]
    return np.unique(np.concatenate(found))


def _noise(recording: Recording) -> Rows:
    return recording.rows - savgol_filter(recording.rows, _SMOOTHED_ROWS, 2, axis=0)


def _played(recording: Recording, moments: Rows) -> Recording:
    """At fractional rows."""
    table = np.column_stack([recording.rows, recording.flexion_deg])
    played = np.column_stack([np.interp(moments, np.arange(len(table)), each) for each in table.T])
    return replace(recording, rows=played[:, :-1], flexion_deg=played[:, -1])
