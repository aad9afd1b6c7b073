"""The interface of an array back end.

Sequences are time-major, (rows, windows, channels), so that a stretch of time is one block of
memory. A convolution's kernel is (taps, input channels, output channels).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = Any
"""A NumPy array, an `autograd` box round one, or a torch tensor."""
Arrays = Mapping[str, Array]
Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Dropout:
    rate: float
    rng: "np.random.Generator"  # Quoted, or importing this module would load 2 MB of generators.


class Backend(Protocol):
    xp: Any
    """The array namespace."""

    def asarray(self, array: NDArray[Any]) -> Array: ...

    def constant(self, array: Array) -> Array:
        """The same values, with no gradient flowing through them."""

    def convolve(self, frames: Array, kernel: Array, bias: Array) -> Array:
        """Unpadded, at stride 1."""

    def convolve_relu(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array: ...

    def convolve_relu_max(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        """The maximum of `convolve_relu` over time: (windows, output channels)."""

    def value_and_gradient(
        self, loss: Callable[[Arrays], Array], weights: Arrays
    ) -> tuple[Array, Arrays]: ...


def relu(values: Array) -> Array:
    return values * (values > 0)


def log_sum_exp(backend: Backend, scores: Array) -> Array:
    """Over the last axis."""
    xp = backend.xp
    highest = xp.max(backend.constant(scores), axis=-1, keepdims=True)
    return xp.log(xp.sum(xp.exp(scores - highest), axis=-1)) + highest[..., 0]


def unit_length(backend: Backend, vectors: Array) -> Array:
    squares = backend.xp.sum(vectors * vectors, axis=-1, keepdims=True)
    return vectors * (squares + 1e-12) ** -0.5
