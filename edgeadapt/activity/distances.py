"""Distances between two sets of rows, and shares from scores."""

import numpy as np

from edgeadapt.tracking.samples import Rows


def squared_distances(first: Rows, second: Rows) -> Rows:
    """(first, second). Worked in place, since this is a calibration's largest array."""
    squares = (-2 * first) @ second.T
    squares += np.vecdot(first, first)[:, None]
    squares += np.vecdot(second, second)
    return np.maximum(squares, 0, out=squares)


def nearest_distances(asked: Rows, known: Rows) -> Rows:
    return np.sqrt(squared_distances(asked, known).min(axis=1))


def softmax(scores: Rows) -> Rows:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
