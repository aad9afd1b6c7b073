"""EMG, raw or as envelopes."""

from dataclasses import dataclass

import numpy as np

from edgeadapt.activity.matching import closest_windows, cluster, completeness, mismatch, smoothed
from edgeadapt.activity.modalities.armband import Pose, blended, poses_round_a_limb
from edgeadapt.activity.modalities.modality import Clusters, Placement
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

# Below this share of the typical level, differences are electrode noise.
_FLOOR = 0.2
# How hard a gesture is made varies more than its pattern across the electrodes.
_EFFORT_WEIGHT = 0.5
_LEVEL_EMPHASIS = 1.6
_REST_BELOW = 0.6
_REST_LOG_PRIOR = 1.2
_OWN_GAIN_SHARE = 0.65
_COST_OF_UNEVEN_GAIN = 0.3
_COST_OF_AN_ELECTRODE = 0.01
_COST_OF_MIRRORING = 0.03
_COST_OF_BLENDING = 0.03
_COST_OF_NEW_GAIN = 0.05
_CLUSTER_SPREAD = 0.2
_REST_SPREAD = 1.5
_REST_LOG_SHARE = 3.0
_COMPLETE_FOR_POSE = 0.45
_COMPLETE_FOR_CLUSTERS = 0.52


@dataclass(frozen=True, slots=True)
class _Match:
    cost: float
    pose: Pose
    gain: float
    level_offsets: Rows
    centres: Rows


class Muscle:
    """A profile is each electrode's log level and, if raw, its pitch and its correlations."""

    unknown_beyond = 2.15
    moved_beyond = 1.1
    follows_gain = True

    def __init__(self, raw: bool, channels: int, ring: bool) -> None:
        self._raw, self._ring = raw, ring
        counts = [channels, channels * (channels + 1) // 2]
        self.emphasis: Rows | float = np.repeat([_LEVEL_EMPHASIS, 1.0], counts) if raw else 1.0

    def size(self, windows: Windows) -> float:
        levels = np.abs(windows).mean(axis=1)
        return float(np.exp(np.log(levels + 0.01 * levels.mean() + 1e-30).mean()))

    def features(self, windows: Windows) -> Rows:
        profiles = self._profiles(windows)
        if self._raw:
            return profiles
        levels = np.abs(windows)
        shares = levels.mean(axis=1) / (levels.mean(axis=1).sum(axis=1, keepdims=True) + 1e-6)
        extremes = np.log(np.hstack([levels.min(axis=1), levels.max(axis=1)]) + _FLOOR)
        unrest = np.log(np.abs(np.diff(windows, axis=1)).mean(axis=1) + _FLOOR / 20)
        pattern = profiles - profiles.mean(axis=1, keepdims=True)
        return np.hstack([profiles, pattern, np.sqrt(shares), extremes, unrest])

    def outlines(self, windows: Windows) -> Rows:
        channels = windows.shape[2]
        return _outlines(self._profiles(windows), channels)

    def log_priors(self, examples: Labelled) -> Rows:
        """Rest is shown with a slack arm, but in use a little of the last gesture lingers."""
        return _REST_LOG_PRIOR * _is_rest(examples)

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        channels = unlabelled.shape[2]
        match = self._best_match(examples, unlabelled)
        outlines = smoothed(self.outlines(unlabelled / match.gain))
        shown = completeness(match.centres, outlines)
        if shown < _COMPLETE_FOR_POSE:
            return None
        clusters = None
        if shown >= _COMPLETE_FOR_CLUSTERS:
            is_rest = _is_rest(examples)
            spreads = _CLUSTER_SPREAD * _REST_SPREAD**is_rest
            memberships = cluster(match.centres, outlines, spreads, _REST_LOG_SHARE * is_rest)
            clusters = Clusters(match.centres, memberships)

        pose, common_offset = match.pose, match.level_offsets.mean()
        moved = pose.of_windows(examples.windows, _FLOOR)
        moved *= np.exp(match.level_offsets - common_offset)
        gain = match.gain * float(np.exp(common_offset))
        changes = {"turn_electrodes": pose.turn, "mirrored": pose.mirrored, "gain": round(gain, 3)}
        return Placement(moved, pose.matrix(channels), gain, changes, clusters)

    def _best_match(self, examples: Labelled, unlabelled: Windows) -> _Match:
        channels = unlabelled.shape[2]
        poses = poses_round_a_limb(channels) if self._ring else [Pose()]
        taught = {
            blend: examples.class_means(self._profiles(blended(examples.windows, blend)))
            for blend in {pose.blend for pose in poses}
        }
        # Most of a tour is rest, so its strong windows lie further up than the examples' do.
        new_gain = _strong_level(unlabelled, 0.85) / _strong_level(examples.windows, 0.7)
        matches = []
        for gain in (1.0, new_gain):
            profiles = smoothed(self._profiles(unlabelled / gain))[::2]
            matches += [
                _match(taught[pose.blend], profiles, channels, pose, gain) for pose in poses
            ]
        return min(matches, key=lambda match: match.cost)

    def _profiles(self, windows: Windows) -> Rows:
        levels = np.log(np.abs(windows).mean(axis=1) + _FLOOR)
        if not self._raw:
            return levels
        covariance = windows.transpose(0, 2, 1) @ windows / windows.shape[1]
        sizes = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2) + _FLOOR**2)
        pitch = (windows[:, 1:] * windows[:, :-1]).mean(axis=1) / sizes**2
        first, second = np.triu_indices(windows.shape[2], 1)
        correlations = covariance[:, first, second] / (sizes[:, first] * sizes[:, second])
        return np.hstack([levels, pitch, correlations])


def _outlines(profiles: Rows, channels: int) -> Rows:
    outlines = profiles.copy()
    outlines[:, :channels] -= (1 - _EFFORT_WEIGHT) * profiles[:, :channels].mean(1, keepdims=True)
    return outlines * np.sqrt(8 / channels)


def _is_rest(examples: Labelled) -> Rows:
    """One for the class, whatever it is called, that is much quieter than the others."""
    levels = examples.class_means(np.log(np.abs(examples.windows).mean(axis=1) + _FLOOR)).mean(1)
    return 1.0 * (levels == levels.min()) * (levels < np.median(levels) + np.log(_REST_BELOW))


def _strong_level(windows: Windows, quantile: float) -> float:
    return float(np.quantile(np.abs(windows).mean(axis=(1, 2)), quantile)) + 1e-30


def _match(taught: Rows, profiles: Rows, channels: int, pose: Pose, gain: float) -> _Match:
    """How well the classes fit in one pose, once shifted towards the windows most like them."""
    turned = pose.of_profiles(taught, channels)
    outlines = _outlines(profiles, channels)
    offsets = profiles.mean(axis=0) - turned.mean(axis=0)
    offsets[:channels] = 0
    for _ in range(3):
        closest = closest_windows(_outlines(turned + offsets, channels), outlines)
        offsets = profiles[closest].mean(axis=(0, 1)) - turned.mean(axis=0)
        levels = offsets[:channels]
        levels -= (1 - _OWN_GAIN_SHARE) * (levels - levels.mean())
    centres = _outlines(turned + offsets, channels)
    cost = mismatch(centres, outlines) + _COST_OF_UNEVEN_GAIN * levels.std()
    penalty = _COST_OF_AN_ELECTRODE * abs(pose.turn) + _COST_OF_MIRRORING * pose.mirrored
    penalty += _COST_OF_BLENDING * bool(pose.blend) + _COST_OF_NEW_GAIN * (gain != 1)
    return _Match(cost * (1 + penalty), pose, gain, levels, centres)
