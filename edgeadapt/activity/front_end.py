"""The fixed first step from conditioned windows, (windows, rows, channels), to a network's input.

Rest and vigorous movement differ a hundredfold in size, and both hold detail that matters, so
the compact networks read a roughly logarithmic version of the signal.
"""

import numpy as np

from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.compute.backend import Floats

# Below these shares of the typical size, the compression is linear.
_MOVEMENT_KNEE = np.float32(0.05)
_MUSCLE_FLOOR = np.float32(0.03)


def network_input(windows: Floats, settings: ActivitySettings) -> Floats:
    """From windows already divided by `input_scale`, to (rows, windows, input channels)."""
    if settings.network.front_end == "compressed":
        prepare = {"imu": _imu, "emg": _emg, "emg_envelope": _envelope, "pad": _pad}
        by_channel = np.ascontiguousarray(windows.transpose(2, 0, 1))
        windows = np.ascontiguousarray(prepare[settings.sensor](by_channel).transpose(1, 2, 0))
    return windows.transpose(1, 0, 2)


def _imu(channels: Floats) -> Floats:
    """Posture, movement, and the movement's parts along and across gravity."""
    posture = channels.mean(axis=2, keepdims=True)
    movement = channels - posture
    down = posture[:3] / (np.linalg.norm(posture[:3], axis=0) + 1e-6)
    along = (movement[:3] * down).sum(axis=0, keepdims=True)
    across = np.sqrt(np.abs((movement[:3] ** 2).sum(axis=0, keepdims=True) - along**2))
    compressed = _compressed(np.concatenate([movement, along, across]))
    return np.concatenate([np.broadcast_to(posture[:3], movement[:3].shape), compressed])


def _emg(channels: Floats) -> Floats:
    """EMG is noise whose statistics carry the gesture, so a window becomes one row of them."""
    power = _over_time(channels * channels) + _MUSCLE_FLOOR**2
    normalised = channels / np.sqrt(power)
    earlier, later = normalised[:, :, :-1], normalised[:, :, 1:]
    products = [normalised * np.roll(normalised, apart, axis=0) for apart in (1, 2, 3)]
    lagged = [earlier * np.roll(later, apart, axis=0) for apart in (-1, 0, 1)]
    correlations = [2 * _over_time(each) for each in products + lagged]
    pattern, effort = _levels(np.abs(channels) + _MUSCLE_FLOOR)
    return np.concatenate([*pattern, effort, *correlations])


def _envelope(channels: Floats) -> Floats:
    """A row for each electrode, so that one small network serves them all, however laid out."""
    rectified = np.abs(channels) + _MUSCLE_FLOOR
    pattern, effort = _levels(rectified)
    extremes = [rectified.max(axis=2, keepdims=True), rectified.min(axis=2, keepdims=True)]
    unrest = [np.log(each / _over_time(rectified)) for each in extremes]
    shared = [effort, *(each.mean(axis=0, keepdims=True) for each in pattern[1:])]
    return np.concatenate(np.broadcast_arrays(*pattern, *unrest, *shared), axis=2).T


def _levels(rectified: Floats) -> tuple[list[Floats], Floats]:
    """The pattern across the electrodes and its trend; and apart from them, the effort."""
    levels = _over_time(rectified)
    logarithms = np.log(levels)
    effort = logarithms.mean(axis=0, keepdims=True)
    trend = np.log(_over_time(rectified[:, :, : rectified.shape[2] // 2])) - logarithms
    shares = np.sqrt(levels / levels.mean(axis=0))
    return [logarithms - effort, 2 * shares - 2, 2 * trend], effort / 2 + 0.5


def _over_time(values: Floats) -> Floats:
    """The mean, as a product, which is several times faster than `mean` on short rows."""
    rows = values.shape[2]
    means = values.reshape(-1, rows) @ np.full(rows, 1 / rows, np.float32)
    return means.reshape(*values.shape[:2], 1)


def _pad(channels: Floats) -> Floats:
    """Baselines drift and gains differ, so only the shape of the movement is kept."""
    movement = channels - channels.mean(axis=2, keepdims=True)
    size = np.sqrt((movement**2).mean(axis=2, keepdims=True)) + _MOVEMENT_KNEE
    return movement / size


def _compressed(values: Floats) -> Floats:
    sizes = np.log(1 + np.abs(values) / _MOVEMENT_KNEE) / 2
    return np.asarray(np.copysign(sizes, values), np.float32)
