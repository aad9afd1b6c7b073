"""Matching taught classes to unlabelled windows, both given as signatures.

`centres` has one for each class, and `signatures` one for each unlabelled window.
"""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.windows import Mask, quantile, squared_distances
from edgeadapt.tracking.samples import Rows

_CLOSEST_SHARE = 0.02
_ROUNDS = 6
_CENTRE_WEIGHT = 5.0
# From 0, where a class may take any share of the windows, to 1, where all take the same.
_EVENNESS = 0.7
_HOLD_WINDOWS = 40.0
_CHANGE_BEYOND = 3.0


def smoothed(values: Rows) -> Rows:
    """Each row averaged with its neighbours in time, as an activity outlasts a window."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + values + padded[2:]) / 3


def pooled(values: Rows, is_held: Mask) -> Rows:
    """Averages along each unbroken run of held windows, but not across a sudden change in it."""
    even = smoothed(values)
    steps = np.square(even[2:] - even[:-2]).sum(axis=1)
    steps = np.append(steps, steps[-1]) / (_CHANGE_BEYOND * quantile(steps, 0.5) + 1e-12)
    links = np.diag(_HOLD_WINDOWS * np.exp(-steps) * (is_held[1:] & is_held[:-1]), 1)
    links += links.T
    return np.linalg.solve(np.diag(1 + links.sum(axis=1)) - links, values)


def closest_windows(centres: Rows, signatures: Rows) -> NDArray[np.intp]:
    """For each class, the indices of the few windows that are most like it."""
    count = _closest_count(len(signatures))
    return np.argpartition(squared_distances(centres, signatures), count - 1, axis=1)[:, :count]


def mismatch(centres: Rows, signatures: Rows) -> float:
    """Small when every class has windows near it, and every window has a class near it."""
    return float(mismatches(np.sqrt(squared_distances(centres, signatures))))


def mismatches(distances: Rows) -> Rows:
    """The same, from distances of the shape (..., classes, windows)."""
    count = _closest_count(distances.shape[-1])
    coverage = np.partition(distances, count - 1)[..., :count].mean(axis=(-2, -1))
    return coverage + distances.min(axis=-2).mean(axis=-1)


def completeness(centres: Rows, signatures: Rows) -> float:
    """Near 1 if the windows closest to each class lie on it, and as far apart as the classes do.

    It falls towards 0 as classes are missing from the windows.
    """
    found = signatures[closest_windows(centres, signatures)].mean(axis=1)
    spread, found_spread = (
        np.sqrt(squared_distances(each, each)).sum() / (len(each) * (len(each) - 1))
        for each in (centres, found)
    )
    return float((found_spread - np.linalg.norm(found - centres, axis=1).mean()) / (spread + 1e-9))


def shared_out(costs: Rows, softness: float, rounds: int = 20) -> Rows:
    """From (..., classes, windows) costs to memberships, in which no class takes far more or less
    than its share: unbalanced optimal transport, by Sinkhorn's iteration."""
    kernel = np.exp((costs.min(axis=-2, keepdims=True) - costs) / softness)
    lifts, fair = np.ones((*costs.shape[:-1], 1)), costs.shape[-1] / costs.shape[-2]
    for _ in range(rounds):
        lifts = (fair / (kernel @ (1 / (lifts.mT @ kernel)).mT + 1e-9)) ** _EVENNESS
    return lifts * kernel / (lifts.mT @ kernel)


def cluster(centres: Rows, signatures: Rows, softness: float) -> Rows:
    """(windows, classes) memberships. The centres count as a few windows, so none wanders off."""
    moved = centres
    for _ in range(_ROUNDS):
        memberships = shared_out(squared_distances(moved, signatures), softness)
        totals = memberships @ signatures + _CENTRE_WEIGHT * centres
        moved = totals / (memberships.sum(axis=1, keepdims=True) + _CENTRE_WEIGHT)
    return memberships.T


def _closest_count(windows: int) -> int:
    return max(1, int(_CLOSEST_SHARE * windows))
