import json
from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.activity.heads import macro_f1
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.activity.harness import run_trial
from edgeadapt.evaluation.activity.protocols import PROTOCOLS
from edgeadapt.evaluation.activity.runs import Plan, run_protocol, run_recordings, run_target
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.activity import pretraining
from edgeadapt.training.activity.recordings import Layout, Recording, load_recordings
from tests.activity.made_up import IMU, moving
from tests.support.daemon import run_cli

NAMES = {"walk": "$walk^$", "sit": "sitt ned", "run": "run"}


def write_labelled(path, turn=(0, 1, 2)):
    lines = [
        f"{x:.3f},{y:.3f},{z:.3f},{label}"
        for name, label in NAMES.items()
        for x, y, z in moving(name, 24)[:, turn]
    ]
    path.write_text("\n".join(["acc_x,acc_y,acc_z,label", *lines]))
    return path


def numbered(name):
    """A recording in which every row tells where it came from."""
    labels = np.repeat([0, 1, 0, 2] * 2, 2000)
    rows = np.tile(np.arange(len(labels))[:, None] + 1e6 * int(name), 3)
    segments = np.arange(len(labels)) // 8000
    return Recording(name, rows, IMU, labels, ("a", "b", "c"), segments, "d")


@pytest.mark.parametrize(
    "name", [name for name, each in PROTOCOLS.items() if "turned" not in name and not each.sources]
)
def test_no_scored_row_is_an_example(name):
    protocol, recordings = PROTOCOLS[name], [numbered("1"), numbered("2")]
    cutting, rng = protocol.cutting(recordings), np.random.default_rng(0)
    trials = list(protocol.trials(recordings, cutting, 5, rng))
    assert trials
    for trial in trials:
        shown, scored = (
            np.concatenate([each.rows[:, 0] for each in part])
            for part in (trial.shown, trial.scored)
        )
        assert len(set(shown)) == len(shown) == 3 * 5 * protocol.window_rows
        assert not set(shown) & set(scored)
        if name == "next-wearing":
            assert not set(trial.unlabelled[:, 0]) & set(scored)


@pytest.mark.parametrize("name", ["unseen", "exercises", "other-wrist"])
def test_examples_unlabelled_rows_and_scored_rows_are_all_apart(name):
    labels = np.repeat([0, 1], 9000)
    recordings = [
        Recording(
            side,
            np.tile(np.arange(18_000)[:, None] + first, 3),
            IMU,
            labels,
            ("a", "b"),
            labels,
            "d",
            {"side": side},
        )
        for side, first in (("right", 0), ("left", 1e6))
    ]
    protocol = PROTOCOLS[name]
    trial = next(
        protocol.trials(recordings, protocol.cutting(recordings), 2, np.random.default_rng(0))
    )
    parts = [each.rows for each in (*trial.shown, *trial.scored)]
    rows = np.concatenate(
        [*parts, *(e for e in (trial.unlabelled, trial.gathered) if e is not None)]
    )
    assert len(set(rows[:, 0])) == len(rows)
    assert [len(each.rows) for each in trial.shown] == [384 if name == "unseen" else 400] * 2


def test_no_fold_is_trained_on_its_targets(recordings, tmp_path, monkeypatch):
    trained_on = []

    def pretrain(sources, recipe, seed, before_last_stage):
        trained_on.append({each.tags["user"] for each in sources})
        return read_model("elbow-activity")

    monkeypatch.setattr(pretraining, "pretrain", pretrain)
    for result in run_protocol("pad-sports", recordings, Plan([1], 1, live=False), tmp_path):
        assert trained_on[-1] == set("abc") - {result.outcome.trial[0]}
    next(run_protocol("pad-sports", recordings, Plan([1], 1, live=False), tmp_path))
    assert len(trained_on) == 3 * 2  # Each fold has two stages.


def test_the_shipped_emg_model_beats_the_baseline_on_a_turned_second_wearing(recordings):
    files = [recordings / "myo_readings" / f"right_21547_s{session}.npz" for session in (1, 2)]
    wearings = load_recordings(files, Layout(units="counts", ring=True))
    [result] = run_target("next-wearing-turned", read_model("emg"), wearings, Plan([10], 1, False))
    assert macro_f1(result.outcome.confusion) > max(0.75, macro_f1(result.outcome.classical))


def test_a_refusal_counts_as_wrong():
    protocol, recording = PROTOCOLS["guided-imu"], numbered("1")
    trial = next(protocol.trials([recording], protocol.cutting([recording]), 2, None))
    outcome = run_trial(read_model("imu"), replace(trial, scored=trial.scored[:2]))
    assert "units" in outcome.refusal
    assert macro_f1(outcome.confusion) == 0


def scored_on(**names):
    """Each name is given to half a minute of the movement that is its key."""
    rows = np.concatenate([moving(movement, 30) for movement in names])
    labels = np.repeat(np.arange(len(names)), len(rows) // len(names))
    recording = Recording("made up", rows, IMU, labels, tuple(names.values()), 0 * labels, "d")
    [result] = run_recordings(read_model("imu"), [recording], None, Plan([4], 1, False), 0)
    return result.outcome


def test_labels_are_read_as_a_calibration_reads_them():
    outcome = scored_on(shake="Unknown", sit="at  rest", stand="At rest", walk="walk", run="run")
    assert outcome.classes == ("at rest", "walk", "run")
    assert outcome.confusion[1:].tolist() == [[0, 3, 0, 0], [0, 0, 3, 0]]


def test_one_activity_cannot_be_scored():
    with pytest.raises(EdgeAdaptError, match="only 'walk'"):
        scored_on(walk="walk")


def test_the_command_gives_a_table_json_and_a_plot(tmp_path):
    first, second = (
        write_labelled(tmp_path / "1.csv"),
        write_labelled(tmp_path / "2.csv", (2, 0, 1)),
    )
    finished = run_cli(
        *("evaluate", "activity", second, "--examples", first, "--model", "imu", "--rate", 50),
        *("--shots", "1,5", "--seeds", 2),
        *("--json", tmp_path / "r.json", "--plot", tmp_path / "r.png"),
    )
    one, five = json.loads((tmp_path / "r.json").read_text())["results"]
    assert (one["shots"], one["live"], len(five["macro_f1_by_seed"])) == (1, None, 2)
    assert five["macro_f1"] > 0.9 > five["classical_macro_f1"]
    assert five["classes"] == list(NAMES.values())
    assert np.sum(five["confusion"]) == 2 * 3 * 6
    assert 0.5 < five["live"]["median_delay_s"] < 6
    assert f"{five['macro_f1']:.3f}" in finished.stdout
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--model", "imu", "--shots", "0"], "--shots"),
        (["--model", "imu", "--shots", "50"], "fewer --shots"),
        (["--model", "imu", "--label", "sport"], "sport"),
        ([], "--model"),
    ],
)
def test_mistakes_get_one_clear_error(tmp_path, options, complaint):
    path = write_labelled(tmp_path / "1.csv")
    finished = run_cli("evaluate", "activity", path, "--rate", 50, *options, check=False)
    assert finished.returncode == 1
    assert complaint in finished.stderr
