"""Labelling a wearing's own bends from the wearer's earlier examples.

Three estimates are blended: the examples' curves, the method told the range, and the method
unaided. Trying the method on the examples shows how much say it should have for this wearer.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.examples.taught import Taught, at_most, places
from edgeadapt.angle.gauge import estimates_deg
from edgeadapt.angle.method import Fit, Method
from edgeadapt.angle.survey import Survey
from edgeadapt.angle.windows import cut_windows
from edgeadapt.compute.cancellation import stop_if_cancelled
from edgeadapt.tracking.samples import Rows

_CURVE_POINTS = 24
_CURVE_ERROR_SHARE = 0.07
"""Of the range: how far one wearing's curve lies from another's."""
_REMEMBERED_ERROR_DEG = 10.0
_PLAIN_SCATTER_DEG = 7.0
"""What the curves alone achieve from plain bends, and how far such bends lie from their curve."""
_MATCHED_PERCENTILES = (10, 98)
"""Above the very lowest, which wrinkles in a straight sleeve decide."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A method's mean errors on a wearer's examples."""

    low_end_deg: float = np.inf
    high_end_deg: float = np.inf
    unaided_deg: float = np.inf
    aided_share: float = np.inf
    """Of the range, when it is told the range."""
    scatter_deg: float = 0.0
    """Not the method's, but that of the examples about their own curve."""

    @classmethod
    def of(cls, method: Method, taught: Sequence[Taught]) -> Self:
        return cls(*np.mean([astuple(_try(method, each)) for each in taught], axis=0).tolist())

    @property
    def unaided_say(self) -> float:
        by_curves_deg = _REMEMBERED_ERROR_DEG * max(1, self.scatter_deg / _PLAIN_SCATTER_DEG) ** 2
        return float(1 / (1 + (self.unaided_deg / by_curves_deg) ** 4))

    @property
    def aided_say(self) -> float:
        return 1 / (1 + (self.aided_share / _CURVE_ERROR_SHARE) ** 2)


def _try(method: Method, taught: Taught) -> Trial:
    stop_if_cancelled()
    true_deg = taught.true_deg[taught.rows]
    windows = cut_windows(taught.survey.readings, taught.rows, method.tap_weights)
    unaided = method.fit(taught.survey)
    aided = method.with_range(unaided, taught.range_deg, np.zeros(2))
    wanted_deg = np.percentile(true_deg, _MATCHED_PERCENTILES)
    aided_deg = _matched(estimates_deg(method, aided, windows), len(true_deg), wanted_deg)
    low_end_deg, high_end_deg = np.abs(np.sort(unaided.range_deg) - taught.range_deg)
    return Trial(
        low_end_deg,
        high_end_deg,
        np.abs(estimates_deg(method, unaided, windows) - true_deg).mean(),
        np.abs(aided_deg - true_deg).mean() / np.ptp(taught.range_deg),
        taught.scatter * np.ptp(taught.range_deg),
    )


def label_rows(
    method: Method,
    aided: Fit,
    surveyed: Survey,
    rows: NDArray[np.intp],
    taught: Sequence[Taught],
    range_deg: Rows,
    aided_say: float,
) -> Rows:
    """The flexion at some rows of bends that span `range_deg`, for which `aided` was made."""
    strokes = at_most(surveyed.strokes, len(rows))
    every, count = np.append(strokes, rows), len(strokes)
    shares = np.percentile(np.concatenate([each.shares for each in taught]), _MATCHED_PERCENTILES)
    wanted_deg = range_deg[0] + np.ptp(range_deg) * shares
    by_curves_deg = _by_curves(taught, surveyed.smooth[every] * surveyed.usable, range_deg)
    windows = cut_windows(surveyed.readings, every, method.tap_weights)
    by_method_deg = _matched(estimates_deg(method, aided, windows), count, wanted_deg)
    blend_deg = by_curves_deg + aided_say * (by_method_deg - by_curves_deg)
    return _matched(blend_deg, count, wanted_deg)[count:]


def _by_curves(taught: Sequence[Taught], readings: Rows, range_deg: Rows) -> Rows:
    grid_deg, along = np.linspace(range_deg[0], range_deg[1], _CURVE_POINTS), places(readings)
    # A curve may be flat in places, and must still have an inverse.
    rising = 1e-4 * np.arange(_CURVE_POINTS)
    curves = [np.maximum.accumulate(places(each.curve(grid_deg))) + rising for each in taught]
    within_deg = np.mean([np.interp(along, curve, grid_deg) for curve in curves], axis=0)
    return within_deg + (along - along.clip(0, 1)) * np.ptp(range_deg)


def _matched(flexion_deg: Rows, count: int, wanted_deg: Rows) -> Rows:
    """Moved and stretched, so that the first `count` have these `_MATCHED_PERCENTILES`."""
    low_deg, high_deg = np.percentile(flexion_deg[:count], _MATCHED_PERCENTILES)
    gain = np.ptp(wanted_deg) / max(high_deg - low_deg, 1e-9)
    return wanted_deg[0] + (flexion_deg - low_deg) * gain
