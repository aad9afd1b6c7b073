from dataclasses import replace

import numpy as np
import pytest
import torch

from edgeadapt.activity.selfreplay.embedder import Embedder
from edgeadapt.activity.selfreplay.replay import objective_for
from edgeadapt.compute.torch_backend import TorchBackend, TorchCpuBackend
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.training.activity import pretraining
from edgeadapt.training.activity.pretraining import Pretraining, pretrain
from edgeadapt.training.activity.processes import Processes
from edgeadapt.training.activity.recipe import read_recipe
from edgeadapt.training.activity.tasks import TaskRunner
from tests.selfreplay.small import OBJECTIVES, WEARERS, rhythms, small_recipe, untrained

TWO_STAGES = small_recipe(
    stages=[{"schedule": "cosine"}, {"meta": True, "queue_learning_rate": 0.1}],
    network={"dropout": 0.1},
)


def unlabelled(recording):
    return replace(recording, labels=np.full(len(recording.rows), -1))


def test_domain_tasks_keep_to_a_domain_and_windows_to_a_label():
    """Here a row's value tells its wearer, its label and its place."""
    marked = [
        replace(each, rows=np.c_[np.full(1200, index), each.labels, np.arange(1200)])
        for index, each in enumerate(WEARERS)
    ]
    recipe = small_recipe("cpc", [{"meta": True, "windows": 20}], sensor="pad")
    _, modality, pool = untrained(recipe, marked)
    runner = TaskRunner(
        pool, modality, objective_for(modality), TorchCpuBackend(), recipe.stages[0]
    )
    wearers = []
    for index in range(3):
        task = runner.draw(index, np.random.default_rng(index))
        rows = (
            np.hstack([next(task.support)["inputs"], task.query["inputs"]])
            * modality.settings.input_scale
        )
        assert not np.ptp(rows[..., :2].round(), axis=0).any()
        assert len(np.unique(rows[0].round(), axis=0)) == 40
        wearers.append(len(set(rows[0, :, 0].round())))
    assert wearers == [1, 1, 3]


def test_metassl_replays_on_windows_that_follow_each_other_in_time():
    marked = replace(
        WEARERS[0], rows=np.tile(np.arange(1200.0)[:, None], 3), labels=np.zeros(1200, int)
    )
    replay = {"steps": 4, "learning_rate": 0.01, "neighbours": 2}
    recipe = small_recipe(stages=[{"meta": True, "windows": 50}], sensor="pad", replay=replay)
    _, modality, pool = untrained(recipe, [marked])
    runner = TaskRunner(
        pool, modality, objective_for(modality), TorchCpuBackend(), recipe.stages[0]
    )
    batches = list(runner.draw(0, np.random.default_rng(0)).support)
    starts = np.array([each["inputs"][0, :, 0] for each in batches]) * modality.settings.input_scale
    assert starts.shape == (4, 100)
    assert np.isin((starts[:, 50:] - starts[:, :50]).round(), [32, 64]).mean() > 0.7


def test_a_model_trained_stage_by_stage_is_the_same():
    warm = pretrain(WEARERS, TWO_STAGES.model_copy(update={"stages": TWO_STAGES.stages[:1]}), 0)
    assert pretrain(WEARERS, TWO_STAGES, 0, warm).digest == pretrain(WEARERS, TWO_STAGES, 0).digest


def test_an_episode_takes_its_examples_from_one_moment():
    _, _, pool = untrained(small_recipe())
    indices, classes = pool.draw_episode(30, 1, 0.5, np.random.default_rng(0))
    examples, questions = indices.reshape(2, -1)
    assert set(pool.domains[indices]) == {1}
    for each in range(3):
        assert len(set(pool.labels[indices][np.tile(classes == each, 2)])) == 1
        assert np.ptp(examples[classes == each]) <= 6 < np.ptp(questions[classes == each])


@pytest.mark.parametrize("name", OBJECTIVES)
def test_metassl_learns_each_objective(name):
    losses, recipe = [], small_recipe(name, [{"meta": True, "steps": 30, "domain_tasks": 1}])
    Pretraining(WEARERS, recipe, 0, Processes()).run(lambda progress: losses.append(progress.loss))
    assert np.mean(losses[-8:]) < 0.95 * np.mean(losses[:8])


@pytest.mark.parametrize("prepare", [replace, unlabelled], ids=["labelled", "unlabelled"])
def test_the_default_recipe_helps_a_new_wearer(prepare):
    def separation(model):
        """Between classes over within them, in the embedding of a wearer not trained on."""
        target = rhythms(9, rows_a_class=960)
        embeddings = Embedder(model).embed(target.rows.reshape(30, 96, 3)).reshape(3, 10, -1)
        return embeddings.mean(axis=1).var(axis=0).sum() / embeddings.var(axis=1).sum()

    recipe, sources = read_recipe("imu"), [prepare(each) for each in WEARERS]
    stage = recipe.stages[0].model_copy(update={"steps": 30, "windows": 16})
    recipe = recipe.model_copy(update={"stages": [stage]})
    assert separation(pretrain(sources, recipe, 0)) > 2 * separation(untrained(recipe)[0])


def test_the_gpus_back_end_trains_the_same_model_on_a_processor():
    recipe = small_recipe(
        stages=[{"contrast": "labels"}, {"meta": True, "queue_learning_rate": 0.1}]
    )
    native = Processes(backend=TorchBackend(torch.device("cpu")))
    expected = pretrain(WEARERS, recipe, 0).weights
    for name, weight in Pretraining(WEARERS, recipe, 0, native).run().weights.items():
        np.testing.assert_allclose(weight, expected[name], atol=2e-3)


@pytest.mark.parametrize("recipe", [*map(small_recipe, OBJECTIVES), read_recipe("imu")])
def test_a_task_stays_on_its_device(recipe):
    """PyTorch's data-less `meta` device stands in for a GPU: it refuses to mix with the CPU."""
    model, modality, pool = untrained(recipe)
    backend, rng = TorchBackend(torch.device("meta")), np.random.default_rng(0)
    runner = TaskRunner(pool, modality, objective_for(modality), backend, recipe.stages[-1])
    weights = {name: backend.asarray(weight) for name, weight in model.weights.items()}
    loss, gradients = runner.gradients(weights, runner.draw(0, rng), rng)
    assert all(each.is_meta for each in (loss, *gradients.values()))


def test_a_recipe_without_labelled_stages_ignores_what_the_labels_are():
    renamed = [
        replace(each, classes=tuple(f"{each.name}{n}" for n in range(3))) for each in WEARERS
    ]
    assert pretrain(renamed, TWO_STAGES, 0).digest == pretrain(WEARERS, TWO_STAGES, 0).digest
    assert pretrain(WEARERS, TWO_STAGES, 1).digest != pretrain(WEARERS, TWO_STAGES, 0).digest
    for name in ("paper", "paper-cpc", "paper-multitask", "simclr", "darling"):
        assert all(stage.contrast != "labels" for stage in read_recipe(name).stages)


@pytest.mark.parametrize("stop_after", [2, 3, 5])
def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, stop_after):
    def interrupt(progress):
        if progress.steps_done == stop_after:
            raise KeyboardInterrupt

    monkeypatch.setattr(pretraining, "CHECKPOINT_EVERY_S", 0)
    path = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        Pretraining(WEARERS, TWO_STAGES, 0, Processes()).run(interrupt, path)
    with pytest.raises(EdgeAdaptError, match="other recordings"):
        Pretraining(WEARERS[:2], TWO_STAGES, 0, Processes()).resume(path)
    resumed = Pretraining(WEARERS, TWO_STAGES, 0, Processes())
    resumed.resume(path)
    assert resumed.steps_done == stop_after
    assert resumed.run().digest == pretrain(WEARERS, TWO_STAGES, 0).digest
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(EdgeAdaptError, match="damaged"):
        resumed.resume(path)


@pytest.mark.parametrize(
    "path", sorted(shipped_path("configs/recipes/activity").iterdir()), ids=lambda path: path.stem
)
def test_every_shipped_recipe_gives_a_model_that_adapts(path):
    recipe = read_recipe(path.stem)
    brief = {"steps": 1, "epochs": None, "domain_tasks": 0, "mixed_tasks": 1, "windows": 3}
    changes = {
        "stages": [stage.model_copy(update=brief) for stage in recipe.stages],
        "replay": recipe.replay.model_copy(update={"steps": 1}),
        "window_rows": min(recipe.window_rows, 64),
    }
    source = rhythms(0, units="g" if recipe.sensor == "imu" else "counts")
    source = replace(source, signal=replace(source.signal, rate_hz=recipe.rate_hz or 25))
    model = pretrain([source], recipe.model_copy(update=changes), 0)
    windows = source.rows[:256].reshape(4, 64, 3)
    assert Embedder(model).replay(windows).embed(windows).std(axis=0).any()


@pytest.mark.parametrize(
    ("sources", "changes", "message"),
    [
        ([rhythms(0, rows_a_class=20)], {}, "no unbroken stretch"),
        ([rhythms(0, channels=4)], {}, "come in threes"),
        ([rhythms(0), rhythms(1, channels=6)], {}, "wearer1 has 6"),
        ([replace(WEARERS[0], rows=9.81 * WEARERS[0].rows)], {}, r"wearer0: .* like m/s\^2"),
        ([replace(WEARERS[0], rows=np.ones((1200, 3)))], {}, "never change"),
        ([replace(WEARERS[0], rows=np.full((1200, 3), np.nan))], {}, "no unbroken stretch"),
        (WEARERS, {"window_rows": 8}, "too short"),
    ],
)
def test_recordings_that_cannot_be_trained_on_are_refused(sources, changes, message):
    with pytest.raises(EdgeAdaptError, match=message):
        pretrain(sources, small_recipe(**changes), 0)


def test_windows_avoid_holes():
    rows = WEARERS[0].rows.copy()
    rows[100:140, 1] = np.nan
    _, _, pool = untrained(small_recipe(), [replace(WEARERS[0], rows=rows)])
    assert np.isfinite(pool.windows(np.arange(len(pool.labels)))).all()
