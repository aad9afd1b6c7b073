"""The life cycle's rules."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.errors import Busy, EdgeAdaptError
from edgeadapt.kinds import Request
from edgeadapt.tracking import records
from edgeadapt.tracking.estimator import Calibration
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.samples import SampleBlock
from tests.tracking.bench import BENDS, OFF, RATE_HZ, STUCK, Bench, OffsetEstimator


def test_nothing_is_served_until_a_calibration_is_accepted():
    bench = Bench()
    assert bench.angle_for(710) is None
    ended = bench.calibrate(700 + BENDS)
    assert (ended.outcome, ended.first_seq, ended.last_seq) == ("accepted", 1, RATE_HZ)
    assert bench.of(records.WearingOpened)[0].first_seq == 1
    assert bench.angle_for(710) == 10


def test_enough_movement_calibrates_once_for_the_pinned_wearer():
    bench = Bench(wearer="ana")
    bench.send([700] * 40)
    bench.life.maybe_begin_automatic(["angle"], bench.now_s)
    assert bench.life.attempt is None
    bench.send(700 + BENDS)
    bench.life.maybe_begin_automatic(["angle"], bench.now_s)
    assert bench.compute().automatic
    assert bench.life.wearing.wearer == "ana"
    bench.send(700 + BENDS)
    bench.life.maybe_begin_automatic(["angle"], bench.now_s)
    assert bench.life.attempt is None


def test_an_unverified_calibration_is_accepted_only_if_it_was_asked_for():
    class Unsure(OffsetEstimator):
        def calibrate(self, rows, request, examples):
            return Calibration({"offset": rows.min()}, "Unsure.", {"unverified": True})

    bench = Bench(estimator=Unsure())
    bench.send(700 + BENDS)
    assert bench.begins_by_itself("angle")
    assert bench.compute().outcome == "refused"
    assert bench.calibrate(700 + BENDS).outcome == "accepted"


def test_a_refusal_holds_back_only_its_own_model_and_only_in_that_wearing():
    bench = Bench(activity=OffsetEstimator(kind="activity"))
    bench.send(700 + BENDS)
    assert bench.begins_by_itself("activity")
    bench.life.give_up("refused", "", bench.now_s)
    assert bench.begins_by_itself("angle")
    bench.compute()
    bench.send(700 + BENDS)
    assert not bench.begins_by_itself("activity")
    bench.send([OFF])
    bench.send(700 + BENDS)  # These only show that it is back on.
    bench.send(700 + BENDS)
    assert bench.begins_by_itself("activity")


def test_recalibrating_stays_in_the_wearing_and_can_be_undone(worn):
    wearing = worn.life.wearing
    worn.calibrate(705 + BENDS)
    assert (worn.life.wearing, worn.angle_for(710)) == (wearing, 5)
    worn.undo()
    assert worn.angle_for(710) == 10
    with pytest.raises(EdgeAdaptError, match="no earlier calibration"):
        worn.undo()


def test_an_undo_that_another_calibration_overtook_changes_nothing(worn):
    worn.calibrate(705 + BENDS)
    dropped, number = worn.life.to_undo(None)
    worn.calibrate(708 + BENDS)
    with pytest.raises(Busy):
        worn.life.undo(dropped, worn.stored(number), worn.now_s)
    assert worn.angle_for(710) == 2


def test_unusable_samples_are_recorded_but_feed_no_estimate_or_calibration(worn):
    worn.life.begin_guided("angle", Request(), None, worn.now_s)
    worn.records.clear()
    block = SampleBlock(BENDS[:, None], worn.seq, worn.now_s, 0.01, worn.now_s)
    worn.life.take_unusable(block, "Too fast.")
    ended, seen = worn.records
    assert (ended.outcome, ended.verdict, seen.block) == ("refused", "Too fast.", block)
    assert worn.angle_for(710) == 10


def test_unusable_channels_are_those_of_the_calibration_in_force(worn):
    worn.send([STUCK])
    worn.calibrate(705 + BENDS)
    assert worn.life.wearing.unusable_channels == {}
    worn.undo()
    assert worn.life.wearing.unusable_channels == {"r": "stuck"}


def test_a_refused_or_cancelled_attempt_changes_nothing(worn):
    assert worn.calibrate([800] * 40, "bo").outcome == "refused"
    worn.life.begin_guided("angle", Request(), "bo", worn.now_s)
    with pytest.raises(Busy):
        worn.life.begin_guided("angle", Request(), None, worn.now_s)
    worn.life.give_up("cancelled", "", worn.now_s)
    assert (worn.life.wearer, worn.angle_for(710), worn.endings) == ("ana", 10, [])


def test_a_refusal_is_filed_under_the_open_wearing_only_if_it_is_that_wearers(worn):
    filed = [worn.calibrate([800] * 40, wearer).wearing_id for wearer in ("ana", None, "bo")]
    assert filed == [worn.life.wearing_id, worn.life.wearing_id, None]


def test_another_wearer_or_position_opens_a_new_wearing(worn):
    worn.calibrate(700 + BENDS, "bo")
    assert worn.life.wearer == "bo"
    worn.calibrate(800 + BENDS)
    assert worn.endings == ["wearer_changed", "moved"]
    assert worn.life.wearer is None


def test_taking_it_off_ends_the_wearing(worn):
    worn.send([OFF])
    assert (worn.endings, worn.angle_for(710), worn.life.taken_off) == (["removed"], None, True)


def test_it_counts_as_taken_off_only_until_it_moves_again():
    bench = Bench(activity=OffsetEstimator(kind="activity"))
    bench.calibrate(700 + BENDS)
    bench.send([710, OFF])
    bench.send([OFF] * 30)
    assert bench.life.taken_off
    bench.send(700 + BENDS)
    assert (bench.life.taken_off, bench.life.wearing) == (False, None)


def test_rows_from_off_the_arm_are_left_out_of_the_next_calibration(worn):
    worn.send([OFF])
    worn.send([*[OFF] * 25, *(700 + BENDS[:5])])
    worn.send(700 + BENDS[:RATE_HZ])
    assert worn.begins_by_itself("angle")
    assert worn.compute().outcome == "accepted"


def test_taking_it_off_while_computing_is_noticed():
    bench = Bench()
    bench.calibrate([*(700 + BENDS), OFF])
    assert (bench.endings, bench.angle_for(710)) == (["removed"], None)


def test_taking_it_off_refuses_the_other_models_teaching():
    bench = Bench(activity=OffsetEstimator(kind="activity"))
    bench.calibrate(700 + BENDS)
    bench.life.begin_guided("activity", Request(teach=("walk", "sit")), None, bench.now_s)
    bench.send([*(700 + BENDS), OFF])
    teaching = bench.of(records.CalibrationEnded)[-1]
    assert (teaching.kind, teaching.outcome, bench.life.attempt) == ("activity", "refused", None)


def test_only_a_long_silence_ends_the_wearing(worn):
    assert worn.angle_for(710, gap_s=110) == 10
    assert worn.angle_for(710, gap_s=125) is None
    assert worn.endings == ["silence"]


def test_a_silent_sensor_refuses_the_attempt():
    bench = Bench()
    bench.life.begin_guided("angle", Request(), None, bench.now_s)
    bench.life.notice_silence(bench.now_s + 20)
    assert "sent nothing" in bench.of(records.CalibrationEnded)[0].verdict


@pytest.mark.parametrize(("units", "angle"), [("counts", 10), ("another model", None)])
def test_a_restart_resumes_only_calibrations_of_the_same_model(worn, units, angle):
    stored = records.OpenWearing(7, "ana", 0, 1000, 3, worn.of(records.CalibrationEnded), {})
    restarted = Bench(estimator=OffsetEstimator(units))
    restarted.life.resume(stored)
    assert restarted.angle_for(710) == angle
    assert restarted.life.wearing.id == 7


def test_velocity_follows_the_measured_rate(worn):
    worn.send([710], period_s=0.5 / RATE_HZ)
    assert worn.records[-1].values[0, 2] == 20


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.integers(0, 120), max_size=12))
def test_examples_leave_out_countdown_and_reaction_however_blocks_are_cut(cuts):
    estimator = OffsetEstimator()
    guide = Guide(estimator, estimator.steps(Request(teach=("walk", "sit"))))
    taken = sum(guide.take(part) for part in np.split(np.arange(120.0)[:, None], sorted(cuts)))
    shown = [(each.label, each.rows[0, 0], each.rows[-1, 0]) for each in guide.examples]
    assert (taken, shown) == (100, [("walk", 30, 49), ("sit", 80, 99)])
