"""Feeding a recorder as the daemon does, on a clock that the caller moves."""

import numpy as np

from edgeadapt.store.clock import ClockReading
from edgeadapt.store.recorder import Recorder
from edgeadapt.store.settings import StoreSettings
from edgeadapt.tracking import records
from edgeadapt.tracking.estimator import Calibration
from edgeadapt.tracking.samples import SampleBlock, Signal

PAD = Signal(("s1", "s2"), 50.0, "counts")
NOON = 1_767_268_800.0  # 2026-01-01 12:00 UTC


class Clock:
    def __init__(self, unix_s=NOON, is_set=True):
        self.boots = 0
        self.reboot(unix_s, is_set)

    def reboot(self, unix_s, is_set=True):
        self.boots += 1
        self.monotonic_s, self.unix_s, self.is_set = 100.0, unix_s, is_set

    def advance(self, seconds):
        self.monotonic_s, self.unix_s = self.monotonic_s + seconds, self.unix_s + seconds

    def __call__(self):
        return ClockReading(f"boot-{self.boots}", self.monotonic_s, self.unix_s, self.is_set)


def open_recorder(state_dir, clock, **settings):
    return Recorder(state_dir, StoreSettings(**settings), clock)


def bends(seconds, low=10.0, high=130.0, rate_hz=50.0):
    """Flexions of one bend every four seconds."""
    phase = np.arange(round(seconds * rate_hz)) / rate_hz * np.pi / 2
    return low + (high - low) * (1 - np.cos(phase)) / 2


class Feed:
    """One sensor's records. Its raw values are ten times the flexion, plus the column."""

    def __init__(self, recorder, clock, sensor="pad", signal=PAD, simulated=False, origin=""):
        self.recorder, self.clock, self.sensor, self.signal = recorder, clock, sensor, signal
        self.seq, self.resumed = recorder.attach(sensor, signal, simulated, origin)
        self.wearing_id = self.resumed and self.resumed.wearing_id
        self.calibration_ids, self.wearer = {}, None

    def open(self, wearer=None, claims_rows=0, **calibration):
        self.wearing_id, self.calibration_ids = self.recorder.next_id("wearing"), {}
        self.wearer = wearer
        start_s = self.clock.monotonic_s - claims_rows / self.signal.rate_hz
        first_seq = self.seq - claims_rows
        self._record(records.WearingOpened, self.wearing_id, wearer, first_seq, start_s)
        self.calibrate(**calibration)
        return self.wearing_id

    def close(self, reason="removed"):
        self._record(records.WearingClosed, self.wearing_id, self.clock.monotonic_s, reason)
        self.wearing_id, self.calibration_ids, self.wearer = None, {}, None

    def calibrate(
        self, kind="angle", scale_source="stated", classes=(), taught=(), replaces=True, **summary
    ):
        calibration_id = self.calibration_ids[kind] = self.recorder.next_id("calibration")
        if kind == "angle":
            summary["scale_source"] = scale_source
        examples_of, seqs = summary.pop("examples_of", None), summary.pop("seqs", (0, 1))
        arrays = {"scale": np.array([1.5, 2.5]), "shift": np.array(3.0)}
        self._record(
            records.CalibrationEnded,
            *(calibration_id, self.wearing_id, kind, "elbow", "0123abcd", False, "accepted"),
            *("Calibrated.", self.clock.monotonic_s, *seqs),
            Calibration(arrays, "Calibrated.", summary, tuple(classes)),
            {"duration_s": 0.1},
            *(taught, replaces, self.wearer, examples_of),
        )
        return calibration_id

    def undo(self, calibration_id):
        now_s = self.clock.monotonic_s
        self._record(records.CalibrationUndone, calibration_id, self.wearing_id, now_s)

    def event(self, kind, **details):
        now_s = self.clock.monotonic_s
        self._record(records.Event, self.wearing_id, kind, now_s, details, self.wearer)

    def bend(self, count, low=10.0, high=130.0):
        """Bends of four seconds, each counted just before its end."""
        for _ in range(count):
            self.send(bends(4, low, high)[:-10])
            self.event("repetition", peak_deg=high, start_deg=low, duration_s=3.5)
            self.send(bends(4, low, high)[-10:])

    def send(self, flexions, block_rows=250, gap_s=0.0, classes=0, uncertainty_deg=4.0, raw=None):
        self.clock.advance(gap_s)
        flexions = np.asarray(flexions, float)
        if raw is None:
            raw = np.round(flexions[:, None] * 10) + np.arange(len(self.signal.channels))
        ones = np.ones(len(flexions))
        served = {
            "angle": np.column_stack([flexions, ones * uncertainty_deg, ones * 0]),
            "activity": np.column_stack([ones * classes, ones * 0.9]),
        }
        for first in range(0, len(flexions), block_rows):
            rows = slice(first, first + block_rows)
            now_s, period_s = self.clock.monotonic_s, 1 / self.signal.rate_hz
            block = SampleBlock(raw[rows], self.seq, now_s, period_s, now_s, 0 if first else gap_s)
            self._record(records.SamplesSeen, block, self.wearing_id, self.wearer)
            for kind, calibration_id in self.calibration_ids.items():
                owners = self.wearing_id, calibration_id
                self._record(records.EstimatesServed, block, *owners, kind, served[kind][rows])
            self.seq = block.end_seq
            self.clock.advance(len(block.values) * period_s)

    def _record(self, record_type, *fields):
        self.recorder.record(record_type(self.sensor, *fields))
