"""Matching taught classes to unlabelled windows, both given as signatures.

`centres` has one for each class, and `signatures` one for each unlabelled window.
"""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.windows import softmax, squared_distances
from edgeadapt.tracking.samples import Rows

_CLOSEST_SHARE = 0.02
_ROUNDS = 4
_CENTRE_WEIGHT = 15.0
_LEAST_FAIR_SHARE = 0.6


def smoothed(values: Rows) -> Rows:
    """Each row averaged with its neighbours in time, as an activity outlasts a window."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + values + padded[2:]) / 3


def closest_windows(centres: Rows, signatures: Rows) -> NDArray[np.intp]:
    """For each class, the indices of the few windows that are most like it."""
    count = _closest_count(signatures)
    return np.argpartition(squared_distances(centres, signatures), count - 1, axis=1)[:, :count]


def mismatch(centres: Rows, signatures: Rows) -> float:
    """Small when every class has windows near it, and every window has a class near it."""
    count, distances = _closest_count(signatures), np.sqrt(squared_distances(centres, signatures))
    coverage = np.partition(distances, count - 1, axis=1)[:, :count].mean()
    return float(coverage + distances.min(axis=0).mean())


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


def cluster(centres: Rows, signatures: Rows, spreads: Rows, log_shares: Rows) -> Rows:
    """Each window's membership of each class, by a Gaussian mixture that starts at the centres.

    The centres count as a few windows, and every class is held to a share of the windows, so that
    none wanders off or starves.
    """
    moved, least_share = centres, _LEAST_FAIR_SHARE / len(centres)
    for _ in range(_ROUNDS):
        scores = log_shares - squared_distances(signatures, moved) / spreads
        lift = np.zeros(len(centres))
        for _ in range(8):
            shares = softmax(scores + lift).mean(axis=0)
            lift = np.maximum(0, lift + np.log(least_share / (shares + 1e-4)))
        memberships = softmax(scores + lift)
        totals = memberships.T @ signatures + _CENTRE_WEIGHT * centres
        moved = totals / (memberships.sum(axis=0) + _CENTRE_WEIGHT)[:, None]
        log_shares = np.log(memberships.mean(axis=0) + 0.02)
    return memberships


def _closest_count(signatures: Rows) -> int:
    return max(1, int(_CLOSEST_SHARE * len(signatures)))
