"""A life cycle with an estimator simple enough to work out by hand."""

import itertools

import numpy as np

from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.model_file import ModelFile, ModelHeader
from edgeadapt.kinds import Request
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import Remembered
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
    refiner = None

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

    def examples_in(self, shown, request):
        return shown.labelled(self.signal)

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
            self.life.accept(self.life.attempt.compute(Remembered()), {}, self.now_s)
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
        dropped, number = self.life.to_undo(None)
        self.life.undo(dropped, number and self.stored(number), self.now_s)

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
