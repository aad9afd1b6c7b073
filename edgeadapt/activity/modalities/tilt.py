"""Finding, without labels, the rotation or reflection between two wearings of an accelerometer.

It works on inertial signatures: two vectors and a matrix that turn with the sensor, then the
movement's vigour and spectrum, which do not. A pose is the matrix from the taught axes to the
present ones, and functions here take many poses at once.
"""

from collections.abc import Callable
from functools import cache
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.modalities.matching import mismatches
from edgeadapt.activity.windows import nearest_distances, quantile, squared_distances
from edgeadapt.tracking.samples import Rows

VIGOUR = 15
_POSTURE, _LOPSIDEDNESS, _SPREAD = slice(0, 3), slice(3, 6), slice(6, VIGOUR)

_LEAST_MOVING_SHARE = 0.15
# People sit or lie differently each time, so still postures only settle close calls.
_STILL_WEIGHT = 0.2
_COST_OF_A_RADIAN = 0.05
_COST_OF_A_MIRROR = 0.1
_LEVELLING_MUST_LEAVE = 0.8
_SEARCH_MUST_LEAVE = 0.93
_SEARCHED_WINDOWS = 150
_REFINED_STARTS = 8
_REFINING_STEPS_RAD = (0.25, 0.25, 0.12, 0.12, 0.06, 0.06, 0.03)
_DISTANCES_AT_ONCE = 200_000

_SAME_POSTURE_RAD = np.radians(25)
_WINDOWS_IN_A_POSTURE = 3
_LIKELY_TILT_RAD = np.radians(60)

# A wearing ends if this many moving windows are all far from the classes until those are turned.
_WATCHED_WINDOWS = 6
_FAR, _NEAR = 1.0, 0.8
_TURN_MUST_LEAVE = 0.5


def rotation_matrices(vectors_rad: Rows) -> Rows:
    """(..., 3) to (..., 3, 3): about each vector, by its length (Rodrigues' formula)."""
    angles_rad = np.linalg.norm(vectors_rad, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors_rad[..., None, :]) / (angles_rad + 1e-12)
    return np.eye(3) + np.sin(angles_rad) * cross + (1 - np.cos(angles_rad)) * cross @ cross


def angle_rad(poses: Rows) -> Rows:
    """For a mirror image, the rotation that is left after the nearest plain reflection."""
    traces = np.trace(poses, axis1=-2, axis2=-1)
    return np.arccos(np.clip((traces - np.linalg.det(poses)) / 2, -1, 1))


def rotated(windows: NDArray[Any], matrices: NDArray[Any]) -> NDArray[Any]:
    """Every triple, as a row, times one matrix or times its window's own."""
    triples = windows.reshape(len(windows), -1, 3)
    return (triples @ matrices.astype(windows.dtype)).reshape(windows.shape)


def find_pose(centres: Rows, signatures: Rows, moving_above: float, limit: float) -> Rows | None:
    """Each of two corrections is kept only if it clearly helps. None if too little is shown.

    One moving activity shows where gravity points. The turn about gravity takes several, or it
    would pass walking off as climbing stairs. `limit` is the distance at which nothing matches.
    """
    signatures = signatures[:: len(signatures) // _SEARCHED_WINDOWS + 1]
    is_taught_moving, is_moving = (each[:, VIGOUR] > moving_above for each in (centres, signatures))
    taught, shown = centres[is_taught_moving], signatures[is_moving]
    taught_still, shown_still = centres[~is_taught_moving], signatures[~is_moving]
    if is_moving.mean() < _LEAST_MOVING_SHARE or not len(taught):
        return _from_postures(taught_still[:, _POSTURE], shown_still[:, _POSTURE])

    def distance(pose: Rows) -> float:
        return float(_distances(taught, pose[None], shown).min(axis=1).mean())

    def costs(poses: Rows) -> Rows:
        totals = mismatches(_distances(taught, poses, shown))
        if len(taught_still) and len(shown_still):
            totals += _STILL_WEIGHT * mismatches(_distances(taught_still, poses, shown_still))
        mirrors = _COST_OF_A_MIRROR * (np.linalg.det(poses) < 0)
        return totals * (1 + _COST_OF_A_RADIAN * angle_rad(poses) + mirrors)

    pose, levelling = np.eye(3), _levelling(taught, shown)
    searched = _search(costs, _DISTANCES_AT_ONCE // (len(centres) * len(signatures)) + 1)
    if distance(levelling) < _LEVELLING_MUST_LEAVE * distance(pose):
        pose = levelling
    if costs(searched[None]) < _SEARCH_MUST_LEAVE * costs(pose[None]):
        pose = searched
    # Untaught movement may fill much of the time, so a good match of a part of it will do.
    nearest = _distances(taught, pose[None], shown)[0].min(axis=0)
    return pose if nearest.mean() < limit or quantile(nearest, 0.25) < _NEAR else None


def moves_as_taught(centres: Rows, recent: Rows, moving_above: float) -> bool:
    taught, shown = (each[each[:, VIGOUR] > moving_above] for each in (centres, recent))
    return (
        bool(len(taught) and len(shown)) and quantile(nearest_distances(shown, taught), 0.5) < _FAR
    )


def has_turned(centres: Rows, recent: Rows, moving_above: float) -> bool:
    """Whether the latest movement is of the taught activities, but with gravity elsewhere."""
    taught, shown = (each[each[:, VIGOUR] > moving_above] for each in (centres, recent))
    shown = shown[-_WATCHED_WINDOWS:]
    if not len(taught) or len(shown) < _WATCHED_WINDOWS or recent[-1, VIGOUR] <= moving_above:
        return False
    as_it_is = nearest_distances(shown, taught)
    if as_it_is.min() < _FAR:
        return False

    def costs(poses: Rows) -> Rows:
        return _distances(taught, poses, shown).min(axis=1).mean(axis=1)

    turned = costs(_search(costs, len(_coarse_poses()))[None])[0]
    return bool(turned < min(_NEAR, _TURN_MUST_LEAVE * as_it_is.mean()))


def _from_postures(taught: Rows, shown: Rows) -> Rows | None:
    """From the directions of gravity alone, where the angles between them leave no doubt.

    One posture at another tilt looks just like another posture. Two can always change places, so
    they settle only a modest tilt. Three usually settle any.
    """
    taught, shown = _distinct(taught, 1), _distinct(shown, _WINDOWS_IN_A_POSTURE)
    if not min(2, len(taught)) <= len(shown) or not len(taught):
        return None
    near = np.cos(_SAME_POSTURE_RAD)
    if ((shown @ taught.T).max(axis=1) > near).all():
        return np.eye(3)
    fitting: dict[tuple[int, ...], Rows] = {}
    for pair in permutations(range(len(taught)), 2):
        cosines = shown @ _aligning(taught[list(pair)], shown[:2]) @ taught.T
        matches = tuple(cosines.argmax(axis=1).tolist())
        if (cosines.max(axis=1) > near).all() and len(set(matches)) == len(matches):
            fitting[matches] = _aligning(taught[list(matches)], shown)
    poses = list(fitting.values())
    if len(poses) > 1:
        poses = [pose for pose in poses if angle_rad(pose) < _LIKELY_TILT_RAD]
    return poses[0] if len(poses) == 1 else None


def _distinct(postures: Rows, least_count: int) -> Rows:
    """The directions round which at least so many postures gather, the commonest first."""
    left, found = postures / (np.linalg.norm(postures, axis=1, keepdims=True) + 1e-12), []
    while len(left):
        cosines = left @ left.T
        is_near = cosines > np.cos(_SAME_POSTURE_RAD)
        if is_near[best := is_near.sum(axis=1).argmax()].sum() < least_count:
            break
        total = left[is_near[best]].sum(axis=0)
        found.append(total / np.linalg.norm(total))
        left = left[cosines[best] < np.cos(1.5 * _SAME_POSTURE_RAD)]
    return np.reshape(found, (-1, 3))


def _aligning(before: Rows, after: Rows) -> Rows:
    """The rotation that best takes some directions to others (Kabsch, 1976)."""
    left, _, right = np.linalg.svd(after.T @ before)
    return left * [1, 1, np.linalg.det(left @ right)] @ right


def _levelling(taught: Rows, shown: Rows) -> Rows:
    """The smallest rotation that lines gravity up, pairing windows with classes by rhythm."""
    likest = squared_distances(shown[:, VIGOUR:], taught[:, VIGOUR:]).argmin(axis=1)
    before, after = taught[likest, _POSTURE].mean(axis=0), shown[:, _POSTURE].mean(axis=0)
    axis = np.cross(before, after)
    sine = np.linalg.norm(axis) + 1e-12
    return rotation_matrices(axis / sine * np.arctan2(sine, before @ after))


def _search(costs: Callable[[Rows], Rows], at_once: int) -> Rows:
    """Tries poses all over the sphere, then walks downhill from the best few."""
    poses = _coarse_poses()
    coarse = [costs(poses[start : start + at_once]) for start in range(0, len(poses), at_once)]
    poses = poses[np.argsort(np.concatenate(coarse))[:_REFINED_STARTS]]
    for step_rad in _REFINING_STEPS_RAD:
        nudges = rotation_matrices(step_rad * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]))
        tried = nudges @ poses[:, None]
        best = costs(tried.reshape(-1, 3, 3)).reshape(len(poses), -1).argmin(axis=1)
        poses = tried[np.arange(len(poses)), best]
    return poses[costs(poses).argmin()]


def _distances(centres: Rows, poses: Rows, signatures: Rows) -> Rows:
    """(poses, classes, windows)."""
    turned = np.repeat(centres[None], len(poses), axis=0)
    for vector in (_POSTURE, _LOPSIDEDNESS):
        turned[..., vector] = centres[:, vector] @ poses.mT
    both_sides = np.einsum("pab,pcd->pbdac", poses, poses).reshape(-1, 9, 9)
    turned[..., _SPREAD] = centres[:, _SPREAD] @ both_sides
    squares = squared_distances(turned.reshape(-1, centres.shape[1]), signatures)
    return np.sqrt(squares).reshape(len(poses), len(centres), -1)


@cache
def _coarse_poses() -> Rows:
    vectors_rad = np.array(list(product(np.arange(-4, 5) * np.pi / 4, repeat=3)))
    rotations = rotation_matrices(vectors_rad[np.linalg.norm(vectors_rad, axis=1) <= np.pi + 0.2])
    return np.concatenate([rotations, -rotations])
