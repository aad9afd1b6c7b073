"""Stretch sensors. Baselines drift and each wearing shares the stretch out differently between
the channels, so only their summed movement is described."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.matching import (
    closest_windows,
    cluster,
    completeness,
    mismatch,
    smoothed,
)
from edgeadapt.activity.modalities.modality import Modality, Placement
from edgeadapt.activity.modalities.waveform import Waveform, band_powers, moments, standardised
from edgeadapt.activity.windows import Labelled, Windows, by_channel, by_window
from edgeadapt.compute.backend import Floats
from edgeadapt.tracking.cleaning import PAD_JUMP_COUNTS, Cleaner
from edgeadapt.tracking.samples import Rows, Signal

_MOVING_PAD_COUNTS = 3.0
# For a pad whose readings are far smaller than counts, such as volts.
_MOVING_SHARE_OF_INPUT_SCALE = 0.2
_JUMP_RATE_HZ = 30.0
_NOISE = np.float32(0.05)
# A still pad may give the same count for minutes, which is no size to divide by.
_LEAST_SHARE_OF_LARGEST = 0.01
_STILL = 0.1
_SHAPE_WEIGHT = 0.3
_SPECTRUM_WEIGHT = 0.7
_CLUSTER_SPREAD = 0.1
_CLEARLY_BETTER = 0.9
_COMPLETE = 0.3


class Pad(Modality):
    unknown_beyond = 1.3
    strange_beyond = 3.0
    moved_beyond = np.inf

    def cleaner(self, signal: Signal) -> Cleaner | None:
        if self.units != "counts":
            return None
        jump = PAD_JUMP_COUNTS * max(1.0, _JUMP_RATE_HZ / signal.rate_hz)
        return Cleaner(self.settings.channel_count, signal.rate_hz, jump)

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        least = min(_MOVING_PAD_COUNTS, _MOVING_SHARE_OF_INPUT_SCALE * self.settings.input_scale)
        return pieces.sum(axis=2).std(axis=1) > least

    def input_scale(self, windows: Floats) -> float:
        if self.settings.network.front_end == "compressed":
            windows = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
        return super().input_scale(windows)

    def _compressed(self, windows: Floats) -> Floats:
        """Baselines drift and gains differ, so only the shape of the movement is kept."""
        movement = by_channel(windows)
        movement -= movement.mean(axis=2, keepdims=True)
        size = np.sqrt((movement**2).mean(axis=2, keepdims=True)) + _NOISE
        return by_window(movement / size)

    def size(self, windows: Windows) -> float:
        sizes = _movement(windows).std(axis=2)
        return float(max(np.quantile(sizes, 0.75), _LEAST_SHARE_OF_LARGEST * sizes.max()))

    def features(self, windows: Windows) -> Rows:
        return Waveform(_movement(windows)).features(self.rate_hz)

    def signatures(self, windows: Windows) -> Rows:
        """The size of the movement, first, then its pace, shape and spectrum."""
        movement = _movement(windows)
        shape, size = standardised(movement)
        pace = np.log(self.rate_hz * np.diff(shape, axis=2).std(axis=2) + 1)
        power = band_powers(shape, self.rate_hz)[:, 0]
        spectrum = np.sqrt(power / (power.sum(axis=1, keepdims=True) + 1e-6))
        shapes = _SHAPE_WEIGHT * np.hstack(moments(shape))
        return np.hstack([np.log(size + _STILL), pace, shapes, _SPECTRUM_WEIGHT * spectrum])

    def place(self, examples: Labelled, unlabelled: Windows, prompted: bool) -> Placement | None:
        taught = examples.class_means(self.signatures(examples.windows))
        gain = self.size(unlabelled) + 1e-30
        signatures = smoothed(self.signatures(unlabelled / gain))
        unchanged = smoothed(self.signatures(unlabelled))
        if mismatch(taught, signatures) > _CLEARLY_BETTER * mismatch(taught, unchanged):
            gain, signatures = 1.0, unchanged
        centres = taught
        for _ in range(3):
            closest = signatures[closest_windows(centres, signatures)]
            centres = taught + closest.mean(axis=(0, 1)) - taught.mean(axis=0)
        if completeness(centres, signatures) < _COMPLETE:
            return None
        memberships = cluster(centres, signatures, _CLUSTER_SPREAD)
        changes = {"gain": round(gain, 3)}
        return Placement(examples.windows, np.eye(1), gain, changes, memberships)


def _movement(windows: Windows) -> Rows:
    total = windows.sum(axis=2)[:, None]
    return total - total.mean(axis=2, keepdims=True)
