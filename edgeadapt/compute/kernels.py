"""Convolution layers in NumPy. Each returns its output, and a function to pull gradients back."""

from collections.abc import Callable

import numpy as np

from edgeadapt.compute.backend import Dropout, Floats
from edgeadapt.compute.correlation import cheapest_method

Gradients = tuple[Floats | None, Floats, Floats]
"""Of the frames, if wanted; of the kernel; of the bias."""
PullBack = Callable[[Floats, bool], Gradients]


def convolve(frames: Floats, kernel: Floats, bias: Floats) -> tuple[Floats, PullBack]:
    method = cheapest_method(frames, kernel, 1)
    output = np.empty(method.shape, frames.dtype)
    for rows, piece in method.pieces():
        np.add(piece, bias, out=output[rows])

    def pull_back(gradient: Floats, to_frames: bool) -> Gradients:
        return *method.pull_back(gradient.__getitem__, to_frames), _sum_by_channel(gradient)

    return output, pull_back


def convolve_relu(
    frames: Floats, kernel: Floats, bias: Floats, stride: int, dropout: Dropout | None
) -> tuple[Floats, PullBack]:
    gain = _gain(dropout)
    method = cheapest_method(frames, kernel * gain, stride)
    output = np.empty(method.shape, frames.dtype)
    # Spread over the windows, so that NumPy's inner loops are long.
    biases = np.tile(bias * gain, (method.shape[1], 1))
    zeros = np.zeros_like(biases)
    for rows, piece in method.pieces():
        piece += biases
        np.maximum(_dropped(piece, dropout), zeros, out=output[rows])

    def pull_back(gradient: Floats, to_frames: bool) -> Gradients:
        of_bias = np.zeros_like(bias)

        def through_relu(rows: slice) -> Floats:
            piece = np.multiply(gradient[rows], output[rows] > 0, order="C")
            of_bias[:] += _sum_by_channel(piece)
            return piece

        of_frames, of_kernel = method.pull_back(through_relu, to_frames)
        return of_frames, of_kernel * gain, of_bias * gain

    return output, pull_back


def convolve_relu_max(
    frames: Floats, kernel: Floats, bias: Floats, stride: int, dropout: Dropout | None
) -> tuple[Floats, PullBack]:
    """Never holds the whole convolution, and pulls back through the winning rows alone."""
    gain = _gain(dropout)
    method = cheapest_method(frames, kernel * gain, stride)
    peaks = np.zeros(method.shape[1:], frames.dtype)
    peak_rows = np.zeros(peaks.shape, np.intp)
    biases = np.tile(bias * gain, (len(peaks), 1))
    for rows, piece in method.pieces():
        piece += biases
        piece = _dropped(piece, dropout)
        highest = piece.max(axis=0)
        # `argmax` along the first axis would transpose the piece, at several times the cost.
        offsets = np.arange(len(piece), dtype=np.min_scalar_type(len(piece)))[:, None, None]
        winners = ((piece == highest) * offsets).max(axis=0).astype(np.intp)
        peak_rows = np.where(highest > peaks, winners + rows.start, peak_rows)
        np.maximum(peaks, highest, out=peaks)

    def pull_back(gradient: Floats, to_frames: bool) -> Gradients:
        gradient = gradient * (peaks > 0) * gain
        return *_pull_back_rows(frames, kernel, peak_rows * stride, gradient), gradient.sum(axis=0)

    return peaks, pull_back


def _pull_back_rows(
    frames: Floats, kernel: Floats, first_rows: np.ndarray, gradient: Floats
) -> tuple[Floats, Floats]:
    """Gradients when each window and output channel has read one patch, from `first_rows` on."""
    _, windows, channels = frames.shape
    taps, _, outputs = kernel.shape
    vectors = frames.reshape(-1, channels)
    of_vectors = np.zeros(vectors.shape, vectors.dtype)
    patch_rows = first_rows.T[..., None] + np.arange(taps)
    places = (patch_rows * windows + np.arange(windows)[:, None]).reshape(outputs, -1)
    filters = np.ascontiguousarray(kernel.reshape(-1, outputs).T)
    weights = np.ascontiguousarray(gradient.T)
    # Two loops, so that each has one large array to keep in the cache.
    of_filters = [
        weight @ vectors.take(place, axis=0).reshape(windows, -1)
        for place, weight in zip(places, weights, strict=True)
    ]
    for place, weight, own_filter in zip(places, weights, filters, strict=True):
        of_patches = np.dot(weight[:, None], own_filter[None]).reshape(-1, channels)
        of_patches += of_vectors.take(place, axis=0)
        of_vectors[place] = of_patches
    return of_vectors.reshape(frames.shape), np.stack(of_filters, axis=1).reshape(kernel.shape)


def _sum_by_channel(gradient: Floats) -> Floats:
    flat = gradient.reshape(-1, gradient.shape[2])
    return np.ones(len(flat), flat.dtype) @ flat


def _threshold(dropout: Dropout | None) -> int:
    """One random byte decides each unit, which rounds the rate to 1/256."""
    return round(dropout.rate * 256) if dropout else 0


def _gain(dropout: Dropout | None) -> float:
    return 256 / (256 - _threshold(dropout))


def _dropped(piece: Floats, dropout: Dropout | None) -> Floats:
    if dropout:
        draws = dropout.rng.bit_generator.random_raw(piece.size // 8 + 1).view(np.uint8)
        piece *= draws[: piece.size].reshape(piece.shape) >= _threshold(dropout)
    return piece
