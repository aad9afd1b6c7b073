"""The convolutional encoder, as plain functions of a back end and a dict of weights."""

from edgeadapt.activity.settings import Network
from edgeadapt.compute.backend import Array, Arrays, Backend, Dropout, relu, unit_length

Shapes = dict[str, tuple[int, ...]]


def encoder_shapes(network: Network, input_channels: int) -> Shapes:
    shapes: Shapes = {}
    width = input_channels
    for index, layer in enumerate(network.layers):
        shapes[f"encoder.{index}.kernel"] = (layer.taps, width, layer.width)
        shapes[f"encoder.{index}.bias"] = (layer.width,)
        width = layer.width
    for index, taps in enumerate(network.context_taps):
        shapes[f"context.{index}.kernel"] = (taps, width, width)
        for name in ("bias", "gain", "shift"):
            shapes[f"context.{index}.{name}"] = (width,)
    if network.outputs:
        shapes |= {"output.matrix": (width, network.outputs), "output.bias": (network.outputs,)}
    return shapes


def embed(
    backend: Backend, network: Network, weights: Arrays, inputs: Array, dropout: Dropout | None
) -> Array:
    """From (rows, windows, channels) to (windows, features)."""
    xp, last = backend.xp, len(network.layers) - 1
    if network.pooling == "max":
        frames = encode(backend, network, weights, inputs, dropout, depth=last)
        features = backend.convolve_relu_max(frames, *_layer(network, weights, last), dropout)
    else:
        features = encode(backend, network, weights, inputs, dropout)
    if network.pooling == "mean":
        frames = contextualise(backend, network, weights, features)
        features = xp.sum(frames, axis=0) / len(frames)
    if not network.outputs:
        return features
    outputs = dense(backend, weights, "output", features)
    if network.pooling == "none":
        outputs = xp.reshape(xp.swapaxes(outputs, 0, 1), (inputs.shape[1], -1))
    return unit_length(backend, outputs)


def dense(backend: Backend, weights: Arrays, name: str, inputs: Array) -> Array:
    return backend.xp.matmul(inputs, weights[f"{name}.matrix"]) + weights[f"{name}.bias"]


def encode(
    backend: Backend,
    network: Network,
    weights: Arrays,
    inputs: Array,
    dropout: Dropout | None,
    depth: int | None = None,
) -> Array:
    """The frames that the first `depth` layers give, or all of them."""
    for index in range(len(network.layers))[:depth]:
        inputs = backend.convolve_relu(inputs, *_layer(network, weights, index), dropout)
    return inputs


def contextualise(backend: Backend, network: Network, weights: Arrays, frames: Array) -> Array:
    """wav2vec's context network: causal convolutions, each normalised and added to its input."""
    xp = backend.xp
    for index, taps in enumerate(network.context_taps):
        kernel, bias, gain, shift = (
            weights[f"context.{index}.{name}"] for name in ("kernel", "bias", "gain", "shift")
        )
        mixed = backend.convolve(delayed(backend, frames, taps - 1), kernel, bias)
        centred = mixed - _window_mean(xp, mixed)
        normalised = centred * (_window_mean(xp, centred * centred) + 1e-5) ** -0.5
        frames = (frames + relu(normalised * gain + shift)) * 0.5**0.5
    return frames


def delayed(backend: Backend, frames: Array, rows: int) -> Array:
    """The frames after so many rows of zeros."""
    zeros = backend.xp.zeros_like(backend.constant(frames)[:1])
    return backend.xp.concatenate([*[zeros] * rows, frames], axis=0)


def _layer(network: Network, weights: Arrays, index: int) -> tuple[Array, Array, int]:
    name = f"encoder.{index}"
    return weights[f"{name}.kernel"], weights[f"{name}.bias"], network.layers[index].stride


def _window_mean(xp: Array, frames: Array) -> Array:
    rows, _, channels = frames.shape
    return xp.sum(frames, axis=(0, 2), keepdims=True) / (rows * channels)
