"""The life cycle's rules, with an estimator simple enough to work out by hand."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.errors import Busy, CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile, ModelHeader
from edgeadapt.kinds import Request
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import Guide
from edgeadapt.tracking.estimator import Calibration, Estimates, Evidence, Occurrence, Step
from edgeadapt.tracking.life_cycle import LifeCycle
from edgeadapt.tracking.samples import SampleBlock, Signal

RATE_HZ = 20
OFF, STUCK = -1000.0, 5000.0
BENDS = np.tile([0.0, 30, 60, 30], 10)


class OffsetEstimator:
    """The angle is the reading less the least reading of the calibration."""

    signal = Signal(("r",), RATE_HZ)
    buffer_s = 2.0
    needs_examples = False

    def __init__(self, units="counts", kind="angle"):
        header = ModelHeader(
            kind=kind, channel_sets=[["r"]], units=units, rate_hz=RATE_HZ, settings={}
        )
        self.model = ModelFile("offset", header, {})

    def steps(self, request):
        shown = [Step(name, 1, countdown_s=1, reaction_s=0.5, label=name) for name in request.teach]
        return shown or [Step("Bend", 2, until_enough=True)]

    def assess(self, rows, *, prompted):
        return Evidence(len(rows) >= RATE_HZ and np.ptp(rows) >= 50, min(np.ptp(rows) / 50, 1))

    def calibrate(self, rows, request, examples):
        if np.ptp(rows) < 50:
            raise CalibrationRefused("No movement.")
        return Calibration({"offset": rows.min()}, "Fine.", {})

    def has_moved(self, earlier, later):
        return abs(earlier.arrays["offset"] - later.arrays["offset"]) > 20

    def track(self, calibration, snapshot=None):
        return OffsetTracker(calibration.arrays["offset"])


class OffsetTracker:
    def __init__(self, offset):
        self.offset = offset

    def estimate(self, rows):
        removed = [Occurrence("removed", row, {}) for row in np.flatnonzero(rows == OFF)[:1]]
        fault = {"channel": "r", "usable": False, "reason": "stuck"}
        stuck = [Occurrence("channel", row, fault) for row in np.flatnonzero(rows == STUCK)[:1]]
        return Estimates(np.hstack([rows - self.offset, rows * 0, rows * 0 + 10]), stuck + removed)

    def skip(self, gap_s):
        pass

    def snapshot(self):
        return {}


class Bench:
    def __init__(self, wearer=None, estimator=None, **other_estimators):
        self.records, self.seq, self.now_s = [], 0, 1000.0
        ids = itertools.count(1)
        estimators = {"angle": estimator or OffsetEstimator(), **other_estimators}
        self.life = LifeCycle("pad", estimators, self.records.append, lambda _: next(ids), wearer)

    def send(self, values, gap_s=0.0, period_s=1 / RATE_HZ):
        rows = np.array(values, float).reshape(-1, 1)
        self.now_s += gap_s
        self.life.take(SampleBlock(rows, self.seq, self.now_s, period_s, self.now_s, gap_s))
        self.seq += len(rows)
        self.now_s += len(rows) * period_s

    def compute(self):
        try:
            self.life.accept(self.life.attempt.compute(()), {}, self.now_s)
        except CalibrationRefused as refusal:
            self.life.give_up("refused", str(refusal), self.now_s)
        return self.of(records.CalibrationEnded)[-1]

    def calibrate(self, values, wearer=None):
        self.life.begin_guided("angle", Request(), wearer, self.now_s)
        self.send(values)
        return self.compute()

    def stored(self, number):
        return next(
            each for each in self.of(records.CalibrationEnded) if each.calibration_id == number
        )

    def undo(self):
        self.life.undo(self.stored(self.life.restorable_id(None)), self.now_s)

    def begins_by_itself(self, kind):
        self.life.maybe_begin_automatic([kind], self.now_s)
        return self.life.attempt is not None

    def angle_for(self, reading, **timing):
        self.send([reading], **timing)
        last = self.records[-1]
        return last.values[0, 0] if isinstance(last, records.EstimatesServed) else None

    def of(self, kind):
        return [each for each in self.records if isinstance(each, kind)]

    @property
    def endings(self):
        return [each.reason for each in self.of(records.WearingClosed)]


@pytest.fixture
def worn():
    bench = Bench()
    bench.calibrate(700 + BENDS, "ana")
    return bench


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
    fetched = worn.stored(worn.life.restorable_id(None))
    worn.calibrate(708 + BENDS)
    with pytest.raises(Busy):
        worn.life.undo(fetched, worn.now_s)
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


def test_taking_it_off_refuses_the_other_models_lesson():
    bench = Bench(activity=OffsetEstimator(kind="activity"))
    bench.calibrate(700 + BENDS)
    bench.life.begin_guided("activity", Request(teach=("walk", "sit")), None, bench.now_s)
    bench.send([*(700 + BENDS), OFF])
    lesson = bench.of(records.CalibrationEnded)[-1]
    assert (lesson.kind, lesson.outcome, bench.life.attempt) == ("activity", "refused", None)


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
