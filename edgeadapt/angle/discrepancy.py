"""The sequence discrepancy loss: how far the regressors disagree about the same moments."""

from collections.abc import Sequence

from edgeadapt.angle.settings import Adaptation
from edgeadapt.compute.backend import Array, Backend

_EPSILON = 0.01


def discrepancy(
    backend: Backend, adaptation: Adaptation, angles: Array, lags: Sequence[int]
) -> Array:
    """`angles` is (regressors, consecutive windows); each regressor looks `lags` windows back."""
    aligned = _aligned(backend, angles, lags)
    if adaptation.loss == "naive":
        return _spread(backend, aligned)  # Equation 10.
    xp, fixed = backend.xp, backend.constant(aligned)
    lowest, highest = xp.min(fixed, axis=1, keepdims=True), xp.max(fixed, axis=1, keepdims=True)
    mean_term = _spread(backend, xp.mean(aligned, axis=1))  # Equation 6.
    shape_term = _spread(backend, (aligned - lowest) / (highest - lowest + _EPSILON))  # 7.
    return adaptation.alpha * mean_term + (1 - adaptation.alpha) * shape_term  # 8.


def _aligned(backend: Backend, angles: Array, lags: Sequence[int]) -> Array:
    """(regressors, moments): every regressor's estimate of each moment that all of them cover."""
    moments = angles.shape[1] - max(lags)
    return backend.xp.stack([angles[row, lag : lag + moments] for row, lag in enumerate(lags)])


def _spread(backend: Backend, by_regressor: Array) -> Array:
    consensus = backend.xp.mean(backend.constant(by_regressor), axis=0)
    return backend.xp.mean((by_regressor - consensus) ** 2)
