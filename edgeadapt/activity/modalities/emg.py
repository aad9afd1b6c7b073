"""Describing muscle activity: raw EMG, and electrodes that give a rectified envelope."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.emg_filter import HUM_PERIOD_S, EmgFilter
from edgeadapt.activity.modalities.modality import PARTS
from edgeadapt.activity.modalities.muscle import NOISE_FLOOR, Muscle, averaging
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windows import Indices, Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.tracking.samples import Rows, Signal

_LEVEL_EMPHASIS = 1.6
# Below this share of `input_scale`, the encoder's compression is linear.
_KNEE = np.float32(0.03)
# Shares of the power of the median electrode, and of an electrode's own.
_FLAT_BELOW, _HUM_ABOVE = 1e-3, 0.7
_HUM_OVER_OTHERS, _HUM_OVER_QUIET = 16.0, 9.0
_RAILED_SHARE = 0.75


class RawEmg(Muscle):
    unsuited_transformations = Muscle.unsuited_transformations - {"negation"}
    faults = ("flat, or stuck at a rail", "swinging between its rails", "picking up mains hum")
    lifeless_s = 180.0
    vital_floor = 0.02

    def __init__(self, settings: ActivitySettings, rate_hz: float, units: str, ring: bool | None):
        super().__init__(settings, rate_hz, units, ring)
        count = settings.channel_count
        self.emphasis = np.repeat([_LEVEL_EMPHASIS, 1.0], [count, count * (count + 1) // 2])
        own, (first, second) = np.arange(count), np.triu_indices(count, 1)
        # Places in `_correlations`.
        same_row = [own * count + (own - apart) % count for apart in (1, 2, 3)]
        next_row = [(count + own) * count + (own - apart) % count for apart in (-1, 0, 1)]
        self._for_encoder = np.concatenate(same_row + next_row)
        self._for_profile = np.concatenate([next_row[1], first * count + second])

    def _contradiction(self, pieces: Rows, signal: Signal) -> str | None:
        if not signal.units and self.units == "counts" and (pieces % 1).any():
            return (
                "The readings have no stated unit, and are not whole numbers, as counts would be. "
                "Set the units (uV, mV, V or counts) in the config, or with --units."
            )
        return super()._contradiction(pieces, signal)

    def filter(self, signal: Signal) -> EmgFilter:
        return EmgFilter(self.rate_hz, signal.mains_hz, self.settings.channel_count)

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        lag = max(1, round(HUM_PERIOD_S * rate_hz))  # The difference has no offset and no hum.
        return super()._are_moving(pieces[:, lag:] - pieces[:, :-lag], rate_hz)

    def inspect(self, pieces: Rows, rate_hz: float) -> tuple[Indices, Rows]:
        """Hum that every electrode shares is the filter's job, and no fault."""
        channels = np.ascontiguousarray(pieces.mT)
        changes, lag = np.zeros_like(channels), round(HUM_PERIOD_S * rate_hz) or 1
        np.subtract(channels[..., 1:], channels[..., :-1], out=changes[..., :-1])
        power = np.vecdot(changes, changes) / changes.shape[2]
        hum = np.vecdot(changes[..., lag:], changes[..., :-lag]) / (changes.shape[2] - lag)
        hum *= hum > _HUM_ABOVE * power
        ranked, middle = np.sort(power), power.shape[1] // 2
        least_hum = np.maximum(
            _HUM_OVER_OTHERS * np.sort(hum)[:, middle], _HUM_OVER_QUIET * ranked[:, middle // 2]
        )
        is_railed = power > _HUM_OVER_QUIET * ranked[:, middle // 2, None]
        if is_railed.any():
            ends = channels.min(axis=2, keepdims=True), channels.max(axis=2, keepdims=True)
            at_ends = ((channels == ends[0]) | (channels == ends[1])).sum(axis=2)
            is_railed &= at_ends > _RAILED_SHARE * channels.shape[2]
        is_flat = power <= _FLAT_BELOW * ranked[:, middle, None]
        codes = np.where(is_flat, 1, np.where(is_railed, 2, 3 * (hum > least_hum[:, None])))
        parts = changes.reshape(*power.shape, PARTS, -1)
        return codes, np.log(np.vecdot(parts, parts) + 1e-30).mT

    def _compressed(self, windows: Floats) -> Floats:
        """EMG is noise whose statistics carry the gesture, so a window becomes one row of them."""
        correlations = _correlations(windows, float(_KNEE)).take(self._for_encoder, axis=1)
        pattern, effort = _levels(np.abs(windows) + _KNEE)
        return np.concatenate([*pattern, effort, 2 * correlations], axis=1)[:, None]

    def describe(self, windows: Windows) -> tuple[Rows, Rows]:
        profiles = self._profiles(windows)
        return profiles, self._signatures(profiles)

    def features(self, windows: Windows) -> Rows:
        return self._profiles(windows)

    def _profiles(self, windows: Windows) -> Rows:
        correlations = _correlations(windows, NOISE_FLOOR).take(self._for_profile, axis=1)
        return np.concatenate([super()._profiles(windows), correlations], axis=1)


class Envelope(Muscle):
    def _compressed(self, windows: Floats) -> Floats:
        """A row for each electrode, so that one small network serves them all, however laid out."""
        rectified = np.abs(windows) + _KNEE
        pattern, effort = _levels(rectified)
        levels = rectified.mean(axis=1)
        unrest = [np.log(each / levels) for each in (rectified.max(axis=1), rectified.min(axis=1))]
        shared = [effort, *(each.mean(axis=1, keepdims=True) for each in pattern[1:])]
        return np.stack(np.broadcast_arrays(*pattern, *unrest, *shared), axis=2)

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
    _, rows, channels = rectified.shape
    both = averaging(rows, rectified.dtype) @ rectified
    logarithms, across = np.log(both), averaging(channels, both.dtype)[:1].T
    levels, whole = both[:, 0], logarithms[:, 0]
    effort = whole @ across
    shares = np.sqrt(levels / (levels @ across))
    return [whole - effort, 2 * shares - 2, 2 * (logarithms[:, 1] - whole)], effort / 2 + 0.5


def _correlations(windows: NDArray[Any], floor: float) -> NDArray[Any]:
    """Of each electrode with each: in the same row, then with the next row. Flattened."""
    count, rows, channels = windows.shape
    scaled = windows / np.sqrt(np.vecdot(windows, windows, axis=1)[:, None] + rows * floor**2)  # type: ignore[call-overload]
    products, by_channel = np.empty((count, 2, channels, channels), windows.dtype), scaled.mT
    np.matmul(by_channel, scaled, out=products[:, 0])
    np.matmul(by_channel[..., :-1], scaled[:, 1:] * (rows / (rows - 1)), out=products[:, 1])
    return products.reshape(count, -1)
