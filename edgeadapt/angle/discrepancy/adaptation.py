"""Algorithm 1: tune the affine layer, in front of the frozen network, without labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.method import Bends, Fit
from edgeadapt.angle.network import Pretrained
from edgeadapt.angle.settings import AdaptationSettings
from edgeadapt.angle.windows import cut_windows
from edgeadapt.compute.adam import Adam
from edgeadapt.compute.backend import Array, Arrays, Backend, Floats
from edgeadapt.compute.cancellation import stop_if_cancelled
from edgeadapt.compute.numpy_backend import NumpyBackend

_EPSILON = 0.01
_MAX_WINDOWS_PER_S = 50.0
_BACKEND: Backend = NumpyBackend()


def affine(inputs: Array, scale: Array, bias: Array) -> Array:
    """Equation 2, from a start of zeros. A bias of one is half a span: pi in the paper's phase."""
    return inputs * (1 + scale) + bias * 0.5


def discrepancy(
    backend: Backend, adaptation: AdaptationSettings, angles: Array, lags: Sequence[int]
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


@dataclass(frozen=True, slots=True)
class WindowBatch:
    """Consecutive windows."""

    rows: NDArray[np.intp]
    inputs: Floats
    present: Floats
    lags: list[int]
    """How many windows back each regressor looks."""


Loss = Callable[[Array, WindowBatch], Array]
"""Of the regressors' outputs for a batch."""


def adapt(method: Pretrained, adaptation: AdaptationSettings, fit: Fit, bends: Bends) -> Fit | None:
    """None if the evidence does not support a change."""
    batches = cut_batches(method, adaptation, fit, bends)

    def loss(angles: Array, batch: WindowBatch) -> Array:
        return discrepancy(_BACKEND, adaptation, angles, batch.lags)

    if not adaptation.epochs or not batches:
        return None
    if adaptation.min_improvement is None:
        return tune_affine(method, adaptation, fit, batches, loss)
    *fitted, kept_aside = batches
    if not fitted:
        return None
    tuned = tune_affine(method, adaptation, fit, fitted, loss)
    windows = cut_windows(bends.readings, kept_aside.rows, method.tap_weights)
    before, after = (
        loss(method.regress(each, *each.scale(windows))[:-1], kept_aside) for each in (fit, tuned)
    )
    return tuned if after < before * (1 - adaptation.min_improvement) else None


def cut_batches(
    method: Pretrained, adaptation: AdaptationSettings, fit: Fit, bends: Bends
) -> list[WindowBatch]:
    """The batches with the most movement, up to the recipe's limit, in order of time."""
    stride = max(1, int(method.rate_hz / _MAX_WINDOWS_PER_S))
    lags = [round(lag_s * method.rate_hz / stride) for lag_s in method.taps_s]
    rows = np.arange(0, len(bends.readings), stride)
    size = min(adaptation.batch_windows, len(rows))
    if size < 2 * max(lags):
        return []
    stretches = rows[: len(rows) // size * size].reshape(-1, size)
    liveliest = np.argsort(-bends.moving[stretches].sum(axis=1), kind="stable")
    return [
        WindowBatch(rows, *fit.scale(cut_windows(bends.readings, rows, method.tap_weights)), lags)
        for rows in stretches[np.sort(liveliest[: adaptation.max_batches])]
    ]


def tune_affine(
    method: Pretrained,
    adaptation: AdaptationSettings,
    fit: Fit,
    batches: Sequence[WindowBatch],
    loss: Loss,
) -> Fit:
    adam = Adam(adaptation.learning_rate, adaptation.weight_decay)
    layer: Arrays = {"affine": np.zeros((2, len(fit.gain), 1), np.float32)}
    for batch in list(batches) * adaptation.epochs:
        stop_if_cancelled()

        def batch_loss(tuned: Arrays, batch: WindowBatch = batch) -> Array:
            scale, bias = tuned["affine"][0][fit.order], tuned["affine"][1][fit.order]
            inputs = affine(batch.inputs, scale, bias)
            outputs = method.network.regress(
                _BACKEND.xp, method.weights, inputs, batch.present, fit.context
            )
            return loss(outputs[:-1], batch)

        _, gradient = _BACKEND.value_and_gradient(batch_loss, layer)
        layer = adam.step(layer, gradient)
    scale, bias = layer["affine"][..., 0].astype(np.float64)
    gain = affine(fit.gain, scale, 0.0)
    shift = np.where(fit.usable, affine(0.0, scale, bias) / gain, 0)
    return replace(fit, gain=gain, offset=fit.offset - shift)
