"""The few-shot heads, and their cross-validation on a wearer's examples.

A head is a dict of arrays, fitted to each window's membership of each class: (windows, classes).
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.windows import Indices, Labelled, distances_to, softmax, squared_distances
from edgeadapt.compute.adam import Adam
from edgeadapt.tracking.samples import Rows

Head = Mapping[str, NDArray[Any]]
Confusion = NDArray[np.int64]
"""Counts by true class, then by answer. The last column counts `unknown`."""

# The share of the covariance that is replaced by the identity.
_SHRINKAGE = 0.65
# Keeps a feature that happened not to vary within a class from counting for everything.
_BETWEEN_CLASS_SHARE = 0.15
_RIDGE = 0.05
# Regression gives scores from 0 to 1. This turns them into log probabilities.
SHARPNESS = 7.0

_FOLDS = 3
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
    del residuals  # These arrays set the daemon's peak memory.
    whitening *= emphasis
    whitening /= scales[:, None]
    support = (features - centre) @ whitening
    squares = squared_distances(support, support)
    reach = np.sqrt(squares.mean()) + 1e-9
    whitening, support = ((each / reach).astype(np.float32) for each in (whitening, support))
    kernel = _kernel_in_place(squares, reach)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    return {
        "centre": centre,
        "whitening": whitening,
        "support": support,
        "duals": np.linalg.solve(kernel, memberships - 1 / memberships.shape[1]),
    }


def fit_linear(features: Rows, memberships: Rows) -> Head:
    """The paper's head: one dense layer, trained by Adam on unscaled features."""
    rng, (count, width) = np.random.default_rng(0), features.shape
    inputs = np.column_stack([features, np.ones(count)])
    weights = rng.uniform(-1, 1, (width + 1, memberships.shape[1])) / np.sqrt(width)
    size = _PAPER_BATCH if count > memberships.shape[1] + _PAPER_BATCH else 1
    orders = [rng.permutation(count)[: count - count % size] for _ in range(_PAPER_EPOCHS)]
    adam = Adam(_PAPER_LEARNING_RATE)
    for batch in np.concatenate(orders).reshape(-1, size):
        errors = softmax(inputs[batch] @ weights) - memberships[batch]
        weights = adam.step({"": weights}, {"": inputs[batch].T @ errors / size})[""]
    return {"weights": weights[:-1], "bias": weights[-1]}


def scorer(head: Head) -> Callable[[Rows], tuple[Rows, Rows]]:
    """From features to log probabilities, but for a constant in each row; and to the distances
    from each example, where the head keeps its examples."""
    if "weights" in head:
        return lambda asked: (asked @ head["weights"] + head["bias"], np.zeros((len(asked), 1)))
    to_support, duals = (
        distances_to(head["support"]),
        (SHARPNESS * head["duals"]).astype(np.float32),
    )

    def score(asked: Rows) -> tuple[Rows, Rows]:
        distances = to_support(whitened(head, asked))
        return np.exp(-distances) @ duals, distances

    return score


def whitened(head: Head, features: Rows) -> Rows:
    """In a discriminant's own space, where its examples are typically 1 apart."""
    return np.subtract(features, head["centre"], dtype=np.float32) @ head["whitening"]


def _kernel_in_place(squares: Rows, reach: float) -> Rows:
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


def confusion_counts(truths: Indices, answers: Indices, class_count: int) -> Confusion:
    counts = np.zeros((class_count, class_count + 1), np.int64)
    np.add.at(counts, (truths, answers), 1)  # The index of unknown is -1.
    return counts


def macro_f1(counts: Confusion) -> float:
    """Over the classes that occur. An `unknown` is a miss."""
    shown, answered = counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return float(np.mean(2 * counts.diagonal()[shown > 0] / (shown + answered)[shown > 0]))


def folds(examples: Labelled) -> list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """The kept and the held-out windows, for a third of each class at a time.

    Windows that overlap a held-out one are not kept. Empty if some class has too few windows.
    """
    labels, class_count = examples.labels, examples.class_count
    numbers = np.empty(len(labels), np.intp)
    for label in range(class_count):
        count = int((labels == label).sum())
        numbers[labels == label] = np.arange(count) * _FOLDS // count
    overlap = np.abs(examples.starts[:, None] - examples.starts) < examples.windows.shape[1]
    overlap &= labels[:, None] == labels
    held_out = [numbers == number for number in set(numbers.tolist())]
    pairs = [(~overlap[held].any(axis=0), held) for held in held_out]
    is_enough = all(np.bincount(labels[kept], minlength=class_count).all() for kept, _ in pairs)
    return pairs if is_enough else []
