"""Deriving other movements from a recording, such as those of a stiff elbow."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from edgeadapt.angle.movement import turning_points
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording

LEAST_STROKE_DEG = 20.0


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
