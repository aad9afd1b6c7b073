"""The workstation's back ends. Only training imports this module."""

from collections.abc import Callable
from typing import Any

import array_api_compat.torch
import torch
from numpy.typing import NDArray

from edgeadapt.compute import kernels
from edgeadapt.compute.backend import Array, Arrays, Dropout


class TorchBackend:
    """PyTorch's own convolutions, on any device."""

    xp: Any = array_api_compat.torch

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def asarray(self, array: NDArray[Any]) -> Array:
        return torch.as_tensor(array, device=self.device)

    def constant(self, array: Array) -> Array:
        return array.detach()

    def convolve(self, frames: Array, kernel: Array, bias: Array) -> Array:
        return _conv1d(frames, kernel, bias, 1)

    def convolve_relu(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        output = torch.relu(_conv1d(frames, kernel, bias, stride))
        if not dropout:
            return output
        generator = torch.Generator(self.device).manual_seed(int(dropout.rng.integers(2**63)))
        draws = torch.rand(output.shape, generator=generator, device=self.device)
        return output * (draws >= dropout.rate) / (1 - dropout.rate)

    def convolve_relu_max(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return self.convolve_relu(frames, kernel, bias, stride, dropout).amax(dim=0)

    def value_and_gradient(
        self, loss: Callable[[Arrays], Array], weights: Arrays
    ) -> tuple[Array, Arrays]:
        leaves = {name: weight.detach().requires_grad_() for name, weight in weights.items()}
        value = loss(leaves)
        gradients = torch.autograd.grad(value, list(leaves.values()), materialize_grads=True)
        return value.detach(), dict(zip(leaves, gradients, strict=True))


class TorchCpuBackend(TorchBackend):
    """PyTorch round the device's NumPy convolutions, which are faster on a processor."""

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"))

    def convolve(self, frames: Array, kernel: Array, bias: Array) -> Array:
        return _apply(frames, kernel, bias, kernels.convolve, ())

    def convolve_relu(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return _apply(frames, kernel, bias, kernels.convolve_relu, (stride, dropout))

    def convolve_relu_max(
        self, frames: Array, kernel: Array, bias: Array, stride: int, dropout: Dropout | None
    ) -> Array:
        return _apply(frames, kernel, bias, kernels.convolve_relu_max, (stride, dropout))


def _conv1d(frames: Array, kernel: Array, bias: Array, stride: int) -> Array:
    output = torch.conv1d(frames.permute(1, 2, 0), kernel.permute(2, 1, 0), bias, stride)
    return output.permute(2, 0, 1)


class _NumpyLayer(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, frames: Array, kernel: Array, bias: Array, layer: Any, options: Any
    ) -> Array:
        inputs = (each.detach().numpy() for each in (frames, kernel, bias))
        output, context.pull_back = layer(*inputs, *options)
        return torch.from_numpy(output)

    @staticmethod
    def backward(context: Any, *of_outputs: Array) -> tuple[Array, ...]:
        gradients = context.pull_back(of_outputs[0].numpy(), context.needs_input_grad[0])
        return *(None if each is None else torch.from_numpy(each) for each in gradients), None, None


_apply: Callable[..., Array] = _NumpyLayer.apply
