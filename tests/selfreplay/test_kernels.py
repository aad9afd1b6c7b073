"""The NumPy convolutions, through both back ends that use them, against PyTorch's own."""

import numpy as np
import pytest
import torch

from edgeadapt.compute.backend import Dropout
from edgeadapt.compute.correlation import Tiled, cheapest_method
from edgeadapt.compute.memory import available_bytes
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.compute.torch_backend import TorchBackend, TorchCpuBackend

NATIVE = TorchBackend(torch.device("cpu"))
# Rows, windows, inputs, taps, outputs, stride; and whether spectra are the cheaper method.
SHAPES = [
    ((40, 5, 3, 7, 6, 1), False),
    ((41, 3, 4, 6, 5, 3), False),
    ((5, 1, 2, 5, 3, 2), False),
    ((700, 2, 2, 2, 3, 1), False),
    ((90, 70, 40, 5, 9, 2), False),
    ((101, 40, 32, 16, 48, 1), True),
]


def random_inputs(rows, windows, inputs, taps, outputs):
    rng = np.random.default_rng(rows)
    shapes = {"frames": (rows, windows, inputs), "kernel": (taps, inputs, outputs), "bias": outputs}
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def value_and_gradients(backend, layer, arrays, *options):
    def loss(weights):
        output = getattr(backend, layer)(*weights.values(), *options)
        return backend.xp.sum(output * backend.asarray(tilts(tuple(output.shape))))

    placed = {name: backend.asarray(array) for name, array in arrays.items()}
    output = getattr(backend, layer)(*placed.values(), *options)
    return [
        np.asarray(output),
        *map(np.asarray, backend.value_and_gradient(loss, placed)[1].values()),
    ]


def tilts(shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize("backend", [NumpyBackend(), TorchCpuBackend()], ids=["numpy", "torch"])
@pytest.mark.parametrize("layer", ["convolve", "convolve_relu", "convolve_relu_max"])
@pytest.mark.parametrize(("shape", "tiled"), SHAPES)
def test_values_and_gradients_are_pytorchs(backend, layer, shape, tiled):
    arrays, stride = random_inputs(*shape[:5]), shape[5]
    assert isinstance(cheapest_method(arrays["frames"], arrays["kernel"], stride), Tiled) == tiled
    options = () if layer == "convolve" else (stride, None)
    expected = value_and_gradients(NATIVE, layer, arrays, *options)
    for ours, theirs in zip(
        value_and_gradients(backend, layer, arrays, *options), expected, strict=True
    ):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


@pytest.mark.parametrize("backend", [NumpyBackend(), NATIVE], ids=["numpy", "native"])
def test_dropout_zeroes_its_share_and_keeps_the_mean(backend):
    ones = [backend.asarray(np.ones(shape, np.float32)) for shape in ((100, 50, 1), (1, 1, 20), 20)]
    output = np.asarray(backend.convolve_relu(*ones, 1, Dropout(0.2, np.random.default_rng(0))))
    assert np.mean(output == 0) == pytest.approx(0.2, abs=0.01)
    assert output.mean() == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("layer", ["convolve_relu", "convolve_relu_max"])
def test_gradients_follow_the_same_dropout(layer):
    """The output is linear in kernel and bias together, so their gradients must add up to it."""
    backend, arrays = NumpyBackend(), random_inputs(30, 4, 3, 5, 6)
    dropout = Dropout(0.3, np.random.default_rng(0))
    value, gradients = backend.value_and_gradient(
        lambda weights: backend.xp.sum(getattr(backend, layer)(*weights.values(), 1, dropout)),
        arrays,
    )
    along = {name: np.sum(gradients[name] * arrays[name]) for name in arrays}
    assert along["kernel"] + along["bias"] == pytest.approx(value, rel=1e-4)
    assert along["frames"] == pytest.approx(along["kernel"], rel=1e-4)


def test_a_services_memory_limit_counts(tmp_path):
    (tmp_path / "cgroup").write_text("0::/edgeadapt.service\n")
    limit = tmp_path / "edgeadapt.service" / "memory.max"
    limit.parent.mkdir()
    limit.write_text("1000000\n")
    assert available_bytes(tmp_path / "cgroup", tmp_path) == 0
    limit.write_text("max\n")
    assert available_bytes(tmp_path / "cgroup", tmp_path) > 1e6
