"""The device's back end: NumPy, differentiated by `autograd`."""

from collections.abc import Callable, Sequence
from typing import Any

import autograd
import autograd.numpy
import numpy as np
from autograd.extend import defvjp_argnums, primitive
from autograd.tracer import getval
from numpy.typing import NDArray

from edgeadapt.compute import kernels
from edgeadapt.compute.backend import Array, Arrays, Dropout, Floats


class NumpyBackend:
    xp: Any = autograd.numpy

    def asarray(self, array: NDArray[Any]) -> Array:
        return array

    def constant(self, array: Array) -> Array:
        return getval(array)

    def convolve(self, frames: Array, kernel: Array, bias: Array) -> Array:
        return _apply(kernels.convolve, (frames, kernel, bias))

    def convolve_relu(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return _apply(kernels.convolve_relu, (frames, kernel, bias), stride, dropout)

    def convolve_relu_max(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return _apply(kernels.convolve_relu_max, (frames, kernel, bias), stride, dropout)

    def value_and_gradient(
        self, loss: Callable[[Arrays], Array], weights: Arrays
    ) -> tuple[Array, Arrays]:
        value, gradients = autograd.value_and_grad(loss)(dict(weights))
        return value, {name: each.astype(np.float32) for name, each in gradients.items()}


def _apply(layer: Callable[..., Any], inputs: Sequence[Array], *options: Any) -> Array:
    output, pull_back = layer(*(np.asarray(getval(each), np.float32) for each in inputs), *options)
    return _computed_from(*inputs, output=output, pull_back=pull_back)


@primitive  # type: ignore[untyped-decorator]
def _computed_from(*inputs: Array, output: Floats, pull_back: kernels.PullBack) -> Floats:
    """Enters a result that a kernel has already computed into `autograd`'s graph."""
    return output


def _gradient_rule(
    wanted: Sequence[int], output: Floats, inputs: Sequence[Array], keywords: dict[str, Any]
) -> Callable[[Floats], Any]:
    def pull_back(gradient: Floats) -> Any:
        gradients = keywords["pull_back"](np.asarray(gradient, np.float32), 0 in wanted)
        return tuple(gradients[index] for index in wanted)

    return pull_back


defvjp_argnums(_computed_from, _gradient_rule)
