import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edgeadapt.activity.modalities import muscle
from edgeadapt.kinds import Request
from tests.activity.made_up import (
    ACTIVITIES,
    ARMBAND,
    EMG_EXAMPLES,
    GESTURES,
    IMU,
    IMU_EXAMPLES,
    PAD,
    answers,
    bound,
    examples_of,
    gesturing,
    in_turn,
    moving,
    teach,
    usual_answer,
)


@pytest.mark.parametrize("turn_deg", [(0, 0, 0), (80, 0, 0), (0, 0, 180), (40, -60, 20)])
def test_an_imu_is_followed_at_any_tilt(turn_deg):
    imu, tilt = bound("imu", IMU), Rotation.from_rotvec(turn_deg, degrees=True)
    calibration = imu.calibrate(
        tilt.apply(in_turn(moving, ACTIVITIES, 20)), Request(), IMU_EXAMPLES
    )
    tilt_deg = calibration.summary["placement"].get("tilt_deg", 0)
    assert tilt_deg == pytest.approx(np.linalg.norm(turn_deg), abs=6)
    for name in ACTIVITIES:
        assert usual_answer(imu, calibration, tilt.apply(moving(name, 8, seed=2))) == name
    assert imu.has_moved(teach(imu, IMU_EXAMPLES), calibration) == any(turn_deg)
    assert not imu.has_moved(calibration, calibration)


def test_the_other_side_of_the_body_is_a_mirror_image():
    imu, mirror = bound("imu", IMU), np.array([-1, 1, 1])
    examples = examples_of(moving, [*ACTIVITIES, "lie"], 20, IMU)
    calibration = imu.calibrate(
        mirror * in_turn(moving, [*ACTIVITIES, "lie"], 20), Request(), examples
    )
    np.testing.assert_allclose(calibration.arrays["pose"], np.diag(mirror), atol=0.1)
    assert "other side" in calibration.verdict
    assert usual_answer(imu, calibration, mirror * moving("lie", 8, seed=2)) == "lie"


@pytest.mark.parametrize("shown", [["sit", "stand"], ["walk"], ["walk", "shake"]])
def test_part_of_the_activities_does_not_spoil_the_others(shown):
    imu = bound("imu", IMU)
    calibration = imu.calibrate(in_turn(moving, shown, 40), Request(), IMU_EXAMPLES)
    for name in ACTIVITIES:
        assert usual_answer(imu, calibration, moving(name, 8, seed=2)) == name
    assert usual_answer(imu, calibration, moving("shake", 8)) == "unknown"


@pytest.mark.parametrize(
    ("postures", "turn_deg"),
    [
        (["sit", "stand"], (40, 0, 0)),
        (["sit", "stand", "lie"], (80, 0, 0)),
        (["sit", "stand", "lie"], (30, 140, 0)),
    ],
)
def test_several_still_postures_show_the_tilt(postures, turn_deg):
    imu, tilt = bound("imu", IMU), Rotation.from_rotvec(turn_deg, degrees=True)
    examples = examples_of(moving, [*postures, "walk"], 20, IMU)
    calibration = imu.calibrate(tilt.apply(in_turn(moving, postures, 30)), Request(), examples)
    for name in [*postures, "walk"]:
        assert usual_answer(imu, calibration, tilt.apply(moving(name, 8, seed=2))) == name


@pytest.mark.parametrize("shown", [["stand"], ["stand", "sit"]])
def test_postures_that_could_be_each_other_get_no_name_and_movement_settles_it(shown):
    imu, tilt = bound("imu", IMU), Rotation.from_rotvec((80, 0, 0), degrees=True)
    still = tilt.apply(in_turn(moving, shown, 30))
    tracker = imu.track(imu.calibrate(still, Request(), IMU_EXAMPLES))
    estimates = tracker.estimate(still)
    assert not (estimates.values[:, 0] >= 0).any()
    assert "how the sensor sits" in estimates.reason
    assert tracker.estimate(tilt.apply(moving("walk", 40))).occurrences[-1].kind == "moved"


def test_a_few_seconds_of_a_taught_movement_confirm_the_placement():
    imu = bound("imu", IMU)
    calibration = imu.calibrate(moving("walk", 6), Request(), IMU_EXAMPLES)
    assert usual_answer(imu, calibration, moving("sit", 6)) == "sit"


def test_movement_confirms_a_placement_that_one_posture_could_not_and_a_restart_keeps_that():
    imu = bound("imu", IMU)
    calibration = imu.calibrate(moving("sit", 40), Request(), IMU_EXAMPLES)
    tracker = imu.track(calibration)
    assert tracker.estimate(in_turn(moving, ["sit", "walk"], 20)).values[-1, 0] == 2
    assert imu.track(calibration, tracker.snapshot()).estimate(moving("sit", 8)).values[-1, 0] == 0
    assert set(answers(imu, calibration, moving("sit", 8))) == {None}


@pytest.mark.parametrize(
    ("turn", "mirrored", "gain"), [(0, False, 1), (3, False, 1), (-2, False, 20), (1, True, 0.3)]
)
def test_an_armband_is_followed_when_turned_mirrored_or_louder(turn, mirrored, gain):
    def worn(rows):
        return gain * np.roll(rows[:, ::-1] if mirrored else rows, turn, axis=1)

    emg = bound("emg", ARMBAND)
    calibration = emg.calibrate(worn(in_turn(gesturing, GESTURES, 6)), Request(), EMG_EXAMPLES)
    found = calibration.summary["placement"]
    assert (found["turn_electrodes"], found["mirrored"]) == (turn, mirrored)
    assert found["gain"] == pytest.approx(gain, rel=0.2)
    assert calibration.summary["self_taught_windows"]
    for name in GESTURES:
        assert usual_answer(emg, calibration, worn(gesturing(name, 1, seed=2))) == name
    assert emg.has_moved(teach(emg, EMG_EXAMPLES), calibration) == bool(turn)


@pytest.mark.parametrize("turn", [0, 3])
def test_a_clear_turn_is_found_though_nobody_said_that_it_is_a_ring(turn):
    emg = bound("emg", replace(ARMBAND, ring=None))
    rows = np.roll(in_turn(gesturing, GESTURES, 6), turn, axis=1)
    assert (
        emg.calibrate(rows, Request(), EMG_EXAMPLES).summary["placement"]["turn_electrodes"] == turn
    )


def test_electrodes_that_form_no_ring_are_never_turned():
    emg = bound("emg", replace(ARMBAND, ring=False))
    rows = np.roll(in_turn(gesturing, GESTURES, 6), 3, axis=1)
    found = emg.calibrate(rows, Request(), EMG_EXAMPLES).summary["placement"]
    assert not found or (found["turn_electrodes"], found["mirrored"]) == (0, False)


@pytest.mark.parametrize("shown", [["rest"], ["fist"], ["rest", "pinch"]])
def test_part_of_the_gestures_does_not_spoil_the_others(shown):
    emg = bound("emg", ARMBAND)
    calibration = emg.calibrate(in_turn(gesturing, shown, 15), Request(prompted=True), EMG_EXAMPLES)
    assert calibration.summary["unverified"]
    for name in GESTURES:
        assert usual_answer(emg, calibration, gesturing(name, 1, seed=2)) == name


def test_unprompted_movement_does_not_teach_an_untaught_gesture_as_its_neighbour():
    emg, examples = bound("emg", ARMBAND), EMG_EXAMPLES[:-1]
    calibration = emg.calibrate(in_turn(gesturing, GESTURES, 6), Request(), examples)
    assert usual_answer(emg, calibration, gesturing("pinch", 1, seed=2)) == "unknown"


def test_guesses_that_contradict_the_examples_are_dropped(monkeypatch):
    cluster = muscle.cluster
    monkeypatch.setattr(muscle, "cluster", lambda *given: np.roll(cluster(*given), 1, axis=1))
    emg = bound("emg", ARMBAND)
    rows = in_turn(gesturing, GESTURES, 6)
    calibration = emg.calibrate(rows, Request(prompted=True), EMG_EXAMPLES)
    assert calibration.summary["self_taught_windows"] == 0
    assert usual_answer(emg, calibration, gesturing("flex", 1, seed=2)) == "flex"


def test_the_published_method_replays_but_corrects_no_tilt():
    imu, tilted = bound("imu", IMU, head="linear"), in_turn(moving, ACTIVITIES, 20)[:, [1, 2, 0]]
    summary = imu.calibrate(tilted, Request(), IMU_EXAMPLES).summary
    assert (summary["replay_kept"], summary["placement"]) == (True, None)
    assert not summary["unverified"]


def test_calibrating_twice_gives_the_same_result():
    emg, rows = bound("emg", ARMBAND), in_turn(gesturing, GESTURES, 4)
    first, second = (emg.calibrate(rows, Request(), EMG_EXAMPLES).arrays for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_only_movement_counts_as_evidence():
    imu, emg = bound("imu", IMU), bound("emg", ARMBAND)
    assert not imu.assess(moving("sit", 200), prompted=False).enough
    assert not imu.assess(np.full((9000, 3), np.nan), prompted=False).enough
    assert not imu.assess(np.empty((0, 3)), prompted=True).enough
    assert imu.assess(moving("walk", 30), prompted=True).enough
    assert 0.5 < imu.assess(moving("walk", 30), prompted=False).progress < 1
    assert not emg.assess(gesturing("rest", 90), prompted=False).enough
    assert emg.assess(in_turn(gesturing, GESTURES, 10), prompted=False).enough


@pytest.mark.parametrize("one_count", [1, 0.001], ids=["counts", "volts"])
def test_a_pads_movement_counts_in_the_units_of_its_model(one_count):
    pad = bound("elbow-activity", PAD, input_scale=16 * one_count)
    still = np.random.default_rng(0).normal(700, 1, (3000, 2))
    waving = still + 20 * np.sin(np.arange(3000) / 5)[:, None]
    assert pad.assess(one_count * still, prompted=False).progress == 0
    assert pad.assess(one_count * waving, prompted=False).enough


def test_an_imu_adapts_and_tracks_without_heavy_imports():
    script = """
import sys
from tests.activity.made_up import IMU, Request, answers, bound, examples_of, in_turn, moving
imu, rows = bound("imu", IMU), moving("walk", 30)
calibration = imu.calibrate(rows, Request(), examples_of(moving, ["walk", "sit"], 20, IMU))
assert imu.refiner.refine(calibration, in_turn(moving, ["walk", "sit"], 70), [])
assert imu.assess(rows, prompted=True).enough
assert answers(imu, calibration, rows)[-1] == "walk"
assert not {"torch", "scipy", "numpy.ma"} & sys.modules.keys()
"""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True, timeout=60)
