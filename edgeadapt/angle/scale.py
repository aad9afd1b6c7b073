"""Turning the network's positions into degrees, from a stated range, held poses or inference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.angle import network
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.profile import extremes
from edgeadapt.errors import CalibrationRefused
from edgeadapt.tracking.samples import Rows

RANGE_END_SHARE = 0.01
"""A range runs from this share of the angles to all but this share."""
GONIOMETER_ERROR_DEG = 4.0
_RANGE_SLACK_DEG = 3.0
_MIN_REACHED_SHARE = 0.3
_POSE_ERROR_DEG = 4.0
_MAX_POSE_WOBBLE = 0.25
_MIN_POSE_DISTANCE = 0.1
_POSE_ROUNDS = 3


def inferred_range(model: FrozenModel, descriptor: Rows) -> tuple[Rows, Rows]:
    """The lowest and highest flexion of the movements, and the expected error of each."""
    ends, log_errors = network.infer_range(model.weights, descriptor[:, None].astype(np.float32))
    errors = np.hypot(np.exp(log_errors).mean(axis=0), ends.std(axis=0))
    return ends.mean(axis=0)[:, 0].astype(np.float64), errors[:, 0].astype(np.float64)


def with_range(
    model: FrozenModel, fit: Fit, descriptor: Rows, range_deg: Rows, error_deg: Rows
) -> Fit:
    if model.settings.prior is None:
        return fit
    known = (each[:, None].astype(np.float32) for each in (descriptor, range_deg))
    context = network.describe_context(np, model.weights, *known)
    return replace(fit, context=context, range_deg=range_deg, range_error_deg=error_deg)


def pinned_to_range(model: FrozenModel, fit: Fit, windows: Rows, range_deg: Rows) -> Fit:
    """Makes the estimates for the movements span the range."""
    reached = np.array(extremes(model.positions(fit, windows), RANGE_END_SHARE))
    if np.ptp(fit.in_degrees(reached)) < _MIN_REACHED_SHARE * np.ptp(range_deg):
        return fit  # The network is unsure which end is which; stretching would hide that.
    if fit.range_deg[0] > fit.range_deg[1]:
        reached = reached[::-1]
    # The network was told the range. Within a goniometer's error, its own reading is the better.
    slack_deg = (fit.in_degrees(reached) - range_deg).clip(-_RANGE_SLACK_DEG, _RANGE_SLACK_DEG)
    return _through(fit, reached, range_deg + slack_deg)


def pinned_to_poses(
    model: FrozenModel, fit: Fit, descriptor: Rows, poses: Sequence[tuple[float, Rows]]
) -> Fit:
    """Makes the estimates for held poses, each an angle and its windows, agree with them."""
    angles_deg = np.array([angle_deg for angle_deg, _ in poses])
    for _ in range(_POSE_ROUNDS):
        # The network's curve depends a little on the range, so the two are settled in turn.
        fit = with_range(model, fit, descriptor, fit.range_deg, fit.range_error_deg)
        held = np.array([_held_position(model, fit, *pose) for pose in poses])
        if len(poses) == 1:
            fit = _moving_nearer_end(fit, float(held[0]), float(angles_deg[0]))
            continue
        direction = np.sign(fit.range_deg[1] - fit.range_deg[0])
        if (held[angles_deg.argmax()] - held[angles_deg.argmin()]) * direction < _MIN_POSE_DISTANCE:
            raise CalibrationRefused(
                "The poses read alike, or in the wrong order. Hold each as prompted, and try again."
            )
        fit = replace(_through(fit, held, angles_deg), range_error_deg=np.full(2, _POSE_ERROR_DEG))
    return fit


def _held_position(model: FrozenModel, fit: Fit, angle_deg: float, windows: Rows) -> float:
    positions = model.positions(fit, windows)
    low, high = extremes(positions, 0.1)
    if high - low > _MAX_POSE_WOBBLE:
        raise CalibrationRefused(
            f"The arm moved while it was to be held at {angle_deg:g} degrees. Keep it still "
            "until the prompt changes, and try again."
        )
    return float(np.sort(positions)[len(positions) // 2])


def _through(fit: Fit, positions: Rows, angles_deg: Rows) -> Fit:
    slope, intercept = np.polyfit(positions, angles_deg, 1)
    return replace(fit, range_deg=np.array([intercept, intercept + slope]))


def _moving_nearer_end(fit: Fit, position: float, angle_deg: float) -> Fit:
    """One pose fixes one end of the range; the other stays as inferred."""
    far_end = int(position < 0.5)
    errors_deg = np.where(np.arange(2) == far_end, fit.range_error_deg, _POSE_ERROR_DEG)
    points = np.array([[position, far_end], [angle_deg, fit.range_deg[far_end]]])
    pinned = _through(fit, *points)
    if np.diff(pinned.range_deg) / np.diff(fit.range_deg) < _MIN_POSE_DISTANCE:
        raise CalibrationRefused(
            f"The pose does not read as {angle_deg:g} degrees. Hold it as prompted, and try again."
        )
    return replace(pinned, range_error_deg=errors_deg)
