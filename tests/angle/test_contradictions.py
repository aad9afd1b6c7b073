"""Calibrations that would give a plausible wrong angle: each is put right, or refused."""

from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.angle.derived import held_still, stiffened
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal

RANGES_DEG = [None, (None, 45), (None, 60), (35, 80)]


def within(recording, limits):
    return stiffened(recording, *limits) if limits else recording


def after_a_pause(recording):
    """Some recordings begin to bend sooner than anyone can react to a prompt."""
    return replace(recording, rows=np.vstack([recording.rows[:10]] * 2 + [recording.rows]))


def ends_deg(recording):
    return tuple(np.percentile(recording.flexion_deg, [1, 99]).round())


def refusal(model, recording, held_deg=(), **request):
    poses = [
        Example(f"{prompted:g}", held_still(recording, held, 2), recording.signal)
        for prompted, held in zip(request.get("poses_deg", ()), held_deg, strict=True)
    ]
    try:
        AngleEstimator(model, recording.signal).calibrate(recording.rows, Request(**request), poses)
    except CalibrationRefused as refused:
        return str(refused)
    return ""


def tracked(model, recording, rows, **request):
    estimator = AngleEstimator(model, recording.signal)
    calibration = estimator.calibrate(rows, Request(**request), ())
    return calibration.summary, estimator.track(calibration).estimate(rows).values[:, 0]


def test_a_healthy_range_stated_for_a_stiff_elbow_is_refused(elbow, flexion):
    for recording in flexion.values():
        reason = refusal(elbow, stiffened(recording, None, 45), range_deg=(10, 135))
        assert "not the stated 10 to 135" in reason, recording.name


@pytest.mark.parametrize("limits", RANGES_DEG)
def test_an_honest_range_or_pose_is_never_taken_for_a_contradiction(elbow, flexion, sports, limits):
    for recording in (within(each, limits) for each in (flexion | sports).values()):
        ends = ends_deg(recording)
        assert not refusal(elbow, recording, range_deg=ends), recording.name
        assert "look like" not in refusal(elbow, recording, ends, poses_deg=ends), recording.name


def test_poses_beyond_a_stiff_elbows_reach_are_refused(elbow, flexion):
    guided = {"poses_deg": (0, 90)}
    stiff = [stiffened(each, 35, 80) for each in flexion.values()]
    # At two pad positions this range reads just as one that straightens fully.
    assert sum("--poses" in refusal(elbow, each, (35, 80), **guided) for each in stiff) >= 9
    for free in flexion.values():
        assert not refusal(elbow, free, (ends_deg(free)[0], 90), **guided), free.name


@pytest.mark.parametrize("limits", RANGES_DEG)
def test_readings_that_fall_on_bending_give_the_same_angles(elbow, flexion, limits):
    mirrored = []
    for recording in (within(each, limits) for each in flexion.values()):
        recording = after_a_pause(recording)
        _, expected_deg = tracked(elbow, recording, recording.rows)
        _, rising_deg = tracked(elbow, recording, recording.rows, prompted=True)
        np.testing.assert_array_equal(rising_deg, expected_deg)
        if "fall on bending" in refusal(
            elbow, replace(recording, rows=1500 - recording.rows), prompted=True
        ):
            assert limits, recording.name
            continue
        summary, falling_deg = tracked(elbow, recording, 1500 - recording.rows, prompted=True)
        if not np.allclose(falling_deg, expected_deg, atol=0.5, equal_nan=True):
            mirrored.append(recording.name)
            continue
        facts = summary["sensor_facts"]
        _, later_deg = tracked(elbow, recording, 1500 - recording.rows, sensor_facts=facts)
        np.testing.assert_array_equal(later_deg, falling_deg)
    # Near straight, wrinkles move these two further than the bend does, and hide the signs.
    hidden = {"c0_l0", "c0_l1"} if limits and limits[0] is None else set()
    assert {name.split()[0] for name in mirrored} <= hidden


def test_one_channel_that_is_wired_backwards_is_turned_over(elbow, flexion):
    recording = flexion["c5_l0"]
    _, expected_deg = tracked(elbow, recording, recording.rows)
    summary, found_deg = tracked(
        elbow, recording, recording.rows * [1, 1, 1, 1, 1, -1], prompted=True
    )
    assert summary["sensor_facts"]["signs"]["r6"] == -1
    assert np.abs(found_deg - expected_deg).mean() < 1


@pytest.mark.parametrize("limits", [None, (35, 80)])
def test_a_wearer_who_starts_anywhere_is_not_taken_for_a_reversed_sensor(elbow, flexion, limits):
    for recording in (within(each, limits) for each in flexion.values()):
        estimator, peak = (
            AngleEstimator(elbow, recording.signal),
            recording.flexion_deg[:110].argmax(),
        )
        bent = np.vstack(
            [held_still(recording, recording.flexion_deg[peak], 1), recording.rows[peak:]]
        )
        for rows in [bent, *(recording.rows[first:] for first in range(peak - 15, peak + 5, 4))]:
            calibration = estimator.calibrate(rows, Request(prompted=True), ())
            assert (calibration.arrays["channel_scale"] == 1).all(), recording.name


def test_a_model_of_another_joint_is_refused(elbow):
    with pytest.raises(
        EdgeAdaptError, match="trained on the elbow, and this sensor is on the knee"
    ):
        AngleEstimator(elbow, Signal(("r1", "r6"), 50, joint="knee"))


@pytest.mark.parametrize("limits", [None, (None, 60)])
def test_a_channel_that_saturates_during_the_bends_is_refused(elbow, flexion, limits):
    recording = within(flexion["c5_l0"], limits)
    rows = recording.rows.copy()
    rows[:, 5] = rows[:, 5].clip(max=np.mean([rows[:, 5].min(), rows[:, 5].max()]))
    assert "r6 stop at a limit" in refusal(elbow, replace(recording, rows=rows))
