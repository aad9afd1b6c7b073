"""Finding the movements in unlabelled readings, and the bends among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

EXTREME_SHARE = 0.02
SMOOTHING_S = 0.1
_FLUTTER_S = 0.2
_BLOCK_S = 0.4
_LIVELIEST_BLOCKS = 6
_MOVING_SHARE = 0.25
_NOISE_SWING_DEVIATIONS = 4.0
_BEND_SHARE = 0.35
_BEND_SHARE_OF_A_LONE_CHANNEL = 0.7  # It may rise by half its span as a straight sleeve wrinkles.
_STROKE_MARGIN_S = 1.0
# The median size of the second difference of white noise, in its standard deviations.
_MEDIAN_SECOND_DIFFERENCE = 1.652


@dataclass(frozen=True, slots=True)
class Motion:
    """The moving rows of a calibration, in any order."""

    level: Rows
    """Smoothed readings."""
    velocity: Rows
    flutter: Rows
    """What further smoothing would take from the level."""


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


def smoothed(readings: Rows, rate_hz: float, over_s: float = SMOOTHING_S) -> Rows:
    """A centred moving average."""
    width = max(1, round(over_s * rate_hz))
    before, after = (
        readings[:1].repeat(width // 2 + 1, 0),
        readings[-1:].repeat((width - 1) // 2, 0),
    )
    sums = np.cumsum(np.concatenate([before, readings, after]), axis=0)
    return (sums[width:] - sums[:-width]) / width


def motion_of(smooth: Rows, rows: NDArray[np.intp], rate_hz: float) -> Motion:
    smoother = smoothed(smooth, rate_hz)
    change = smoother[np.minimum(rows + 1, len(smooth) - 1)] - smoother[np.maximum(rows - 1, 0)]
    flutter = smooth[rows] - smoothed(smooth, rate_hz, _FLUTTER_S)[rows]
    return Motion(smooth[rows], change * rate_hz / 2, flutter)


def noise_deviation(readings: Rows) -> Rows:
    roughness = np.abs(np.diff(readings, 2, axis=0))
    middle = len(roughness) // 2
    return np.partition(roughness, middle, axis=0)[middle] / _MEDIAN_SECOND_DIFFERENCE


def find_moving(smooth: Rows, noise: Rows, rate_hz: float) -> NDArray[np.bool_]:
    """Marks the rows of movements, so that rests of any length do not weigh on a calibration."""
    width = round(_BLOCK_S * rate_hz)
    starts = np.arange(0, len(smooth), width)
    highest = _with_neighbours(np.maximum, np.maximum.reduceat(smooth, starts))
    lowest = _with_neighbours(np.minimum, np.minimum.reduceat(smooth, starts))
    noise_swing = _NOISE_SWING_DEVIATIONS * noise / np.sqrt(SMOOTHING_S * rate_hz)
    swings = np.maximum(highest - lowest - noise_swing, 0).sum(axis=1)
    lively = np.sort(swings)[-_LIVELIEST_BLOCKS:][0]
    blocks = _with_neighbours(np.maximum, swings >= _MOVING_SHARE * lively)
    moving = blocks.repeat(width)[: len(smooth)]
    # Fabric settles during the first stroke, to a level that it does not return to.
    strongest = smooth[:, (highest - lowest).sum(axis=0).argmax()]
    crossings = np.flatnonzero(np.diff(strongest > strongest[moving].mean()))
    if len(crossings) > 3 and moving[crossings[0] : crossings[-1]].sum() > width:
        moving[: crossings[0]] = moving[crossings[-1] :] = False
    return moving


def whole_strokes(moving: NDArray[np.bool_], rate_hz: float) -> NDArray[np.intp]:
    """The moving rows, with the ends of the first and last strokes put back."""
    rows, margin = np.flatnonzero(moving), round(_STROKE_MARGIN_S * rate_hz)
    before = np.arange(max(0, rows[0] - margin), rows[0])
    return np.concatenate(
        [before, rows, np.arange(rows[-1] + 1, min(len(moving), rows[-1] + margin))]
    )


def count_bends(smooth: Rows, moving: NDArray[np.bool_], rate_hz: float) -> int:
    """Movements there and back that cover a good part of the whole range."""
    strokes = smooth[whole_strokes(moving, rate_hz)]
    position = position_along(strokes, main_direction(strokes)).tolist()
    share = _BEND_SHARE if smooth.shape[1] > 1 else _BEND_SHARE_OF_A_LONE_CHANNEL
    return max(0, len(turning_points(position, share)) - 1) // 2


def turning_points(values: Sequence[float], least_change: float) -> list[int]:
    """Alternate troughs and peaks that differ by more than `least_change`."""
    turns: list[int] = []
    lowest = highest = direction = 0
    for row, value in enumerate(values):
        if value > values[highest]:
            highest = row
        elif value < values[lowest]:
            lowest = row
        if direction <= 0 and value - values[lowest] > least_change:
            turns.append(lowest)
            direction, highest = 1, row
        elif direction >= 0 and values[highest] - value > least_change:
            turns.append(highest)
            direction, lowest = -1, row
    return [*turns, highest if direction > 0 else lowest] if turns else []


def _with_neighbours(extreme: np.ufunc, blocks: NDArray[Any]) -> NDArray[Any]:
    padded = np.concatenate([blocks[:1], blocks, blocks[-1:]])
    return extreme(extreme(padded[:-2], padded[2:]), blocks)
