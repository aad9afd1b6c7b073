"""The curve that a calibration's bends trace through the channels' space.

While a wearing holds, its readings stay near that curve, however slowly the joint moves, or leave
it through an end if the joint moves further than it did. Readings have one channel on their last
axis, rise on bending, and are NaN where they are missing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import extremes, main_direction, position_along, whole_strokes
from edgeadapt.angle.survey import Survey
from edgeadapt.tracking.samples import Rows

POINTS = 36
KNOTS = 8
MEMORY_S = 6.0
"""Long enough to hold a whole bend."""
LEAST_SCATTER_SPANS = 0.008
"""About the public pad's noise."""
WRINKLE_SPANS = 0.06
"""More scatter at the ends, where loose fabric settles differently each time."""
TURN_PAST_AN_END = 1.5
"""How far readings may be from an end, for each unit that the strong channels have passed it by."""
STRONG_SHARE = 0.5
FAR_SPANS = 0.55
"""No bend takes every channel this far outside the curve's range. Below it, the pad is off."""
WIDEST_SCATTER = 0.1
"""Of the curve's length, for each way off it. Public bends give about 0.05, and at most 0.12."""

_WILD_SCATTERS = 8.0
_PARTS = np.eye(6).repeat(POINTS // 6, axis=0)
_STORED = ("points", "scatter", "direction", "ends", "jerk")


class Located(NamedTuple):
    """Where each reading of a tick lies, or of several. Sizes are in scatters."""

    nearest: NDArray[np.intp]
    """The index of the curve's nearest point."""
    along: Rows
    """The reading's component in the curve's `direction`."""
    residual: Rows
    """From the curve to the reading, in the readings' unit. Zero for a missing channel."""
    distance: Rows
    astray: Rows
    """What is left of the distance if the joint has moved past an end."""
    unexplained: Rows
    """And if the fabric has wrinkled there too."""
    is_beside: NDArray[np.bool_]
    """Beside the curve, and not past an end."""
    weight: Rows
    """Each part of the curve counts alike, however long the joint dwelt there."""
    bias: Rows
    """One for each tick: how far to one side the readings beside the curve lie, on average."""

    def of_tick(self, index: int) -> "Located":
        return Located(*(each[index] for each in self))

    def count_within(self, distance: float) -> NDArray[np.intp]:
        return ((self.distance < distance) & (self.weight > 0)).sum(axis=-1)

    def misfit(self, sizes: Rows | None = None) -> Rows:
        """The root mean square of `unexplained`, or of other sizes."""
        capped = np.minimum(self.unexplained if sizes is None else sizes, _WILD_SCATTERS)
        return np.sqrt(np.vecdot(self.weight, capped**2))


@dataclass(frozen=True)
class Curve:
    points: Rows
    """(POINTS, channels), from straight to bent. Zero for a channel that is left out."""
    scatter: Rows
    """How far the calibration's readings lay from each point."""
    direction: Rows
    """The unit vector along which `ends` are measured. Zero for a channel that is left out."""
    ends: Rows
    """The trough, the peak of a usual bend, and the highest peak."""
    jerk: Rows
    """The calibration's `largest_jump`. Some fabrics make and break contact as they stretch."""
    typical_span: float
    headroom: float = 1.0
    """The share of a full bend that the joint could still make past the curve's bent end."""

    @classmethod
    def trace(cls, surveyed: Survey, rate_hz: float, typical_span: float) -> Self:
        """A least-squares line of `KNOTS` joints, along the bends' first principal component."""
        smooth = surveyed.smooth * surveyed.usable
        strokes = smooth[whole_strokes(surveyed.moving, rate_hz)]
        strokes = strokes[:: 1 + len(strokes) // (20 * POINTS)]
        direction = main_direction(strokes)
        direction = direction * np.copysign(surveyed.usable[:, None], direction.sum())
        nearness = _nearness_to_knots(position_along(strokes, direction))
        to_points = _nearness_to_knots(np.linspace(0, 1, POINTS))
        # A slight stiffness holds any knot that has few rows.
        bending = np.diff(np.eye(KNOTS), 2, axis=0)
        normal = nearness.T @ nearness + len(strokes) / 1000 * bending.T @ bending
        points = to_points @ np.linalg.solve(normal, nearness.T @ strokes)

        along = smooth[surveyed.moving] @ direction[:, 0]
        trough, highest = extremes(along)
        parts = np.array_split(along, max(1, len(along) // round(MEMORY_S * rate_hz)))
        usual = min(highest, trough + sorted(map(np.ptp, parts))[len(parts) // 2])
        ends = np.array([trough, usual, highest])
        jerk = np.array(largest_jump(surveyed.readings * surveyed.usable))
        curve = cls(points, np.zeros(POINTS), direction[:, 0], ends, jerk, typical_span)
        squares = (curve.locate(strokes).residual ** 2).sum(axis=1)
        nearness += 1 / POINTS  # And its scatter leans on the mean.
        return replace(curve, scatter=np.sqrt(to_points @ (squares @ nearness / nearness.sum(0))))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], typical_span: float) -> Self:
        if "curve.points" in arrays:
            stored = {name: arrays[f"curve.{name}"] for name in _STORED}
            return cls(**stored, typical_span=typical_span, headroom=1.0)
        # Version 1 has only each channel's floor and ceiling: a straight line, loosely held.
        ends = np.array([arrays["floor"], arrays["ceiling"]]) * np.isfinite(arrays["gain"])
        length = float(np.linalg.norm(ends[1] - ends[0]))
        direction = (ends[1] - ends[0]) / length
        points = np.linspace(ends[0], ends[1], POINTS)
        scatter = np.full(POINTS, 2 * WIDEST_SCATTER * max(length, typical_span / 2))
        along = ends[[0, 1, 1]] @ direction
        return cls(points, scatter, direction, along, np.zeros(()), typical_span)

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"curve.{name}": getattr(self, name) for name in _STORED}

    @cached_property
    def usable(self) -> NDArray[np.bool_]:
        return self.direction != 0

    @cached_property
    def floor(self) -> Rows:
        return self.points.min(axis=0)

    @cached_property
    def spans(self) -> Rows:
        return self.points.max(axis=0) - self.floor

    @cached_property
    def is_strong(self) -> NDArray[np.bool_]:
        shares = np.abs(self.direction)
        return shares >= STRONG_SHARE * shares.max()

    @cached_property
    def tolerance(self) -> Rows:
        """The scatter at each point, and never less than a sensor's noise."""
        return np.hypot(self.scatter, LEAST_SCATTER_SPANS * self.typical_span)

    @cached_property
    def tangents(self) -> Rows:
        """Zero at the ends, past which a reading is no longer on the curve."""
        tangents = np.zeros_like(self.points)
        tangents[1:-1] = self.points[2:] - self.points[:-2]
        return tangents

    @cached_property
    def slack_level(self) -> Rows:
        return np.where(self.usable, self.floor - self._far, -np.inf)

    @cached_property
    def _far(self) -> float:
        return FAR_SPANS * self.typical_span * (1 if self.usable.sum() > 1 else 3)

    def slack_rows(self, readings: Rows) -> NDArray[np.bool_]:
        return np.logical_and.reduce((readings < self.slack_level) | ~self.usable, axis=1)

    def locate(self, readings: Rows) -> Located:
        present = np.isfinite(readings) & self.usable
        known = np.where(present, readings, 0)
        nearest = (present @ self.points.T**2 - known @ (2 * self.points.T)).argmin(axis=-1)
        residual = (known - self.points[nearest]) * present
        tangent = self.tangents[nearest] * present
        slip = np.vecdot(residual, tangent) / (np.vecdot(tangent, tangent) + 1e-30)
        residual -= tangent * slip[..., None]
        length = np.sqrt(np.vecdot(residual, residual))

        # Past an end the curve is unknown, so some of the distance may be a deeper bend.
        above = known - (self.floor + self.spans / 2)
        outside, room = np.abs(above) - self.spans / 2, np.where(above > 0, self.headroom, 1)
        past = np.minimum(np.maximum(outside, 0), room * self.typical_span)
        is_near = (present & (outside < room * self._far)).any(axis=-1, keepdims=True)
        past *= present & self.is_strong & is_near
        left = np.maximum(length - TURN_PAST_AN_END * np.sqrt(np.vecdot(past, past)), 0)
        tolerance, is_end = self.tolerance[nearest], nearest % (POINTS - 1) == 0
        loose = np.hypot(tolerance, is_end * (WRINKLE_SPANS * self.typical_span))

        is_in = _PARTS[nearest] * present.any(axis=-1, keepdims=True)
        shares = is_in / np.maximum(is_in.sum(axis=-2, keepdims=True), 1)
        parts = np.maximum(is_in.any(axis=-2).sum(axis=-1), 1)[..., None]
        is_beside = ~is_end & (left > 0)
        means = shares.mT @ (residual * (is_beside / tolerance)[..., None])
        return Located(
            nearest=nearest,
            along=np.where(present, readings, self.points[nearest]) @ self.direction,
            residual=residual,
            distance=length / tolerance,
            unexplained=left / loose,
            astray=left / tolerance,
            is_beside=is_beside,
            weight=shares.sum(axis=-1) / parts,
            bias=np.sqrt((np.vecdot(means, means) / parts).sum(axis=-1)),
        )

    def misfit(self, readings: Rows) -> float:
        """About 1 for readings of this wearing, over any range."""
        return float(self.locate(readings).misfit())

    def objection(self, surveyed: Survey, rate_hz: float, *, prompted: bool = True) -> str:
        """Why the readings that were traced are not those of a worn pad; empty if they may be.

        Movement that nobody asked for may be a pad being handled, so it has a higher bar.
        """
        widest = WIDEST_SCATTER * (1.5 if prompted else 1) * np.sqrt(max(1, self.usable.sum() - 1))
        if self.scatter.mean() > widest * (self.ends[2] - self.ends[0]):
            return (
                "The channels do not move together, as they do on a bending joint. "
                "Put the pad on, leave it alone, and bend and straighten the joint."
            )
        moving = surveyed.smooth[surveyed.moving][:, self.usable]
        risen = moving[-round(MEMORY_S * rate_hz) :].min(axis=0) - extremes(moving)[0]
        if risen.size and risen.min() > self._far:
            return "The pad was put on or moved during these bends. Leave it alone, and bend again."
        return ""


def largest_jump(rows: Rows) -> float:
    """How much further the readings move in one row than in those on either side. Not spikes."""
    rows = rows[:, np.isfinite(rows[-1])]
    rows = rows[np.isfinite(rows).all(axis=1)]
    before, now, after = rows[:-2], rows[1:-1], rows[2:]
    median = np.clip(now, np.minimum(before, after), np.maximum(before, after))
    steps = np.abs(np.diff(median, axis=0))
    return float((steps[1:-1] - np.maximum(steps[:-2], steps[2:])).max(initial=0))


def _nearness_to_knots(positions: Rows) -> Rows:
    return np.maximum(0, 1 - np.abs(positions[:, None] * (KNOTS - 1) - np.arange(KNOTS)))
