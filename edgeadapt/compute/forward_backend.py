"""NumPy with no gradients, for inference. One live window is so small that calls are its cost."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.compute import kernels
from edgeadapt.compute.backend import Array, Arrays, Dropout


class ForwardBackend:
    xp: Any = SimpleNamespace(**vars(np) | {"sum": np.add.reduce})  # `np.sum` adds 2 us to it.

    def asarray(self, array: NDArray[Any]) -> Array:
        return array

    def constant(self, array: Array) -> Array:
        return array

    def convolve(self, frames: Array, kernel: Array, bias: Array) -> Array:
        return kernels.convolve(frames, kernel, bias)[0]

    def convolve_relu(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        if len(kernel) == 1 and not dropout:
            return np.maximum(frames[::stride] @ kernel[0] + bias, 0)
        return kernels.convolve_relu(frames, kernel, bias, stride, dropout)[0]

    def convolve_relu_max(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return kernels.convolve_relu_max(frames, kernel, bias, stride, dropout)[0]

    def value_and_gradient(
        self, loss: Callable[[Arrays], Array], weights: Arrays
    ) -> tuple[Array, Arrays]:
        raise NotImplementedError("Use NumpyBackend for gradients.")
