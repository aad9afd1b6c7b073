import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.activity.recipe import read_recipe
from tests.activity.made_up import with_settings
from tests.selfreplay.small import OBJECTIVES, small_recipe, some_windows, untrained

ZERO_2W_FREE_BYTES = 230e6


def peak_bytes(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", OBJECTIVES)
def test_replay_lowers_the_loss_and_can_be_restored(name):
    model, modality, pool = untrained(small_recipe(name))
    windows, objective, plain = some_windows(pool, 20), objective_for(modality), Embedder(model)
    replayed = plain.replay(windows, seed=3)
    adapted, batch = replayed.adapted_weights, objective.batch(windows, np.random.default_rng(3))
    before, after = (
        objective.loss(NumpyBackend(), each, batch, None)
        for each in (model.weights, model.weights | adapted)
    )
    assert after < before
    assert not adapted.keys() & objective.head_shapes().keys()
    assert not np.array_equal(replayed.embed(windows), plain.embed(windows))
    for same in (plain.with_adapted(adapted), replayed.replay(windows, seed=3)):
        assert np.array_equal(same.embed(windows), replayed.embed(windows))


def test_a_replay_that_blows_up_leaves_the_model_as_it_was():
    model, _, pool = untrained(small_recipe("cpc", replay={"steps": 20, "learning_rate": 10}))
    assert Embedder(model).replay(1000 * some_windows(pool, 8)).adapted_weights == {}


@pytest.mark.parametrize(
    ("name", "fits"),
    [("imu", True), ("paper", True), ("paper-multitask", True), ("paper-cpc", False)],
)
def test_the_memory_estimate_covers_the_real_peak(monkeypatch, name, fits):
    recipe = read_recipe(name)
    replay = recipe.replay.model_copy(update={"steps": 2})
    model, _, pool = untrained(recipe.model_copy(update={"replay": replay}))
    embedder, windows = Embedder(model), some_windows(pool, 90)
    peak = peak_bytes(lambda: embedder.replay(windows))
    monkeypatch.setattr("edgeadapt.activity.selfreplay.embedder.available_bytes", lambda: 0)
    with pytest.raises(CalibrationRefused, match="MB of memory") as refusal:
        embedder.replay(windows)
    estimate = 2**20 * int(re.search(r"about (\d+) MB", str(refusal.value))[1])
    assert peak < estimate < 1.5 * peak
    assert (estimate < ZERO_2W_FREE_BYTES) == fits


@pytest.mark.parametrize("name", ["imu", "emg", "elbow-activity"])
def test_shipped_models_embed_any_number_of_windows_in_flat_memory(name):
    model = read_model(name)
    settings, embedder = read_activity_settings(model), Embedder(model)
    shape = (2000, settings.window_rows, settings.channel_count)
    windows = np.random.default_rng(0).standard_normal(shape) * settings.input_scale
    windows[0] = 0
    assert peak_bytes(lambda: embedder.embed(windows)) < 8e6
    together = embedder.embed(windows[:300])
    assert together.shape == (300, settings.embedding_width)
    for index in (0, 299):
        np.testing.assert_allclose(
            embedder.embed(windows[index : index + 1])[0], together[index], atol=1e-5
        )


def test_a_model_that_contradicts_itself_is_refused():
    model = read_model("imu")
    for broken in (
        replace(model, weights=dict(list(model.weights.items())[1:])),
        replace(model, weights={name: each[1:] for name, each in model.weights.items()}),
        with_settings(model, channel_count=6),
        with_settings(model, sensor="radar"),
        with_settings(model, window_rows=8),
    ):
        with pytest.raises(EdgeAdaptError, match="not a usable activity model"):
            Embedder(broken)
