"""Turning the network's positions into degrees, from a stated range or an inferred one."""

from dataclasses import replace

import numpy as np

from edgeadapt.angle.dense.range_prior import infer_range
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.profile import extremes
from edgeadapt.tracking.samples import Rows

RANGE_END_SHARE = 0.01
"""A range runs from this share of the angles to all but this share."""
GONIOMETER_ERROR_DEG = 4.0
RANGE_SLACK_DEG = 3.0
_MIN_REACHED_SHARE = 0.3


def inferred_range(model: FrozenModel, descriptor: Rows) -> tuple[Rows, Rows]:
    """The lowest and highest flexion of the movements, and the expected error of each."""
    ends, log_errors = infer_range(model.weights, descriptor[:, None].astype(np.float32))
    errors = np.hypot(np.exp(log_errors).mean(axis=0), ends.std(axis=0))
    return ends.mean(axis=0)[:, 0].astype(np.float64), errors[:, 0].astype(np.float64)


def with_range(
    model: FrozenModel, fit: Fit, descriptor: Rows, range_deg: Rows, error_deg: Rows
) -> Fit:
    """Takes one range, or several along a second axis."""
    return model.with_range(replace(fit, descriptor=descriptor), range_deg, error_deg)


def pinned_to_range(model: FrozenModel, fit: Fit, windows: Rows, range_deg: Rows) -> Fit:
    """Makes the estimates for the movements span the range."""
    reached = np.array(extremes(model.positions(fit, windows), RANGE_END_SHARE))
    if np.ptp(fit.in_degrees(reached)) < _MIN_REACHED_SHARE * np.ptp(range_deg):
        return fit  # The network is unsure which end is which; stretching would hide that.
    if fit.range_deg[0] > fit.range_deg[1]:
        reached = reached[::-1]
    # The network was told the range. Within a goniometer's error, its own reading is the better.
    slack_deg = (fit.in_degrees(reached) - range_deg).clip(-RANGE_SLACK_DEG, RANGE_SLACK_DEG)
    slope, intercept = np.polyfit(reached, range_deg + slack_deg, 1)
    return replace(fit, range_deg=np.array([intercept, intercept + slope]))
