"""Watching whether a calibration still fits: following drift, and noticing a changed wearing.

One filter holds the calibration's curve to the readings, by shifting it (the channels' offsets)
and by tilting it about its straight end. It runs once a tick. Only the offsets correct the angle,
so a range is never stretched. What the filter cannot follow is evidence that the pad has moved.

Drift along the curve looks like movement, and is taken for movement, unless the troughs and the
peaks of whole bends creep together and most channels take part.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from edgeadapt.angle.live.curve import MEMORY_S, POINTS, Curve, Located, largest_jump
from edgeadapt.angle.movement import SMOOTHING_S
from edgeadapt.angle.survey import Survey
from edgeadapt.kinds import Json
from edgeadapt.tracking.samples import Rows

TICK_S = 2.0
OFF_CURVE = 2.5
"""In scatters. A tick's misfit beyond this is evidence of a move, up to as much again."""
ENOUGH_EVIDENCE = 4.5
DRIFT_PER_TICK, TILT_PER_TICK = 1.0, 2.5
"""The filter's prior, in scatters. Each channel has this drift of its own, and shares as much."""
LEAST_DRIFT_SPANS = 0.04
"""Less is not applied, so that a steady wearing's angles do not depend on when tracking began."""
CREEPS_FOR_S = 30.0
"""How long a baseline that was seen to creep is expected to go on creeping."""
JUMP_SPANS = 0.15
"""No limb moves a reading this much further in one row than in the rows on either side."""

SHIFTED = "its readings have jumped to another level"
RESHAPED = "its sensors now stretch differently"

_TICK_SAMPLES = round(TICK_S / SMOOTHING_S)
_RISE = np.linspace(0, 1, POINTS)[:, None]


def tick_rows(rate_hz: float) -> int:
    return _TICK_SAMPLES * round(SMOOTHING_S * rate_hz)


class FitWatch:
    def __init__(self, curve: Curve, snapshot: Json | None = None) -> None:
        saved, zeros = snapshot or {}, np.zeros(len(curve.direction))
        self._calibrated, self._scatter = curve, float(curve.tolerance.mean())
        self._least_drift = LEAST_DRIFT_SPANS * curve.typical_span
        # The offsets are `_across`, seen as a distance from the curve, plus `_along` it.
        # A snapshot from 0.1.0 has them as drift and creep.
        self._across = np.add(saved.get("drift", zeros), saved.get("creep", zeros))
        self._along, self._tilt = float(saved.get("along", 0)), np.array(saved.get("tilt", zeros))
        prior = np.kron(np.diag([DRIFT_PER_TICK, TILT_PER_TICK]) ** 2, np.eye(len(zeros)))
        prior[: len(zeros), : len(zeros)] += DRIFT_PER_TICK**2
        self._stiffness = np.linalg.inv(prior * self._scatter**2)
        self._recent: deque[tuple[Rows, float, float]] = deque(maxlen=round(MEMORY_S / TICK_S))
        """The latest ticks' rows, each with its trough and peak."""
        self._evidence = self._creeping_s = 0.0
        self._unconfirmed = zeros
        """How far the curve has been moved since the last whole bend."""
        self._was_biased = self._follows_gap = False
        self._has_jumped = False
        """And the readings have not been back on the curve since."""
        self.is_doubtful = False
        """No angle should be given until the next tick."""
        self.moved = ""
        """Why the wearing has ended."""
        self._refit()
        self.error_share = self._error_share()
        """What drift adds to the uncertainty, as a share of the calibration's range."""

    def snapshot(self) -> Json:
        return {"drift": self._across.tolist(), "along": self._along, "tilt": self._tilt.tolist()}

    def resume(self, reading: Rows, before: Rows) -> None:
        """Take the readings on either side of a gap, in which the board may have rebooted."""
        self._recent.clear()
        if not np.linalg.norm((reading - before)[self._curve.usable]) < OFF_CURVE * self._scatter:
            located, self._follows_gap = self._curve.locate(reading[None]), True
            self.is_doubtful = self._has_jumped = not located.count_within(OFF_CURVE)

    def follow(self, ticks: Rows) -> Iterator[None]:
        """Takes (ticks, rows, channels), and yields as each one is judged.

        Ticks are located many at a time, for speed, and again if the curve changes meanwhile.
        """
        samples = ticks.reshape(len(ticks), _TICK_SAMPLES, -1, ticks.shape[2]).mean(axis=2)
        done, count = 0, 2
        while done < len(ticks):
            curve = self._curve
            located = curve.locate(samples[done : done + count])
            figures = zip(
                located.misfit().tolist(),
                located.bias.tolist(),
                located.count_within(OFF_CURVE).tolist(),
                located.along.min(axis=1).tolist(),
                located.along.max(axis=1).tolist(),
                strict=True,
            )
            for index, (misfit, bias, touches, trough, peak) in enumerate(figures):
                self._recent.append((ticks[done], trough, peak))
                is_away = touches <= _TICK_SAMPLES / 10
                self._has_jumped = is_away and (self._has_jumped or self._saw_jump())
                if self._has_jumped:
                    self._judge_jump(located.of_tick(index), peak - trough)
                else:
                    self._follow_ends()
                    if (is_biased := bias > OFF_CURVE / 2) and self._is_drifting:
                        self._creeping_s = CREEPS_FOR_S
                    if is_biased or self._creeping_s:
                        self._follow_residuals(curve, located.of_tick(index))
                    self._was_biased, self.error_share = is_biased, self._error_share()
                    self._weigh(misfit, RESHAPED)
                    self.is_doubtful = min(misfit, self._evidence) > OFF_CURVE
                done += 1
                yield
                if self._curve is not curve:
                    break
            count = 4 * count if self._curve is curve else 2

    def _weigh(self, misfit: float, why: str) -> None:
        """A cumulative sum, so that neither one bad tick nor many fair ones end a wearing."""
        self._evidence = max(0.0, self._evidence + min(misfit - OFF_CURVE, OFF_CURVE))
        if self._evidence > ENOUGH_EVIDENCE:
            self.moved = why

    def _saw_jump(self) -> bool:
        """Lately, and clearly larger than any in the calibration."""
        jump = largest_jump(np.concatenate([rows for rows, _, _ in self._recent]))
        return jump > max(JUMP_SPANS * self._curve.typical_span, 1.5 * float(self._curve.jerk))

    def _judge_jump(self, located: Located, swing: float) -> None:
        """Readings that jumped did not leave through an end, unless in a quick, deep bend."""
        is_deeper = (located.nearest == POINTS - 1) & (not self._follows_gap)
        misfit = float(located.misfit(np.where(is_deeper, located.astray, located.distance)))
        self.is_doubtful = misfit > OFF_CURVE
        # A joint that rests past an end may have moved there during a gap. Its next bend will tell.
        may_have_moved = self._follows_gap and located.misfit() < OFF_CURVE
        if not (may_have_moved and swing < 2 * self._least_drift):
            self._weigh(misfit, SHIFTED)

    def _follow_ends(self) -> None:
        """Drift along the curve, from the troughs and peaks of whole bends."""
        self._creeping_s = max(0.0, self._creeping_s - TICK_S)
        trough, usual, highest = self._calibrated.ends.tolist()
        _, troughs, peaks = zip(*self._recent, strict=True)
        if len(peaks) != self._recent.maxlen or max(peaks) - min(troughs) < (usual - trough) / 2:
            return
        at_trough, at_peak = min(troughs) - trough - self._shift, max(peaks) - usual - self._shift
        shared = sorted((0.0, at_trough, at_peak))[1]
        # A sudden shift is a change of exercise. A baseline that has wandered already, in the
        # calibration or since, may move faster.
        sudden = max(2 * self._least_drift, OFF_CURVE * self._scatter) + abs(self._shift) / 2
        sudden += highest - usual
        if self._follows_gap and abs(shared) > max(sudden, 2 * abs(at_trough - at_peak)):
            self.moved = SHIFTED
        self._follows_gap, self._unconfirmed = False, np.zeros_like(self._tilt)
        if self._is_drifting and self._least_drift / 2 < shared < sudden:
            self._creeping_s = CREEPS_FOR_S
        # Under a creeping baseline the trough is the better guide, since peaks vary more.
        step = max(shared, at_trough) if self._creeping_s else shared
        if self._least_drift / 2 < abs(step) < sudden:
            self._along += step / 2
            self._refit()

    def _follow_residuals(self, curve: Curve, located: Located) -> None:
        """One step of regularised least squares. A residual shows no movement along the curve."""
        nearest, present = located.nearest, (located.residual != 0)[:, :, None]
        tangent = curve.tangents[nearest, :, None] * present
        tangent /= np.sqrt(tangent.mT @ tangent) + 1e-30
        across = present * np.eye(len(self._tilt)) - tangent * tangent.mT
        # While the baseline creeps, a residual is more likely to be drift than tilt.
        tilting = 0.25 if self._creeping_s else 1.0
        effects = np.concatenate([across, across * tilting * _RISE[nearest, None]], axis=2)
        # A gross misfit is followed slowly, so that it stays to count as evidence.
        trust = min(1, OFF_CURVE / (float(located.bias) + 1e-9)) ** 4
        weights = trust * located.is_beside * located.weight / curve.tolerance[nearest] ** 2
        weighted = (effects * weights[:, None, None]).reshape(-1, effects.shape[2]).T
        normal = self._stiffness + weighted @ effects.reshape(-1, effects.shape[2])
        shift, tilt = np.linalg.solve(normal, weighted @ located.residual.ravel()).reshape(2, -1)
        tilt *= tilting
        self._tilt = self._tilt + tilt
        self._unconfirmed = self._unconfirmed + shift + tilt * (located.weight @ _RISE[nearest])
        if self._was_biased or self._is_drifting:  # One tick alone may be a wrinkle.
            self._across = self._across + shift
        self._refit()

    def _refit(self) -> None:
        """Moves the curve by the filter's state, and works out the offsets to apply."""
        curve, along = self._calibrated, self._along * self._calibrated.direction
        drift, size = self._across + along, np.hypot.reduce
        self._shift = float(drift @ curve.direction)
        # A change of range moves only the strong channels much, so the median one must agree.
        along *= self._belief(np.sort(np.abs(drift[curve.usable]))[(curve.usable.sum() - 1) // 2])
        moved_by = self._across + along + _RISE * self._tilt
        self._curve = replace(curve, points=curve.points + moved_by)
        self.offset: Rows = along + self._across * self._belief(size(self._across))
        """To subtract from the readings."""
        self._is_drifting = bool(self.offset.any())
        self._unsure = float(size(self.offset) / 10 + size(drift - self.offset) / 4)

    def _error_share(self) -> float:
        """Drift that shows beside the curve may hide twice as much along it."""
        unsure, ends = self._unsure + 2 * math.hypot(*self._unconfirmed), self._calibrated.ends
        return self._belief(unsure) * unsure / float(ends[2] - ends[0])

    def _belief(self, size: float) -> float:
        """Nothing up to the least drift, and all from twice that."""
        return min(max(float(size) / self._least_drift - 1, 0.0), 1.0)


def has_moved(earlier: Curve, later_points: Rows) -> bool:
    """Whether a later calibration's curve has another shape, even if drift is allowed for."""
    drift = later_points[0] - earlier.points[0]
    return min(earlier.misfit(later_points), earlier.misfit(later_points - drift)) > OFF_CURVE


def without_drift(surveyed: Survey, rate_hz: float, typical_span: float) -> Survey:
    """Brings a long calibration back to the baseline that it began at, as a tracker will."""
    moving_s, size = np.cumsum(surveyed.moving) / rate_hz, tick_rows(rate_hz)
    if moving_s[-1] < 2 * CREEPS_FOR_S:
        return surveyed
    first = replace(surveyed, moving=surveyed.moving & (moving_s < CREEPS_FOR_S))
    watch = FitWatch(Curve.trace(first, rate_hz, typical_span))
    ticks = surveyed.readings[: len(moving_s) // size * size].reshape(-1, size, len(watch.offset))
    offsets = [watch.offset for _ in chain([None], watch.follow(ticks))]
    drift = np.repeat(offsets, size, axis=0)[: len(moving_s)]
    return replace(surveyed, readings=surveyed.readings - drift, smooth=surveyed.smooth - drift)
