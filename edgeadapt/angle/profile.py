"""What a calibration's movements say about a wearing, without labels.

It starts the affine layer: subtract each channel's floor, and divide all channels by their summed
span. That alone would stretch any range into a full one. So the networks also get a descriptor
that keeps what the scaling removes: the absolute spans, and the curve of each channel along the
movement, whose bends and dips lie at particular angles. Resting levels are never part of it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

EXTREME_SHARE = 0.02
CURVE_KNOTS = 7
_QUARTILES = np.array([0.25, 0.5, 0.75])


@dataclass(frozen=True, slots=True)
class Profile:
    floor: Rows
    spans: Rows
    """Zero for a channel that is left out."""
    order: NDArray[np.intp]
    """The strongest channel first: which sensor lies over the elbow's tip varies by wearing."""
    descriptor: Rows


def describe(moving: Rows, usable: NDArray[np.bool_], typical_span: float) -> Profile:
    """`moving` holds smoothed readings of the movements alone."""
    floor, ceiling = extremes(moving)
    spans = (ceiling - floor) * usable
    order, total = np.argsort(-spans, kind="stable"), spans.sum()
    scaled = ((moving - floor) * usable / total)[:, order]
    position = position_along_movement(scaled)
    knots = np.arange(CURVE_KNOTS)[:, None]
    nearness = np.maximum(1e-6, 1 - np.abs(position * (CURVE_KNOTS - 1) - knots))
    curves = nearness @ scaled / nearness.sum(axis=1, keepdims=True)
    descriptor = [
        [np.log(total / typical_span), np.log(spans.max() / typical_span), total / typical_span],
        np.sort(position)[(_QUARTILES * len(position)).astype(int)],
        spans[order] / total,
        spans[order] / typical_span,
        usable[order],
        np.arange(len(spans)) == order[0],
        (scaled - nearness.T @ curves).std(axis=0),
        curves.ravel(),
    ]
    return Profile(floor, spans, order, np.concatenate(descriptor))


def descriptor_size(channels: int) -> int:
    return 3 + len(_QUARTILES) + channels * (5 + CURVE_KNOTS)


def extremes(values: Rows, share: float = EXTREME_SHARE) -> tuple[Rows, Rows]:
    """The lowest and highest along the first axis, leaving out a share at each end."""
    ordered = np.sort(values, axis=0)
    outliers = int(share * len(values))
    return ordered[outliers], ordered[-1 - outliers]


def position_along_movement(readings: Rows) -> Rows:
    """From 0 to 1 along the first principal component, rising with its strongest channel."""
    centred = readings - readings.mean(axis=0)
    direction = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    along = centred @ (direction * np.sign(direction[np.abs(direction).argmax()]))
    low, high = extremes(along)
    return np.clip((along - low) / max(high - low, 1e-12), 0, 1)
