"""The phone's motion is simulated from a pad's true angle. The IMUs' recordings are real."""

import numpy as np
import pytest

from edgeadapt.angle.joints import ELBOW, KNEE
from edgeadapt.angle.references.prompted import measure_flexion, reference_steps
from edgeadapt.angle.references.series import smooth
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.kinds import PHONE, Request
from edgeadapt.tracking.estimator import Shown
from tests.references.motion import motion, sensed
from tests.support.pad_table import CHANNELS, bending

BY_PHONE, BY_IMU, BY_TWO = (Request(reference=names) for names in [(PHONE,), ("a",), ("a", "b")])
HOLDS_S = 15  # The phone's two holds, with countdowns that are cut to 6 s.


def shown_of(rows, rate_hz, request, references):
    spans, start = [], 0
    for step in reference_steps(ELBOW, request):
        start += round(min(step.countdown_s, 6) * rate_hz)
        spans.append((step, slice(start, start := start + round(step.duration_s * rate_hz))))
    return Shown(rows, np.arange(len(rows)) / rate_hz, spans, references)


def with_phone(rows, true_deg, upper_deg=0, lag_s=0.2, grip=(0, 0, 0), change=None):
    """The measured flexion and the true one, for bends at 50 Hz that follow the two holds."""
    rows, true_deg = (np.concatenate([[each[0]] * HOLDS_S * 50, each]) for each in (rows, true_deg))
    time_s = np.arange(0, len(rows) / 50, 1 / 60)
    slid = np.interp(time_s, [9, 11], [0, 1])
    swing_deg = upper_deg + slid * np.interp(time_s, np.arange(len(rows)) / 50, true_deg)
    values = sensed(time_s, swing_deg, grip)
    if change:
        change(time_s, values)
    phone = motion(PHONE, time_s + lag_s, values, "m/s^2,deg/s")
    return measure_flexion(shown_of(rows, 50, BY_PHONE, [phone]), ELBOW, BY_PHONE), true_deg


def error_deg(aligned, true_deg):
    assert np.isfinite(aligned.flexion_deg[-len(true_deg) // 4 :]).mean() > 0.7
    return np.nanmean(np.abs(aligned.flexion_deg - true_deg))


def as_ios(time_s, values):
    values[:, :3] *= -1


def no_gyroscope(time_s, values):
    values[:, 3:] = 0


def locked_for_a_while(time_s, values):
    values[(time_s > 20) & (time_s < 23)] = np.nan


@pytest.mark.parametrize(
    ("hold", "within_deg"),
    [
        ({}, 1),
        ({"grip": (15, 40, -10), "lag_s": 1.2}, 1),
        ({"grip": (0, 90, 0), "upper_deg": 40, "lag_s": -0.4}, 1),
        ({"grip": (0, 180, 0), "upper_deg": 90, "change": as_ios}, 1),
        ({"change": locked_for_a_while}, 1.5),
    ],
)
def test_a_phone_gives_the_flexion_however_it_is_held(hold, within_deg):
    aligned, true_deg = with_phone(*bending(15), **hold)
    assert error_deg(aligned, true_deg) < within_deg
    assert aligned.lag_s == pytest.approx(hold.get("lag_s", 0.2), abs=0.04)
    assert np.isnan(aligned.flexion_deg[: 14 * 50]).all()
    assert np.isnan(aligned.flexion_deg[21 * 50]) == (hold.get("change") is locked_for_a_while)


def test_slow_bends_need_no_gyroscope():
    rows, true_deg = (np.repeat(each, 4, axis=0) for each in bending(8))
    assert error_deg(*with_phone(rows, smooth(true_deg, 3), change=no_gyroscope)) < 2


def test_a_phone_is_lined_up_with_every_real_wearing(recordings):
    for path in sorted(recordings.glob("elbow/flexion/*.csv")):
        values = read_table(path, [*CHANNELS, "angle"]).values
        half = values[: len(values) // 2]
        aligned, true_deg = with_phone(half[:, :6], 180 - half[:, 6], lag_s=0.4, grip=(5, 20, 10))
        assert aligned.lag_s == pytest.approx(0.4, abs=0.04), path.name
        assert error_deg(aligned, true_deg) < 4, path.name


def waved(time_s, values):
    values[time_s < 9] = sensed(time_s, 25 * np.sin(3 * time_s))[time_s < 9]


def end_for_end(time_s, values):
    values[time_s < 9] *= [-1, -1, 1, -1, -1, 1]
    values[(time_s > 11) & (time_s < 12), 5] += 180


def on_its_side(time_s, values):
    values[time_s < 9, :3] = [9.81, 0, 0]


def left_on_the_table(time_s, values):
    values[:] = sensed(time_s, np.full(len(time_s), 90))


def on_another_arm(time_s, values):
    values[:] = sensed(time_s, np.interp(time_s - 15, np.arange(750) / 50, bending(15, seed=6)[1]))


def without_gravity(time_s, values):
    values[:, :3] = np.gradient(values[:, :3], axis=0)


def level_with_the_floor(time_s, values):
    values[:, :3] = values[:, :3] * 0.1 + [9.8, 0, 0]


def twisting(time_s, values):
    values[:, 4] = 200 * np.sin(5 * time_s) * (time_s > 15)


def late_to_start(time_s, values):
    values[time_s < 10] = np.nan


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (waved, "moving when it should have lain on the upper arm"),
        (end_for_end, "turned over or round"),
        (on_its_side, "turned over or round"),
        (left_on_the_table, "hardly moved"),
        (on_another_arm, "does not match the readings"),
        (without_gravity, "does not include gravity"),
        (level_with_the_floor, "level with the floor"),
        (no_gyroscope, "too quick"),
        (twisting, "more than one axis"),
        (late_to_start, "sent no motion while it lay"),
    ],
)
def test_a_phone_that_was_not_held_as_prompted_is_refused(change, reason):
    with pytest.raises(CalibrationRefused, match=reason):
        with_phone(*bending(15), change=change)


def knee(path, first_s=0, request=BY_IMU, gyroscope_scale=1, imu_path=None):
    kept = slice(round(first_s * 100), round(first_s * 100) + 3000)
    with np.load(path) as file, np.load(imu_path or path) as imu:
        data = {key: file[key][kept].astype(float) for key in ("stretch", "flexion_deg")}
        values = np.hstack([imu["acc"], imu["gyro"] * gyroscope_scale])[kept].astype(float)
    imu = motion("a", np.arange(3000) / 100 + 0.1, values)
    shown = shown_of(data["stretch"], 100, request, [imu])
    return measure_flexion(shown, KNEE, request), data["flexion_deg"]


def test_a_real_imu_on_the_shin_gives_the_knees_curls_from_any_moment(recordings):
    errors_deg = []
    for index, path in enumerate(sorted(recordings.glob("knee/*curl*.npz"))):
        with np.load(path) as file:
            request = Request(
                reference=("a",), start_deg=float(np.median(file["flexion_deg"][:50]))
            )
        errors_deg.append(error_deg(*knee(path, index * 0.37, request)))
    assert np.mean(errors_deg) < 5


@pytest.mark.parametrize("scale", [57.3, 57.3 * 16.4])
def test_the_gyroscopes_unit_need_not_be_stated(recordings, scale):
    path = recordings / "knee/g2_curl90_2.npz"
    assert error_deg(knee(path, gyroscope_scale=scale)[0], knee(path)[0].flexion_deg) < 2


def test_a_knee_that_starts_bent_can_only_straighten(recordings):
    request = Request(reference=("a",), start_deg=92)
    assert error_deg(*knee(recordings / "knee/g1_seated_extension_1.npz", 0, request)) < 6


def elbow(path):
    with np.load(path) as file:
        data = {key: file[key].astype(float) for key in file}
    true_deg, time_s = data["flexion_deg"], np.arange(len(data["flexion_deg"])) / 120
    imus = [
        motion(part, time_s, np.hstack([data[f"{part}_acc"], data[f"{part}_gyro"]]))
        for part in ("upper", "fore")
    ]
    rows = 700 + 40 * np.sin(np.radians(true_deg))[:, None] / 2 + true_deg[:, None]  # Simulated.
    request = Request(reference=("a", "b"), start_deg=float(np.median(true_deg[:240])))
    return measure_flexion(shown_of(rows, 120, request, imus), ELBOW, request), true_deg


@pytest.mark.parametrize("task", ["full_bends", "drinking", "box_off_shelf"])
def test_two_real_imus_need_no_support(recordings, task):
    assert error_deg(*elbow(recordings / f"elbow_imu/{task}.npz")) < 6


@pytest.mark.parametrize("names", [(PHONE, "a"), ("a", "b", "c"), ("a", "a")])
def test_references_that_cannot_go_together_are_refused(names):
    with pytest.raises(EdgeAdaptError, match="one on the thigh and then one on the shin"):
        reference_steps(KNEE, Request(reference=names))


def test_a_start_that_may_be_either_end_of_the_range_is_refused(recordings):
    with pytest.raises(CalibrationRefused, match="cannot tell bending from straightening"):
        elbow(recordings / "elbow_imu/circles.npz")


@pytest.mark.parametrize("name", ["g1_half_squat_1", "g1_leg_lift_1"])
def test_one_imu_is_refused_while_the_thigh_moves(recordings, name):
    with pytest.raises(CalibrationRefused, match="thigh moved too"):
        knee(recordings / f"knee/{name}.npz")
