"""Finding, without labels, the rotation between two wearings of an accelerometer.

It works on inertial signatures: two vectors and a matrix that turn with the sensor, then the
movement's vigour and spectrum, which do not.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.matching import mismatch
from edgeadapt.activity.windows import nearest_distances, squared_distances
from edgeadapt.tracking.samples import Rows

_VIGOUR = 15
_POSTURE, _LOPSIDEDNESS, _SPREAD = slice(0, 3), slice(3, 6), slice(6, _VIGOUR)

_LEAST_MOVING_SHARE = 0.15
# People sit or lie differently each time, so still postures only settle close calls.
_STILL_WEIGHT = 0.2
_COST_OF_A_RADIAN = 0.05
_LEVELLING_MUST_LEAVE = 0.8
_SEARCH_MUST_LEAVE = 0.93
_SEARCHED_WINDOWS = 150
_REFINED_STARTS = 4
_REFINING_STEPS_RAD = (0.25, 0.25, 0.12, 0.12, 0.06, 0.06, 0.03)


def rotation_matrices(vectors_rad: Rows) -> Rows:
    """(..., 3) to (..., 3, 3): about each vector, by its length (Rodrigues' formula)."""
    angles_rad = np.linalg.norm(vectors_rad, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors_rad[..., None, :]) / (angles_rad + 1e-12)
    return np.eye(3) + np.sin(angles_rad) * cross + (1 - np.cos(angles_rad)) * cross @ cross


def angle_rad(rotation: Rows) -> float:
    return float(np.arccos(min(1.0, max(-1.0, (rotation.trace() - 1) / 2))))


def rotated(windows: NDArray[Any], matrices: NDArray[Any]) -> NDArray[Any]:
    """Every triple, as a row, times one matrix or times its window's own."""
    triples = windows.reshape(len(windows), -1, 3)
    return (triples @ matrices.astype(windows.dtype)).reshape(windows.shape)


def find_rotation(
    centres: Rows, signatures: Rows, moving_above: float, unknown_beyond: float
) -> Rows | None:
    """Each of two corrections is kept only if it clearly helps.

    One activity shows where gravity points. The turn about gravity takes several, or it would
    pass walking off as climbing stairs. Still postures alone show nothing, and give None.
    """
    signatures = signatures[:: len(signatures) // _SEARCHED_WINDOWS + 1]
    is_taught_moving, is_moving = (
        each[:, _VIGOUR] > moving_above for each in (centres, signatures)
    )
    taught, shown = centres[is_taught_moving], signatures[is_moving]
    if is_moving.mean() < _LEAST_MOVING_SHARE or not len(taught):
        return None

    def distance(rotation: Rows) -> float:
        return float(nearest_distances(shown, _rotated(taught, rotation)).mean())

    def cost(rotation: Rows) -> float:
        turned = _rotated(centres, rotation)
        total = mismatch(turned[is_taught_moving], shown)
        if not (is_taught_moving.all() or is_moving.all()):
            total += _STILL_WEIGHT * mismatch(turned[~is_taught_moving], signatures[~is_moving])
        return total * (1 + _COST_OF_A_RADIAN * angle_rad(rotation))

    rotation, levelling, searched = np.eye(3), _levelling(taught, shown), _search(cost)
    if distance(levelling) < _LEVELLING_MUST_LEAVE * distance(rotation):
        rotation = levelling
    if cost(searched) < _SEARCH_MUST_LEAVE * cost(rotation):
        rotation = searched
    return rotation if distance(rotation) < unknown_beyond else None


def _levelling(taught: Rows, shown: Rows) -> Rows:
    """The smallest rotation that lines gravity up, pairing windows with classes by rhythm."""
    likest = squared_distances(shown[:, _VIGOUR:], taught[:, _VIGOUR:]).argmin(axis=1)
    before, after = taught[likest, _POSTURE].mean(axis=0), shown[:, _POSTURE].mean(axis=0)
    axis = np.cross(before, after)
    sine = np.linalg.norm(axis) + 1e-12
    return rotation_matrices(axis / sine * np.arctan2(sine, before @ after))


def _search(cost: Callable[[Rows], float]) -> Rows:
    """Tries rotations all over the sphere, then walks downhill from the best few."""

    def refined(rotation: Rows) -> Rows:
        for step_rad in _REFINING_STEPS_RAD:
            nudges = rotation_matrices(step_rad * np.vstack([np.eye(3), -np.eye(3)]))
            rotation = min([rotation, *(nudges @ rotation)], key=cost)
        return rotation

    return min(map(refined, sorted(_coarse_rotations(), key=cost)[:_REFINED_STARTS]), key=cost)


def _rotated(signatures: Rows, rotation: Rows) -> Rows:
    turned = signatures.copy()
    for vector in (_POSTURE, _LOPSIDEDNESS):
        turned[:, vector] = signatures[:, vector] @ rotation.T
    matrices = rotation @ signatures[:, _SPREAD].reshape(-1, 3, 3) @ rotation.T
    turned[:, _SPREAD] = matrices.reshape(-1, 9)
    return turned


def _coarse_rotations() -> Rows:
    vectors_rad = np.array(list(product(np.arange(-4, 5) * np.pi / 4, repeat=3)))
    return rotation_matrices(vectors_rad[np.linalg.norm(vectors_rad, axis=1) <= np.pi + 0.2])
