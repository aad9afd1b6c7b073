"""`evaluate angle`: its figures, its folds, and its checks on what it is given."""

import json
from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.derived import stiffened, unhurried
from edgeadapt.evaluation.angle.folds import with_settings
from edgeadapt.evaluation.angle.protocols import UNTAUGHT
from edgeadapt.evaluation.angle.scoring import Score, score_recording, summarise
from edgeadapt.formats.model_file import read_model, write_model
from edgeadapt.training.angle.public_set import TWO_CHANNELS
from edgeadapt.training.angle.recordings import was_trained_on
from tests.angle.test_training import quick_recipe, run, write_table


@pytest.fixture
def recording(flexion, split):
    """One that `split_model_path` was not trained on."""
    return flexion[split[1][0]].select(TWO_CHANNELS)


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


def test_labels_never_reach_the_calibration(elbow, recording):
    relabelled = replace(recording, flexion_deg=recording.flexion_deg[::-1] / 2)
    estimates = [score_recording(elbow, each).estimated_deg for each in (recording, relabelled)]
    assert np.array_equal(*estimates)


def test_a_refusal_is_scored_as_a_constant_and_counted(elbow, recording):
    still = replace(recording, rows=np.full_like(recording.rows, 700))
    summary = summarise([score_recording(elbow, still)])
    assert summary["error_deg"] == pytest.approx(np.abs(still.flexion_deg[9:] - 75).mean())
    assert (summary["refused"], summary["empty"], summary["covered"]) == (1, 1, 0)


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


def test_evaluate_runs_named_protocols_and_keeps_their_models(recordings, tmp_path):
    (cache := tmp_path / "folds").mkdir()
    flags = ["--data", recordings, *quick_recipe(tmp_path), "--folds", 1, "--cache", cache]

    def results(protocols, *more):
        run("evaluate", "angle", "--protocol", protocols, *flags, *more, "--json", tmp_path / "s")
        return json.loads((tmp_path / "s").read_text())["results"]

    first = results("Displaced,live")
    assert {name: len(each["recordings"]) for name, each in first.items()} == {
        "displaced": 6,
        "live": 3,
    }
    written = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    assert results("displaced")["displaced"] == first["displaced"]
    assert {path: path.stat().st_mtime_ns for path in cache.iterdir()} == written
    assert results("displaced", "--seed", 1)["displaced"] != first["displaced"]


def test_no_fold_trains_on_what_it_scores(recordings):
    for name, protocol in UNTAUGHT.items():
        apart = "wearer" if name.startswith(("live", "new-wearer", "knee")) else "name"
        for trained, scored in protocol.folds(recordings):
            assert trained and scored
            assert {getattr(each, apart) for each in trained}.isdisjoint(
                getattr(each, apart) for each in scored
            )


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "either labelled files or --protocol"),
        ("--protocol best", "takes any of"),
        ("--protocol live --data /nowhere", "holds no recordings"),
        ("--protocol live --model mine", "trains its own models"),
        ("--protocol live --hold-out file", "goes with labelled files"),
        ("--protocol live --plot scores.txt", "Cannot plot"),
    ],
)
def test_evaluate_refuses_bad_input_with_the_reason(flags, reason):
    with pytest.raises(EdgeAdaptError, match=reason):
        run("evaluate", "angle", *flags.split())


def test_limits_of_agreement_count_each_recording_alike():
    def score(errors_deg):
        true_deg = np.linspace(0, 100, len(errors_deg))
        return Score("", 50, true_deg, true_deg + errors_deg, np.ones(len(true_deg)), None)

    summary = summarise([score(np.tile([1.0, 7.0], 10)), score(np.tile([-5.0, 1.0], 500))])
    keys = ("bias_deg", "rmse_deg", "agreement_low_deg", "agreement_high_deg")
    assert [summary["recordings"][0][key] for key in keys] == pytest.approx([4, 5, -1.88, 9.88])
    reach_deg = 1.96 * np.std([1, 7, -5, 1])
    assert [summary[key] for key in keys] == pytest.approx(
        [1, 19**0.5, 1 - reach_deg, 1 + reach_deg]
    )


@pytest.mark.parametrize(("rows_late", "said"), [(0, ""), (8, "ms later"), (-8, "ms earlier")])
def test_labels_that_lag_are_warned_of(split_model_path, recording, tmp_path, rows_late, said):
    table = write_table(
        tmp_path / "t.csv", recording, angles=np.roll(recording.flexion_deg, rows_late)
    )
    flags = ["--channels", "r1,r6", "--out", tmp_path / "m", *quick_recipe(tmp_path)]
    for result in (
        run("evaluate", "angle", table, "--model", split_model_path),
        run("train", "angle", table, *flags),
    ):
        assert said in result.stderr
        assert ("Warning" in result.stderr) == bool(said)


def test_a_file_that_was_trained_on_is_known_when_renamed_and_trimmed(
    split_model_path, flexion, split, tmp_path
):
    trained = flexion[split[0][0]]
    part = replace(trained, rows=trained.rows[100:-50], flexion_deg=trained.flexion_deg[100:-50])
    table = write_table(tmp_path / "new.csv", part)
    for name in (split_model_path, "elbow", "elbow-lstm"):
        assert f"was trained on {table}" in run("evaluate", "angle", table, "--model", name).stderr
    model = read_model(split_model_path)
    assert {name for name in flexion if was_trained_on(model, flexion[name])} == set(split[0])


def test_a_mirrored_model_does_not_pass_on_labels_misread_alike(elbow, recording, tmp_path):
    write_model(tmp_path / "m", with_settings(elbow, {"trained_range_deg": [38, 171]}))
    table = write_table(tmp_path / "t.csv", recording, "angle")
    with pytest.raises(EdgeAdaptError, match="mirrored angles"):
        run("evaluate", "angle", table, "--model", tmp_path / "m")


@pytest.mark.parametrize(
    ("hold_out", "names"),
    [
        ("prefix", ["a_1.csv", "A-2.csv", "b_1.csv"]),
        ("folder", ["a/1.csv", "a/2.csv", "b/1.csv"]),
    ],
)
def test_each_wearer_of_a_users_files_is_held_out(flexion, tmp_path, hold_out, names):
    worn, files = list(flexion.values())[:3], [tmp_path / name for name in names]
    for path, each in zip(files, worn, strict=True):
        path.parent.mkdir(exist_ok=True)
        write_table(path, each)
    (cache := tmp_path / "folds").mkdir()
    flags = ["--hold-out", hold_out, "--channels", "r1,r6", *quick_recipe(tmp_path)]
    result = run("evaluate", "angle", *files, *flags, "--cache", cache, "--json", tmp_path / "s")
    [summary] = json.loads((tmp_path / "s").read_text())["results"].values()
    assert len({each["name"] for each in summary["recordings"]}) == 3
    assert f"{summary['agreement_high_deg']:+.1f}°" in result.stdout
    seen = [[was_trained_on(read_model(path), each) for each in worn] for path in cache.iterdir()]
    assert sorted(seen) == [[False, False, True], [True, True, False]]
    with pytest.raises(EdgeAdaptError, match="all of one wearer"):
        run("evaluate", "angle", *files[:2], *flags)


def test_stretch_is_scored_on_other_rows_than_taught_it(flexion, tmp_path):
    whole = flexion["c5_l0"]
    first, second = (
        write_table(
            tmp_path / name,
            replace(whole, rows=whole.rows[part], flexion_deg=whole.flexion_deg[part]),
        )
        for name, part in (("first.csv", slice(280)), ("second.csv", slice(280, None)))
    )
    flags = ["--model", "stretch", "--channels", "r1,r6", "--json", tmp_path / "s"]
    assert "has no examples" in run("evaluate", "angle", second, *flags).stdout
    run("evaluate", "angle", second, *flags, "--examples", first)
    [summary] = json.loads((tmp_path / "s").read_text())["results"].values()
    assert summary["error_deg"] < 8
    with pytest.raises(EdgeAdaptError, match="share rows"):
        run(
            "evaluate", "angle", write_table(tmp_path / "w.csv", whole), *flags, "--examples", first
        )
