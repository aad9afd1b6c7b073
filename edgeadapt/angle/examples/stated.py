"""A stated range and held poses, as a few examples for the fit.

A pose that reads wrongly may mean a wrong range, or a wrong curve between its ends. A line through
two poses would blame the range for both, and magnify the error beyond them. So the poses first
weigh the possible ranges, and the fit then bends the curve near each pose.
"""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle.gauge import estimates_deg
from edgeadapt.angle.joints import Joint
from edgeadapt.angle.method import Fit, Method
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.windows import cut_windows
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

GONIOMETER_ERROR_DEG = 4.0
_CANDIDATE_STEP_DEG = 4.0
_LEAST_RANGE_DEG = 15.0
_POSE_ERROR_DEG = 3.0
_LEAST_END_ERROR_DEG = 2.0
_OUTSIDE_RANGE_DEG = 8.0
"""A pose this far outside a range makes it e times less likely."""
_MAX_WOBBLE = 0.25
_MAX_LONE_CORRECTION_DEG = 45.0
_MAX_SLOPE = 4.0
_CONTRADICTION_DEG = 70.0
"""On wearers that a model has not seen, the ends that it infers are up to 55 degrees off."""
_UNREACHED_DEG = 32.0
_UNREACHED_SHARE = 0.75

Pose = tuple[float, Rows]
"""An angle, and the mended readings of holding it."""


def check_range(inferred_deg: Rows, stated_deg: Rows, joint: Joint) -> None:
    if np.abs(inferred_deg - stated_deg).max() > _CONTRADICTION_DEG:
        raise CalibrationRefused(
            f"{_looks(inferred_deg)}, not the stated {stated_deg[0]:g} to {stated_deg[1]:g}. State "
            f"the range that the {joint.name} moves through now, or measure it with --reference."
        )


def check_reach(inferred_deg: Rows, angles_deg: Rows, joint: Joint) -> None:
    """A stiff joint that is asked for poses beyond its range holds the nearest that it can."""
    never_straightens = inferred_deg[0] - angles_deg[0] > _UNREACHED_DEG
    is_narrow = np.ptp(inferred_deg) < _UNREACHED_SHARE * np.ptp(angles_deg)
    if (never_straightens and is_narrow) or angles_deg[-1] - inferred_deg[1] > _CONTRADICTION_DEG:
        raise CalibrationRefused(
            f"{_looks(inferred_deg)}, too little for poses at {angles_deg[0]:g} and "
            f"{angles_deg[-1]:g}. Name angles that the {joint.name} reaches with --poses, or "
            "measure it with --reference."
        )


def _looks(inferred_deg: Rows) -> str:
    return f"The bends look like {inferred_deg[0]:.0f} to {inferred_deg[1]:.0f} degrees"


def fit_to_poses(method: Method, fit: Fit, poses: Sequence[Pose], joint: Joint) -> tuple[Fit, Rows]:
    """With the range that the poses, in rising order, make likely; and how each then reads."""
    angles_deg = np.array([angle_deg for angle_deg, _ in poses])
    held = np.stack([_held_window(method, fit, pose, joint) for pose in poses], axis=2)
    if len(poses) == 1:
        _check_lone_pose(estimates_deg(method, fit, held)[0], angles_deg[0])
    fit = method.with_range(fit, *_range_for_poses(method, fit, held, angles_deg, joint))
    read_deg = estimates_deg(method, fit, held)
    if (_MAX_SLOPE * np.diff(read_deg) < np.diff(angles_deg)).any():
        raise CalibrationRefused(
            "Two poses read alike, or in the wrong order. Hold each as prompted, choose poses "
            "further apart, or state the range instead."
        )
    return fit, read_deg


def _held_window(method: Method, fit: Fit, pose: Pose, joint: Joint) -> Rows:
    angle_deg, readings = pose
    windows = cut_windows(readings, np.arange(len(readings)), method.tap_weights)
    wobble_deg = np.ptp(extremes(estimates_deg(method, fit, windows), 0.1))
    if wobble_deg > _MAX_WOBBLE * np.ptp(fit.range_deg):
        raise CalibrationRefused(
            f"The {joint.limb} moved while it was to be held at {angle_deg:g} degrees. Keep it "
            "still until the prompt changes, and try again."
        )
    return np.sort(windows)[..., windows.shape[2] // 2]


def _check_lone_pose(read_deg: float, angle_deg: float) -> None:
    """With no second pose to contradict it, it must agree with the bends."""
    if abs(read_deg - angle_deg) > _MAX_LONE_CORRECTION_DEG:
        raise CalibrationRefused(
            f"The pose does not read as {angle_deg:g} degrees. Hold it as prompted, or add "
            "a second pose."
        )


def _range_for_poses(
    method: Method, fit: Fit, held: Rows, angles_deg: Rows, joint: Joint
) -> tuple[Rows, Rows]:
    """The ends' posterior mean and expected errors, with every error taken as Laplace's."""
    ends_deg = np.arange(joint.min_flexion_deg, joint.max_flexion_deg + 1, _CANDIDATE_STEP_DEG)
    ranges_deg = ends_deg[np.argwhere(ends_deg - ends_deg[:, None] >= _LEAST_RANGE_DEG).T]
    low_deg, high_deg = ranges_deg
    end_errors_deg = _LEAST_END_ERROR_DEG + fit.range_error_deg
    costs = (np.abs(ranges_deg.T - fit.range_deg) / end_errors_deg).sum(axis=1)
    outside_deg = np.maximum(low_deg - angles_deg[0], 0) + np.maximum(angles_deg[-1] - high_deg, 0)
    costs += outside_deg / _OUTSIDE_RANGE_DEG

    # The network's curve depends on the range, so each candidate reads the poses in its own way.
    candidates = method.with_range(fit, ranges_deg, fit.range_error_deg)
    for pose, angle_deg in enumerate(angles_deg):
        windows = held[..., [pose] * len(costs)]
        *_, positions, log_errors = method.regress(candidates, *fit.scale(windows))
        misreadings_deg = np.abs(candidates.in_degrees(positions) - angle_deg)
        costs += misreadings_deg / (_POSE_ERROR_DEG + np.exp(log_errors))
    chances = np.exp(costs.min() - costs)
    range_deg = np.average(ranges_deg, axis=1, weights=chances)
    return range_deg, np.average(np.abs(ranges_deg.T - range_deg), axis=0, weights=chances)
