"""The range of a wearing that has no labels, from the wearer's examples.

A small bend on a pad that stretches well looks much like a large bend on one that does not. So
every possible range is tried: an example's curve, cut to that range, predicts the new readings'
span, level and shape, and the ranges that predict them best are believed. No range is preferred
for ending where the taught one did, so that a recovery is not pulled back towards it.

Arrays by candidate range have that axis first.
"""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle.examples.taught import Taught, places
from edgeadapt.angle.joints import Joint
from edgeadapt.angle.movement import extremes
from edgeadapt.angle.survey import Survey
from edgeadapt.tracking.samples import Rows

_STEP_DEG = 4.0
_LEAST_RANGE_DEG = 12.0
_MAX_LOW_DEG = 90.0
_RARE_NEAR_LIMIT_DEG = 16.0
_RESTS_BENT = 0.55
_SAMPLES = 24
_KNOTS = 5
_FAINT_SHARE = 0.02
_EXAMPLE_INDEPENDENCE = 0.3
"""Several examples share the new wearing's quirks, so n of them count as n to this power."""

# How the wearings of one wearer differ: maximum-likelihood fits to the public recordings.
_LOW_END_DEG, _LOW_END_IF_RESTING_BENT_DEG = 3.3, 60.0
_LOG_SPAN = 0.22
_LOG_SPAN_PER_TURN = 0.14
_LEVEL = 0.13
_RELATED, _RELATED_PER_TURN = 0.025, 6.0
_UNRELATED_LEVEL = 0.07
"""The density of a level that has drifted, or that another board reads."""
_SHAPE, _SHAPE_PER_MISFIT, _SHAPE_WEIGHT = 0.036, 0.42, 0.86
_METHOD_WEIGHT = 0.55


def likely_range(
    taught: Sequence[Taught], surveyed: Survey, inferred: tuple[Rows, Rows], joint: Joint
) -> tuple[Rows, Rows]:
    """The ends' medians and expected errors. `inferred` is the method's range, and its errors."""
    ends_deg = np.arange(joint.min_flexion_deg, joint.max_flexion_deg + 1, _STEP_DEG)
    is_candidate = ends_deg - ends_deg[ends_deg < _MAX_LOW_DEG, None] >= _LEAST_RANGE_DEG
    ranges_deg = ends_deg[np.argwhere(is_candidate)]
    scores = np.mean([_log_likelihood(each, surveyed, ranges_deg) for each in taught], axis=0)
    scores *= len(taught) ** _EXAMPLE_INDEPENDENCE
    usual_limit_deg = joint.max_flexion_deg - _RARE_NEAR_LIMIT_DEG
    scores -= np.logaddexp(0, (ranges_deg[:, 1] - usual_limit_deg) / _STEP_DEG)
    if np.isfinite(inferred[1]).all():
        scores += _METHOD_WEIGHT * _log_student(ranges_deg - inferred[0], inferred[1]).sum(axis=1)
    chances = np.exp(scores - scores.max())
    medians_deg = np.array([_median(ends, chances) for ends in ranges_deg.T])
    return medians_deg, np.average(np.abs(ranges_deg - medians_deg), axis=0, weights=chances)


def _log_likelihood(taught: Taught, surveyed: Survey, ranges_deg: Rows) -> Rows:
    both = taught.survey.usable & surveyed.usable
    readings, own = surveyed.smooth[surveyed.strokes][:, both], taught.in_order[1][:, both]
    bends = _squeezed(taught, np.vstack([ranges_deg, taught.range_deg]))[..., both]
    (floor, ceiling), (own_floor, own_ceiling) = extremes(readings), extremes(own)
    # Noise takes real readings a little beyond their mean curve, as the example itself shows.
    floors, ceilings = bends.min(axis=1), bends.max(axis=1)
    floors, ceilings = (
        floors[:-1] - floors[-1] + own_floor,
        ceilings[:-1] - ceilings[-1] + own_ceiling,
    )
    spans = np.maximum(ceilings - floors, _FAINT_SHARE * (own_ceiling - own_floor))
    span, predicted_spans = (ceiling - floor).sum(), spans.sum(axis=1)
    # The share of the stretch that has passed to other channels, as when a pad is turned.
    turn = np.abs(spans / predicted_spans[:, None] - (ceiling - floor) / span).sum(axis=1).min() / 2

    # A joint that rests bent, as when seated, may never straighten as far as it was taught to.
    rests_bent = np.median(places(surveyed.smooth[:, both])) > _RESTS_BENT
    low_end_deg = _LOW_END_IF_RESTING_BENT_DEG if rests_bent else _LOW_END_DEG
    scores = _log_student(ranges_deg[:, 0] - taught.range_deg[0], low_end_deg, freedom=1)
    scores += _log_student(np.log(span / predicted_spans), _LOG_SPAN + _LOG_SPAN_PER_TURN * turn)

    # The level tells the angle only if every channel rests about where it did.
    shifts = (ceiling - ceilings) / max(span, (own_ceiling - own_floor).sum())
    least_shift = np.abs(shifts).sum(axis=1).min()
    related = np.exp(-0.5 * (least_shift / (_RELATED + _RELATED_PER_TURN * turn)) ** 2)
    scores += np.log(related * np.exp(_log_student(shifts.sum(axis=1), _LEVEL)) + _UNRELATED_LEVEL)

    misfits = np.sqrt(((_shape(bends[:-1]) - _shape(readings)) ** 2).sum(axis=1).mean(axis=1))
    spread = _SHAPE + _SHAPE_PER_MISFIT * misfits.min()
    return scores + _SHAPE_WEIGHT * _log_student(misfits - misfits.min(), spread)


def _squeezed(taught: Taught, ranges_deg: Rows) -> Rows:
    """(ranges, samples, channels): the readings of the example's movement, made in each range."""
    shares = np.quantile(taught.shares.clip(0, 1), np.linspace(0, 1, _SAMPLES))
    angles_deg = ranges_deg[:, :1] + np.diff(ranges_deg) * shares
    grid_deg = np.arange(angles_deg.min(), angles_deg.max() + _STEP_DEG, _STEP_DEG)
    return np.stack(
        [np.interp(angles_deg, grid_deg, each) for each in taught.curve(grid_deg).T], -1
    )


def _shape(readings: Rows) -> Rows:
    """Each channel's curve along the movement, without its size."""
    along = places(readings).clip(0, 1)
    from_knots = np.abs(along[..., None, :] * (_KNOTS - 1) - np.arange(_KNOTS)[:, None])
    nearness = np.maximum(1e-6, 1 - from_knots)
    curves = nearness / nearness.sum(axis=-1, keepdims=True) @ readings
    curves -= curves.mean(axis=-2, keepdims=True)
    powers = (curves**2).sum(axis=-2, keepdims=True)
    sizes = np.sqrt(powers + _FAINT_SHARE * powers.sum(axis=-1, keepdims=True) + 1e-30)
    return curves / sizes


def _log_student(misses: Rows, scale: Rows | float, freedom: int = 4) -> Rows:
    """Heavy tails let one kind of evidence be outvoted by the others."""
    return -(freedom + 1) / 2 * np.log1p((misses / scale) ** 2 / freedom) - np.log(scale)


def _median(values: Rows, chances: Rows) -> float:
    distinct, groups = np.unique(values, return_inverse=True)
    masses = np.bincount(groups, chances)
    return float(np.interp(masses.sum() / 2, np.cumsum(masses) - masses / 2, distinct))
