"""Owners, references, teaching, refinement and cancellation."""

import numpy as np
import pytest

from edgeadapt.compute.cancellation import stop_if_cancelled
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.kinds import PHONE, Request
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import Remembered
from edgeadapt.tracking.estimator import Calibration, Example
from edgeadapt.tracking.reference_buffer import PHONE_SIGNAL, ReferenceBuffer
from tests.tracking.bench import BENDS, RATE_HZ, STUCK, Bench, OffsetEstimator


class Witness(OffsetEstimator):
    """Accepts anything, and keeps what it was given."""

    def examples_in(self, shown, request):
        self.shown = shown
        return super().examples_in(shown, request)

    def calibrate(self, rows, request, examples):
        self.request, self.examples = request, examples
        return Calibration({"offset": np.array(700.0)}, "Fine.", {})


class Refiner:
    buffer_s = 10.0

    def __init__(self, passes=True):
        self.passes = passes

    def has_enough(self, rows):
        return len(rows) >= 3 * RATE_HZ

    def refine(self, first, rows, examples):
        if not self.passes:
            raise CalibrationRefused("No better.")
        return Calibration({"offset": first.arrays["offset"] + 50}, "Refined.", {})


def refining(passes=True):
    estimator = OffsetEstimator()
    estimator.refiner = Refiner(passes)
    return Bench(estimator=estimator)


def play_until_refined(bench):
    bench.send(np.tile(700 + BENDS, 3))
    assert bench.begins_by_itself("angle")
    return bench.compute()


def teach(bench, request, remembered):
    bench.life.begin_guided("angle", request, "ana", bench.now_s)
    bench.send(np.tile(700 + BENDS, 3))
    bench.life.accept(bench.life.attempt.compute(remembered), {}, bench.now_s)
    return bench.of(records.CalibrationEnded)[-1]


def awaiting_the_phone():
    bench, phone = Bench(estimator=Witness()), ReferenceBuffer(PHONE, PHONE_SIGNAL)
    bench.life.begin_guided("angle", Request(reference=(PHONE,)), None, bench.now_s, [phone])
    return bench, phone


def motion(*times_s):
    return np.array([[time_s, 0, 0, 9.8, time_s, 0, 0] for time_s in times_s])


def test_while_another_wearer_calibrates_nothing_is_the_first_wearers(worn):
    worn.life.begin_guided("angle", Request(), "bo", worn.now_s)
    worn.records.clear()
    worn.send([710])
    worn.life.add_event("marker", {"note": "sore"}, worn.now_s)
    assert [(each.wearing_id, each.wearer) for each in worn.records] == [(None, "bo")] * 2
    worn.life.give_up("cancelled", "", worn.now_s)
    assert worn.angle_for(710) == 10
    assert worn.of(records.SamplesSeen)[-1].wearer == "ana"


def test_samples_outside_a_wearing_are_the_pinned_wearers():
    bench = Bench(wearer="ana")
    bench.send([710])
    assert (bench.records[0].wearing_id, bench.records[0].wearer) == (None, "ana")


def test_an_anonymous_calibration_drops_the_name(worn):
    worn.life.begin_guided("angle", Request(), None, worn.now_s, anonymous=True)
    worn.send(700 + BENDS)
    assert (worn.compute().wearer, worn.life.wearer) == (None, None)
    assert worn.endings == ["wearer_changed"]


def test_a_cancelled_calibration_stops_at_its_next_step():
    steps = []

    class Slow(OffsetEstimator):
        def calibrate(self, rows, request, examples):
            for step in range(100):
                stop_if_cancelled()
                steps.append(step)
                if step == 2:
                    bench.life.give_up("cancelled", "", bench.now_s)

    bench = Bench(estimator=Slow())
    attempt = bench.life.begin_guided("angle", Request(), None, bench.now_s)
    bench.send(700 + BENDS)
    with pytest.raises(EdgeAdaptError, match="cancelled"):
        attempt.compute(Remembered())
    assert steps == [0, 1, 2]


def test_rows_that_come_while_computing_are_caught_up_on_before_the_handover():
    class Slow(OffsetEstimator):
        def calibrate(self, rows, request, examples):
            for _ in range(50):
                bench.send(700 + BENDS)
            bench.send([STUCK])
            return super().calibrate(rows, request, examples)

    bench = Bench(estimator=Slow())
    attempt = bench.life.begin_guided("angle", Request(), None, bench.now_s)
    bench.send(700 + BENDS)
    adapted = attempt.compute(Remembered())
    assert not attempt.later_blocks
    bench.life.accept(adapted, {}, bench.now_s)
    assert bench.life.wearing.unusable_channels == {"r": "stuck"}


def test_prompts_wait_for_the_phone_and_its_motion_is_put_on_the_rows_clock():
    bench, phone = awaiting_the_phone()
    bench.send(700 + BENDS)
    assert bench.life.attempt.first_seq is None
    start_s = bench.now_s
    phone.add_timed(motion(50.0, 50.1), start_s + 0.4)
    bench.send(700 + BENDS[:30])
    assert bench.life.attempt.state == "collecting"
    phone.add_timed(motion(51.0, 51.2), start_s + 1.2)
    phone.add_timed(motion(50.1, 50.5), start_s + 1.3)  # Sent again, and overtaken.
    bench.send([700])
    assert bench.compute().first_seq == len(BENDS)
    shown = bench.life.estimators["angle"].shown
    assert shown.references[0].time_s == pytest.approx([0, 0.1, 0.5, 1.0, 1.2])
    assert shown.references[0].values[:, 3] == pytest.approx([50, 50.1, 50.5, 51, 51.2])
    assert shown.time_s == pytest.approx(np.arange(RATE_HZ) / RATE_HZ)


def test_a_phone_that_never_sends_refuses_the_attempt():
    bench, _ = awaiting_the_phone()
    for _ in range(65):
        bench.send(700 + BENDS)
    assert "No motion came" in bench.of(records.CalibrationEnded)[0].verdict


def test_an_added_example_replaces_only_that_of_its_own_label():
    bench = Bench(estimator=Witness())
    estimator = bench.life.estimators["angle"]
    earlier = [Example(label, BENDS[:, None], estimator.signal) for label in ("walk", "sit")]
    ended = teach(bench, Request(teach=("sit",), adds=True), Remembered(earlier, "ana", {"a": 1}))
    given = [(each.label, each.fresh) for each in estimator.examples]
    assert given == [("walk", False), ("sit", True)]
    assert (estimator.request.prompted, estimator.request.sensor_facts) == (True, {"a": 1})
    assert ([each.label for each in ended.taught], ended.replaces_examples) == (["sit"], False)


def test_teaching_can_be_undone_even_as_a_wearings_first_calibration():
    bench = Bench(estimator=Witness())
    ended = teach(bench, Request(teach=("walk", "sit")), Remembered())
    bench.undo()
    assert bench.of(records.CalibrationUndone)[0].calibration_id == ended.calibration_id
    assert bench.angle_for(710) is None


def test_a_refinement_takes_over_once_in_the_same_wearing():
    bench = refining()
    bench.calibrate(700 + BENDS)
    assert not bench.begins_by_itself("angle")
    assert play_until_refined(bench).calibration.summary == {"refined": True}
    assert (bench.angle_for(760), bench.endings) == (10, [])
    bench.send(np.tile(700 + BENDS, 9))
    assert not bench.begins_by_itself("angle")


def test_a_refinement_that_fails_its_check_changes_nothing():
    bench = refining(passes=False)
    bench.calibrate(700 + BENDS)
    assert play_until_refined(bench).outcome == "refused"
    bench.send(np.tile(700 + BENDS, 9))
    assert (bench.angle_for(710), bench.begins_by_itself("angle")) == (10, False)


def test_one_undo_drops_a_refinement_with_the_calibration_that_it_refined():
    bench = refining()
    bench.calibrate(700 + BENDS)
    second = bench.calibrate(705 + BENDS)
    refined = play_until_refined(bench)
    bench.undo()
    undone = {each.calibration_id for each in bench.of(records.CalibrationUndone)}
    assert (undone, bench.angle_for(710)) == ({second.calibration_id, refined.calibration_id}, 10)
