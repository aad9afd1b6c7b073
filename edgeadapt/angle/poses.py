"""Pinning the scale with held poses.

A pose that reads wrongly may mean a wrong range, or a wrong curve between its ends. A line through
two poses would blame the range for both, and magnify the error beyond them. So the poses weigh
the possible ranges, and what still differs bends the curve near each pose.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.plausibility import Limits
from edgeadapt.angle.profile import extremes
from edgeadapt.angle.scale import with_range
from edgeadapt.angle.settings import MAX_FLEXION_DEG, MAX_HYPEREXTENSION_DEG
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.attempt import CAME_OFF
from edgeadapt.tracking.samples import Rows

_CANDIDATE_STEP_DEG = 4.0
_LEAST_RANGE_DEG = 15.0
_POSE_ERROR_DEG = 3.0
_LEAST_END_ERROR_DEG = 2.0
_OUTSIDE_RANGE_DEG = 8.0
"""A pose this far outside a range makes it e times less likely."""
_FADES_OVER_DEG = 30.0
_MAX_WOBBLE = 0.25
_MAX_LONE_CORRECTION_DEG = 45.0
_MAX_SLOPE = 4.0
_MIN_OUTER_SLOPE = 0.5


def pinned_to_poses(
    model: FrozenModel, fit: Fit, descriptor: Rows, poses: Sequence[tuple[float, Rows]]
) -> Fit:
    """Makes the estimates for held poses, each an angle and its windows, agree with them."""
    poses = sorted(poses, key=lambda pose: pose[0])
    angles_deg = np.array([angle_deg for angle_deg, _ in poses])
    held = np.stack([_held_window(model, fit, *pose) for pose in poses], axis=2)
    if Limits(fit, model.settings.typical_span).slack_rows(held[-1].T).any():
        raise CalibrationRefused(CAME_OFF)
    if len(poses) == 1:
        _check_lone_pose(model, fit, angles_deg[0], held)
    if model.settings.prior:
        likely = _likely_range(model, fit, descriptor, held, angles_deg)
        fit = with_range(model, fit, descriptor, *likely)
    read_deg = fit.in_degrees(model.positions(fit, held))
    if (_MAX_SLOPE * np.diff(read_deg) < np.diff(angles_deg)).any():
        raise CalibrationRefused(
            "Two poses read alike, or in the wrong order. Hold each as prompted, choose poses "
            "further apart, or state the range instead."
        )
    return replace(fit, knots_deg=_knots_deg(fit.range_deg, read_deg, angles_deg))


def _held_window(model: FrozenModel, fit: Fit, angle_deg: float, windows: Rows) -> Rows:
    if np.ptp(extremes(model.positions(fit, windows), 0.1)) > _MAX_WOBBLE:
        raise CalibrationRefused(
            f"The arm moved while it was to be held at {angle_deg:g} degrees. Keep it still "
            "until the prompt changes, and try again."
        )
    return np.sort(windows)[..., windows.shape[2] // 2]


def _check_lone_pose(model: FrozenModel, fit: Fit, angle_deg: float, held: Rows) -> None:
    """With no second pose to contradict it, it must agree with the bends."""
    [read_deg] = fit.in_degrees(model.positions(fit, held))
    if abs(read_deg - angle_deg) > _MAX_LONE_CORRECTION_DEG:
        raise CalibrationRefused(
            f"The pose does not read as {angle_deg:g} degrees. Hold it as prompted, or add "
            "a second pose."
        )


def _likely_range(
    model: FrozenModel, fit: Fit, descriptor: Rows, held: Rows, angles_deg: Rows
) -> tuple[Rows, Rows]:
    """The ends' posterior mean and expected errors, with every error taken as Laplace's."""
    ends_deg = np.arange(-MAX_HYPEREXTENSION_DEG, MAX_FLEXION_DEG + 1, _CANDIDATE_STEP_DEG)
    ranges_deg = ends_deg[np.argwhere(ends_deg - ends_deg[:, None] >= _LEAST_RANGE_DEG).T]
    low_deg, high_deg = ranges_deg
    end_errors_deg = _LEAST_END_ERROR_DEG + fit.range_error_deg
    costs = (np.abs(ranges_deg.T - fit.range_deg) / end_errors_deg).sum(axis=1)
    outside_deg = np.maximum(low_deg - angles_deg[0], 0) + np.maximum(angles_deg[-1] - high_deg, 0)
    costs += outside_deg / _OUTSIDE_RANGE_DEG

    # The network's curve depends on the range, so each candidate reads the poses in its own way.
    candidates = with_range(model, fit, descriptor, ranges_deg, fit.range_error_deg)
    for pose, angle_deg in enumerate(angles_deg):
        windows = held[..., [pose] * len(costs)]
        *_, positions, log_errors = model.regress(candidates, *fit.scale(windows))
        misreadings_deg = np.abs(candidates.in_degrees(positions) - angle_deg)
        costs += misreadings_deg / (_POSE_ERROR_DEG + np.exp(log_errors))
    chances = np.exp(costs.min() - costs)
    range_deg = np.average(ranges_deg, axis=1, weights=chances)
    return range_deg, np.average(np.abs(ranges_deg.T - range_deg), axis=0, weights=chances)


def _knots_deg(range_deg: Rows, read_deg: Rows, angles_deg: Rows) -> Rows:
    """A correction fades towards the range's ends, but never so fast as to flatten the curve."""
    first_deg = min(range_deg.min(), read_deg[0] - _FADES_OVER_DEG)
    last_deg = max(range_deg.max(), read_deg[-1] + _FADES_OVER_DEG)
    lowest_deg = min(first_deg, angles_deg[0] - _MIN_OUTER_SLOPE * (read_deg[0] - first_deg))
    highest_deg = max(last_deg, angles_deg[-1] + _MIN_OUTER_SLOPE * (last_deg - read_deg[-1]))
    return np.array([[first_deg, *read_deg, last_deg], [lowest_deg, *angles_deg, highest_deg]])
