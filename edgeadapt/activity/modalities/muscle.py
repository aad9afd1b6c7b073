"""EMG, raw or as envelopes."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from edgeadapt.activity.matching import (
    closest_windows,
    cluster,
    completeness,
    mismatch,
    smoothed,
)
from edgeadapt.activity.modalities.modality import Placement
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
_COST_OF_NEW_GAIN = 0.05
_CLUSTER_SPREAD = 0.2
_REST_SPREAD = 1.5
_REST_LOG_SHARE = 3.0
_COMPLETE_FOR_POSE = 0.45
_COMPLETE_FOR_CLUSTERS = 0.52


@dataclass(frozen=True, slots=True)
class _Match:
    cost: float
    turn: float
    mirrored: bool
    gain: float
    offsets: Rows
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
        taught = examples.class_means(self._profiles(examples.windows))
        gains = (1.0, _strong_level(unlabelled, 0.85) / _strong_level(examples.windows, 0.7))
        profiles = {gain: smoothed(self._profiles(unlabelled / gain)) for gain in gains}
        poses = product(np.arange(-channels, channels) / 2, (False, True))
        match = min(
            (
                _match(taught, profiles[gain][::2], channels, float(turn), mirrored, gain)
                for (turn, mirrored), gain in product(poses if self._ring else [(0, False)], gains)
            ),
            key=lambda each: each.cost,
        )
        centres, outlines = match.centres, _outlines(profiles[match.gain], channels)
        shown = completeness(centres, outlines)
        if shown < _COMPLETE_FOR_POSE:
            return None
        memberships = None
        if shown >= _COMPLETE_FOR_CLUSTERS:
            is_rest = _is_rest(examples)
            spreads = _CLUSTER_SPREAD * _REST_SPREAD**is_rest
            memberships = cluster(centres, outlines, spreads, _REST_LOG_SHARE * is_rest)

        level_offsets = match.offsets[:channels]
        gain = match.gain * float(np.exp(level_offsets.mean()))
        moved = _turned_windows(examples.windows, match.turn, match.mirrored)
        return Placement(
            moved * np.exp(level_offsets - level_offsets.mean()),
            _pose(channels, match.turn, match.mirrored),
            gain,
            {
                "turn_electrodes": match.turn,
                "mirrored": match.mirrored,
                "gain": float(f"{gain:.2g}"),
            },
            memberships,
        )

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


def _match(
    taught: Rows, profiles: Rows, channels: int, turn: float, mirrored: bool, gain: float
) -> _Match:
    """How well the classes fit in one pose, once shifted towards the windows most like them."""
    turned = _turned_profiles(taught, channels, turn, mirrored)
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
    penalty = _COST_OF_AN_ELECTRODE * abs(turn) + _COST_OF_MIRRORING * mirrored
    penalty += _COST_OF_NEW_GAIN * (gain != 1)
    return _Match(cost * (1 + penalty), turn, mirrored, gain, offsets, centres)


def _pose(channels: int, turn: float, mirrored: bool) -> Rows:
    """An armband put on from its other end has its electrodes in mirrored order."""
    order = np.eye(channels)[::-1] if mirrored else np.eye(channels)
    whole, part = int(np.floor(turn)), turn % 1
    return (1 - part) * np.roll(order, whole, axis=0) + part * np.roll(order, whole + 1, axis=0)


def _turned_profiles(profiles: Rows, channels: int, turn: float, mirrored: bool) -> Rows:
    sources = np.arange(channels)[::-1] if mirrored else np.arange(channels)
    first, second = np.triu_indices(channels, 1)
    pairs = np.zeros((channels, channels), np.intp)
    pairs[first, second] = pairs[second, first] = 2 * channels + np.arange(len(first))

    def by_whole(electrodes: int) -> Rows:
        order = np.roll(sources, electrodes)
        columns = np.concatenate([order, channels + order, pairs[order[first], order[second]]])
        return profiles[:, columns[: profiles.shape[1]]]

    whole, part = int(np.floor(turn)), turn % 1
    return (1 - part) * by_whole(whole) + part * by_whole(whole + 1)


def _turned_windows(windows: Windows, turn: float, mirrored: bool) -> Windows:
    """Between two electrodes, the waveform is the first one's, at the level between theirs."""
    channels = windows.shape[2]
    whole, between = _pose(channels, np.floor(turn), mirrored), _pose(channels, turn, mirrored)
    levels = np.log(np.abs(windows).mean(axis=1, keepdims=True) + _FLOOR)
    return windows @ whole.T * np.exp(levels @ (between - whole).T)
