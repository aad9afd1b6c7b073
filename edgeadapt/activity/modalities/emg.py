"""Describing muscle activity: raw EMG, and electrodes that give a rectified envelope."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.emg_filter import HUM_PERIOD_S, EmgFilter
from edgeadapt.activity.modalities.muscle import NOISE_FLOOR, Muscle
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windows import Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.tracking.samples import Rows, Signal

_LEVEL_EMPHASIS = 1.6
# Below this share of `input_scale`, the encoder's compression is linear.
_KNEE = np.float32(0.03)
_DEAD_BELOW_SHARE = 1e-3


class RawEmg(Muscle):
    unsuited_transformations = Muscle.unsuited_transformations - {"negation"}

    def __init__(self, settings: ActivitySettings, rate_hz: float, units: str, ring: bool | None):
        super().__init__(settings, rate_hz, units, ring)
        count = settings.channel_count
        self.emphasis = np.repeat([_LEVEL_EMPHASIS, 1.0], [count, count * (count + 1) // 2])

    def filter(self, signal: Signal) -> EmgFilter:
        return EmgFilter(self.rate_hz, signal.mains_hz, self.settings.channel_count)

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        lag = max(1, round(HUM_PERIOD_S * rate_hz))  # The difference has no offset and no hum.
        return super()._are_moving(pieces[:, lag:] - pieces[:, :-lag], rate_hz)

    def _compressed(self, channels: Floats) -> Floats:
        """EMG is noise whose statistics carry the gesture, so a window becomes one row of them."""
        power = _over_time(channels * channels) + _KNEE**2
        normalised = channels / np.sqrt(power)
        earlier, later = normalised[:, :, :-1], normalised[:, :, 1:]
        products = [normalised * np.roll(normalised, apart, axis=0) for apart in (1, 2, 3)]
        lagged = [earlier * np.roll(later, apart, axis=0) for apart in (-1, 0, 1)]
        correlations = [2 * _over_time(each) for each in products + lagged]
        pattern, effort = _levels(np.abs(channels) + _KNEE)
        return np.concatenate([*pattern, effort, *correlations])

    def are_sound(self, windows: Windows, size: float) -> NDArray[np.bool_]:
        """Live electrodes always pick up something."""
        return windows.std(axis=(1, 2)) >= _DEAD_BELOW_SHARE * size

    def features(self, windows: Windows) -> Rows:
        return self._profiles(windows)

    def _profiles(self, windows: Windows) -> Rows:
        levels = super()._profiles(windows)
        covariance = windows.transpose(0, 2, 1) @ windows / windows.shape[1]
        sizes = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2) + NOISE_FLOOR**2)
        pitch = (windows[:, 1:] * windows[:, :-1]).mean(axis=1) / sizes**2
        first, second = np.triu_indices(windows.shape[2], 1)
        correlations = covariance[:, first, second] / (sizes[:, first] * sizes[:, second])
        return np.hstack([levels, pitch, correlations])


class Envelope(Muscle):
    def _compressed(self, channels: Floats) -> Floats:
        """A row for each electrode, so that one small network serves them all, however laid out."""
        rectified = np.abs(channels) + _KNEE
        pattern, effort = _levels(rectified)
        extremes = [rectified.max(axis=2, keepdims=True), rectified.min(axis=2, keepdims=True)]
        unrest = [np.log(each / _over_time(rectified)) for each in extremes]
        shared = [effort, *(each.mean(axis=0, keepdims=True) for each in pattern[1:])]
        return np.concatenate(np.broadcast_arrays(*pattern, *unrest, *shared), axis=2).T

    def features(self, windows: Windows) -> Rows:
        profiles = self._profiles(windows)
        levels = np.abs(windows)
        shares = levels.mean(axis=1) / (levels.mean(axis=1).sum(axis=1, keepdims=True) + 1e-6)
        extremes = np.log(np.hstack([levels.min(axis=1), levels.max(axis=1)]) + NOISE_FLOOR)
        unrest = np.log(np.abs(np.diff(windows, axis=1)).mean(axis=1) + NOISE_FLOOR / 20)
        pattern = profiles - profiles.mean(axis=1, keepdims=True)
        return np.hstack([profiles, pattern, np.sqrt(shares), extremes, unrest])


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
