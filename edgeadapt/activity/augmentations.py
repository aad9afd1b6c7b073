"""Random changes to windows, (windows, rows, channels), in units of their typical size.

An IMU rotates and a ring of electrodes turns; neither is done to any other sensor. An IMU's
channels are one or more (x, y, z) triples.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeadapt.activity.settings import ActivitySettings, Transformation, Variation
from edgeadapt.compute.backend import Floats
from edgeadapt.errors import EdgeAdaptError

_WARP_KNOTS = 6
_SEGMENTS = 4


def vary(
    windows: Floats, variation: Variation, settings: ActivitySettings, rng: Generator
) -> Floats:
    """The default's views: a stretch of each window at another pace, strength and placement."""
    count, rows, channels = windows.shape
    kept = min(rows, variation.max_rows)
    fastest = (rows - 1) / (kept - 1)
    speeds = np.minimum(np.exp(variation.speed * rng.standard_normal(count)), fastest)
    starts = np.floor(rng.random(count) * (fastest - speeds) * (kept - 1))
    windows = _resampled(windows, starts[:, None] + speeds[:, None] * np.arange(kept))
    gains = np.exp(
        variation.gain * rng.standard_normal((count, 1, 1))
        + variation.channel_gain * rng.standard_normal((count, 1, channels))
    ).astype(np.float32)
    if settings.sensor == "imu":
        gravity = np.full((1, kept), 1 / kept, np.float32) @ windows
        tilts = np.radians(variation.tilt_deg) * rng.standard_normal(count)
        return rotated(gravity + gains * (windows - gravity), _rotations(tilts, rng))
    return windows * gains


def worn_otherwise(windows: Floats, settings: ActivitySettings, rng: Generator) -> Floats:
    """All the windows as one other placement would give them: a domain that nobody recorded."""
    channels = windows.shape[2]
    if settings.sensor == "imu":
        # Mirror images too: the other side of the body, or the other sign convention.
        return rotated(
            windows, np.linalg.qr(rng.standard_normal((1, 3, 3)))[0] * rng.choice([-1, 1], 3)
        )
    gains = np.exp(0.4 * rng.standard_normal() + 0.2 * rng.standard_normal(channels))
    if settings.ring:
        order = np.roll(np.arange(channels)[:: rng.choice([-1, 1])], rng.integers(channels))
        windows = windows[:, :, order]
    return windows * gains.astype(np.float32)


def rotated(windows: Floats, matrices: NDArray[Any]) -> Floats:
    triples = windows.reshape(len(windows), -1, 3)
    return (triples @ matrices.astype(np.float32)).reshape(windows.shape)


def turned(windows: Floats, electrodes: NDArray[Any]) -> Floats:
    """Each window with its ring turned. The weights keep the power of unrelated channels."""
    count = windows.shape[2]
    offsets = np.arange(count) - np.arange(count)[:, None] - electrodes[:, None, None]
    distances = np.abs((offsets + count / 2) % count - count / 2)
    return windows @ np.sqrt(np.maximum(1 - distances, 0)).astype(np.float32)


def suited(names: Sequence[Transformation], settings: ActivitySettings) -> list[Transformation]:
    """Those of the published transformations that mean something for this sensor."""
    unsuited = set()
    if settings.sensor != "imu":
        unsuited |= {"channel_shuffle"} if settings.ring else {"channel_shuffle", "rotation"}
    if settings.sensor in ("emg_envelope", "pad"):
        unsuited.add("negation")
    if unsuited.issuperset(names):
        raise EdgeAdaptError(
            f"No transformation of {', '.join(names)} suits {settings.sensor}. Add one that does."
        )
    return [name for name in names if name not in unsuited]


def one_transformation(
    windows: Floats, names: Sequence[Transformation], settings: ActivitySettings, rng: Generator
) -> Floats:
    """The published SimCLR view. Negation and reversal act half the times that they are drawn."""
    views = windows.copy()
    drawn = rng.integers(len(names), size=len(windows))
    for index, name in enumerate(names):
        chosen = drawn == index
        if name in ("negation", "reversal"):
            chosen &= rng.random(len(windows)) < 0.5
        if chosen.any():
            views[chosen] = _transformation(name, settings, marked=False)(views[chosen], rng)
    return views


def stacked_transformations(
    windows: Floats, names: Sequence[Transformation], settings: ActivitySettings, rng: Generator
) -> tuple[Floats, NDArray[np.bool_]]:
    """The multi-task input, and which transformations each window got: (names, windows)."""
    views = windows.copy()
    applied = rng.random((len(names), len(windows))) < 0.5
    for name, chosen in zip(names, applied, strict=True):
        if chosen.any():
            views[chosen] = _transformation(name, settings, marked=True)(views[chosen], rng)
    return views, applied


def _transformation(
    name: Transformation, settings: ActivitySettings, *, marked: bool
) -> Callable[[Floats, Generator], NDArray[Any]]:
    """`marked` makes noise and scaling strong enough for a network to detect."""
    table: dict[Transformation, Callable[[Floats, Generator], NDArray[Any]]] = {
        "noise": lambda x, rng: x + (0.1 if marked else 0.05) * rng.standard_normal(x.shape),
        "scaling": _scaled_markedly if marked else _scaled,
        "negation": lambda x, _: -x,
        "reversal": lambda x, _: x[:, ::-1],
        "time_warp": _time_warped,
        "segment_shuffle": _segments_shuffled,
        "rotation": _rotated_freely if settings.sensor == "imu" else _turned_freely,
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
    warped = _resampled(singly, elapsed * (rows - 1) / elapsed[:, -1:])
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


def _rotated_freely(windows: Floats, rng: Generator) -> Floats:
    return rotated(windows, _rotations(rng.uniform(-np.pi, np.pi, len(windows)), rng))


def _turned_freely(windows: Floats, rng: Generator) -> Floats:
    return turned(windows, rng.uniform(0, windows.shape[2], len(windows)))


def _axes_shuffled(windows: Floats, rng: Generator) -> Floats:
    return rotated(windows, np.eye(3)[np.argsort(rng.random((len(windows), 3)))])


def _rotations(angles_rad: NDArray[np.float64], rng: Generator) -> NDArray[np.float64]:
    """Rodrigues' formula, about a random axis for each angle."""
    axes = rng.uniform(-1, 1, (len(angles_rad), 1, 3))
    cross = np.cross(axes / np.linalg.norm(axes, axis=2, keepdims=True), np.eye(3))
    angles = angles_rad[:, None, None]
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross


def _resampled(windows: Floats, positions: NDArray[np.float64]) -> Floats:
    """Each window at its own fractional rows, by linear interpolation."""
    count, rows, channels = windows.shape
    before = np.clip(positions.astype(np.intp), 0, rows - 2)
    shares = np.repeat((positions - before).astype(np.float32), channels).reshape(
        count, -1, channels
    )
    before += rows * np.arange(count)[:, None]
    flat = windows.reshape(-1, channels)
    earlier = flat.take(before, axis=0)
    return earlier + shares * (flat.take(before + 1, axis=0) - earlier)
