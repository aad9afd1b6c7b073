"""Confusion counts, macro F1, and cross-validation of a head on a wearer's examples."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edgeadapt.activity.windowing import Indices, Labelled
from edgeadapt.tracking.samples import Rows

Confusion = NDArray[np.int64]
"""Counts by true class, then by answer. The last column counts `unknown`."""

_FOLDS = 3


def confusion_counts(truths: Indices, answers: Indices, class_count: int) -> Confusion:
    counts = np.zeros((class_count, class_count + 1), np.int64)
    np.add.at(counts, (truths, answers), 1)  # The index of unknown is -1.
    return counts


def macro_f1(counts: Confusion) -> float:
    """Over the classes that occur. An `unknown` is a miss."""
    shown, answered = counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return float(np.mean(2 * counts.diagonal()[shown > 0] / (shown + answered)[shown > 0]))


def cross_validate(
    predict: Callable[[Rows, Rows, Rows], Rows], features: Rows, examples: Labelled
) -> Confusion | None:
    """Holds out a third of each class at a time, along with the windows that overlap it.

    `predict` takes features and their memberships, and scores further features. The result is
    None if some class has too few separate windows.
    """
    labels, class_count = examples.labels, examples.class_count
    folds = np.empty(len(labels), np.intp)
    for label in range(class_count):
        count = int((labels == label).sum())
        folds[labels == label] = np.arange(count) * _FOLDS // count
    overlap = np.abs(examples.starts[:, None] - examples.starts) < examples.windows.shape[1]
    overlap &= labels[:, None] == labels
    answers = np.empty_like(labels)
    for fold in set(folds.tolist()):
        held = folds == fold
        kept = ~overlap[held].any(axis=0)
        if not np.bincount(labels[kept], minlength=class_count).all():
            return None
        memberships = np.eye(class_count)[labels[kept]]
        answers[held] = predict(features[kept], memberships, features[held]).argmax(axis=1)
    return confusion_counts(labels, answers, class_count)
