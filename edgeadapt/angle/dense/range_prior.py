"""Scaling a wearing by its own bends, and inferring the range of flexion that they cover.

The affine layer takes each channel's floor to 0 and its ceiling to about 1. That alone would make
any range look like a full one. So a descriptor keeps what the scaling removes: the absolute spans,
and each channel's curve along the movement, whose bends and dips lie at particular angles. A small
ensemble infers the range from it. Resting levels are never part of it.

Arrays end in (rows, channels) or (channels,). Training puts an axis of many wearings before those.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.method import Bends, Fit
from edgeadapt.angle.movement import Motion, extremes, main_direction, motion_of, position_along
from edgeadapt.angle.network import Shapes, dense, dense_shapes
from edgeadapt.angle.settings import Design
from edgeadapt.compute.backend import Array, Arrays, Floats, relu
from edgeadapt.tracking.samples import Rows

CURVE_KNOTS = 7
_QUARTILES = np.array([0.25, 0.5, 0.75])
QUARTILE_FEATURES = slice(0, len(_QUARTILES))
# Added to each span, as a share of the strongest, so that a faint channel's noise is not blown up.
_SPAN_MARGIN = 0.1
_LEAST_FLUTTER = 0.005
DEGREES_PER_UNIT = 30.0
"""The networks see and give ranges in this unit, so that their values are near one."""


@dataclass(frozen=True, slots=True)
class Profile:
    floor: Rows
    spans: Rows
    """Zero for a channel that is left out, as is its `gain`."""
    gain: Rows
    order: NDArray[np.intp]
    """The network's inputs: first the strongest channel, which varies by wearing, then all."""
    descriptor: Rows


def describe(motion: Motion, usable: NDArray[np.bool_], typical_span: float) -> Profile:
    floor, ceiling = extremes(motion.level, axis=-2)
    spans = (ceiling - floor) * usable
    strongest = spans.max(axis=-1, keepdims=True)
    gain = usable * (1 + _SPAN_MARGIN) / (spans + _SPAN_MARGIN * strongest)
    stretch = (motion.level - floor[..., None, :]) * usable[..., None, :]
    scaled = stretch * gain[..., None, :]

    direction = main_direction(stretch)
    position = position_along(stretch, direction)
    knots = np.arange(CURVE_KNOTS)[:, None]
    nearness = np.maximum(1e-6, 1 - np.abs(position[..., None, :] * (CURVE_KNOTS - 1) - knots))
    at_knots = nearness / nearness.sum(axis=-1, keepdims=True)
    curves = at_knots @ scaled
    speed = np.abs(motion.velocity @ direction)

    overall = [
        np.sort(position)[..., (_QUARTILES * position.shape[-1]).astype(int)],
        np.log(strongest / typical_span),
        np.log(spans.sum(axis=-1) / usable.sum(axis=-1) / typical_span)[..., None],
        # Strokes have much the same shape at any pace, so speed shows where a sensor is sensitive.
        (at_knots @ speed)[..., 0] / np.sqrt((speed**2).mean(axis=-2)),
    ]
    by_channel = [
        usable,
        spans / strongest,
        (scaled - nearness.mT @ curves).std(axis=-2),
        np.log1p(motion.flutter.std(axis=-2) * gain / _LEAST_FLUTTER),
        *np.moveaxis(curves, -2, 0),
    ]
    ranked = np.argsort(-spans, kind="stable")
    descriptor = [*overall, *(np.take_along_axis(each, ranked, -1) for each in by_channel)]
    order = np.concatenate([ranked[..., :1], np.sort(ranked)], axis=-1)
    return Profile(floor, spans, gain, order, np.concatenate(descriptor, axis=-1))


def descriptor_size(channels: int) -> int:
    return len(_QUARTILES) + 2 + CURVE_KNOTS + channels * (4 + CURVE_KNOTS)


class RangePrior:
    def __init__(self, design: Design) -> None:
        assert design.prior
        self._prior = design.prior
        self._context_width = design.network.input_width + design.network.head_width

    def inputs(self, channels: int) -> int:
        return channels + 1  # See `Profile.order`.

    def shapes(self, channels: int) -> Shapes:
        prior, described = self._prior, descriptor_size(channels)
        return (
            dict.fromkeys(("descriptor.mean", "descriptor.deviation"), (described, 1))
            | {"range.mean": (2, 1)}
            | dense_shapes("context0", described + 2, prior.context_width)
            | dense_shapes("context1", prior.context_width, self._context_width)
            | dense_shapes("prior0", described, prior.width, prior.members)
            | dense_shapes("prior1", prior.width, prior.width, prior.members)
            | dense_shapes("prior2", prior.width, 4, prior.members)
        )

    def fit(self, weights: Arrays, bends: Bends, rate_hz: float, typical_span: float) -> Fit:
        motion = motion_of(bends.smooth, np.flatnonzero(bends.moving), rate_hz)
        profile = describe(motion, bends.usable, typical_span)
        ends, log_errors = infer_range(weights, profile.descriptor[:, None].astype(np.float32))
        range_deg = ends.mean(axis=0)[:, 0].astype(np.float64)
        error_deg = np.hypot(np.exp(log_errors).mean(axis=0), ends.std(axis=0))
        return Fit(
            offset=profile.floor,
            gain=np.where(bends.usable, profile.gain, np.nan),
            order=profile.order,
            context=_context(weights, profile.descriptor, range_deg),
            range_deg=range_deg,
            range_error_deg=error_deg[:, 0].astype(np.float64),
            floor=profile.floor,
            ceiling=profile.floor + profile.spans,
            descriptor=profile.descriptor,
        )

    def with_range(self, weights: Arrays, fit: Fit, range_deg: Rows, error_deg: Rows) -> Fit:
        context = _context(weights, fit.descriptor, range_deg)
        return replace(fit, context=context, range_deg=range_deg, range_error_deg=error_deg)

    def novelty(self, weights: Arrays, fit: Fit) -> float:
        return float(np.sqrt(np.mean(_standardised(weights, fit.descriptor[:, None]) ** 2)))


def infer_range(weights: Arrays, descriptors: Array) -> tuple[Array, Array]:
    """Each member's lowest and highest flexion, and the log of their expected errors in degrees.

    Both are (members, 2, count).
    """
    hidden = relu(dense(weights, "prior0", _standardised(weights, descriptors)))
    outputs = dense(weights, "prior2", relu(dense(weights, "prior1", hidden)))
    return weights["range.mean"] + DEGREES_PER_UNIT * outputs[:, :2], outputs[:, 2:]


def context_of(xp: Any, weights: Arrays, descriptors: Array, ranges_deg: Array) -> Array:
    """What the main network knows of a wearing, as biases for its first layer and its head."""
    ends = (ranges_deg - weights["range.mean"]) / DEGREES_PER_UNIT
    known = xp.concatenate([_standardised(weights, descriptors), ends])
    return dense(weights, "context1", relu(dense(weights, "context0", known)))


def _context(weights: Arrays, descriptor: Rows, range_deg: Rows) -> Floats:
    ranges_deg = range_deg.reshape(2, -1).astype(np.float32)
    descriptors = descriptor[:, None].astype(np.float32).repeat(ranges_deg.shape[1], axis=1)
    return context_of(np, weights, descriptors, ranges_deg)


def _standardised(weights: Arrays, descriptors: Array) -> Array:
    return (descriptors - weights["descriptor.mean"]) / weights["descriptor.deviation"]
