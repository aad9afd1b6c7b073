"""Training and evaluation. Accuracy is checked only on wearings that the model has not seen."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from edgeadapt.cli.app import app
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.derived import stiffened, unhurried
from edgeadapt.evaluation.angle.folds import Fold
from edgeadapt.evaluation.angle.protocols import UNTAUGHT
from edgeadapt.evaluation.angle.scoring import score_recording, summarise
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.angle.pretraining import train_model
from edgeadapt.training.angle.public_set import TWO_CHANNELS
from edgeadapt.training.angle.recipe import Recipe, read_recipe
from tests.angle.wearings import Worn
from tests.support.daemon import run_cli

DEFAULT = read_recipe("default")


def changed(recipe, **sections):
    settings = recipe.model_dump()
    for name, change in sections.items():
        settings[name] = settings[name] | change if isinstance(change, dict) else change
    return Recipe.model_validate(settings)


QUICK = changed(
    DEFAULT, simulation={"movements": 30}, training={"steps": 5}, prior_training={"steps": 5}
)
SMALL_LSTM = {"fourier_periods": [1], "width": 16, "layers": 2}
SMALL_PAPER = changed(
    read_recipe("paper"),
    network={"input_width": 16, "lstm": SMALL_LSTM, "head_width": 16},
    training={"epochs": 4, "learning_rate": 0.01},
    adaptation={"epochs": 3, "learning_rate": 0.005},
)


@pytest.fixture(scope="module")
def fold(flexion, split):
    return Fold(*([flexion[name].select(TWO_CHANNELS) for name in part] for part in split))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("protocol", "error_deg", "peak_error_deg"),
    [
        ("displaced", 7.32, 10),
        ("displaced-range", 6, 4),
        ("unhurried", 7.32, 11),
        ("limited", 9, 12),
        ("limited-range", 6.5, 4),
    ],
)
def test_accuracy_on_new_pad_positions(split_model_path, fold, protocol, error_deg, peak_error_deg):
    scores = UNTAUGHT[protocol].score(read_model(split_model_path), DEFAULT, fold)
    summary = summarise(list(scores))
    assert summary["error_deg"] < error_deg
    assert summary["peak_error_deg"] < peak_error_deg
    assert summary["covered"] > 0.9
    assert summary["refused"] == summary["empty"] == 0
    if "limited" in protocol:
        assert summary["peak_slope"] > 0.8


def test_a_stiff_elbow_keeps_its_pace_and_takes_real_readings(flexion):
    recording = flexion["c0_l-1"]
    stiff = stiffened(recording, 40, 90)
    assert (stiff.flexion_deg.min(), stiff.flexion_deg.max()) == pytest.approx((40, 90), abs=0.1)
    assert np.corrcoef(stiff.flexion_deg, recording.flexion_deg)[0, 1] > 0.999
    real, derived = (each.rows[np.abs(each.flexion_deg - 80) < 3] for each in (recording, stiff))
    np.testing.assert_allclose(derived.mean(axis=0), real.mean(axis=0), atol=2)


def test_unhurried_strokes_are_slower_and_pause_at_their_ends(flexion):
    recording = flexion["c0_l-1"]
    slowed, paused = unhurried(recording, 3, (0, 0)), unhurried(recording, 1, (0, 2))
    np.testing.assert_allclose(slowed.flexion_deg[::3], recording.flexion_deg[:-1], atol=1e-6)
    assert np.abs(slowed.rows[::3] - recording.rows[:-1]).mean() < 1
    added_rows = (paused.flexion_deg > 125).sum() - (recording.flexion_deg > 125).sum()
    assert added_rows == pytest.approx(8 * 2 * 50, abs=8)


def test_labels_never_reach_the_calibration(elbow, fold):
    recording = fold[1][0]
    relabelled = replace(recording, flexion_deg=recording.flexion_deg[::-1] / 2)
    estimates = [score_recording(elbow, each).estimated_deg for each in (recording, relabelled)]
    assert np.array_equal(*estimates)


def test_a_refusal_is_scored_as_a_constant_and_counted(elbow, fold):
    still = replace(fold[1][0], rows=np.full_like(fold[1][0].rows, 700))
    summary = summarise([score_recording(elbow, still)])
    assert summary["error_deg"] == pytest.approx(np.abs(still.flexion_deg[9:] - 75).mean())
    assert (summary["refused"], summary["empty"], summary["covered"]) == (1, 1, 0)


def test_the_seed_decides_the_model(fold):
    first, again, other = (train_model(fold[0], [TWO_CHANNELS], QUICK, seed) for seed in (1, 1, 2))
    assert first.digest == again.digest != other.digest


def test_training_copes_with_holes_and_other_units(fold):
    def in_volts(recording):
        labels = recording.flexion_deg.copy()
        labels[5::40] = labels[20:45] = np.nan
        return replace(recording, rows=recording.rows / 1000, flexion_deg=labels)

    recordings = [in_volts(each) for each in fold[0]]
    model = train_model(recordings, [TWO_CHANNELS], QUICK)
    assert model.header.settings["typical_span"] == pytest.approx(0.11, abs=0.03)
    assert Worn(model, recordings[0]).calibration.summary["bends"] >= 7


def test_the_papers_method_and_its_switches_run(fold):
    trained, scored = fold[0], fold[1][1:2]
    model = train_model(trained, [TWO_CHANNELS], SMALL_PAPER)

    def error_deg(recipe):
        settings = model.header.settings | {"adaptation": recipe.adaptation.model_dump()}
        switched = replace(model, header=model.header.model_copy(update={"settings": settings}))
        scores = UNTAUGHT["displaced"].score(switched, recipe, Fold(trained, scored))
        return summarise(list(scores))["error_deg"]

    errors_deg = {
        "unadapted": error_deg(changed(SMALL_PAPER, adaptation={"epochs": 0})),
        "published": error_deg(SMALL_PAPER),
        "naive": error_deg(changed(SMALL_PAPER, adaptation={"loss": "naive"})),
        "no affine": error_deg(changed(SMALL_PAPER, tune="network")),
        "supervised": error_deg(changed(SMALL_PAPER, tune="affine_with_labels")),
    }
    assert len(set(errors_deg.values())) == 5
    assert errors_deg["supervised"] < errors_deg["unadapted"] < 20
    plain = train_model(
        trained,
        [TWO_CHANNELS],
        changed(SMALL_PAPER, network={"lstm": SMALL_LSTM | {"fourier_periods": []}}),
    )
    assert plain.weights["2.input.weight"].shape == (16, 2)
    assert score_recording(plain, scored[0]).figures()["empty"] == 0


def test_evaluate_scores_files_as_a_table_json_and_a_plot(
    split_model_path, recordings, split, tmp_path
):
    files = [recordings / "elbow" / "flexion" / f"{name}.csv" for name in split[1][:2]]
    outputs = ["--json", tmp_path / "scores.json", "--plot", tmp_path / "plot.png"]
    result = run("evaluate", "angle", *files, "--model", split_model_path, *outputs)
    [summary] = json.loads((tmp_path / "scores.json").read_text())["results"].values()
    assert [each["name"] for each in summary["recordings"]] == split[1][:2]
    assert f"{summary['error_deg']:.2f}°" in result.stdout
    assert summary["error_deg"] < 10
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_runs_named_protocols(recordings, tmp_path):
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(QUICK.model_dump()))
    flags = ["--data", recordings, "--recipe", tmp_path / "quick.yaml", "--folds", 1]
    run("evaluate", "angle", "--protocol", "Displaced,live", *flags, "--json", tmp_path / "s.json")
    results = json.loads((tmp_path / "s.json").read_text())["results"]
    assert {name: len(each["recordings"]) for name, each in results.items()} == {
        "displaced": 6,
        "live": 3,
    }


def test_no_fold_trains_on_what_it_scores(recordings):
    for name, protocol in UNTAUGHT.items():
        apart = "wearer" if name.startswith(("live", "new-wearer", "knee")) else "name"
        for trained, scored in protocol.folds(recordings):
            assert trained and scored
            assert {getattr(each, apart) for each in trained}.isdisjoint(
                getattr(each, apart) for each in scored
            )


@pytest.mark.parametrize(
    ("angles", "flags", "reason"),
    [
        (np.full(200, 120), "", "no stretch of 2 bends"),
        (np.sin(np.arange(200) / 5), "", "no angles in degrees"),
        (np.arange(200) * 9, "", "not interior angles"),
        (np.full(200, 120), "--channels a,a", "named twice"),
        (np.full(200, 120), "--label knee", "knee"),
        (np.full(200, 120), "--rate 0", "need a rate"),
        (np.full(200, 120), "--recipe best", "no angle recipe"),
    ],
)
def test_training_refuses_bad_input_with_the_reason(tmp_path, angles, flags, reason):
    table, out = tmp_path / "wearing.csv", tmp_path / "model.safetensors"
    table.write_text(
        "a,b,angle\n" + "".join(f"{i % 9},{i % 7},{a}\n" for i, a in enumerate(angles))
    )
    usual = f"--channels a,b --label angle --convention interior --rate 50 {flags}".split()
    with pytest.raises(EdgeAdaptError, match=reason):
        run("train", "angle", table, *usual, "--out", out)
    assert not out.exists()


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "either labelled files or --protocol"),
        ("--protocol best", "takes any of"),
        ("--protocol live --data /nowhere", "holds no recordings"),
        ("--protocol live --model mine", "trains its own models"),
        ("--protocol live --plot scores.txt", "Cannot plot"),
    ],
)
def test_evaluate_refuses_bad_input_with_the_reason(flags, reason):
    with pytest.raises(EdgeAdaptError, match=reason):
        run("evaluate", "angle", *flags.split())


def test_labels_in_the_other_convention_are_refused(recordings, tmp_path):
    flags = ["--channels", "r1,r6", "--label", "angle", "--convention", "flexion", "--rate", 50]
    table = recordings / "elbow" / "flexion" / "c0_l1.csv"
    refused = run_cli("train", "angle", table, *flags, "--out", tmp_path / "m", check=False)
    assert "--convention interior" in refused.stderr
