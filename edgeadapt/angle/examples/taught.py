"""Readings with a true angle for each row: their curve, and whether they are of this wearing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import extremes
from edgeadapt.angle.survey import Survey
from edgeadapt.tracking.samples import Rows

_SWAY_DEG = 2.5
_CURVE_SMOOTHING = 1 / 8
_LEADING_POWER = 3
_MAX_CURVE_ROWS = 600
_COMPARED_ROWS = 200
_SAME_WEARING_SCATTERS = 1.6
_SAME_FLOOR_SHARE = 0.08


@dataclass(frozen=True)
class Taught:
    """An example, at the scale of the wearing that is being calibrated."""

    survey: Survey
    true_deg: Rows
    """NaN where it is not known."""
    fresh: bool

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Some of the strokes' rows whose angle is known."""
        strokes = self.survey.strokes
        return at_most(strokes[np.isfinite(self.true_deg[strokes])], _MAX_CURVE_ROWS)

    @cached_property
    def range_deg(self) -> Rows:
        true_deg = self.true_deg[self.rows]
        low_deg, high_deg = extremes(true_deg)
        # A reference sways while the joint rests, so its least readings are too low.
        return np.array([true_deg[true_deg < low_deg + _SWAY_DEG].mean(), high_deg])

    @cached_property
    def in_order(self) -> tuple[Rows, Rows]:
        """The angles and the readings, each sorted from straightest to most bent.

        Pairing them by rank, and not by time, keeps hysteresis and lag from flattening the curve.
        """
        readings = self.survey.smooth[self.rows] * self.survey.usable
        true_deg = np.sort(self.true_deg[self.rows]).clip(self.range_deg[0])
        return true_deg, readings[np.argsort(places(readings))]

    @property
    def shares(self) -> Rows:
        """The angles, from about 0 to 1."""
        return (self.in_order[0] - self.range_deg[0]) / np.ptp(self.range_deg)

    @property
    def scatter(self) -> float:
        """As a share of the range: how far the angles lie from their curve, on average."""
        ranks = np.argsort(places(self.survey.smooth[self.rows] * self.survey.usable))
        misses_deg = self.true_deg[self.rows][ranks] - self.in_order[0]
        return float(np.abs(misses_deg).mean() / np.ptp(self.range_deg))

    def curve(self, angles_deg: Rows) -> Rows:
        """(angles, channels): local straight lines, which carry on beyond the taught range."""
        true_deg, readings = self.in_order
        nearest_deg = angles_deg.clip(*self.range_deg)
        widths_deg = _CURVE_SMOOTHING * np.ptp(self.range_deg) * (1 + (nearest_deg != angles_deg))
        weights = np.exp(-0.5 * ((true_deg - nearest_deg[:, None]) / widths_deg[:, None]) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        middles_deg = weights @ true_deg
        apart_deg = true_deg - middles_deg[:, None]
        leverages = (angles_deg - middles_deg) / ((weights * apart_deg**2).sum(axis=1) + 1)
        return (weights * (1 + apart_deg * leverages[:, None])) @ readings

    def is_of(self, surveyed: Survey) -> bool:
        """Whether a wearing's readings start from this example's floor, and keep to its curve."""
        if self.fresh:
            return True
        both = self.survey.usable & surveyed.usable
        old, new = (each.smooth[each.strokes][:, both] for each in (self.survey, surveyed))
        (floor, ceiling), (new_floor, new_ceiling) = extremes(old), extremes(new)
        apart = _SAME_FLOOR_SHARE * np.linalg.norm(ceiling - floor)
        if np.linalg.norm(new_floor - floor) > apart:
            return False
        if both.sum() == 1:  # One channel keeps to any curve.
            return bool(np.abs(new_ceiling - ceiling).max() < apart / 4)
        scatter = _distance(*np.array_split(old, 2))
        return _distance(old, new) < _SAME_WEARING_SCATTERS * scatter


def places(readings: Rows) -> Rows:
    """For each row, about 0 at the straightest and 1 at the most bent. Takes leading axes too.

    The strongest channels lead, since weak ones also rise when a straight sleeve wrinkles.
    """
    floor, ceiling = extremes(readings, axis=-2)
    along = (readings @ (ceiling - floor)[..., None] ** _LEADING_POWER)[..., 0]
    low, high = (each[..., None] for each in extremes(along, axis=-1))
    return (along - low) / np.maximum(high - low, 1e-30)


def at_most(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(np.intp)]


def _distance(one: Rows, other: Rows) -> float:
    """From the rows of the narrower movement to the nearest rows of the wider."""
    one, other = (each[at_most(np.arange(len(each)), _COMPARED_ROWS)] for each in (one, other))
    distances = np.linalg.norm(one[:, None] - other, axis=2)
    return float(min(distances.min(axis=0).mean(), distances.min(axis=1).mean()))
