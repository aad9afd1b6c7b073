"""Stretch sensors. Baselines drift and each wearing shares the stretch out differently between
the channels, so only their summed movement is described."""

import numpy as np

from edgeadapt.activity.matching import closest_windows, cluster, completeness, mismatch, smoothed
from edgeadapt.activity.modalities.modality import Clusters, Placement
from edgeadapt.activity.waveform import Waveform, band_powers, moments, standardised
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

# A still pad may give the same count for minutes, which is no size to divide by.
_LEAST_SHARE_OF_LARGEST = 0.01
_STILL = 0.1
_SHAPE_WEIGHT = 0.3
_SPECTRUM_WEIGHT = 0.7
_CLUSTER_SPREAD = 0.1
_CLEARLY_BETTER = 0.9
_COMPLETE = 0.3


class Pad:
    unknown_beyond = 1.3
    moved_beyond = np.inf
    emphasis: Rows | float = 1.0
    follows_gain = False

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz

    def size(self, windows: Windows) -> float:
        sizes = _movement(windows).std(axis=2)
        return float(max(np.quantile(sizes, 0.75), _LEAST_SHARE_OF_LARGEST * sizes.max()))

    def features(self, windows: Windows) -> Rows:
        return Waveform(_movement(windows)).features(self._rate_hz)

    def outlines(self, windows: Windows) -> Rows:
        """The size of the movement, first, then its pace, shape and spectrum."""
        movement = _movement(windows)
        shape, size = standardised(movement)
        pace = np.log(self._rate_hz * np.diff(shape, axis=2).std(axis=2) + 1)
        power = band_powers(shape, self._rate_hz)[:, 0]
        spectrum = np.sqrt(power / (power.sum(axis=1, keepdims=True) + 1e-6))
        shapes = _SHAPE_WEIGHT * np.hstack(moments(shape))
        return np.hstack([np.log(size + _STILL), pace, shapes, _SPECTRUM_WEIGHT * spectrum])

    def log_priors(self, examples: Labelled) -> Rows:
        return np.zeros(examples.class_count)

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        taught = examples.class_means(self.outlines(examples.windows))
        gain = self.size(unlabelled) + 1e-30
        outlines = smoothed(self.outlines(unlabelled / gain))
        unchanged = smoothed(self.outlines(unlabelled))
        if mismatch(taught, outlines) > _CLEARLY_BETTER * mismatch(taught, unchanged):
            gain, outlines = 1.0, unchanged
        centres = taught
        for _ in range(3):
            closest = outlines[closest_windows(centres, outlines)]
            centres = taught + closest.mean(axis=(0, 1)) - taught.mean(axis=0)
        if completeness(centres, outlines) < _COMPLETE:
            return None
        spreads = np.full(len(centres), _CLUSTER_SPREAD)
        memberships = cluster(centres, outlines, spreads, np.zeros(len(centres)))
        changes = {"gain": round(gain, 3)}
        return Placement(examples.windows, np.eye(1), gain, changes, Clusters(centres, memberships))


def _movement(windows: Windows) -> Rows:
    total = windows.sum(axis=2)[:, None]
    return total - total.mean(axis=2, keepdims=True)
