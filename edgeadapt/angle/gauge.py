"""From cleaned readings to flexion, its uncertainty and its velocity, for one calibration."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.examples.correction import Correction, History
from edgeadapt.angle.joints import Joint
from edgeadapt.angle.method import Fit, Method
from edgeadapt.angle.windows import SlidingWindows
from edgeadapt.tracking.samples import Rows

VERSION = 2
"""Of a calibration's arrays. Version 1 holds a `Fit` alone."""
VELOCITY_OVER_S = 0.07
MIN_PRESENT_SHARE = 0.4
"""Of the calibration's summed span, that the working channels must carry."""
_ERROR_PER_DEGREE_BEYOND = 0.7
_ERROR_SHARE_WITH_A_CHANNEL_MISSING = 0.15
_ALL_PRESENT = 0.9999
_MAX_BLOCK_ROWS = 256

TOO_FEW_CHANNELS = "Too few of the sensor's channels are working."
FAR_OUTSIDE = "The joint is far outside the range that was taught. Calibrate over its whole range."


@dataclass(frozen=True, slots=True)
class Bound:
    """The parts of an uncertainty that should hold 90% of true angles. Stored in this order."""

    floor_deg: float
    curve_scale: float
    """Times the error that the method expects of itself."""
    low_deg: float
    high_deg: float
    """At the range's ends. Each fades towards the other end."""
    steady_deg: float = 0.0
    """This and the three before add as squares, and then the floor is added."""
    taught_low_deg: float = -np.inf
    taught_high_deg: float = np.inf
    """The uncertainty grows beyond these."""
    max_beyond_deg: float = np.inf
    """And further beyond them than this there is no angle."""

    @property
    def ends_deg(self) -> Rows:
        return self.floor_deg + np.array([self.low_deg, self.high_deg])

    @classmethod
    def of_method(cls, method: Method, fit: Fit) -> Self:
        given = method.uncertainty
        low_deg, high_deg = (given.range_scale * fit.range_error_deg).tolist()
        return cls(given.floor_deg, given.curve_scale, low_deg, high_deg)


@dataclass(frozen=True, slots=True)
class Scale:
    """The numbers that turn one wearing's readings into degrees."""

    fit: Fit
    bound: Bound
    correction: Correction | None = None

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], method: Method) -> Self:
        fit = Fit.from_arrays(arrays)
        stored = arrays.get("bound")
        bound = Bound.of_method(method, fit) if stored is None else Bound(*stored.tolist())
        return cls(fit, bound, Correction.from_arrays(arrays))

    def as_arrays(self) -> dict[str, NDArray[Any]]:
        corrected = self.correction.as_arrays() if self.correction else {}
        return self.fit.as_arrays() | corrected | {"bound": np.array(astuple(self.bound))}


def estimates_deg(method: Method, fit: Fit, windows: Rows) -> Rows:
    """The method's own, with no correction."""
    return fit.in_degrees(method.regress(fit, *fit.scale(windows))[-2].astype(np.float64))


class Gauge:
    """Causal, and its output does not depend on how the rows are cut into blocks."""

    def __init__(self, method: Method, scale: Scale, joint: Joint) -> None:
        self._method, self._fit, self._bound = method, scale.fit, scale.bound
        self._correction, self.joint, self.rate_hz = scale.correction, joint, method.rate_hz
        self.range_deg = (float(scale.fit.range_deg.min()), float(scale.fit.range_deg.max()))
        self.reason = ""
        """Why the latest row with no angle had none."""
        self._least_deg = max(joint.min_flexion_deg, scale.fit.least_deg)
        shares = scale.fit.spans / scale.fit.spans.sum() / np.bincount(scale.fit.order)
        self._shares = shares[scale.fit.order].astype(np.float32)
        self._weights, self._biases, self._earlier_s = _linear_forms(method, scale)
        self._history: History | None = None
        if scale.correction and len(scale.correction.time_constants_s):
            self._history = History(method.rate_hz, scale.correction.time_constants_s)
            self._filler = _Filler(scale.fit)
        self._has_limits = np.isfinite(scale.bound.taught_high_deg)
        self._velocity_rows = max(1, round(VELOCITY_OVER_S * method.rate_hz))
        self.restart()

    def restart(self) -> None:
        """After a gap."""
        self._windows = SlidingWindows(self._method.tap_weights, _MAX_BLOCK_ROWS)
        self._corrections_deg: Rows | None = None
        if self._history:
            self._history.restart()

    def read(self, levels: Rows) -> Rows:
        """(rows, 3), from readings with their drift taken out, and NaN for a missing channel."""
        if len(levels) > _MAX_BLOCK_ROWS:
            blocks = np.split(levels, range(_MAX_BLOCK_ROWS, len(levels), _MAX_BLOCK_ROWS))
            return np.concatenate([self.read(block) for block in blocks])
        inputs, present = self._fit.scale(self._windows.cut(levels))
        forms = self._weights @ self._method.regress(self._fit, inputs, present) + self._biases
        flexion_deg, bound_deg, velocity_deg_s, curve_error_deg = forms[:4]
        if self._fit.knots_deg.size:
            earlier_deg = self._fit.corrected(flexion_deg - velocity_deg_s * self._earlier_s)
            flexion_deg[:] = self._fit.corrected(flexion_deg)
            velocity_deg_s[:] = (flexion_deg - earlier_deg) / self._earlier_s
        np.exp(curve_error_deg, out=curve_error_deg)
        bound_deg += np.hypot.reduce(forms[3:])
        present_share = self._shares @ present
        least_share = min(present_share.tolist(), default=1.0)
        if self._correction:
            missing = None if least_share > _ALL_PRESENT else present_share <= _ALL_PRESENT
            self._correct(self._correction, levels, forms, missing)
        if self._has_limits:
            self._widen_beyond_taught(forms)
        forms[:2] = np.minimum(np.maximum(forms[:2], self._least_deg), self.joint.max_flexion_deg)
        if least_share < MIN_PRESENT_SHARE:
            forms[:, present_share < MIN_PRESENT_SHARE] = np.nan
            self.reason = TOO_FEW_CHANNELS
        return forms[:3].T

    def _correct(
        self, correction: Correction, levels: Rows, forms: Rows, missing: NDArray[np.bool_] | None
    ) -> None:
        averages = None
        if self._history:
            if missing is not None:
                forms[1] += missing * _ERROR_SHARE_WITH_A_CHANNEL_MISSING * np.ptp(self.range_deg)
            averages = self._history.averages(self._filler.filled(levels))
        latest_deg, count = correction.in_degrees(averages, forms[0]), len(levels)
        if self._corrections_deg is None:
            self._corrections_deg = latest_deg[:1].repeat(self._velocity_rows)
        corrections_deg = np.concatenate((self._corrections_deg, latest_deg))
        self._corrections_deg = corrections_deg[count:]
        forms[0] += latest_deg
        forms[2] += (latest_deg - corrections_deg[:count]) * (self.rate_hz / self._velocity_rows)

    def _widen_beyond_taught(self, forms: Rows) -> None:
        bound, listed = self._bound, forms[0].tolist()
        if bound.taught_low_deg <= min(listed) and max(listed) <= bound.taught_high_deg:
            return
        beyond_deg = np.abs(forms[0] - forms[0].clip(bound.taught_low_deg, bound.taught_high_deg))
        forms[1] += _ERROR_PER_DEGREE_BEYOND * beyond_deg
        if beyond_deg.max() > bound.max_beyond_deg:
            forms[:, beyond_deg > bound.max_beyond_deg] = np.nan
            self.reason = FAR_OUTSIDE


def _linear_forms(method: Method, scale: Scale) -> tuple[Rows, Rows, float]:
    """NumPy's call overhead dominates on small blocks, so all linear outputs share one product."""
    lags_s, bound = np.array(method.taps_s), scale.bound
    earlier = np.abs(lags_s[:-1] - VELOCITY_OVER_S).argmin()
    *at_taps, log_error, one = np.eye(len(lags_s) + 2)
    position, (low_deg, high_deg) = at_taps[-1], scale.fit.range_deg
    velocity_deg_s = (high_deg - low_deg) * (position - at_taps[earlier]) / lags_s[earlier]
    forms = np.array(
        [
            low_deg * one + (high_deg - low_deg) * position,
            bound.floor_deg * one,
            velocity_deg_s,
            log_error + np.log(max(bound.curve_scale, 1e-9)) * one,
            bound.low_deg * (one - position),
            bound.high_deg * position,
            bound.steady_deg * one,
        ]
    )
    return forms[:, :-1], forms[:, -1:], lags_s[earlier]


class _Filler:
    """Stands in for missing channels with the others' place in their spans."""

    def __init__(self, fit: Fit) -> None:
        self._floor, self._spans = np.where(fit.usable, fit.floor, 0), fit.spans
        self._usable, self._latest = fit.usable, self._floor

    def filled(self, levels: Rows) -> Rows:
        if math.isfinite(sum(levels.ravel().tolist())):
            self._latest = levels[-1]
            return levels
        filled = np.where(self._usable, levels, 0)
        for row in np.flatnonzero(np.isnan(filled).any(axis=1)).tolist():
            before = filled[row - 1] if row else self._latest
            spans = np.where(np.isnan(filled[row]), 0, self._spans)
            place = np.nansum((filled[row] - self._floor) * spans) / max(spans @ spans, 1e-12)
            guess = self._floor + place * self._spans if spans.any() else before
            filled[row] = np.where(np.isnan(filled[row]), guess, filled[row])
        self._latest = filled[-1]
        return filled
