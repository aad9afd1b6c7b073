import numpy as np
import pytest

from edgeadapt.errors import CalibrationRefused
from edgeadapt.evaluation.angle.derived import held_still
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.public_set import TWO_CHANNELS
from tests.angle.wearings import Worn, held

PAD = Signal(TWO_CHANNELS, 50)


def posed(worn, shown):
    """`shown` maps each prompted angle to the rows that were held for it."""
    request = Request(poses_deg=tuple(shown))
    steps = worn.estimator.steps(request)[1:]
    examples = [
        Example(step.label, rows, PAD) for step, rows in zip(steps, shown.values(), strict=True)
    ]
    worn.calibration = worn.estimator.calibrate(worn.rows, request, examples)
    return worn


@pytest.mark.parametrize("prompts", [{0: 22, 90: 100}, {20: 22, 70: 70, 130: 130}, {80: 100}])
def test_held_poses_pin_the_scale(elbow, flexion, prompts):
    worn = Worn(elbow, flexion["c0_l-1"])
    shown = {prompt: held(worn.recording, real, 2) for prompt, real in prompts.items()}
    assert posed(worn, shown).calibration.summary["scale_source"] == "posed"
    for prompt, rows in shown.items():
        assert np.median(worn.flexion_deg(rows)) == pytest.approx(prompt, abs=2)


def test_a_pose_that_is_off_is_not_magnified_at_the_peak(elbow, flexion):
    for recording in flexion.values():
        worn = Worn(elbow, recording)
        posed(worn, {25: held_still(worn.recording, 25, 2), 90: held_still(worn.recording, 75, 2)})
        values = worn.estimate().values
        peak_deg, true_peak_deg = np.percentile([values[:, 0], worn.true_deg], 98, axis=1)
        assert abs(peak_deg - true_peak_deg) < 15, recording.name
        assert values[:, 1].mean() < 30


def test_velocity_follows_the_angles_that_poses_corrected(elbow, flexion):
    worn = Worn(elbow, flexion["c0_l-1"])
    posed(worn, {20: held(worn.recording, 40, 2), 120: held(worn.recording, 90, 2)})
    flexion_deg, _, velocity_deg_s = worn.estimate().values.T
    between = (flexion_deg > 45) & (flexion_deg < 95)
    observed_deg_s = np.gradient(flexion_deg) * 50
    ratio = np.abs(velocity_deg_s[between]).mean() / np.abs(observed_deg_s[between]).mean()
    assert ratio == pytest.approx(1, abs=0.2)


def test_the_verdict_names_a_pose_that_looked_far_off(elbow, flexion):
    worn = Worn(elbow, flexion["c5_l0"])
    straight, half, bent = (held_still(worn.recording, each, 2) for each in (16, 45, 90))
    assert "looked like" not in posed(worn, {0: straight, 90: bent}).calibration.verdict
    assert "90 degrees looked like" in posed(worn, {0: straight, 90: half}).calibration.verdict


def test_a_pad_that_comes_off_during_a_pose_is_refused_for_that(elbow, flexion):
    worn = Worn(elbow, flexion["c0_l-1"])
    request = Request(poses_deg=(0, 90))
    guide = Guide(worn.estimator, worn.estimator.steps(request))
    guide.take(np.concatenate([worn.rows[:480], held(worn.recording, 22, 20) - 200]))
    with pytest.raises(CalibrationRefused, match="came off"):
        worn.estimator.calibrate(guide.unlabelled_rows, request, guide.examples)


def test_poses_that_were_not_held_are_refused(elbow, flexion):
    worn = Worn(elbow, flexion["c0_l-1"])
    straight, bent = held(worn.recording, 22, 2), held(worn.recording, 90, 2)
    with pytest.raises(CalibrationRefused, match="read alike"):
        posed(worn, {0: straight, 90: straight})
    with pytest.raises(CalibrationRefused, match="wrong order"):
        posed(worn, {0: bent, 90: straight})
    with pytest.raises(CalibrationRefused, match="does not read as 90"):
        posed(worn, {90: straight})
    with pytest.raises(CalibrationRefused, match="arm moved"):
        posed(worn, {0: straight, 90: worn.rows[100:200]})
