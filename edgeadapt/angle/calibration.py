"""From a survey of movements to the numbers that a tracker needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edgeadapt.angle import scale
from edgeadapt.angle.drift import DriftFollower, drift_through
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.movement import motion_of, whole_strokes
from edgeadapt.angle.poses import pinned_to_poses
from edgeadapt.angle.profile import Profile, describe, extremes
from edgeadapt.angle.settings import MAX_FLEXION_DEG
from edgeadapt.angle.survey import Survey
from edgeadapt.angle.windows import cut_windows
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.samples import Rows

_DRIFT_FREE_S = 30.0
_MAX_RANGE_WINDOWS = 400


@dataclass(frozen=True, slots=True)
class Outcome:
    fit: Fit
    scale_source: Literal["stated", "posed", "inferred"]
    tuned: bool
    """Whether the discrepancy loss's correction to the affine layer was applied."""
    reached_deg: tuple[float, float]
    end_errors_deg: tuple[float, float]
    """Bounds that should hold 90% of the true ends."""


def calibrate(
    model: FrozenModel,
    surveyed: Survey,
    range_deg: tuple[float, float] | None,
    poses: Sequence[tuple[float, Rows]],
) -> Outcome:
    """`poses` are angles, each with the mended readings of holding it."""
    surveyed = _without_drift(model, surveyed)
    motion = motion_of(surveyed.smooth, np.flatnonzero(surveyed.moving), model.rate_hz)
    profile = describe(motion, surveyed.usable, model.settings.typical_span)
    fit = _starting_fit(model, surveyed, profile)
    if range_deg:
        errors_deg = np.full(2, scale.GONIOMETER_ERROR_DEG)
        fit = scale.with_range(model, fit, profile.descriptor, np.array(range_deg), errors_deg)
    tuned = None
    if adaptation := model.settings.adaptation:
        from edgeadapt.angle.discrepancy.adaptation import adapt  # Loads autograd: 5 MB.

        tuned = adapt(model, adaptation, fit, surveyed)
    fit = tuned or fit

    rows = whole_strokes(surveyed.moving, model.rate_hz)
    rows = rows[:: -(-len(rows) // _MAX_RANGE_WINDOWS)]
    windows = cut_windows(surveyed.readings, rows, model.tap_weights)
    source: Literal["stated", "posed", "inferred"] = "inferred"
    if range_deg:
        source, fit = "stated", scale.pinned_to_range(model, fit, windows, np.array(range_deg))
    elif poses:
        held = [
            (angle_deg, cut_windows(readings, np.arange(len(readings)), model.tap_weights))
            for angle_deg, readings in poses
        ]
        source, fit = "posed", pinned_to_poses(model, fit, profile.descriptor, held)
    flexion_deg = fit.in_degrees(model.positions(fit, windows)).clip(fit.least_deg, MAX_FLEXION_DEG)
    low, high = extremes(flexion_deg, scale.RANGE_END_SHARE)
    bound = model.settings.uncertainty
    low_error, high_error = (bound.floor_deg + bound.range_scale * fit.range_error_deg).tolist()
    if range_deg and np.allclose((low, high), range_deg, atol=scale.RANGE_SLACK_DEG):
        return Outcome(fit, source, tuned is not None, range_deg, (low_error, high_error))
    return Outcome(
        fit, source, tuned is not None, (float(low), float(high)), (low_error, high_error)
    )


def _starting_fit(model: FrozenModel, surveyed: Survey, profile: Profile) -> Fit:
    network, fixed = model.settings.network, model.settings.fixed_scaling
    channels = len(profile.floor)
    fit = Fit(
        offset=np.full(channels, fixed.offset) if fixed else profile.floor,
        gain=np.where(surveyed.usable, 1 / fixed.span if fixed else profile.gain, np.nan),
        order=np.arange(channels) if fixed else profile.order,
        context=np.zeros((network.input_width + network.head_width, 1), np.float32),
        range_deg=np.array([STRAIGHT_INTERIOR_DEG, 0.0]),
        range_error_deg=np.zeros(2),
        knots_deg=np.empty((2, 0)),
        floor=profile.floor,
        ceiling=profile.floor + profile.spans,
        lowest=surveyed.smooth.min(axis=0),
    )
    if fixed:
        return fit
    inferred = scale.inferred_range(model, profile.descriptor)
    return scale.with_range(model, fit, profile.descriptor, *inferred)


def _without_drift(model: FrozenModel, surveyed: Survey) -> Survey:
    """Brings a long calibration back to the baseline that it began at, as a tracker will."""
    first = np.flatnonzero(surveyed.moving)[: round(_DRIFT_FREE_S * model.rate_hz)]
    if surveyed.moving.sum() < 2 * len(first):
        return surveyed
    floor, ceiling = extremes(surveyed.smooth[first])
    spans = (ceiling - floor) * surveyed.usable
    if not spans.any():
        return surveyed
    follower = DriftFollower(floor, spans, model.settings.typical_span)
    in_use = np.where(surveyed.usable, surveyed.readings, np.nan)
    drift = drift_through(in_use, follower, model.rate_hz)
    return replace(surveyed, readings=surveyed.readings - drift, smooth=surveyed.smooth - drift)
