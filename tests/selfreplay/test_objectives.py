"""Each loss against a reference written another way, and the two back ends against each other."""

from dataclasses import replace
from math import prod

import numpy as np
import pytest
import torch
from torch.nn import functional

from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.activity.selfreplay.simclr import QUEUE
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.compute.torch_backend import TorchBackend, TorchCpuBackend
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.tasks import TaskRunner
from tests.selfreplay.small import OBJECTIVES, rhythms, small_recipe, some_windows, untrained

NUMPY = NumpyBackend()


def prepared(recipe, count=6, **options):
    """With every weight random, so that a bias or a gain that is left out shows."""
    model, modality, pool = untrained(recipe, **options)
    rng, objective = np.random.default_rng(2), objective_for(modality)
    weights = {
        name: weight + 0.05 * rng.standard_normal(weight.shape, np.float32)
        for name, weight in model.weights.items()
    }
    return objective, weights, objective.batch(some_windows(pool, count), rng)


def tensors(arrays):
    return {name: torch.tensor(array) for name, array in arrays.items()}


def conv1d(frames, weights, name, stride=1):
    kernel = weights[f"{name}.kernel"].permute(2, 1, 0)
    return functional.conv1d(frames, kernel, weights[f"{name}.bias"], stride)


def small_encoder(weights, inputs):
    first = conv1d(torch.tensor(inputs).permute(1, 2, 0), weights, "encoder.0", 2).relu()
    return conv1d(first, weights, "encoder.1").relu()


@pytest.mark.parametrize(
    ("recipe", "channels"),
    [
        *((small_recipe(name), 3) for name in OBJECTIVES),
        (read_recipe("imu"), 6),
        (read_recipe("emg_envelope"), 5),
    ],
    ids=[*OBJECTIVES, "imu", "emg_envelope"],
)
def test_the_back_ends_agree(recipe, channels):
    objective, weights, batch = prepared(recipe, recordings=[rhythms(0, channels=channels)])
    native = TorchBackend(torch.device("cpu"))
    ours = NUMPY.value_and_gradient(lambda w: objective.loss(NUMPY, w, batch, None), weights)
    theirs = native.value_and_gradient(
        lambda w: objective.loss(native, w, tensors(batch), None), tensors(weights)
    )
    assert ours[0] == pytest.approx(float(theirs[0]), rel=1e-4)
    for name, gradient in theirs[1].items():
        assert gradient.any()
        np.testing.assert_allclose(
            ours[1][name], gradient, atol=1e-3 * float(gradient.abs().max()) + 1e-6
        )


@pytest.mark.parametrize(
    ("name", "count"), [("paper", 148_594), ("paper-multitask", 287_184), ("paper-cpc", 2_159_840)]
)
def test_the_published_networks_have_the_published_sizes(name, count):
    recipe = read_recipe(name)
    if name == "paper":
        recipe = recipe.model_copy(update={"objective": read_recipe("simclr").objective})
    model, _, _ = untrained(recipe)
    assert sum(prod(weight.shape) for weight in model.weights.values()) == count


def test_a_meta_task_matches_the_published_loop_in_torch_nn(tool):
    """Full-size network, loss, inner loop, first-order gradient and the queue's ascent."""
    published, paper = tool("published_selfreplay"), read_recipe("paper")
    network = paper.network.model_copy(update={"dropout": 0})
    replay = paper.replay.model_copy(update={"steps": 2, "learning_rate": 0.01})
    objective = paper.objective.model_copy(update={"queue_size": 32})
    changes = {"network": network, "replay": replay, "objective": objective, "window_rows": 64}
    model, modality, pool = untrained(paper.model_copy(update=changes))
    stage, rng = paper.stages[0].model_copy(update={"windows": 6}), np.random.default_rng(0)
    runner = TaskRunner(pool, modality, objective_for(modality), TorchCpuBackend(), stage)
    task, weights = runner.draw(0, rng), tensors(model.weights)
    task = replace(task, support=list(task.support))
    _, ours = runner.gradients(weights, task, rng)

    def as_published(name, array):
        return array if name == QUEUE else array.permute(*reversed(range(array.ndim)))

    reference = published.network().eval()
    for parameter, (name, weight) in zip(reference.parameters(), weights.items(), strict=False):
        parameter.data = as_published(name, weight).clone()
    views = [
        torch.tensor(each["inputs"]).permute(1, 2, 0) for each in (task.support[0], task.query)
    ]
    theirs = published.meta_gradients(reference, [views], weights[QUEUE], 2, 0.01)
    for name, expected in zip(weights, theirs, strict=True):
        error = as_published(name, ours[name]) - expected
        assert error.norm() < 0.01 * expected.norm(), name


def test_darling_contrasts_within_each_domain(tool):
    recipe = small_recipe(stages=[{"contrast": "within_domain", "windows": 12}])
    model, modality, pool = untrained(recipe)
    simclr, backend, rng = objective_for(modality), TorchCpuBackend(), np.random.default_rng(0)
    runner = TaskRunner(pool, modality, simclr, backend, recipe.stages[0])
    task, weights = runner.draw(2, rng), tensors(model.weights)
    projections = simclr.project(backend, weights, torch.tensor(task.query["inputs"]), None)
    groups = np.unique(task.query["unpaired"] == 0, axis=0)
    assert len(groups) == 3
    loss = tool("published_selfreplay").contrastive_loss
    expected = sum(loss(projections[np.tile(each, 2)], None) * each.mean() for each in groups)
    assert float(runner.gradients(weights, task, rng)[0]) == pytest.approx(
        float(expected), rel=1e-4
    )


def test_multitask_is_the_mean_of_its_heads_cross_entropies():
    objective, arrays, batch = prepared(small_recipe("multitask"))
    weights = tensors(arrays)
    features, losses = small_encoder(weights, batch["inputs"]).amax(dim=2), []
    for head, answers in enumerate(batch["answers"]):
        hidden = features @ weights["heads.0.matrix"][head] + weights["heads.0.bias"][head]
        scores = hidden.relu() @ weights["heads.1.matrix"][head] + weights["heads.1.bias"][head]
        losses.append(functional.cross_entropy(scores, torch.tensor(answers.argmax(axis=1))))
    assert objective.loss(NUMPY, arrays, batch, None) == pytest.approx(np.mean(losses), rel=1e-4)


def test_cpc_matches_a_loop_over_every_prediction():
    objective, arrays, batch = prepared(small_recipe("cpc"), count=3)
    weights = tensors(arrays)
    context = frames = small_encoder(weights, batch["inputs"])
    for index, taps in enumerate([2, 3]):
        name = f"context.{index}"
        mixed = conv1d(functional.pad(context, (taps - 1, 0)), weights, name)
        normalised = functional.group_norm(
            mixed, 1, weights[f"{name}.gain"], weights[f"{name}.shift"]
        )
        context = (context + normalised.relu()) * 0.5**0.5
    losses = []
    for target, *rivals in batch["candidates"]:
        assert target not in rivals
        candidates = torch.stack([frames[each % 3, :, each // 3] for each in (target, *rivals)])
        for index, matrix in enumerate(weights["predictor.matrix"]):
            if (now := target // 3 - 2 - index) >= 0:
                predicted = context[target % 3, :, now] @ matrix + weights["predictor.bias"]
                losses.append(-(candidates @ predicted).log_softmax(0)[0])
    assert len(losses) == 3 * (10 + 9 + 8)
    assert objective.loss(NUMPY, arrays, batch, None) == pytest.approx(np.mean(losses), rel=1e-4)
