"""From a wearing's bends, and whatever true angles there are, to its scale."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.examples.correction import DENSE, SPARSE, History, Moments, fit_correction
from edgeadapt.angle.examples.likely_range import likely_range
from edgeadapt.angle.examples.remembered import Trial, label_rows
from edgeadapt.angle.examples.stated import (
    GONIOMETER_ERROR_DEG,
    Pose,
    check_range,
    check_reach,
    fit_to_poses,
)
from edgeadapt.angle.examples.taught import Taught, at_most
from edgeadapt.angle.gauge import Bound, Scale, estimates_deg
from edgeadapt.angle.joints import Joint
from edgeadapt.angle.method import Fit, Method
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.survey import Survey
from edgeadapt.angle.windows import cut_windows
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

ScaleSource = Literal["measured", "stated", "posed", "remembered", "inferred"]

RANGE_END_SHARE = 0.01
"""A range runs from this share of the angles to all but this share."""
_MAX_RANGE_ROWS = 400
_MAX_FITTED_ROWS = 240
_SURPRISING_POSE_DEG = 30.0
_FADES_OVER_DEG = 25.0
_FAR_OUTSIDE_DEG = 30.0
_RANGE_SLACK_DEG = 4.0
"""Noise takes the estimates this far beyond the taught range."""
_FIDGET_SHARE = 0.06
"""Of the stretch that a right angle gave in the examples."""
_EVEN_RATIO = 1.1
"""With this many times the method's error on held-out examples, the fit has half its say."""
_SOLE_SAY = 0.8
"""A method that does this well on the examples is left alone."""

# Uncertainties: each set so that about 90% of held-out angles, or of ranges' ends, lie within it.
_UNFAMILIAR_ERROR_DEG = 8.0
_INFERRED_SHARE, _PINNED_SHARE = 0.9, 0.73
_STATED_END_BOUND_DEG = 5.0
_HELD_OUT_TO_BOUND = np.array([1.1, 1.9])
"""At any flexion, and more when bent, for each degree of error on examples that are held out."""
_LOOSE_FIT_DEG = 7.0
"""A fit looser than this is of varied movement, which will soon leave the examples behind."""
_LEAST_MEASURED_BOUND_DEG = np.array([5.5, 9.0])
"""A real reference's offset and gain are wrong alike in every example, so they cannot show."""
_MEASURED_END_BOUNDS_DEG = np.array([5.0, 7.0])
_REMEMBERED_BOUND_DEG, _REMEMBERED_CURVE_BOUND_DEG = 16.0, 12.0
_RECOGNISED_BOUND_DEG, _RECOGNISED_END_BOUNDS_DEG = 10.0, np.array([10.0, 18.0])
"""Some wearings that look like an earlier one are not."""
_REMEMBERED_END_ERRORS = 3.0


@dataclass(frozen=True, slots=True)
class Outcome:
    scale: Scale
    source: ScaleSource
    reached_deg: Rows
    end_bounds_deg: Rows
    """Errors that 90% of the range's ends should be within."""
    remarks: Sequence[str] = ()


class Calibrator:
    """Each public method is one source of scale."""

    def __init__(self, method: Method, surveyed: Survey, joint: Joint) -> None:
        self._method, self._surveyed, self._joint = method, surveyed, joint
        self._first = method.fit(surveyed)
        self._is_trained = bool(np.isfinite(self._first.range_error_deg).all())
        self._infers_range = bool(len(self._first.descriptor))
        self._rows = surveyed.strokes[:: -(-len(surveyed.strokes) // _MAX_RANGE_ROWS)]
        self._windows = cut_windows(surveyed.readings, self._rows, method.tap_weights)
        self.tuned = False
        """Whether the discrepancy steps changed the affine layer."""

    def inferred(self) -> Outcome:
        fit = self._tune(self._first)
        bound = self._method_bound(fit, _INFERRED_SHARE)
        return self._outcome(Scale(fit, bound), "inferred", bound.ends_deg)

    def stated(self, range_deg: Rows, taught: Sequence[Taught]) -> Outcome:
        if self._infers_range:
            check_range(self._first.range_deg, range_deg, self._joint)
        trial = self._trial(taught)
        if taught and trial.unaided_say <= _SOLE_SAY:
            bound = Bound(0, 0, 0, 0, steady_deg=_REMEMBERED_CURVE_BOUND_DEG)
            scale = self._relabelled(taught, replace(trial, unaided_deg=np.inf), range_deg, bound)
        else:
            errors_deg = np.full(2, GONIOMETER_ERROR_DEG)
            fit = self._tune(self._method.with_range(self._first, range_deg, errors_deg))
            read_deg = extremes(estimates_deg(self._method, fit, self._windows), RANGE_END_SHARE)
            scale = self._pinned(fit, np.array(read_deg), range_deg)
        return Outcome(scale, "stated", range_deg, np.full(2, _STATED_END_BOUND_DEG))

    def posed(self, poses: Sequence[Pose]) -> Outcome:
        poses = sorted(poses, key=lambda pose: pose[0])
        fit, read_deg = fit_to_poses(self._method, self._tune(self._first), poses, self._joint)
        angles_deg = np.array([angle_deg for angle_deg, _ in poses])
        if self._infers_range:
            check_reach(self._first.range_deg, angles_deg, self._joint)
        # The poses have had their say on the range, so the correction fades towards its ends.
        ends_deg = [
            min(*fit.range_deg, read_deg[0] - _FADES_OVER_DEG, angles_deg[0] - _FADES_OVER_DEG),
            max(*fit.range_deg, read_deg[-1] + _FADES_OVER_DEG, angles_deg[-1] + _FADES_OVER_DEG),
        ]
        scale = self._pinned(fit, np.append(read_deg, ends_deg), np.append(angles_deg, ends_deg))
        remarks = [
            f"The pose at {posed:g} degrees looked like {read:.0f}: if it was not held as "
            "prompted, calibrate again."
            for read, posed in zip(read_deg, angles_deg, strict=True)
            if abs(posed - read) > _SURPRISING_POSE_DEG
        ]
        return replace(self._outcome(scale, "posed", scale.bound.ends_deg), remarks=remarks)

    def measured(self, taught: Sequence[Taught]) -> Outcome:
        ends_deg = np.array([each.range_deg for each in taught])
        range_deg = np.array([ends_deg.min(), ends_deg.max()])
        fit = self._method.with_range(self._first, range_deg, np.zeros(2))
        parts, true_parts_deg = [], []
        for each in taught:
            rows = _rows_to_fit(each.survey, np.isfinite(each.true_deg), len(taught))
            parts.append(self._moments(fit, each.survey.readings, rows))
            true_parts_deg.append(each.true_deg[rows])
        moments, true_deg = Moments.joined(parts), np.concatenate(true_parts_deg)
        correction, held_out_deg = fit_correction(moments, true_deg, DENSE, np.ptp(range_deg))
        error_deg = np.abs(held_out_deg).mean()
        if self._is_trained:
            # In free movement, such as sport, the fit does little better than the method alone.
            misses_deg = true_deg - moments.estimate_deg
            ratio = error_deg / max(np.abs(misses_deg - misses_deg.mean()).mean(), 1e-9)
            correction = correction.weakened(
                1 / (1 + min(ratio / _EVEN_RATIO, 9) ** 10), misses_deg.mean()
            )
        bounds_deg = _HELD_OUT_TO_BOUND * error_deg * max(1, error_deg / _LOOSE_FIT_DEG)
        steady_deg, bent_deg = np.maximum(bounds_deg, _LEAST_MEASURED_BOUND_DEG).tolist()
        scale = Scale(
            fit, self._within(range_deg, Bound(0, 0, 0, bent_deg, steady_deg)), correction
        )
        return self._outcome(scale, "measured", _MEASURED_END_BOUNDS_DEG)

    def recognised(self, taught: Sequence[Taught]) -> Outcome:
        """From earlier examples in which the pad seems to have sat as it does now."""
        scale = self.measured(taught).scale
        steady_deg = float(np.hypot(scale.bound.steady_deg, _RECOGNISED_BOUND_DEG))
        scale = replace(scale, bound=replace(scale.bound, steady_deg=steady_deg))
        return self._outcome(scale, "remembered", _RECOGNISED_END_BOUNDS_DEG)

    def remembered(self, taught: Sequence[Taught]) -> Outcome:
        if self._surveyed.span < _FIDGET_SHARE * min(map(_span_per_right_angle, taught)):
            raise CalibrationRefused(
                "Too little movement: these bends are far smaller than those that were taught. "
                f"Bend the {self._joint.name} further."
            )
        trial, first = self._trial(taught), self._first
        if trial.unaided_say > _SOLE_SAY:
            return replace(self.inferred(), source="remembered")
        misses_deg = 2 * np.array([trial.low_end_deg, trial.high_end_deg])
        inferred = first.range_deg, np.hypot(first.range_error_deg, misses_deg)
        range_deg, errors_deg = likely_range(taught, self._surveyed, inferred, self._joint)
        end_bounds_deg = _REMEMBERED_END_ERRORS * errors_deg
        bound = Bound(0, 0, end_bounds_deg[0], end_bounds_deg[1], _REMEMBERED_BOUND_DEG)
        scale = self._relabelled(taught, trial, range_deg, bound)
        return self._outcome(scale, "remembered", end_bounds_deg)

    def _trial(self, taught: Sequence[Taught]) -> Trial:
        return Trial.of(self._method, taught) if taught and self._is_trained else Trial()

    def _relabelled(
        self, taught: Sequence[Taught], trial: Trial, range_deg: Rows, bound: Bound
    ) -> Scale:
        """The examples label this wearing's own rows, which are then fitted as if measured."""
        method, surveyed = self._method, self._surveyed
        fit = method.with_range(self._first, range_deg, np.zeros(2))
        rows = _rows_to_fit(surveyed, np.ones(len(surveyed.readings), dtype=bool))
        labels_deg = label_rows(method, fit, surveyed, rows, taught, range_deg, trial.aided_say)
        windows = cut_windows(surveyed.readings, rows, method.tap_weights)
        labels_deg += trial.unaided_say * (estimates_deg(method, self._first, windows) - labels_deg)
        moments = self._moments(fit, surveyed.readings, rows)
        correction, _ = fit_correction(moments, labels_deg, DENSE, np.ptp(range_deg))
        scatter_deg = np.mean([each.scatter for each in taught]) * np.ptp(range_deg)
        bound = replace(bound, steady_deg=float(np.hypot(bound.steady_deg, scatter_deg)))
        return Scale(fit, self._within(range_deg, bound), correction)

    def _method_bound(self, fit: Fit, share: float) -> Bound:
        """A model's bound suits a new wearer. A small expected error shows a familiar one."""
        expected_deg = np.exp(self._method.regress(fit, *fit.scale(self._windows))[-1]).mean()
        factor = share * np.clip(np.sqrt(expected_deg / _UNFAMILIAR_ERROR_DEG), 0.6, 1.3)
        return Bound(*(factor * np.array(astuple(Bound.of_method(self._method, fit))[:4])).tolist())

    def _tune(self, fit: Fit) -> Fit:
        tuned = self._method.tune(fit, self._surveyed)
        self.tuned = tuned is not None
        return tuned or fit

    def _pinned(self, fit: Fit, read_deg: Rows, true_deg: Rows) -> Scale:
        moments = Moments(np.arange(len(read_deg), dtype=np.float64), read_deg)
        correction, _ = fit_correction(moments, true_deg, SPARSE, np.ptp(fit.range_deg))
        return Scale(fit, self._method_bound(fit, _PINNED_SHARE), correction)

    def _moments(self, fit: Fit, readings: Rows, rows: NDArray[np.intp]) -> Moments:
        method = self._method
        estimate_deg = estimates_deg(method, fit, cut_windows(readings, rows, method.tap_weights))
        averages = History(method.rate_hz).averages(readings[: rows.max() + 1] * fit.usable)
        return Moments(rows / method.rate_hz, estimate_deg, averages[:, rows])

    def _within(self, range_deg: Rows, bound: Bound) -> Bound:
        """A pre-trained method has its own estimate to fall back on outside the taught range."""
        low_deg, high_deg = range_deg[0] - _RANGE_SLACK_DEG, range_deg[1] + _RANGE_SLACK_DEG
        limit_deg = np.inf if self._is_trained else _FAR_OUTSIDE_DEG - _RANGE_SLACK_DEG
        return replace(
            bound, taught_low_deg=low_deg, taught_high_deg=high_deg, max_beyond_deg=limit_deg
        )

    def _outcome(self, scale: Scale, source: ScaleSource, end_bounds_deg: Rows) -> Outcome:
        flexion_deg = estimates_deg(self._method, scale.fit, self._windows)
        if correction := scale.correction:
            averages = None
            if len(correction.time_constants_s):
                averages = self._moments(scale.fit, self._surveyed.readings, self._rows).averages
            flexion_deg += correction.in_degrees(averages, flexion_deg)
        least_deg = max(scale.fit.least_deg, self._joint.min_flexion_deg)
        flexion_deg = flexion_deg.clip(least_deg, self._joint.max_flexion_deg)
        return Outcome(
            scale, source, np.array(extremes(flexion_deg, RANGE_END_SHARE)), end_bounds_deg
        )


def _span_per_right_angle(taught: Taught) -> float:
    return float(np.ptp(extremes(taught.in_order[1]), axis=0).sum() * 90 / np.ptp(taught.range_deg))


def _rows_to_fit(surveyed: Survey, known: NDArray[np.bool_], parts: int = 1) -> NDArray[np.intp]:
    """Spread evenly, except that rests never outnumber strokes."""
    is_stroke = np.zeros_like(known)
    is_stroke[surveyed.strokes] = True
    strokes, rests = np.flatnonzero(known & is_stroke), np.flatnonzero(known & ~is_stroke)
    return at_most(np.union1d(strokes, at_most(rests, len(strokes))), _MAX_FITTED_ROWS // parts)
