"""What raw EMG and its envelopes share: units, gain, and finding how the electrodes sit."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.armband import (
    Pose,
    blended,
    poses_round_a_limb,
    turned,
    whole_turns,
)
from edgeadapt.activity.modalities.matching import (
    cluster,
    completeness,
    pooled,
    shared_out,
    smoothed,
)
from edgeadapt.activity.modalities.modality import Modality, Placement, unconvertible
from edgeadapt.activity.settings import ActivitySettings
from edgeadapt.activity.windows import (
    Labelled,
    Mask,
    Windows,
    nearest_distances,
    quantile,
    squared_distances,
)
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
_NAMES_OF_REST = ("rest", "relax", "relaxed", "idle")
_REST_BELOW = 0.6
_REST_LOG_PRIOR = 1.2
_OWN_GAIN_SHARE = 0.65
_COST_OF_UNEVEN_GAIN = 0.3
_COST_OF_AN_ELECTRODE, _COST_OF_MIRRORING, _COST_OF_BLENDING = 0.015, 0.05, 0.03
# Of the way from the quiet windows' level to the strong ones'.
_GESTURE_ABOVE = 0.3
_MATCHED_WINDOWS = 100
_UNASKED_TURN_MUST_LEAVE = 0.9
_FEWEST_IN_A_RING = 6
_WATCHED_WINDOWS, _WINDOWS_IN_A_GESTURE = 40, 6
_TURN_MUST_LEAVE = 0.7
_MATCH_SOFTNESS, _CLUSTER_SOFTNESS = 0.08, 0.15
# A correction must bring the gestures this many times closer, or the examples stand as they are.
_AS_TAUGHT_WITHIN = 1.2
_LEAST_REST_SHARE = 0.5
_LEAST_COMPLETENESS = 0.35


class Muscle(Modality):
    """A profile is each electrode's log level and, if raw, its pitch and its correlations."""

    unknown_beyond = 2.15
    strange_beyond = 2.0
    moved_beyond = 1.1
    advice = "Go through the activities that you taught, relaxing in between."
    piece_s = 0.5
    may_be_a_ring = True
    teaching_rounds = 2
    pieces_to_recover = 10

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

    def _contradiction(self, pieces: Rows, signal: Signal) -> str | None:
        unit, size = find_unit(signal.units or self.units), float(pieces.std(axis=(0, 1)).max())
        low, high = _PLAUSIBLE_MICROVOLTS
        if not (unit and unit.quantity == "voltage" and size) or low <= size * unit.size <= high:
            return None
        return (
            f"The readings are said to be in {unit.name}, but they vary by {size:.3g}, which no "
            "muscle gives. Set the units (uV, mV, V or counts) in the config, or with --units."
        )

    def _are_moving(self, pieces: Rows, rate_hz: float) -> NDArray[np.bool_]:
        levels = np.abs(pieces).mean(axis=(1, 2))
        return levels > _MOVING_OVER_QUIET * quantile(levels, 0.1)

    def can_do_without(self, channels: Sequence[int]) -> bool:
        return 2 * len(channels) < self.settings.channel_count

    def encoder_gain(self, size: float) -> float:
        """Gains differ between amplifiers, so the encoder always gets the size that it knows."""
        return _LEVEL_OVER_RMS * self.settings.input_scale

    def rotated_at_random(self, windows: Floats, rng: "Generator") -> Floats:
        return turned(windows, rng.uniform(0, windows.shape[2], len(windows)))

    def size(self, windows: Windows) -> float:
        levels = np.abs(windows).mean(axis=1)
        return float(np.exp(np.log(levels + 0.01 * levels.mean() + 1e-30).mean()))

    def signatures(self, windows: Windows) -> Rows:
        return self._signatures(self._profiles(windows))

    def log_priors(self, examples: Labelled) -> Rows:
        """Rest is shown with a slack arm, but in use a little of the last gesture lingers."""
        return np.where(_is_rest(examples), _REST_LOG_PRIOR, 0.0)

    def place(self, examples: Labelled, unlabelled: Windows, prompted: bool) -> Placement | None:
        """Rest is known by its quietness. The other windows are shared out among the gestures."""
        # Much of the unlabelled time is rest, so its strong windows lie further up its ranks.
        gain = _strong_level(unlabelled, 0.85) / _strong_level(examples.windows, 0.7)
        channels, profiles = unlabelled.shape[2], self._profiles(unlabelled / gain)
        is_rest = _is_rest(examples)
        is_gesture = self._are_gestures(profiles, examples, is_rest)
        if is_gesture.sum() < 2 * examples.class_count:
            return None
        gestures = pooled(profiles, is_gesture)[is_gesture]
        pose, level_offsets, found = self._best_match(examples, is_rest, gestures)
        signatures = self._signatures(gestures)
        left = quantile(nearest_distances(signatures, found), 0.5)
        if not prompted and self._fits_as_taught(examples, unlabelled, is_gesture, left):
            changes = {"turn_electrodes": 0.0, "mirrored": False, "gain": 1.0}
            return Placement(examples.windows, np.eye(channels), 1.0, changes)
        if len(found) > 1 and completeness(found, signatures) < _LEAST_COMPLETENESS:
            return None
        memberships = np.outer(~is_gesture, is_rest).astype(float)
        memberships[np.ix_(is_gesture, ~is_rest)] = cluster(found, signatures, _CLUSTER_SOFTNESS)

        common_offset = level_offsets.mean()
        moved = pose.of_windows(examples.windows, NOISE_FLOOR)
        moved *= np.exp(level_offsets - common_offset)
        gain *= float(np.exp(common_offset))
        changes = {"turn_electrodes": pose.turn, "mirrored": pose.mirrored, "gain": round(gain, 3)}
        return Placement(moved, pose.matrix(channels), gain, changes, memberships, pose.in_words)

    def _fits_as_taught(
        self, examples: Labelled, unlabelled: Windows, is_gesture: Mask, left: float
    ) -> bool:
        """`left` is the gestures' distance after the best correction. Unprompted movement may lack
        some gestures and hold others, so it is shared out only if the examples do not fit it."""
        centres = examples.class_means(self.signatures(examples.windows))
        shown = self._signatures(pooled(self._profiles(unlabelled), is_gesture))
        squares, is_rest = squared_distances(shown, centres), _is_rest(examples)
        levels = shown[:, : self.settings.channel_count].mean(axis=1)
        as_rest = is_rest[squares[~is_gesture & (levels <= quantile(levels, 0.2))].argmin(axis=1)]
        distance = quantile(squares[is_gesture][:, ~is_rest].min(axis=1), 0.5) ** 0.5
        is_rest_alike = bool(as_rest.sum() >= _LEAST_REST_SHARE * len(as_rest))
        return is_rest_alike and distance < _AS_TAUGHT_WITHIN * left

    def _are_gestures(self, profiles: Rows, examples: Labelled, is_rest: Mask) -> Mask:
        if not is_rest.any():
            return np.ones(len(profiles), bool)
        taught = _class_levels(examples)
        levels = smoothed(profiles[:, : self.settings.channel_count].mean(axis=1))
        strong = quantile(levels, 0.9)
        # If nobody rested, the quietest windows are a gesture too.
        quiet = min(
            quantile(levels, 0.1), strong - (quantile(taught, 0.5) - taught[is_rest][0]) / 2
        )
        return levels > quiet + _GESTURE_ABOVE * (strong - quiet)

    def has_shifted(self, centres: Rows, recent: Rows) -> bool:
        """One gesture can pass for another one turned, so several must show the same turn."""
        channels = self.settings.channel_count
        efforts, shown_efforts = (each[:, :channels].mean(axis=1) for each in (centres, recent))
        shown = recent[shown_efforts > (efforts.min() + quantile(efforts, 0.5)) / 2]
        shown = smoothed(shown[-_WATCHED_WINDOWS:])
        if not self._may_turn or len(shown) < _WATCHED_WINDOWS:
            return False
        turned = centres[:, whole_turns(channels, centres.shape[1])].swapaxes(0, 1)
        squares = squared_distances(turned.reshape(-1, centres.shape[1]), shown)
        distances = np.sqrt(squares).reshape(len(turned), len(centres), -1)
        nearest = distances.min(axis=1)
        best = nearest.mean(axis=1).argmin()
        is_better = nearest[best] < _TURN_MUST_LEAVE * nearest[0]
        counts = np.bincount(distances[best].argmin(axis=0)[is_better], minlength=1)
        return bool(is_better.mean() > 0.5 and (counts >= _WINDOWS_IN_A_GESTURE).sum() >= 2)

    def _best_match(
        self, examples: Labelled, is_rest: Mask, shown: Rows
    ) -> tuple[Pose, Rows, Rows]:
        """The pose in which the gestures fit the shown profiles best, each electrode's change of
        log level, and the gestures' signatures there."""
        channels, shown = self.settings.channel_count, shown[:: len(shown) // _MATCHED_WINDOWS + 1]
        poses = poses_round_a_limb(channels) if self._may_turn else [Pose()]
        taught = {
            blend: examples.class_means(self._profiles(blended(examples.windows, blend)))[~is_rest]
            for blend in {pose.blend for pose in poses}
        }
        turned = np.array([pose.of_profiles(taught[pose.blend], channels) for pose in poses])
        signatures, found = self._signatures(shown), shown[None]
        for _ in range(2):
            offsets = found.mean(axis=1, keepdims=True) - turned.mean(axis=1, keepdims=True)
            levels = offsets[..., :channels]
            levels -= (1 - _OWN_GAIN_SHARE) * (levels - levels.mean(axis=2, keepdims=True))
            centres = self._signatures(turned + offsets)
            squares = squared_distances(centres.reshape(-1, centres.shape[2]), signatures)
            distances = np.sqrt(squares).reshape(len(poses), -1, len(shown))
            memberships = shared_out(distances, _MATCH_SOFTNESS, rounds=6)
            # A gesture that was held for longer must not pull the offsets its own way.
            totals = memberships @ shown + turned + offsets
            found = totals / (memberships.sum(axis=2, keepdims=True) + 1)
        costs = (memberships * distances).sum(axis=1).mean(axis=1)
        costs += _COST_OF_UNEVEN_GAIN * levels.std(axis=(1, 2))
        costs *= [1 + _unlikeliness(pose) for pose in poses]
        best, unturned = int(costs.argmin()), poses.index(Pose())
        if not self.ring and costs[best] > _UNASKED_TURN_MUST_LEAVE * costs[unturned]:
            best = unturned
        return poses[best], levels[best, 0], centres[best]

    @property
    def _may_turn(self) -> bool:
        return self.settings.channel_count >= _FEWEST_IN_A_RING if self.ring is None else self.ring

    def _profiles(self, windows: Windows) -> Rows:
        return np.log(averaging(windows.shape[1], windows.dtype)[0] @ np.abs(windows) + NOISE_FLOOR)

    def _signatures(self, profiles: Rows) -> Rows:
        return _signatures(profiles, self.settings.channel_count)


@lru_cache(maxsize=16)
def averaging(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Weights for the mean of all, and of the first half. A product is faster than `mean`."""
    weights = np.array([np.ones(count), np.arange(count) < max(1, count // 2)])
    return (weights / weights.sum(axis=1, keepdims=True)).astype(dtype)


def _in_microvolts(units: str) -> float | None:
    unit = find_unit(units)
    if unit is None:
        return None
    return {"voltage": unit.size, "counts": _MICROVOLTS_IN_A_COUNT}.get(unit.quantity)


def _signatures(profiles: Rows, channels: int) -> Rows:
    return profiles @ _to_signatures(channels, profiles.shape[-1])


@lru_cache(maxsize=4)
def _to_signatures(channels: int, width: int) -> Rows:
    matrix = np.eye(width)
    matrix[:channels, :channels] -= (1 - _EFFORT_WEIGHT) / channels
    return matrix * np.sqrt(8 / channels)


def _class_levels(examples: Labelled) -> Rows:
    return examples.class_means(np.log(np.abs(examples.windows).mean(axis=1) + NOISE_FLOOR)).mean(1)


def _is_rest(examples: Labelled) -> Mask:
    """True for the class that is called so, or else for one much quieter than the others.

    Quietness alone can mislead: a weak gesture may be quieter than a rest that had not settled.
    """
    if len(named := [name for name in examples.names if name in _NAMES_OF_REST]) == 1:
        return np.array([name in named for name in examples.names])
    levels = _class_levels(examples)
    is_quietest = np.arange(len(levels)) == levels.argmin()
    return is_quietest & (levels < quantile(levels, 0.5) + np.log(_REST_BELOW))


def _strong_level(windows: Windows, share: float) -> float:
    return quantile(np.abs(windows).mean(axis=(1, 2)), share) + 1e-30


def _unlikeliness(pose: Pose) -> float:
    turning = _COST_OF_AN_ELECTRODE * abs(pose.turn) + _COST_OF_BLENDING * bool(pose.blend)
    return turning + _COST_OF_MIRRORING * pose.mirrored
