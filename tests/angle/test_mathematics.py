"""The networks, the loss and the windows, each against an independent reference."""

import numpy as np
import pytest
import scipy.signal
import torch

from edgeadapt.angle.dense.range_prior import describe, descriptor_size
from edgeadapt.angle.discrepancy import lstm
from edgeadapt.angle.discrepancy.adaptation import affine, discrepancy
from edgeadapt.angle.method import network_for
from edgeadapt.angle.movement import Motion
from edgeadapt.angle.windows import cut_windows, tap_weights
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.compute.torch_backend import TorchCpuBackend
from edgeadapt.training.angle.recipe import read_recipe

PAPER, DEFAULT = read_recipe("paper"), read_recipe("default")


def test_the_lstm_is_torchs():
    torch.manual_seed(0)
    reference, inputs = torch.nn.LSTM(5, 7).requires_grad_(False), torch.randn(6, 3, 5)

    def converted(weight):
        admit, keep, candidate, show = weight.chunk(4)
        return torch.cat([admit / 2, keep / 2, show / 2, candidate]).numpy()

    weights = {
        "lstm.weight": converted(reference.weight_ih_l0),
        "lstm.recurrent": converted(reference.weight_hh_l0),
        "lstm.bias": converted(reference.bias_ih_l0 + reference.bias_hh_l0)[:, None],
    }
    states, cell = lstm.lstm(np, weights, "lstm", inputs.numpy().transpose(0, 2, 1))
    outputs, (_, final_cell) = reference(inputs)
    np.testing.assert_allclose(np.stack(states).transpose(0, 2, 1), outputs, atol=1e-6)
    np.testing.assert_allclose(cell.T, final_cell[0], atol=1e-6)


def test_the_paper_recipe_has_the_published_size():
    parameters = sum(np.prod(shape) for shape in network_for(PAPER).shapes(2).values())
    assert round(parameters / 1e6, 2) in (1.64, 1.65, 1.66)


@pytest.mark.parametrize(("regressors", "windows"), [(2, 9), (4, 20), (10, 40)])
@pytest.mark.parametrize("loss", ["sequence", "naive"])
def test_the_discrepancy_follows_the_papers_equations(regressors, windows, loss):
    angles = np.random.default_rng(0).random((regressors, windows))
    lags = list(range(regressors))[::-1]
    moments = range(windows - regressors + 1)
    by_regressor = [[angles[k, t + lags[k]] for t in moments] for k in range(regressors)]
    shapes = [[(a - min(k)) / (max(k) - min(k) + 0.01) for a in k] for k in by_regressor]
    expected = {
        "naive": np.var(by_regressor, axis=0).mean(),
        "sequence": 0.3 * np.var(np.mean(by_regressor, axis=1)) + 0.7 * np.var(shapes, 0).mean(),
    }
    adaptation = PAPER.adaptation.model_copy(update={"loss": loss, "alpha": 0.3})
    assert discrepancy(NumpyBackend(), adaptation, angles, lags) == pytest.approx(expected[loss])


@pytest.mark.parametrize(("recipe", "inputs"), [(DEFAULT, 3), (PAPER, 2)])
def test_both_back_ends_give_the_same_loss_and_gradients(recipe, inputs):
    rng, design, taps = np.random.default_rng(0), recipe.network, len(recipe.network.taps_s)
    shapes = network_for(recipe).shapes(2)
    given = {name: rng.normal(0, shape[-1] ** -0.5, shape) for name, shape in shapes.items()} | {
        "windows": rng.random((taps, inputs, 24)),
        "present": np.ones((inputs, 24)),
        "context": rng.normal(0, 0.1, (design.input_width + design.head_width, 1)),
        "affine": rng.normal(0, 0.1, (2, inputs, 1)),
    }

    def loss_and_gradient(backend):
        arrays = {name: backend.asarray(each.astype(np.float32)) for name, each in given.items()}

        def loss(tuned):
            inputs = affine(arrays["windows"], tuned["affine"][0], tuned["affine"][1])
            rest = arrays["present"], arrays["context"]
            angles = network_for(recipe).regress(backend.xp, arrays, inputs, *rest)[:-1]
            return discrepancy(backend, PAPER.adaptation, angles, range(taps)[::-1])

        value, gradients = backend.value_and_gradient(loss, {"affine": arrays["affine"]})
        return float(value), np.asarray(gradients["affine"])

    ours, theirs = loss_and_gradient(NumpyBackend()), loss_and_gradient(TorchCpuBackend())
    assert ours[0] == pytest.approx(theirs[0], rel=1e-4)
    assert np.abs(theirs[1]).min() > 1e-6
    np.testing.assert_allclose(ours[1], theirs[1], rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("channels", [1, 2, 6])
def test_training_describes_a_batch_as_the_device_describes_each_wearing(channels):
    rng = np.random.default_rng(0)
    level = rng.random((4, 90, 1)) * rng.normal(0, 50, (4, 1, channels))
    parts = np.stack([level, level, level]) + rng.normal(size=(3, 4, 90, channels))
    usable = (rng.random((4, channels)) < 0.7) | (np.arange(channels) == 0)
    together = describe(Motion(*parts), usable, 90)
    assert together.descriptor.shape == (4, descriptor_size(channels))
    for wearing in range(4):
        alone = describe(Motion(*parts[:, wearing]), usable[wearing], 90)
        np.testing.assert_allclose(together.descriptor[wearing], alone.descriptor, atol=1e-9)
        assert together.order[wearing].tolist() == [alone.spans.argmax(), *range(channels)]


def test_the_papers_filter_is_a_third_order_butterworth():
    readings = 50 * np.sin(np.arange(200) / 9) + np.random.default_rng(0).normal(0, 3, 200)
    expected = scipy.signal.lfilter(*scipy.signal.butter(3, 3, fs=50), readings)
    windows = cut_windows(readings[:, None], np.arange(60, 200), tap_weights(PAPER.network, 50))
    np.testing.assert_allclose(windows[-1, 0], expected[60:], atol=0.5)
    np.testing.assert_allclose(windows[0, 0], expected[51:-9], atol=0.5)


@pytest.mark.parametrize("rate_hz", [25, 30, 50, 104, 200])
def test_taps_look_the_same_time_back_at_every_rate(rate_hz):
    time_s = np.arange(2 * rate_hz)[:, None] / rate_hz
    window = cut_windows(time_s, np.array([rate_hz]), tap_weights(DEFAULT.network, rate_hz))
    np.testing.assert_allclose(1 - window[:, 0, 0], DEFAULT.network.taps_s, atol=0.005)
