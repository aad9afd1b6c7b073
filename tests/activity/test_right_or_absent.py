"""Faults that must not get a taught name. The faults are simulated, some on real recordings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.activity.trials import Cutting
from edgeadapt.kinds import Request
from edgeadapt.sensors.simulated.imu import SimulatedImu
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.activity.recordings import Layout, load_recordings
from tests.activity.made_up import (
    ACTIVITIES,
    ARMBAND,
    EMG_EXAMPLES,
    GESTURES,
    IMU,
    IMU_EXAMPLES,
    answers,
    bound,
    gesturing,
    in_turn,
    moving,
    teach,
    usual_answer,
)

SIX_AXES = ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
RNG = np.random.default_rng


@pytest.fixture(scope="module")
def imu():
    estimator = bound("imu", IMU)
    return estimator, teach(estimator, IMU_EXAMPLES)


@pytest.fixture(scope="module")
def emg():
    estimator = bound("emg", ARMBAND)
    return estimator, teach(estimator, EMG_EXAMPLES)


def tracked(taught, rows):
    return taught[0].track(taught[1]).estimate(rows)


def of_kind(estimates, *kinds):
    return [each for each in estimates.occurrences if each.kind in kinds]


@pytest.mark.parametrize(("noise_g", "decimals"), [(0.001, 6), (0.012, 3), (0.003, 2), (0, 2)])
def test_an_imu_on_a_table_is_not_worn_and_starts_no_calibration(imu, noise_g, decimals):
    warming = np.linspace(0, 0.003, 16_000)[:, None]
    table = (RNG(0).normal([0, 0.2, 0.98], noise_g, (16_000, 3)) + warming).round(decimals)
    estimates = tracked(imu, np.vstack([moving("walk", 10), table]))
    [removed] = of_kind(estimates, "removed")
    assert removed.row / 50 - removed.details["ago_s"] == pytest.approx(10, abs=12)
    assert np.isnan(estimates.values[removed.row :]).all()
    assert "Put it on" in estimates.reason
    assert imu[0].assess(table, prompted=False).progress == 0


@pytest.mark.parametrize("counts", [1, 30])
def test_an_armband_that_gives_only_noise_is_not_worn(emg, counts):
    noise = RNG(0).normal(0, counts, (38_000, 8)).round()
    assert of_kind(tracked(emg, noise), "removed")
    assert emg[0].assess(noise, prompted=False).progress == 0


def test_real_sitting_and_lying_stay_named(recordings):
    [torso] = load_recordings([recordings / "dsa" / "p3_torso.npz"], Layout(SIX_AXES[:3]))
    still = {
        n: torso.rows[s].astype(float) for n, s in torso.stretches() if n in torso.classes[:3:2]
    }
    estimator = bound("imu", torso.signal)
    calibration = teach(
        estimator, [Example(n, rows[:750], torso.signal) for n, rows in still.items()]
    )
    for name, rows in still.items():
        ten_minutes = np.vstack([rows, rows[::-1]])
        assert answers(estimator, calibration, ten_minutes)[-1] == name


def test_real_rest_stays_named(recordings):
    [arm] = load_recordings(
        [recordings / "myo_readings" / "right_21547_s1.npz"], Layout(units="counts")
    )
    rest, fist = (arm.rows[arm.labels == label].astype(float) for label in (0, 7))
    estimator = bound("emg", arm.signal)
    shown = [Example("rest", rest[:1200], arm.signal), Example("fist", fist[200:900], arm.signal)]
    minute = rest[:12_000]
    assert answers(estimator, teach(estimator, shown), np.tile(minute, (4, 1)))[-1] == "rest"


@pytest.mark.parametrize(
    "spoil",
    [lambda rows: 0 * rows, lambda rows: 0 * rows + [0, 0.2, 0.98], lambda rows: rows * [1, 1, 0]],
    ids=["zeros", "stuck", "one axis"],
)
def test_a_stuck_accelerometer_is_null_with_the_reason_until_it_recovers(imu, spoil):
    tracker = imu[0].track(imu[1])
    tracker.estimate(moving("walk", 10))
    stuck = tracker.estimate(spoil(moving("walk", 20)))
    assert np.isnan(stuck.values[2 * 50 :]).all()
    assert "acc_z: stuck" in stuck.reason
    recovered = tracker.estimate(moving("walk", 10))
    named = recovered.values[np.isfinite(recovered.values[:, 0]), 0]
    assert set(named) == {ACTIVITIES.index("walk")}
    assert all(each.details["usable"] for each in of_kind(recovered, "channel"))


def hum(rows, frequency_hz):
    return 100 * np.sin(2 * np.pi * frequency_hz * np.arange(len(rows)) / 200 + 1)


ELECTRODE_FAULTS = {
    "flat": lambda rows: 0,
    "stuck at a rail": lambda rows: 127,
    "between its rails": lambda rows: RNG(0).choice([-128, 127], len(rows)),
    "mains hum": lambda rows: hum(rows, 50) + RNG(0).normal(0, 2, len(rows)),
    "hum": lambda rows: hum(rows, 60) + rows[:, 4],
}


def spoilt(rows, fault):
    rows = rows.copy()
    rows[:, 4] = ELECTRODE_FAULTS[fault](rows)
    return rows


@pytest.mark.parametrize("fault", ELECTRODE_FAULTS)
def test_a_faulty_electrode_is_reported_and_the_others_carry_on(emg, fault):
    rows = in_turn(gesturing, GESTURES, 2)
    estimates = tracked(emg, np.vstack([spoilt(rows, fault), rows]))
    lost, back = (each.details for each in of_kind(estimates, "channel"))
    assert (lost["channel"], lost["usable"], back["usable"]) == ("emg_5", False, True)
    assert fault in lost["reason"]
    assert estimates.values[399::400, 0].tolist() == [0, 1, 2, 3, 4] * 2


def test_most_electrodes_dead_is_null_with_the_reason(emg):
    estimates = tracked(emg, gesturing("fist", 2) * [1, 0, 0, 1, 0, 0, 1, 0])
    assert np.isnan(estimates.values[100:]).all()
    assert "emg_2, emg_3, emg_5, emg_6, emg_8: flat" in estimates.reason


@pytest.mark.parametrize("when", ["teaching", "adapting"])
def test_an_electrode_that_was_dead_for_a_calibration_is_left_out_though_it_recovers(emg, when):
    rows, examples = in_turn(gesturing, GESTURES, 6), EMG_EXAMPLES
    if when == "teaching":
        examples = [replace(each, rows=spoilt(each.rows, "flat")) for each in examples]
    unlabelled = (
        np.roll(rows, 2, axis=1) if when == "teaching" else spoilt(np.roll(rows, 2, axis=1), "flat")
    )
    calibration = emg[0].calibrate(unlabelled, Request(), examples)
    assert f"left out: emg_{7 if when == 'teaching' else 5}" in calibration.verdict
    for name in GESTURES:
        assert usual_answer(emg[0], calibration, np.roll(gesturing(name, 1), 2, axis=1)) == name


@settings(max_examples=5, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, 2400), max_size=30))
def test_faults_are_found_at_the_same_rows_however_those_are_cut(emg, cuts):
    rows = in_turn(gesturing, ["rest", "flex", "extend"], 4)
    rows[330:700, 4] = 0
    tracker, whole = emg[0].track(emg[1]), tracked(emg, rows)
    parts = [tracker.estimate(block).values for block in np.split(rows, sorted(cuts))]
    assert len(of_kind(whole, "channel")) == 2
    np.testing.assert_allclose(np.concatenate(parts), whole.values, atol=1e-3)


def test_an_imu_that_is_moved_ends_the_wearing_and_an_untaught_movement_does_not(imu):
    before, turn = in_turn(moving, ["walk", "shake", "sit"], 50), Rotation.from_rotvec([1.4, 0, 0])
    estimates = tracked(imu, np.vstack([before, turn.apply(moving("walk", 60))]))
    [moved] = of_kind(estimates, "moved")
    assert len(before) < moved.row < len(before) + 55 * 50
    assert np.isnan(estimates.values[moved.row :]).all()


@pytest.mark.parametrize("ring", [True, None, False])
def test_an_armband_that_is_turned_ends_the_wearing(emg, ring):
    rows = in_turn(gesturing, [*GESTURES] * 2, 3)
    estimates = tracked(
        (bound("emg", replace(ARMBAND, ring=ring)), emg[1]), np.vstack([rows, np.roll(rows, 3, 1)])
    )
    assert [each.row > len(rows) for each in of_kind(estimates, "moved")] == [True] * (
        ring is not False
    )


def six_axes(name, seconds):
    body = SimulatedImu(gyroscope=True)
    body.perform(name)
    return body.take(round(50 * seconds))[0]


def test_each_kind_of_channel_is_converted_from_its_own_unit():
    signal = Signal(SIX_AXES, 50, "g,deg/s")
    examples = [Example(name, six_axes(name, 20), signal) for name in ACTIVITIES]
    rows, results = six_axes(None, 48), []
    for units, factors in (("g,deg/s", (1, 1)), ("rad/s, m/s^2", (9.80665, np.pi / 180))):
        estimator = bound("imu6", replace(signal, units=units))
        results.append(
            tracked((estimator, teach(estimator, examples)), rows * np.repeat(factors, 3)).values
        )
    np.testing.assert_allclose(*results, atol=1e-3)
    assert results[0][599::600, 0].tolist() == [2, 0, 3, 1]


@pytest.mark.parametrize(
    ("units", "factor", "remedy"),
    [("g,rad/s", 1, "g,deg/s"), ("g", 1, "g,deg/s"), ("g,deg/s", np.pi / 180, "g,rad/s")],
)
def test_a_gyroscope_that_contradicts_its_unit_is_refused(units, factor, remedy):
    signal = Signal(SIX_AXES, 50, units)
    examples = [Example(n, six_axes(n, 10) * np.repeat([1, factor], 3), signal) for n in ACTIVITIES]
    with pytest.raises(CalibrationRefused, match=remedy):
        teach(bound("imu6", signal), examples)


def test_six_unnamed_channels_do_not_fit_an_accelerometers_model():
    with pytest.raises(EdgeAdaptError, match="does not fit"):
        bound("imu", Signal(tuple("abcdef"), 50, "g"))


@pytest.mark.parametrize("units", ["g", "mg", "m/s^2", None])
@pytest.mark.parametrize("scale", [1, 9.81, 1000])
def test_acceleration_without_gravity_is_refused_for_that_under_any_unit(units, scale):
    signal = replace(IMU, units=units)
    examples = [
        Example(e.label, scale * (e.rows - e.rows.mean(axis=0)), signal) for e in IMU_EXAMPLES
    ]
    with pytest.raises(CalibrationRefused, match="gravity removed"):
        teach(bound("imu", signal), examples)


def test_emg_with_no_unit_must_look_like_counts():
    signal = replace(ARMBAND, units=None)
    assert teach(
        bound("emg", signal), [Example(e.label, e.rows.round(), signal) for e in EMG_EXAMPLES]
    )
    with pytest.raises(CalibrationRefused, match="no stated unit"):
        teach(bound("emg", signal), [Example(e.label, e.rows / 7, signal) for e in EMG_EXAMPLES])


def test_a_real_untaught_gesture_is_unknown_and_the_taught_ones_are_not(recordings):
    [arm] = load_recordings(
        [recordings / "myo_readings" / "right_21547_s1.npz"], Layout(units="counts")
    )
    cutting, estimator, shares = Cutting(0.3, 1), bound("emg", arm.signal), {True: [], False: []}
    shown, later = cutting.split(cutting.stretches(arm), 20)
    held = {each.label: each.rows for each in later}
    for untaught in arm.classes[1:]:
        calibration = teach(estimator, [each for each in shown if each.label != untaught])
        for name, rows in held.items():
            given = answers(estimator, calibration, rows)[60:]
            shares[name == untaught].append(given.count("unknown") / len(given))
    assert np.mean(shares[True]) > 0.7
    assert np.mean(shares[False]) < 0.03
