import numpy as np
import pytest
from scipy.signal import find_peaks

from edgeadapt.angle.live.repetitions import RepetitionCounter
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.evaluation.angle.faults import Wearing, bends_deg, following
from edgeadapt.training.angle.public_set import read_knee
from tests.angle.wearings import RATE_HZ, Worn, of_kind


def counted(seconds, angles_deg):
    path_deg = np.interp(np.arange(0, seconds[-1], 1 / RATE_HZ), seconds, angles_deg)
    return [each.details for each in RepetitionCounter(RATE_HZ).count(path_deg)]


def repetitions(estimates):
    return [each.details for each in of_kind(estimates, "repetition")]


def test_they_match_the_motion_capture_in_every_wearing(elbow, flexion):
    for recording in flexion.values():
        peaks, _ = find_peaks(recording.flexion_deg, prominence=40)
        found = repetitions(Worn(elbow, recording).estimate())
        assert len(found) == len(peaks), recording.name
        errors_deg = [each["peak_deg"] for each in found] - recording.flexion_deg[peaks]
        assert abs(errors_deg.mean()) < 15
        period_s = np.median(np.diff(peaks)) / RATE_HZ
        assert 0.5 < np.median([each["duration_s"] for each in found]) / period_s <= 1


@pytest.mark.parametrize("top_deg", [45, 60, 80])
@pytest.mark.parametrize("name", ["c-5_l0", "c0_l-1", "c5_l-1"])
def test_a_stiff_elbow_is_counted(elbow, flexion, name, top_deg):
    bends = len(find_peaks(flexion[name].flexion_deg, prominence=40)[0])
    assert (
        len(repetitions(Worn(elbow, stiffened(flexion[name], None, top_deg)).estimate())) == bends
    )


@pytest.mark.parametrize("top_deg", [80, None])
@pytest.mark.parametrize("name", ["c-5_l1", "c0_l-1", "c0_l0", "c5_l-2", "c5_l0"])
def test_ten_small_bends_near_the_end_of_the_range_are_ten(elbow, flexion, name, top_deg):
    whole = flexion[name].select(["r1", "r6"])
    worn = Worn(elbow, stiffened(whole, None, top_deg) if top_deg else whole)
    path_deg = np.concatenate(
        [np.linspace(45, 65, 100), bends_deg(65, 80, 10, RATE_HZ), [65] * 100]
    )
    assert len(repetitions(worn.estimate(following(whole, path_deg)))) == 10


@pytest.mark.parametrize(
    "name",
    ["g3_curl45_1", "g1_curl90_1", "g6_half_squat_1", "g1_leg_lift_1", "g1_seated_extension_1"],
)
def test_the_knee_sets_are_counted(recordings, name):
    recording = read_knee(recordings)[name]
    knee = Wearing(recording, "stretch")
    found = repetitions(knee.estimator.track(knee.calibration).estimate(recording.rows))
    is_bent = recording.flexion_deg > np.mean(np.percentile(recording.flexion_deg, [2, 98]))
    # A set that begins seated begins bent, and that is no repetition.
    straightenings = np.count_nonzero(is_bent[:-1] & ~is_bent[1:])
    assert len(found) == straightenings - is_bent[0]


def test_a_duration_includes_a_hold_and_leaves_out_a_rest():
    # The rest is a little above the first trough. Each stroke is 15% of the way after 0.3 s.
    [only] = counted([0, 1, 60, 62, 67, 69, 75], [10, 15, 15, 110, 110, 10, 10])
    assert only["duration_s"] == pytest.approx(1.8 + 5 + 1.7, abs=0.15)
    assert only["range_deg"] == pytest.approx(100, abs=1)


def test_a_bend_that_straightens_only_partly_still_counts():
    first, second = counted([0, 1, 2, 3, 4, 5, 8], [10, 10, 100, 60, 120, 70, 70])
    assert (first["start_deg"], first["peak_deg"]) == pytest.approx((10, 100), abs=3)
    assert first["duration_s"] == pytest.approx(1.85, abs=0.15)
    assert (second["start_deg"], second["peak_deg"]) == pytest.approx((60, 120), abs=3)


def test_a_wobble_in_a_large_bend_does_not_split_it():
    assert len(counted(range(8), [10, 100, 10, 100, 89, 101, 10, 10])) == 2


def test_a_flicker_neither_makes_a_repetition_nor_splits_one():
    path_deg = np.interp(np.arange(250), [0, 50, 120, 190, 249], [10, 10, 120, 10, 10])
    path_deg[[20, 21, 100, 101, 140]] = 90, 80, 30, 35, np.nan
    [only] = RepetitionCounter(RATE_HZ).count(path_deg)
    assert only.details["peak_deg"] == pytest.approx(120, abs=4)
