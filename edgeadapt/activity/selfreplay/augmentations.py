"""Random changes to windows: the default's mild ones, and the eight published transformations.

Windows are in units of their typical size.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeadapt.activity.modalities.modality import Modality
from edgeadapt.activity.modalities.tilt import rotated
from edgeadapt.activity.settings import Transformation, Variation
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError

_WARP_KNOTS = 6
_SEGMENTS = 4


def vary(windows: Floats, variation: Variation, modality: Modality, rng: Generator) -> Floats:
    """The default's views: a stretch of each window at another pace, strength and placement."""
    count, rows, channels = windows.shape
    kept = min(rows, variation.max_rows)
    fastest = (rows - 1) / (kept - 1)
    speeds = np.minimum(np.exp(variation.speed * rng.standard_normal(count)), fastest)
    starts = np.floor(rng.random(count) * (fastest - speeds) * (kept - 1))
    windows = resampled(windows, starts[:, None] + speeds[:, None] * np.arange(kept))
    gains = np.exp(
        variation.gain * rng.standard_normal((count, 1, 1))
        + variation.channel_gain * rng.standard_normal((count, 1, channels))
    ).astype(np.float32)
    return modality.varied(windows, gains, variation, rng)


def suited(names: Sequence[Transformation], modality: Modality) -> list[Transformation]:
    """Those of the published transformations that mean something for this sensor."""
    unsuited, sensor = modality.unsuited_transformations, modality.settings.sensor
    if unsuited.issuperset(names):
        raise EdgeAdaptError(
            f"No transformation of {', '.join(names)} suits {sensor}. Add one that does."
        )
    return [name for name in names if name not in unsuited]


def one_transformation(
    windows: Floats, names: Sequence[Transformation], modality: Modality, rng: Generator
) -> Floats:
    """The published SimCLR view. Negation and reversal act half the times that they are drawn."""
    views = windows.copy()
    drawn = rng.integers(len(names), size=len(windows))
    for index, name in enumerate(names):
        chosen = drawn == index
        if name in ("negation", "reversal"):
            chosen &= rng.random(len(windows)) < 0.5
        if chosen.any():
            views[chosen] = _transformation(name, modality, marked=False)(views[chosen], rng)
    return views


def stacked_transformations(
    windows: Floats, names: Sequence[Transformation], modality: Modality, rng: Generator
) -> tuple[Floats, NDArray[np.bool_]]:
    """The multi-task input, and which transformations each window got: (names, windows)."""
    views = windows.copy()
    applied = rng.random((len(names), len(windows))) < 0.5
    for name, chosen in zip(names, applied, strict=True):
        if chosen.any():
            views[chosen] = _transformation(name, modality, marked=True)(views[chosen], rng)
    return views, applied


def _transformation(
    name: Transformation, modality: Modality, *, marked: bool
) -> Callable[[Floats, Generator], NDArray[Any]]:
    """`marked` makes noise and scaling strong enough for a network to detect."""
    table: dict[Transformation, Callable[[Floats, Generator], NDArray[Any]]] = {
        "noise": lambda x, rng: x + (0.1 if marked else 0.05) * rng.standard_normal(x.shape),
        "scaling": _scaled_markedly if marked else _scaled,
        "negation": lambda x, _: -x,
        "reversal": lambda x, _: x[:, ::-1],
        "time_warp": _time_warped,
        "segment_shuffle": _segments_shuffled,
        "rotation": modality.rotated_at_random,
        "channel_shuffle": _axes_shuffled,
    }
    return table[name]


def _scaled(windows: Floats, rng: Generator) -> NDArray[Any]:
    return windows * rng.normal(1, 0.1, windows[:, :1].shape)


def _scaled_markedly(windows: Floats, rng: Generator) -> NDArray[Any]:
    shape = windows[:, :1].shape
    return windows * (1 + rng.choice([-1, 1], shape) * rng.uniform(0.15, 0.5, shape))


def _time_warped(windows: Floats, rng: Generator) -> Floats:
    count, rows, channels = windows.shape
    speeds = rng.normal(1, 0.2, (count * channels, _WARP_KNOTS)) @ spline_weights(rows).T
    elapsed = np.cumsum(np.maximum(speeds, 0.01), axis=1)
    elapsed -= elapsed[:, :1]
    singly = windows.transpose(0, 2, 1).reshape(-1, rows, 1)
    warped = resampled(singly, elapsed * (rows - 1) / elapsed[:, -1:])
    return warped.reshape(count, channels, rows).transpose(0, 2, 1)


def spline_weights(rows: int) -> NDArray[np.float64]:
    """Maps values at evenly spaced knots to the not-a-knot cubic spline through them."""

    def basis(count: int) -> NDArray[np.float64]:
        at = np.linspace(0, _WARP_KNOTS - 1, count)[:, None]
        joints = np.arange(2, _WARP_KNOTS - 2)
        return np.hstack([at ** np.arange(4), np.maximum(at - joints, 0) ** 3])

    return basis(rows) @ np.linalg.inv(basis(_WARP_KNOTS))


def _segments_shuffled(windows: Floats, rng: Generator) -> Floats:
    count, rows, _ = windows.shape
    shortest = min(11, rows // (2 * _SEGMENTS))
    slack = np.sort(rng.integers(rows - _SEGMENTS * shortest + 1, size=(count, _SEGMENTS - 1)))
    cuts = slack + shortest * np.arange(1, _SEGMENTS)
    segment = (np.arange(rows)[:, None] >= cuts[:, None]).sum(axis=2)
    places = np.take_along_axis(rng.random((count, _SEGMENTS)), segment, axis=1)
    return windows[np.arange(count)[:, None], np.argsort(places, kind="stable")]


def _axes_shuffled(windows: Floats, rng: Generator) -> Floats:
    return rotated(windows, np.eye(3)[np.argsort(rng.random((len(windows), 3)))])


def resampled(windows: Floats, positions: NDArray[np.float64]) -> Floats:
    """Each window at its own fractional rows, by linear interpolation."""
    count, rows, channels = windows.shape
    before = np.clip(positions.astype(np.intp), 0, rows - 2)
    shares = np.repeat((positions - before).astype(np.float32)[..., None], channels, axis=2)
    before += rows * np.arange(count)[:, None]
    flat = windows.reshape(-1, channels)
    earlier = flat.take(before, axis=0)
    return earlier + shares * (flat.take(before + 1, axis=0) - earlier)
