import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Example, Shown
from edgeadapt.tracking.samples import Signal
from tests.activity.made_up import (
    ARMBAND,
    GESTURES,
    IMU,
    PAD,
    bound,
    examples_of,
    gesturing,
    in_turn,
    moving,
    teach,
    usual_answer,
)

TAUGHT = ("sit", "stand", "walk")


@pytest.fixture(scope="module")
def imu():
    return bound("imu", IMU)


def test_each_name_is_prompted_after_a_countdown_and_a_reaction_time(imu):
    steps = imu.steps(Request(teach=("=gå på", "坐")))
    assert [(step.label, step.countdown_s, step.reaction_s) for step in steps] == [
        ("=gå på", 3, 1),
        ("坐", 3, 1),
    ]
    assert [step.label for step in imu.steps(Request())] == [None]


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        (Request(teach=("walk",)), "2 to 64"),
        (Request(teach=tuple(map(str, range(65)))), "2 to 64"),
        (Request(teach=("walk", "Walk ")), "twice"),
        (Request(teach=("walk", "Unknown")), "another name"),
        (Request(teach=("walk", "a\nb")), "one line"),
        (Request(teach=("walk", " ")), "one line"),
        (Request(range_deg=(0, 90)), "for angles"),
    ],
)
def test_unsuitable_requests_are_refused(imu, request_, complaint):
    with pytest.raises(EdgeAdaptError, match=complaint):
        imu.steps(request_)


def test_taught_activities_are_recognised_and_others_are_unknown(imu):
    calibration = teach(imu, examples_of(moving, TAUGHT, 30, IMU))
    assert json.loads(json.dumps(calibration.summary))["score"] == 1
    for name in TAUGHT:
        assert usual_answer(imu, calibration, moving(name, 10, seed=1)) == name
    for name in ("run", "shake"):
        assert usual_answer(imu, calibration, moving(name, 10)) == "unknown"


def test_an_untaught_posture_is_not_taken_for_the_movement_that_shares_it(imu):
    calibration = teach(imu, examples_of(moving, ["walk", "run", "sit"], 12, IMU))
    assert usual_answer(imu, calibration, moving("stand", 10)) == "unknown"


def test_an_untaught_gesture_is_unknown():
    emg = bound("emg", ARMBAND)
    calibration = teach(emg, examples_of(gesturing, ["rest", "flex", "pinch"], 3, ARMBAND))
    assert usual_answer(emg, calibration, gesturing("flex", 2, seed=1)) == "flex"
    assert usual_answer(emg, calibration, gesturing("extend", 2)) == "unknown"


def test_the_verdict_names_what_gets_confused(imu):
    twin = Example("queue", moving("stand", 30, seed=1), IMU)
    calibration = teach(imu, [*examples_of(moving, TAUGHT, 30, IMU), twin])
    assert calibration.summary["score"] < 0.9
    for confusion in calibration.summary["confusions"]:
        assert {confusion["shown"], confusion["taken_for"]} == {"stand", "queue"}
    assert "was taken for" in calibration.verdict


def test_a_wearer_who_ignores_the_prompts_is_refused():
    same = [Example(name, gesturing("rest", 6, seed), ARMBAND) for seed, name in enumerate("abc")]
    with pytest.raises(CalibrationRefused, match="told apart"):
        teach(bound("emg", ARMBAND), same)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda rows: rows[:50], "no unbroken"),
        (lambda rows: rows * [1, np.nan, 1], "no unbroken"),
        (lambda rows: rows * 0 + [0, 0, 1], "never change"),
        (lambda rows: rows * 9.8, "look like m/s"),
    ],
)
def test_unusable_examples_are_refused(imu, spoil, complaint):
    examples = [
        replace(each, rows=spoil(each.rows)) for each in examples_of(moving, TAUGHT, 10, IMU)
    ]
    with pytest.raises(CalibrationRefused, match=complaint):
        teach(imu, examples)


def test_a_pad_that_gives_a_steady_count_while_still():
    pad, still = bound("elbow-activity", PAD), np.full((900, 2), 700.0)
    held = [Example(f"hold {step}", still + 20 * step, PAD) for step in range(4)]
    with pytest.raises(CalibrationRefused, match="never change"):
        teach(pad, held)
    waving = still + np.round(40 * np.sin(np.arange(900) / 5))[:, None]
    calibration = pad.calibrate(waving, Request(), [*held, Example("wave", waving, PAD)])
    assert usual_answer(pad, calibration, waving) == "wave"


def test_examples_from_another_board_with_holes_and_untidy_names(imu):
    other = Signal(("temperature", "ACC_Z", "acc_y", "acc_x"), 104, "m/s^2")
    examples = []
    for name in ("walk", "sit", "Walk ", "unknown"):
        rows = 9.81 * moving(name.lower().strip().replace("unknown", "run"), 12, rate_hz=104)
        rows[::37] = np.nan
        examples.append(Example(name, np.column_stack([np.ones(len(rows)), rows[:, ::-1]]), other))
    calibration = imu.calibrate(moving("walk", 30), Request(), examples)
    assert calibration.classes == ("walk", "sit")
    assert usual_answer(imu, calibration, moving("sit", 10)) == "sit"


def test_one_window_a_class_is_enough(imu):
    calibration = teach(imu, examples_of(moving, TAUGHT, 3.84, IMU))
    assert calibration.summary["score"] is None
    assert usual_answer(imu, calibration, moving("walk", 10, seed=1)) == "walk"


def test_emg_at_a_kilohertz_with_an_offset_and_hum():
    signal = Signal(ARMBAND.channels, 1000, "mV", mains_hz=60)

    def recorded(name, seconds, seed=0, rate_hz=1000):
        hum = np.sin(2 * np.pi * 60 * np.arange(seconds * rate_hz) / rate_hz)[:, None]
        return gesturing(name, seconds, seed, rate_hz) / 100 + 40 + 2 * hum

    emg = bound("emg", signal)
    calibration = teach(emg, examples_of(recorded, GESTURES, 3, signal))
    for name in GESTURES:
        assert usual_answer(emg, calibration, recorded(name, 1, seed=1)) == name


def test_hours_of_rows_are_not_all_worked_through(imu, monkeypatch):
    conditioned, original = [], imu.cutter.conditioned

    def counting(rows, signal):
        conditioned.append(len(rows))
        return original(rows, signal)

    monkeypatch.setattr(imu.cutter, "conditioned", counting)
    examples = examples_of(moving, TAUGHT, 3 * 3600, IMU)
    rows = np.concatenate([each.rows for each in examples])
    calibration = imu.calibrate(rows, Request(), examples)
    assert 0 < sum(conditioned) < len(rows) / 4
    assert sum(array.nbytes for array in calibration.arrays.values()) < 4e6
    assert usual_answer(imu, calibration, moving("sit", 10)) == "sit"


def test_each_gesture_is_prompted_twice_in_the_same_time():
    steps = bound("emg", ARMBAND).steps(Request(teach=("rest", "fist")))
    assert [(step.label, step.duration_s) for step in steps] == [("rest", 3), ("fist", 3)] * 2


def followed(estimator, request, perform):
    """The examples that a wearer gives, who does `perform(label, seconds)` at each prompt."""
    steps = estimator.steps(request)
    parts = [perform(step.label, step.duration_s) for step in steps]
    stops = np.cumsum([0, *map(len, parts)])
    spans = list(zip(steps, map(slice, stops, stops[1:]), strict=True))
    return estimator.examples_in(Shown(np.concatenate(parts), np.empty(0), spans), request)


@pytest.mark.parametrize(
    ("name", "shown_as"), [("run", "run"), ("Walk", "run")], ids=["add", "redo"]
)
def test_one_class_is_taught_at_another_tilt_and_serves_at_a_third(imu, name, shown_as):
    second, third = Rotation.from_rotvec([(80, 0, 0), (0, 50, 120)], degrees=True)
    earlier = examples_of(moving, [*TAUGHT, "shake"], 20, IMU)

    def perform(label, seconds):
        names = [shown_as] if label else ["sit", "stand", "shake"]
        return second.apply(in_turn(moving, names, seconds / len(names)))

    request = Request(teach=(name,), adds=True)
    examples = [*earlier, *followed(imu, request, perform)]
    added = imu.calibrate(examples[-2].rows, request, examples)
    later = imu.calibrate(
        third.apply(in_turn(moving, ["sit", "run", "shake"], 30)), Request(), examples
    )
    for calibration, tilt in ((added, second), (later, third)):
        assert len(calibration.classes) == (5 if name == "run" else 4)
        for movement, expected in (("sit", "sit"), ("stand", "stand"), ("run", name.lower())):
            assert (
                usual_answer(imu, calibration, tilt.apply(moving(movement, 8, seed=2))) == expected
            )
        walking = usual_answer(imu, calibration, tilt.apply(moving("walk", 8, seed=2)))
        assert walking == ("walk" if name == "run" else "unknown")


def test_a_gesture_is_added_on_a_turned_and_louder_armband():
    emg, names = bound("emg", ARMBAND), ["rest", "flex", "extend", "fist"]

    def perform(label, seconds):
        shown = [label] if label else names
        return 3 * np.roll(in_turn(gesturing, shown, seconds / len(shown)), 2, axis=1)

    request = Request(teach=("pinch",), adds=True)
    examples = [*examples_of(gesturing, names, 3, ARMBAND), *followed(emg, request, perform)]
    calibration = emg.calibrate(examples[-1].rows, request, examples)
    for name in GESTURES:
        assert usual_answer(emg, calibration, perform(name, 1)) == name


@pytest.mark.parametrize("change", [{"head": "linear"}, {"features": False}])
def test_the_embedding_alone_can_be_taught(change):
    estimator = bound("imu", IMU, **change)
    calibration = teach(estimator, examples_of(moving, TAUGHT, 40, IMU))
    assert not any(name.startswith("features/") for name in calibration.arrays)
    assert usual_answer(estimator, calibration, moving("walk", 10, seed=1)) == "walk"
