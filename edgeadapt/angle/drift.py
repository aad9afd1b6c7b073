"""Following baseline drift without mistaking the wearer's movement for it.

Only offsets are followed, never gains, so a range cannot be stretched. There are two kinds of
evidence. While the arm bends, the floor of the readings should stay where the calibration found
it; a change counts as drift only if it is gradual, or if the whole movement has shifted and kept
its size. While the arm is still, a very slow creep counts as drift. Either could be a real change
in the wearer, so each adds to the doubt.
"""

import numpy as np

from edgeadapt.kinds import Json
from edgeadapt.tracking.samples import Rows

SAMPLE_S = 0.1
TICK_SAMPLES = 20
TICK_S = SAMPLE_S * TICK_SAMPLES

# Shares of the calibration's summed span.
_STILL_SWING = 0.15
_ANCHORING_SWING = 0.3
_FULL_SWING = 0.6
_GRADUAL_STEP = 0.1
_SAME_SIZE = 0.35
_MAX_RISE_PER_S = 0.04

# A share of the channel's own span, plus one of the typical span.
_DEAD_BAND = (0.12, 0.04)
_MEMORY_TICKS = 5
_MIN_ANCHOR_TICKS = 4
_LATEST_TICKS = 2
WIDE_MOVEMENT_SPANS = 0.7
_WIDE_RANGE_DEG = 65.0
_CREEP_TICKS = 3
_MAX_CREEP_SPANS_PER_S = 0.004
_DOUBT_PER_DRIFT = 0.2
_UNANCHORED_GRACE_S = 20.0
_DOUBT_PER_UNANCHORED_S = 0.0002
_MAX_UNANCHORED_DOUBT = 0.15


def tick_rows(rate_hz: float) -> int:
    return TICK_SAMPLES * round(SAMPLE_S * rate_hz)


def tick_samples(readings: Rows) -> Rows:
    """A tick's rows, averaged down to `TICK_SAMPLES`."""
    by_sample = readings.reshape(TICK_SAMPLES, -1, readings.shape[1])
    return by_sample.sum(axis=1) / by_sample.shape[1]


def swing_of(samples: Rows) -> Rows:
    """By channel, and zero for one that is missing."""
    return np.fmax(np.fmax.reduce(samples) - np.fmin.reduce(samples), 0)


class DriftFollower:
    def __init__(
        self,
        floor: Rows,
        spans: Rows,
        typical_span: float,
        range_deg: float = np.inf,
        snapshot: Json | None = None,
    ) -> None:
        """`spans` is zero for channels that are left out. `range_deg` is what they stand for."""
        self._floor, self._spans, self._total = floor, spans, float(spans.sum())
        self._max_creep = _MAX_CREEP_SPANS_PER_S * typical_span * _CREEP_TICKS * TICK_S
        self._max_rise = _MAX_RISE_PER_S * max(self._total, typical_span) * TICK_S
        self._is_wide = (
            self._total > WIDE_MOVEMENT_SPANS * typical_span and range_deg > _WIDE_RANGE_DEG
        )
        self._still_swing = _STILL_SWING * max(self._total, typical_span)
        self._dead_band = _DEAD_BAND[0] * spans + _DEAD_BAND[1] * typical_span
        zeros = np.zeros(len(floor))
        saved = snapshot or {}
        self._drift = np.array(saved.get("drift", zeros))
        self._creep = np.array(saved.get("creep", zeros))
        self._unanchored_s = float(saved.get("unanchored_s", 0.0))
        self._moving: list[Rows] = []
        self._still: list[Rows] = []
        self._still_level: Rows | None = None
        self._publish()

    def tick(self, samples: Rows) -> None:
        self._unanchored_s += TICK_S
        swing = swing_of(samples).sum()
        if swing < min(self._still_swing, 0.5 * self._total):
            self._follow_creep(samples)
        else:
            self._still, self._still_level = [], None
            self._moving = [*self._moving[1 - _MEMORY_TICKS :], samples]
            if len(self._moving) >= _MIN_ANCHOR_TICKS:
                self._anchor(np.array(self._moving))
        self._publish()

    def skip(self, gap_s: float) -> None:
        self._unanchored_s += gap_s
        if gap_s > TICK_S:
            self._still, self._still_level = [], None

    def snapshot(self) -> Json:
        return {
            "drift": self._drift.tolist(),
            "creep": self._creep.tolist(),
            "unanchored_s": self._unanchored_s,
        }

    def _follow_creep(self, samples: Rows) -> None:
        self._still.append(samples)
        if len(self._still) < _CREEP_TICKS:
            return
        level = np.concatenate(self._still[1:]).mean(axis=0)  # The first may still be settling.
        if self._still_level is not None:
            change = np.nan_to_num(level - self._still_level)
            if np.abs(change).max() < self._max_creep:
                self._creep = self._creep + change
        # Movements from before a long rest say nothing of the baseline after it.
        self._still, self._still_level, self._moving = [], level, []

    def _anchor(self, ticks: Rows) -> None:
        """Takes the latest ticks of movement: (ticks, samples, channels)."""
        lows = np.fmin.reduce(ticks, axis=1)
        is_drifting = self.offset.any()
        floor = _usual_trough(ticks, lows) if is_drifting else np.fmin.reduce(lows)
        spans = np.fmax(np.fmax.reduce(ticks, axis=(0, 1)) - floor, 0)
        if spans.sum() < _ANCHORING_SWING * self._total:
            return
        known = self._drift + self._creep
        floor_step = np.where(spans > 0, floor - self._floor - known, 0)
        ceiling_step = floor_step + spans - self._spans
        shared_step = np.clip(ceiling_step, np.minimum(floor_step, 0), np.maximum(floor_step, 0))
        # A narrow movement could keep its size and really have shifted; a wide one has no room to.
        kept_its_size = (
            self._is_wide and np.abs(spans - self._spans).sum() < _SAME_SIZE * self._total
        )
        # Once a wearing has shown drift, more of it is easier to believe.
        gradual = _GRADUAL_STEP * self._total + np.abs(known).sum()
        # Judged on the latest movements too, or a sudden change would enter the memory gradually.
        latest_step = np.fmin.reduce(lows[-_LATEST_TICKS:]) - self._floor - known
        is_gradual = np.fmax(np.abs(floor_step), latest_step).max() < gradual
        # A lower floor alone undoes a rise; beyond that it is a straighter arm.
        step = np.clip(floor_step, -np.maximum(known, 0), 0)
        if is_gradual or kept_its_size:
            step = np.where(floor_step < 0, np.minimum(step, shared_step), shared_step)
            self._unanchored_s = 0.0
        # A narrow movement may just not straighten so far, unless the wearing is known to drift.
        latest_swing = np.fmax(np.fmax.reduce(ticks[-_LATEST_TICKS:], axis=(0, 1)) - floor, 0).sum()
        if is_gradual and (is_drifting or latest_swing > _FULL_SWING * self._total):
            step = np.where(floor_step > 0, floor_step, step)
        self._drift, self._creep = known + np.minimum(step, self._max_rise), np.zeros_like(known)

    def _publish(self) -> None:
        # Exactly nothing is applied inside the dead band, so that on a wearing without drift the
        # estimates do not depend on when tracking began.
        share = np.clip(np.abs(self._drift) / self._dead_band - 1, 0, 1)
        applied = self._drift * share
        self.offset: Rows = applied + self._creep
        unanchored_s = max(0.0, self._unanchored_s - _UNANCHORED_GRACE_S)
        self.doubt = float(
            (_DOUBT_PER_DRIFT * np.abs(applied) + np.abs(self._creep)).sum() / self._total
            + min(_DOUBT_PER_UNANCHORED_S * unanchored_s, _MAX_UNANCHORED_DOUBT)
        )
        """As a share of the calibration's range."""


def _usual_trough(ticks: Rows, lows: Rows) -> Rows:
    """The median trough. The lowest would lag behind a rising baseline by the whole memory."""
    # A low at the edge of a tick is only part of the way down a slow stroke.
    is_trough = lows < np.fmin(ticks[:, 0], ticks[:, -1])
    troughs = np.sort(np.where(is_trough, lows, np.nan), axis=0)
    middle = troughs[(is_trough.sum(axis=0) - 1) // 2, np.arange(lows.shape[1])]
    return np.where(np.isnan(middle), np.fmin.reduce(lows), middle)


def drift_through(smooth: Rows, follower: DriftFollower, rate_hz: float) -> Rows:
    """The offset that a tracker would apply at each row."""
    offsets, size = np.zeros_like(smooth), tick_rows(rate_hz)
    for end in range(size, len(smooth) + 1, size):
        follower.tick(tick_samples(smooth[end - size : end]))
        offsets[end : end + size] = follower.offset
    return offsets
