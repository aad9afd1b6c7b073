"""The default recipes' random changes to windows, which are in units of their typical size.

An IMU rotates and a ring of electrodes turns; neither is done to any other sensor.
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgeadapt.activity.rotations import rotated, rotation_matrices
from edgeadapt.activity.settings import ActivitySettings, Variation
from edgeadapt.compute.backend import Floats


def vary(
    windows: Floats, variation: Variation, settings: ActivitySettings, rng: Generator
) -> Floats:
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
    if settings.sensor == "imu":
        gravity = np.full((1, kept), 1 / kept, np.float32) @ windows
        tilts_rad = np.radians(variation.tilt_deg) * rng.standard_normal(count)
        return rotated_at_random(gravity + gains * (windows - gravity), tilts_rad, rng)
    return windows * gains


def worn_otherwise(windows: Floats, settings: ActivitySettings, rng: Generator) -> Floats:
    """All the windows as one other placement would give them: a domain that nobody recorded."""
    channels = windows.shape[2]
    if settings.sensor == "imu":
        # Mirror images too: the other side of the body, or the other sign convention.
        orthogonal = np.linalg.qr(rng.standard_normal((1, 3, 3)))[0]
        return rotated(windows, orthogonal * rng.choice([-1, 1], 3))
    gains = np.exp(0.4 * rng.standard_normal() + 0.2 * rng.standard_normal(channels))
    if settings.ring:
        order = np.roll(np.arange(channels)[:: rng.choice([-1, 1])], rng.integers(channels))
        windows = windows[:, :, order]
    return windows * gains.astype(np.float32)


def rotated_at_random(windows: Floats, angles_rad: NDArray[np.float64], rng: Generator) -> Floats:
    """Each window by its own angle, about a random axis."""
    axes = rng.uniform(-1, 1, (len(windows), 3))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return rotated(windows, rotation_matrices(angles_rad[:, None] * axes).mT)


def resampled(windows: Floats, positions: NDArray[np.float64]) -> Floats:
    """Each window at its own fractional rows, by linear interpolation."""
    count, rows, channels = windows.shape
    before = np.clip(positions.astype(np.intp), 0, rows - 2)
    shares = np.repeat((positions - before).astype(np.float32)[..., None], channels, axis=2)
    before += rows * np.arange(count)[:, None]
    flat = windows.reshape(-1, channels)
    earlier = flat.take(before, axis=0)
    return earlier + shares * (flat.take(before + 1, axis=0) - earlier)
