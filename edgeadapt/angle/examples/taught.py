"""Readings with a true angle for each row: their curve, and whether they are of this wearing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.channels import ChannelSet
from edgeadapt.angle.live.curve import Curve
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.prompts import MIN_RANGE_DEG
from edgeadapt.angle.survey import MIN_DURATION_S, Survey
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Rows, Signal

_LEAD_IN_S = 10.0
"""Readings from before the true angles still fill the fit's moving averages."""
_LEAST_ROWS = 10
_LEAST_CORRELATION = 0.5
_SWAY_DEG = 2.5
_CURVE_SMOOTHING = 1 / 8
_LEADING_POWER = 3
_MAX_CURVE_ROWS = 600
_COMPARED_ROWS = 200
_SAME_WEARING_SCATTERS = 1.6
_SAME_WEARING_BIAS = 1.3
"""In scatters: how far to one side of the example's curve the readings may lie."""
_FINGERPRINT_ROWS = 25
_SAME_FLOOR_SHARE = 0.15
_OUTGROWN = 1.5


@dataclass(frozen=True)
class Taught:
    """An example, at the scale of the wearing that is being calibrated."""

    survey: Survey
    true_deg: Rows
    """NaN where it is not known."""
    fresh: bool

    @classmethod
    def read(cls, example: Example, signal: Signal, channels: ChannelSet, scale: Rows) -> Self:
        """Raises `CalibrationRefused` if it has nothing to teach about these channels."""
        readings, true_deg = _as_signal(example, signal)
        known = np.flatnonzero(np.isfinite(true_deg))
        if len(known) < MIN_DURATION_S * signal.rate_hz:
            raise CalibrationRefused("it has under a second of true angles")
        used = slice(max(0, known[0] - round(_LEAD_IN_S * signal.rate_hz)), known[-1] + 1)
        own_scale, surveyed = channels.survey(readings[used])
        if not surveyed.usable.any():
            raise CalibrationRefused(f"none of {', '.join(channels.names)} works in it")
        true_deg = true_deg[used][: len(surveyed.readings)]
        taught = cls(surveyed.scaled(scale / own_scale), true_deg, example.fresh)
        if len(taught.rows) < _LEAST_ROWS or np.ptp(taught.range_deg) < MIN_RANGE_DEG:
            raise CalibrationRefused(f"its angles span under {MIN_RANGE_DEG:g} degrees")
        columns = surveyed.smooth[taught.rows][:, surveyed.usable]
        columns, angles_deg = columns - columns.mean(axis=0), true_deg[taught.rows]
        explained_deg = columns @ np.linalg.lstsq(columns, angles_deg)[0]
        if explained_deg.std() < _LEAST_CORRELATION * angles_deg.std():
            raise CalibrationRefused("its angles do not match its readings")
        return taught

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

    def sat_like(self, surveyed: Survey, trace: Callable[[Survey], Curve]) -> bool:
        """Whether a wearing's readings start from this example's floor, and keep to its curve.

        Bends that go far beyond it are not measured by it, even if they are of the same wearing.
        """
        if self.fresh:
            return True
        both = surveyed.usable
        if not self.survey.usable[both].all():
            return False
        old, new = (each.smooth[each.strokes][:, both] for each in (self.survey, surveyed))
        (floor, ceiling), (new_floor, new_ceiling) = extremes(old), extremes(new)
        span, new_span = np.linalg.norm([ceiling - floor, new_ceiling - new_floor], axis=1)
        apart = _SAME_FLOOR_SHARE * span
        if np.linalg.norm(new_floor - floor) > apart or new_span > _OUTGROWN * span:
            return False
        if both.sum() == 1:  # One channel keeps to any curve.
            return bool(np.abs([new_floor - floor, new_ceiling - ceiling]).max() < apart / 5)
        scatter = _distance(*np.array_split(old, 2))
        if _distance(old, new) >= _SAME_WEARING_SCATTERS * scatter:
            return False
        strokes = surveyed.smooth[at_most(surveyed.strokes, _COMPARED_ROWS)]
        located = trace(self.survey).locate(np.where(both, strokes, np.nan))
        return bool(located.bias < _SAME_WEARING_BIAS)

    def shares_rows_with(self, surveyed: Survey) -> bool:
        """Whether a stretch of its bends is among these very readings, as in one recording."""
        start = self.rows[len(self.rows) // 2]
        own = self.survey.readings[start : start + _FINGERPRINT_ROWS, surveyed.usable]
        others = surveyed.readings[:, surveyed.usable]
        starts = np.flatnonzero(np.isclose(others, own[0]).all(axis=1))
        return any(
            np.allclose(others[each : each + len(own)], own)
            for each in starts[starts + len(own) <= len(others)]
        )


def _as_signal(example: Example, signal: Signal) -> tuple[Rows, Rows]:
    """An example's readings and true angles, with another signal's channels and rate."""
    assert example.truth is not None
    own = [name.casefold() for name in example.signal.channels]
    columns = [
        own.index(name) if name in own else -1 for name in map(str.casefold, signal.channels)
    ]
    step = example.signal.rate_hz / signal.rate_hz
    rows = np.arange(0, len(example.rows) - 0.5, step).round().astype(np.intp)
    padded = np.pad(example.rows[rows], ((0, 0), (0, 1)), constant_values=np.nan)
    return padded[:, columns], example.truth[rows]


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
