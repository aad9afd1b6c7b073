"""The few-shot heads. Each is a dict of arrays, fitted to (windows, classes) memberships."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.distances import softmax, squared_distances
from edgeadapt.tracking.samples import Rows

Head = Mapping[str, NDArray[Any]]

# The share of the covariance that is replaced by the identity.
_SHRINKAGE = 0.65
# Keeps a feature that happened not to vary within a class from counting for everything.
_BETWEEN_CLASS_SHARE = 0.15
_RIDGE = 0.05
# Regression gives scores from 0 to 1. This turns them into log probabilities.
_SHARPNESS = 7.0

_PAPER_EPOCHS, _PAPER_BATCH, _PAPER_LEARNING_RATE = 20, 4, 0.005


def fit_discriminant(features: Rows, memberships: Rows, emphasis: Rows | float = 1.0) -> Head:
    """Kernel ridge regression, in the space where shrinkage LDA makes the classes round.

    Unlike LDA itself, it lets one class be done in several ways.
    """
    centre, totals = features.mean(axis=0), memberships.sum(axis=0)[:, None]
    residuals = features - memberships @ (memberships.T @ features / totals)
    variances = residuals.var(axis=0) + _BETWEEN_CLASS_SHARE * features.var(axis=0)
    scales = np.sqrt(variances) + 1e-4
    residuals /= scales
    whitening = _whitening(residuals)
    whitening *= emphasis
    whitening /= scales[:, None]
    support = (features - centre) @ whitening
    squares = squared_distances(support, support)
    reach = np.sqrt(squares.mean()) + 1e-9
    kernel = _kernel_in_place(squares, reach)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    return {
        "centre": centre,
        "whitening": (whitening / reach).astype(np.float32),
        "support": (support / reach).astype(np.float32),
        "duals": np.linalg.solve(kernel, memberships - 1 / memberships.shape[1]),
    }


def fit_linear(features: Rows, memberships: Rows) -> Head:
    """The paper's head: one dense layer, trained by Adam on unscaled features."""
    rng, (count, width) = np.random.default_rng(0), features.shape
    inputs = np.column_stack([features, np.ones(count)])
    weights = rng.uniform(-1, 1, (width + 1, memberships.shape[1])) / np.sqrt(width)
    size = _PAPER_BATCH if count > memberships.shape[1] + _PAPER_BATCH else 1
    orders = [rng.permutation(count)[: count - count % size] for _ in range(_PAPER_EPOCHS)]
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step, batch in enumerate(np.concatenate(orders).reshape(-1, size), start=1):
        errors = softmax(inputs[batch] @ weights) - memberships[batch]
        gradient = inputs[batch].T @ errors / size
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        weights -= _PAPER_LEARNING_RATE * mean / (1 - 0.9**step) / spread
    return {"weights": weights[:-1], "bias": weights[-1]}


def class_scores(head: Head, features: Rows) -> Rows:
    """Log probabilities, but for a constant in each row."""
    if "weights" in head:
        return features @ head["weights"] + head["bias"]
    whitened: NDArray[Any] = (features - head["centre"]).astype(np.float32) @ head["whitening"]
    kernel = _kernel_in_place(squared_distances(whitened, head["support"]))
    return _SHARPNESS * (kernel @ head["duals"])


def _kernel_in_place(squares: Rows, reach: float = 1.0) -> Rows:
    """The Laplacian kernel, from squared distances."""
    distances = np.sqrt(squares, out=squares)
    distances *= -1 / reach
    return np.exp(distances, out=distances)


def _whitening(residuals: Rows) -> Rows:
    """The symmetric inverse root of the shrunk covariance, which keeps each feature in place."""
    count, width = residuals.shape
    if count < width:
        variances, columns = np.linalg.eigh(residuals @ residuals.T / count)
        variances = np.maximum(variances, 1e-9)
        directions = columns.T @ residuals / np.sqrt(count * variances)[:, None]
    else:
        variances, columns = np.linalg.eigh(residuals.T @ residuals / count)
        directions = columns.T
    excess = ((1 - _SHRINKAGE) * variances + _SHRINKAGE) ** -0.5 - _SHRINKAGE**-0.5
    whitening = directions.T * excess @ directions
    whitening[np.diag_indices(width)] += _SHRINKAGE**-0.5
    return whitening
