"""An accelerometer, in the first three channels, with any others after it."""

from functools import cache
from itertools import product

import numpy as np

from edgeadapt.activity.matching import classes_seen, mismatch, nearest_distances
from edgeadapt.activity.modalities.modality import Placement
from edgeadapt.activity.waveform import band_powers, coupling_features, waveform_features
from edgeadapt.activity.windowing import Labelled, Windows
from edgeadapt.tracking.samples import Rows

_STILL_G = 0.06
_MOVING_G = 0.15
_LEAST_MOVING_SHARE = 0.1
# Against these, a posture that differs by 90 degrees is 1.41 away.
_INTENSITY_WEIGHT = 2.6
_SPECTRUM_WEIGHT = 3.0
_SPREAD_WEIGHT = 0.7
_POSTURE, _LOPSIDEDNESS, _SPREAD, _VIGOUR = slice(0, 3), slice(3, 6), slice(6, 15), 15
_COST_OF_A_RADIAN = 0.05
_CLEARLY_BETTER = 0.8
_SEARCHED_WINDOWS = 150
_REFINED_STARTS = 4


class Inertial:
    unknown_beyond = 1.7
    moved_beyond = 0.45
    emphasis: Rows | float = 1.0
    follows_gain = False

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz

    def size(self, windows: Windows) -> float:
        """About that of gravity, so that a model in any units works in g."""
        return float(np.median(np.linalg.norm(windows[..., :3], axis=2)))

    def features(self, windows: Windows) -> Rows:
        posture, movement = _split(windows)
        axes = movement[:, :3]
        down = posture[:, :3] / (np.linalg.norm(posture[:, :3], axis=1, keepdims=True) + 1e-6)
        along = (down[:, None] @ axes)[:, 0]
        across = np.sqrt(np.abs((axes * axes).sum(axis=1) - along * along))
        total = np.linalg.norm(windows[..., :3], axis=2)
        upright = np.stack([along, across, total], axis=1)
        upright -= upright.mean(axis=2, keepdims=True)
        parts = [posture, total.mean(axis=1, keepdims=True)]
        for group in (movement, upright):
            parts += [waveform_features(group, self._rate_hz), coupling_features(group)]
        return np.concatenate(parts, axis=1)

    def outlines(self, windows: Windows) -> Rows:
        """Two vectors and a matrix that turn with the sensor, then values that do not."""
        posture, movement = _split(windows[..., :3])
        squares = (movement * movement).sum(axis=1, keepdims=True)
        intensity = np.sqrt(squares.mean(axis=2)) + _STILL_G
        lopsidedness = np.tanh((movement * squares).mean(axis=2) / intensity**3) / 3
        covariance = movement @ movement.transpose(0, 2, 1) / windows.shape[1]
        power = band_powers(movement, self._rate_hz).sum(axis=1)
        spectrum = np.sqrt(power / (power.sum(axis=1, keepdims=True) + _STILL_G**2))
        spread = _SPREAD_WEIGHT * covariance.reshape(-1, 9) / intensity**2
        vigour = _INTENSITY_WEIGHT * np.log(intensity)
        return np.hstack([posture, lopsidedness, spread, vigour, _SPECTRUM_WEIGHT * spectrum])

    def log_priors(self, examples: Labelled) -> float:
        return 0.0

    def place(self, examples: Labelled, unlabelled: Windows) -> Placement | None:
        centres = examples.class_means(self.outlines(examples.windows))
        outlines = self.outlines(unlabelled)
        rotation = _best_rotation(centres, outlines[:: len(outlines) // _SEARCHED_WINDOWS + 1])
        tilted = _rotated(centres, rotation)
        # A posture alone cannot be told from another one on a tilted sensor.
        is_moving = outlines[:, _VIGOUR] > _INTENSITY_WEIGHT * np.log(_MOVING_G + _STILL_G)
        if is_moving.mean() < _LEAST_MOVING_SHARE and not classes_seen(tilted, outlines).all():
            return None
        before, after = (nearest_distances(outlines, each).mean() for each in (centres, tilted))
        if after > _CLEARLY_BETTER * before:
            return Placement(examples.windows, np.eye(3))
        moved = examples.windows.copy()
        # A gyroscope or a compass after the accelerometer turns with it.
        for first in range(0, moved.shape[2] - 2, 3):
            moved[..., first : first + 3] = moved[..., first : first + 3] @ rotation.T
        return Placement(moved, rotation, changes={"tilt_deg": round(np.degrees(_angle(rotation)))})


def _split(windows: Windows) -> tuple[Rows, Rows]:
    channels = np.ascontiguousarray(windows.transpose(0, 2, 1))
    posture = channels.mean(axis=2)
    return posture, channels - posture[..., None]


def _best_rotation(centres: Rows, outlines: Rows) -> Rows:
    """Tries rotations all over the sphere, then walks downhill from the best few."""

    def cost(rotation: Rows) -> float:
        penalty = 1 + _COST_OF_A_RADIAN * _angle(rotation)
        return penalty * mismatch(_rotated(centres, rotation), outlines)

    def refined(rotation: Rows) -> Rows:
        for step_rad in (0.25, 0.25, 0.12, 0.12, 0.06, 0.06, 0.03):
            nudges = [_rotation(step_rad * axis) for axis in (*np.eye(3), *-np.eye(3))]
            rotation = min([rotation, *(nudge @ rotation for nudge in nudges)], key=cost)
        return rotation

    return min(map(refined, sorted(_coarse_rotations(), key=cost)[:_REFINED_STARTS]), key=cost)


def _rotated(outlines: Rows, rotation: Rows) -> Rows:
    turned = outlines.copy()
    for vector in (_POSTURE, _LOPSIDEDNESS):
        turned[:, vector] = outlines[:, vector] @ rotation.T
    matrices = rotation @ outlines[:, _SPREAD].reshape(-1, 3, 3) @ rotation.T
    turned[:, _SPREAD] = matrices.reshape(-1, 9)
    return turned


@cache
def _coarse_rotations() -> list[Rows]:
    vectors = np.array(list(product(np.arange(-4, 5) * np.pi / 4, repeat=3)))
    return [_rotation(each) for each in vectors if np.linalg.norm(each) <= np.pi + 0.2]


def _rotation(vector: Rows) -> Rows:
    """About the vector, by its length in radians (Rodrigues' formula)."""
    angle, (x, y, z) = np.linalg.norm(vector), vector
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) / (angle + 1e-12)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def _angle(rotation: Rows) -> float:
    return float(np.arccos(min(1.0, max(-1.0, (rotation.trace() - 1) / 2))))
