"""The fixed first step from conditioned windows, (windows, rows, channels), to a network's input.

Rest and vigorous movement differ a hundredfold in size, and both hold detail that matters, so
the compact networks read a roughly logarithmic version of the signal.
"""

import numpy as np

from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.compute.backend import Floats

# Below these shares of the typical size, the compression is linear.
_MOVEMENT_KNEE = 0.05
_MUSCLE_FLOOR = 0.03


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
    return _envelope(np.abs(channels))


def _envelope(channels: Floats) -> Floats:
    """The pattern across the electrodes, and apart from it the effort."""
    levels = np.log(np.abs(channels) + _MUSCLE_FLOOR)
    effort = levels.mean(axis=(0, 2), keepdims=True)
    return np.concatenate([levels - effort, np.broadcast_to(effort / 2 + 0.5, levels[:1].shape)])


def _pad(channels: Floats) -> Floats:
    """Baselines drift and gains differ, so only the shape of the movement is kept."""
    movement = channels - channels.mean(axis=2, keepdims=True)
    size = np.sqrt((movement**2).mean(axis=2, keepdims=True)) + _MOVEMENT_KNEE
    return movement / size


def _compressed(values: Floats) -> Floats:
    return np.copysign(np.log(1 + np.abs(values) / _MOVEMENT_KNEE), values) / 2
