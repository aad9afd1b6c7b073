"""From a wearing's bends, and whatever true angles there are, to its scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edgeadapt.angle.examples import remembered
from edgeadapt.angle.examples.correction import DENSE, SPARSE, Labelled, fit_correction
from edgeadapt.angle.examples.remembered import Taught
from edgeadapt.angle.examples.stated import GONIOMETER_ERROR_DEG, Pose, estimates_deg, fit_to_poses
from edgeadapt.angle.gauge import Bound, Gauge, Scale
from edgeadapt.angle.joints import Joint
from edgeadapt.angle.method import Fit, Method
from edgeadapt.angle.movement import extremes, whole_strokes
from edgeadapt.angle.survey import Survey
from edgeadapt.angle.windows import cut_windows
from edgeadapt.tracking.samples import Rows

ScaleSource = Literal["measured", "stated", "posed", "remembered", "inferred"]

RANGE_END_SHARE = 0.01
"""A range runs from this share of the angles to all but this share."""
_MAX_RANGE_WINDOWS = 400
_SURPRISING_POSE_DEG = 30.0
_FADES_OVER_DEG = 25.0
_REFERENCE_ERROR_DEG = 2.0
_STATED_END_BOUND_DEG = 5.0
_FAR_OUTSIDE_DEG = 30.0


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
        self._strokes = whole_strokes(surveyed.moving, method.rate_hz)
        rows = self._strokes[:: -(-len(self._strokes) // _MAX_RANGE_WINDOWS)]
        self._windows = cut_windows(surveyed.readings, rows, method.tap_weights)
        self.tuned = False
        """Whether the discrepancy steps changed the affine layer."""

    def inferred(self) -> Outcome:
        fit = self._tune(self._first)
        bound = Bound.of_method(self._method, fit)
        end_bounds_deg = bound.floor_deg + np.array([bound.low_deg, bound.high_deg])
        return self._outcome(Scale(fit, bound), "inferred", end_bounds_deg)

    def stated(self, range_deg: Rows) -> Outcome:
        errors_deg = np.full(2, GONIOMETER_ERROR_DEG)
        fit = self._tune(self._method.with_range(self._first, range_deg, errors_deg))
        read_deg = extremes(estimates_deg(self._method, fit, self._windows), RANGE_END_SHARE)
        scale = self._pinned(fit, np.array(read_deg), range_deg)
        return Outcome(scale, "stated", range_deg, np.full(2, _STATED_END_BOUND_DEG))

    def posed(self, poses: Sequence[Pose]) -> Outcome:
        poses = sorted(poses, key=lambda pose: pose[0])
        fit, read_deg = fit_to_poses(self._method, self._tune(self._first), poses, self._joint)
        angles_deg = np.array([angle_deg for angle_deg, _ in poses])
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
        outcome = self._outcome(scale, "posed", 2.3 * fit.range_error_deg)
        return replace(outcome, remarks=remarks)

    def measured(self, taught: Sequence[Taught]) -> Outcome:
        ends_deg = np.array([each.range_deg for each in taught])
        range_deg = np.array([ends_deg.min(), ends_deg.max()])
        fit = self._method.with_range(self._first, range_deg, np.full(2, _REFERENCE_ERROR_DEG))
        examples = [self._labelled(fit, each.survey.readings, each.true_deg) for each in taught]
        rate_hz = self._method.rate_hz
        correction, held_out_deg = fit_correction(examples, DENSE, np.ptp(range_deg), rate_hz)
        typical_deg = float(np.abs(held_out_deg).mean())
        bound = self._taught_bound(Bound(2.5 + typical_deg, 0, 0, 0, 0.02), range_deg)
        end_bounds_deg = np.array([4.0, 5.0]) + 0.3 * typical_deg
        return self._outcome(Scale(fit, bound, correction), "measured", end_bounds_deg)

    def remembered(self, taught: Sequence[Taught]) -> Outcome:
        range_deg, errors_deg = remembered.recall_range(taught, self._surveyed)
        fit = self._method.with_range(self._first, range_deg, errors_deg)
        own = self._labelled(fit, self._surveyed.readings, np.empty(0))
        own = replace(
            own, true_deg=remembered.recall_angles(taught, self._surveyed, own.estimate_deg)
        )
        correction, _ = fit_correction([own], DENSE, np.ptp(range_deg), self._method.rate_hz)
        low_deg, high_deg = 2 * errors_deg
        bound = self._taught_bound(Bound(5, 0, low_deg, high_deg, 0.02), range_deg)
        return self._outcome(Scale(fit, bound, correction), "remembered", 2.3 * errors_deg)

    def _tune(self, fit: Fit) -> Fit:
        tuned = self._method.tune(fit, self._surveyed)
        self.tuned = tuned is not None
        return tuned or fit

    def _pinned(self, fit: Fit, read_deg: Rows, true_deg: Rows) -> Scale:
        examples = [Labelled(np.empty((0, 0)), read_deg, true_deg)]
        correction, _ = fit_correction(examples, SPARSE, np.ptp(fit.range_deg), rate_hz=1.0)
        return Scale(fit, Bound.of_method(self._method, fit), correction)

    def _labelled(self, fit: Fit, readings: Rows, true_deg: Rows) -> Labelled:
        readings = readings * fit.usable
        parts = np.array_split(np.arange(len(readings)), -(-len(readings) // _MAX_RANGE_WINDOWS))
        windows = (cut_windows(readings, rows, self._method.tap_weights) for rows in parts)
        estimate_deg = np.concatenate([estimates_deg(self._method, fit, each) for each in windows])
        return Labelled(readings, estimate_deg, true_deg)

    def _taught_bound(self, bound: Bound, range_deg: Rows) -> Bound:
        """A pre-trained method has its own estimate to fall back on outside the taught range."""
        low_deg, high_deg = range_deg.tolist()
        limit_deg = np.inf if np.isfinite(self._first.range_error_deg).all() else _FAR_OUTSIDE_DEG
        return replace(
            bound, taught_low_deg=low_deg, taught_high_deg=high_deg, max_beyond_deg=limit_deg
        )

    def _outcome(self, scale: Scale, source: ScaleSource, end_bounds_deg: Rows) -> Outcome:
        if scale.correction:
            unlimited = replace(scale, bound=replace(scale.bound, max_beyond_deg=np.inf))
            gauge = Gauge(self._method, unlimited, self._joint)
            flexion_deg = gauge.read(self._surveyed.readings)[self._strokes, 0]
        else:
            flexion_deg = estimates_deg(self._method, scale.fit, self._windows)
            flexion_deg = flexion_deg.clip(scale.fit.least_deg, self._joint.max_flexion_deg)
        reached_deg = np.array(extremes(flexion_deg, RANGE_END_SHARE))
        return Outcome(scale, source, reached_deg, end_bounds_deg)
