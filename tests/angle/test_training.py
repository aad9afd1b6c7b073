"""Training. Accuracy is checked only on wearings that the model has not seen."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from edgeadapt.cli.app import app
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.folds import Fold
from edgeadapt.evaluation.angle.protocols import UNTAUGHT
from edgeadapt.evaluation.angle.scoring import score_recording, summarise
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.angle.pretraining import train_model
from edgeadapt.training.angle.public_set import KNEE_CHANNELS, TWO_CHANNELS, read_knee
from edgeadapt.training.angle.recipe import Recipe, read_recipe
from tests.angle.wearings import Worn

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


def write_table(path, recording, label="reference_deg", angles=None):
    """With its rate above the header, as in an export."""
    angles = recording.flexion_deg if angles is None else angles
    header = f"# rate_hz: {recording.signal.rate_hz}\n{','.join(recording.signal.channels)},{label}"
    table = np.column_stack([recording.rows, angles])
    np.savetxt(path, table, "%.10g", ",", header=header, comments="")
    path.write_text(path.read_text().replace("nan", ""))
    return path


def quick_recipe(folder):
    (folder / "quick.yaml").write_text(yaml.safe_dump(QUICK.model_dump()))
    return ["--recipe", folder / "quick.yaml"]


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


@pytest.mark.parametrize(
    ("angles", "flags", "reason"),
    [
        (np.full(200, 120), "", "no stretch of 2 bends"),
        (np.sin(np.arange(200) / 5), "", "no angles in degrees"),
        (np.arange(200) * 9, "", "not interior angles"),
        (np.full(200, 120), "--channels a,a", "named twice"),
        (np.full(200, 120), "--label knee", "knee"),
        (np.full(200, 120), "--rate 5", "need a rate"),
        (np.full(200, 120), "--joint hip", "no joint 'hip'"),
        (np.full(200, ""), "", "is empty"),
        (np.full(200, 120), "--recipe best", "no angle recipe"),
    ],
)
def test_training_refuses_bad_input_with_the_reason(tmp_path, angles, flags, reason):
    table, out = tmp_path / "wearing.csv", tmp_path / "model.safetensors"
    table.write_text(
        "a,b,angle\n" + "".join(f"{i % 9},{i % 7},{a}\n" for i, a in enumerate(angles))
    )
    words = f"--channels a,b --label angle --convention interior --rate 50 {flags}".split()
    latest = dict(zip(words[::2], words[1::2], strict=True))
    with pytest.raises(EdgeAdaptError, match=reason):
        run("train", "angle", table, *chain(*latest.items()), "--out", out)
    assert not out.exists()


@pytest.mark.parametrize("falling", [["r1"], ["r1", "r6"]])
def test_a_model_learns_and_keeps_its_channels_signs(fold, falling):
    rising = train_model(fold.trained, [TWO_CHANNELS], QUICK)
    model = train_model([each.negated(falling) for each in fold.trained], [TWO_CHANNELS], QUICK)
    assert rising.header.settings["falling_channels"] == []
    assert model.header.settings["falling_channels"] == falling
    worn = fold.scored[0]
    expected_deg = score_recording(rising, worn).estimated_deg
    assert np.isfinite(expected_deg).all()
    np.testing.assert_allclose(
        score_recording(model, worn.negated(falling)).estimated_deg, expected_deg
    )


@pytest.mark.parametrize("falling", [[], TWO_CHANNELS])
@pytest.mark.parametrize(("right", "wrong"), [("interior", "flexion"), ("flexion", "interior")])
def test_only_the_right_convention_trains_however_the_readings_go(
    fold, tmp_path, falling, right, wrong
):
    recording, out = fold.trained[0].negated(falling), tmp_path / "model.safetensors"
    angles = recording.flexion_deg if right == "flexion" else 180 - recording.flexion_deg
    table = write_table(tmp_path / "worn.csv", recording, "angle", angles)
    command = ["train", "angle", table, "--channels", "r1,r6", "--label", "angle", "--out", out]
    with pytest.raises(EdgeAdaptError, match="Give --convention: "):
        run(*command)
    with pytest.raises(EdgeAdaptError, match=f"Give --convention {right}"):
        run(*command, "--convention", wrong)
    result = run(*command, "--convention", right, *quick_recipe(tmp_path))
    assert ("Readings fall" in result.stdout) == bool(falling)
    assert read_model(out).header.settings["trained_range_deg"] == pytest.approx(
        [recording.flexion_deg.min(), recording.flexion_deg.max()], abs=0.1
    )


def test_a_knee_trains_from_an_export_with_a_reference_in_part_of_it(recordings, tmp_path):
    worn, out = read_knee(recordings)["g4_curl90_1"], tmp_path / "knee.safetensors"
    in_part = np.where(np.arange(len(worn.rows)) < 3000, worn.flexion_deg, np.nan)
    table = write_table(tmp_path / "export.csv", worn, angles=in_part)
    command = ["train", "angle", table, "--channels", ",".join(KNEE_CHANNELS), "--out", out]
    with pytest.raises(EdgeAdaptError, match="always flexion"):
        run(*command, "--convention", "interior")
    result = run(*command, "--joint", "Knee", *quick_recipe(tmp_path))
    assert "knee flexion from 1 to 89" in result.stdout
    assert "Warning" not in result.stderr
    assert (read_model(out).header.rate_hz, read_model(out).header.settings["joint"]) == (
        100,
        "knee",
    )
    with pytest.raises(EdgeAdaptError, match="trained on the knee"):
        run("evaluate", "angle", table, "--model", out, "--joint", "elbow")
