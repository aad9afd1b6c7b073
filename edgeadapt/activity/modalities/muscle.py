"""What raw EMG and its envelopes share: units, gain, and finding how the electrodes sit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.armband import Pose, blended, poses_round_a_limb, turned
from edgeadapt.activity.modalities.matching import (
    closest_windows,
    cluster,
    completeness,
    mismatch,
    smoothed,
)
from edgeadapt.activity.modalities.modality import Clusters, Modality, Placement, unconvertible
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windows import Labelled, Windows
from edgeadapt.compute.backend import Floats
from edgeadapt.formats.units import find_unit
from edgeadapt.tracking.samples import Rows, Signal

if TYPE_CHECKING:
    from numpy.random import Generator

# Nominal: an amplifier's counts have no fixed size, and each calibration measures the gain anyway.
_MICROVOLTS_IN_A_COUNT = 5.0
_PLAUSIBLE_MICROVOLTS = (0.2, 2e7)
_MOVING_OVER_QUIET = 2.5
# A window's typical level, over the root mean square of a whole recording.
_LEVEL_OVER_RMS = 0.3
# Below this share of the typical level, differences are electrode noise.
NOISE_FLOOR = 0.2
# How hard a gesture is made varies more than its pattern across the electrodes.
_EFFORT_WEIGHT = 0.5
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


class Muscle(Modality):
    """A profile is each electrode's log level and, if raw, its pitch and its correlations."""

    unknown_beyond = 2.15
    moved_beyond = 1.1
    advice = "Go through the activities that you taught, relaxing in between."
    piece_s = 0.5
    may_be_a_ring = True

    def __init__(self, settings: ActivitySettings, rate_hz: float, units: str, ring: bool | None):
        super().__init__(settings, rate_hz, units, ring)
        if settings.ring:
            self.unsuited_transformations = self.unsuited_transformations - {"rotation"}

    def unit_factors(self, signal: Signal) -> Rows | float:
        source, target = _in_microvolts(signal.units or self.units), _in_microvolts(self.units)
        if not target:
            return super().unit_factors(signal)
        if not source:
            raise unconvertible(signal, self.units, ["uV", "mV", "V", "counts"])
        return source / target

    def _contradiction(self, rows: Rows, signal: Signal) -> str | None:
        unit, size = find_unit(signal.units or self.units), float(rows.std(axis=0).max())
        low, high = _PLAUSIBLE_MICROVOLTS
        if not (unit and unit.quantity == "voltage" and size) or low <= size * unit.size <= high:
            return None
        return (
            f"The readings are said to be in {unit.name}, but they vary by {size:.3g}, which no "
            "muscle gives. Set the units (uV, mV, V or counts) in the config, or with --units."
        )

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        levels = np.abs(pieces).mean(axis=(1, 2))
        return levels > _MOVING_OVER_QUIET * np.quantile(levels, 0.1)

    def encoder_gain(self, size: float) -> float:
        """Gains differ between amplifiers, so the encoder always gets the size that it knows."""
        return _LEVEL_OVER_RMS * self.settings.input_scale

    def rotated_at_random(self, windows: Floats, rng: "Generator") -> Floats:
        return turned(windows, rng.uniform(0, windows.shape[2], len(windows)))

    def size(self, windows: Windows) -> float:
        levels = np.abs(windows).mean(axis=1)
        return float(np.exp(np.log(levels + 0.01 * levels.mean() + 1e-30).mean()))

    def signatures(self, windows: Windows) -> Rows:
        channels = windows.shape[2]
        return _signatures(self._profiles(windows), channels)

    def log_priors(self, examples: Labelled) -> Rows:
        """Rest is shown with a slack arm, but in use a little of the last gesture lingers."""
        return _REST_LOG_PRIOR * _is_rest(examples)

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        channels = unlabelled.shape[2]
        match = self._best_match(examples, unlabelled)
        signatures = smoothed(self.signatures(unlabelled / match.gain))
        shown = completeness(match.centres, signatures)
        if shown < _COMPLETE_FOR_POSE:
            return None
        clusters = None
        if shown >= _COMPLETE_FOR_CLUSTERS:
            is_rest = _is_rest(examples)
            spreads = _CLUSTER_SPREAD * _REST_SPREAD**is_rest
            memberships = cluster(match.centres, signatures, spreads, _REST_LOG_SHARE * is_rest)
            clusters = Clusters(match.centres, memberships)

        pose, common_offset = match.pose, match.level_offsets.mean()
        moved = pose.of_windows(examples.windows, NOISE_FLOOR)
        moved *= np.exp(match.level_offsets - common_offset)
        gain = match.gain * float(np.exp(common_offset))
        changes = {"turn_electrodes": pose.turn, "mirrored": pose.mirrored, "gain": round(gain, 3)}
        return Placement(moved, pose.matrix(channels), gain, changes, clusters)

    def _best_match(self, examples: Labelled, unlabelled: Windows) -> _Match:
        channels = unlabelled.shape[2]
        poses = poses_round_a_limb(channels) if self.ring else [Pose()]
        taught = {
            blend: examples.class_means(self._profiles(blended(examples.windows, blend)))
            for blend in {pose.blend for pose in poses}
        }
        # Most unlabelled windows are rest, so the strong ones lie further up than the examples' do.
        new_gain = _strong_level(unlabelled, 0.85) / _strong_level(examples.windows, 0.7)
        matches = []
        for gain in (1.0, new_gain):
            profiles = smoothed(self._profiles(unlabelled / gain))[::2]
            matches += [
                _match(taught[pose.blend], profiles, channels, pose, gain) for pose in poses
            ]
        return min(matches, key=lambda match: match.cost)

    def _profiles(self, windows: Windows) -> Rows:
        return np.log(np.abs(windows).mean(axis=1) + NOISE_FLOOR)


def _in_microvolts(units: str) -> float | None:
    unit = find_unit(units)
    if unit is None:
        return None
    return {"voltage": unit.size, "counts": _MICROVOLTS_IN_A_COUNT}.get(unit.quantity)


def _signatures(profiles: Rows, channels: int) -> Rows:
    signatures = profiles.copy()
    signatures[:, :channels] -= (1 - _EFFORT_WEIGHT) * profiles[:, :channels].mean(1, keepdims=True)
    return signatures * np.sqrt(8 / channels)


def _is_rest(examples: Labelled) -> Rows:
    """One for the class, whatever it is called, that is much quieter than the others."""
    levels = examples.class_means(np.log(np.abs(examples.windows).mean(axis=1) + NOISE_FLOOR)).mean(
        1
    )
    return 1.0 * (levels == levels.min()) * (levels < np.median(levels) + np.log(_REST_BELOW))


def _strong_level(windows: Windows, quantile: float) -> float:
    return float(np.quantile(np.abs(windows).mean(axis=(1, 2)), quantile)) + 1e-30


def _match(taught: Rows, profiles: Rows, channels: int, pose: Pose, gain: float) -> _Match:
    """How well the classes fit in one pose, once shifted towards the windows most like them."""
    turned = pose.of_profiles(taught, channels)
    signatures = _signatures(profiles, channels)
    offsets = profiles.mean(axis=0) - turned.mean(axis=0)
    offsets[:channels] = 0
    for _ in range(3):
        closest = closest_windows(_signatures(turned + offsets, channels), signatures)
        offsets = profiles[closest].mean(axis=(0, 1)) - turned.mean(axis=0)
        levels = offsets[:channels]
        levels -= (1 - _OWN_GAIN_SHARE) * (levels - levels.mean())
    centres = _signatures(turned + offsets, channels)
    cost = mismatch(centres, signatures) + _COST_OF_UNEVEN_GAIN * levels.std()
    penalty = _COST_OF_AN_ELECTRODE * abs(pose.turn) + _COST_OF_MIRRORING * pose.mirrored
    penalty += _COST_OF_BLENDING * bool(pose.blend) + _COST_OF_NEW_GAIN * (gain != 1)
    return _Match(cost * (1 + penalty), pose, gain, levels, centres)
