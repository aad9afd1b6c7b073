"""What a calibration's movements say about a wearing, without labels.

It sets the affine layer, which takes each channel's floor to 0 and its ceiling to about 1. That
alone would stretch any range into a full one. So the networks also get a descriptor of what the
scaling removes: the absolute spans, and each channel's curve along the movement, whose bends and
dips lie at particular angles. Resting levels are never part of it.

Arrays end in (rows, channels) or (channels,). Training puts an axis of many wearings before those.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

EXTREME_SHARE = 0.02
CURVE_KNOTS = 7
_QUARTILES = np.array([0.25, 0.5, 0.75])
QUARTILE_FEATURES = slice(0, len(_QUARTILES))
# Added to each span, as a share of the strongest, so that a faint channel's noise is not blown up.
_SPAN_MARGIN = 0.1
_LEAST_FLUTTER = 0.005


@dataclass(frozen=True, slots=True)
class Motion:
    """The moving rows of a calibration, in any order."""

    level: Rows
    """Smoothed readings."""
    velocity: Rows
    flutter: Rows
    """What further smoothing would take from the level."""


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
        # A stroke has much the same shape at any pace, so its speed shows where a sensor is keen.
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


def extremes(values: Rows, share: float = EXTREME_SHARE, axis: int = 0) -> tuple[Rows, Rows]:
    """The lowest and highest along an axis, leaving out a share at each end."""
    ordered = np.sort(values, axis)
    outliers = int(share * values.shape[axis])
    low, high = np.moveaxis(ordered, axis, 0)[[outliers, -1 - outliers]]
    return low, high


def main_direction(readings: Rows) -> Rows:
    """(channels, 1): the first principal component, rising with its strongest channel."""
    centred = readings - readings.mean(axis=-2, keepdims=True)
    direction = np.linalg.eigh(centred.mT @ centred)[1][..., -1:]
    return direction * np.where(direction.max(-2) > -direction.min(-2), 1, -1)[..., None]


def position_along(readings: Rows, direction: Rows) -> Rows:
    """From 0 to 1, for each row."""
    along = (readings @ direction)[..., 0]
    low, high = (each[..., None] for each in extremes(along, axis=-1))
    return np.clip((along - low) / np.maximum(high - low, 1e-12), 0, 1)
