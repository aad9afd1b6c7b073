"""From blocks of readings to angles, for one calibration."""

import math
from operator import attrgetter
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.channels import Channels
from edgeadapt.angle.gauge import Gauge
from edgeadapt.angle.live.channel_watch import ChannelWatch
from edgeadapt.angle.live.curve import MEMORY_S, Curve
from edgeadapt.angle.live.repetitions import RepetitionCounter
from edgeadapt.angle.live.spare_watch import SpareWatch
from edgeadapt.angle.live.watch import FitWatch, tick_rows
from edgeadapt.angle.survey import MAX_JUMP_SPANS, PLAUSIBLE_SPANS
from edgeadapt.kinds import COLUMNS, Json
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.estimator import Estimates, Occurrence
from edgeadapt.tracking.samples import Rows

REMOVED_AFTER_S = 1.5
BRIDGED_GAP_S = 0.1
REBOOT_S = 0.5
"""In a gap this long the board may have restarted, at another level."""

SLACK = "The pad has gone slack."
DOUBTFUL = "The readings do not fit the calibration. Bend and straighten the joint a few times."
PAST_THE_JOINT = "its readings are beyond any angle that the joint can reach"

Ending = Literal["removed", "moved"]


class AngleTracker:
    """The fit and the channels are judged once a tick, and the verdict holds through the next."""

    def __init__(
        self,
        gauge: Gauge,
        channels: Channels,
        curve: Curve,
        snapshot: Json | None,
        spare_watch: SpareWatch | None = None,
    ) -> None:
        self._spare_watch = spare_watch
        self._gauge, self._channels, self._curve = gauge, channels, curve
        self._range_deg = gauge.range_deg[1] - gauge.range_deg[0]
        self._fit_watch, self._channel_watch = FitWatch(curve, snapshot), ChannelWatch(curve)
        self._repetitions = RepetitionCounter(gauge.rate_hz)
        self._middle = curve.floor + curve.spans / 2
        self._reach = curve.spans + PLAUSIBLE_SPANS * curve.typical_span
        self._tick = np.empty((tick_rows(gauge.rate_hz), len(channels.columns)))
        self._tick_filled = 0
        self._slack, self._past = (_Run(s * gauge.rate_hz) for s in (REMOVED_AFTER_S, MEMORY_S))
        self._latest = np.full(len(channels.columns), np.nan)
        self._follows_gap = False
        self._limits, self._faults = self._channel_watch.limits, self._channel_watch.faults
        self._offset = self._fit_watch.offset
        self._ramp_offset()
        self._ending = ""
        self._unreported = [_channel_state(0, *each) for each in channels.left_out.items()]
        self._restart()

    def estimate(self, rows: Rows) -> Estimates:
        if self._ending or not len(rows):
            return Estimates(np.full((len(rows), len(COLUMNS["angle"])), np.nan), (), self._ending)
        readings = self._cleaner.clean(rows.take(self._channels.columns, 1) * self._channels.scale)
        if np.count_nonzero(is_wild := np.abs(readings - self._middle) > self._reach):
            readings[is_wild & ~self._curve.slack_rows(readings)[:, None]] = np.nan
            readings = readings.clip(self._middle - self._reach, self._middle + self._reach)
        if self._follows_gap:
            self._fit_watch.resume(readings[0], self._latest)
        self._follows_gap, self._latest = False, readings[-1].copy()

        found, self._unreported = self._unreported, []
        added_deg = np.empty(len(rows))
        levels = self._while_fitting(readings, added_deg, found)
        if self._slack.rows or np.count_nonzero(levels < self._curve.slack_level):
            is_slack = self._curve.slack_rows(levels)
            levels[is_slack] = np.nan
            self._end_at(self._slack.extend(is_slack), "removed", "it has gone slack", found)
        if self._spare_watch:
            row, why = self._spare_watch.first_move(rows)
            self._end_at(row, "moved", why, found)
        values = self._gauge.read(levels)
        values[:, 1] += added_deg[: len(values)]
        reason = self._withhold(values, found)
        if self._ending:
            end = found[-1].row + 1
            values = np.pad(values[:end], ((0, len(rows) - end), (0, 0)), constant_values=np.nan)
        found[:0] = self._repetitions.count(values[:, 0])
        return Estimates(values, sorted(found, key=attrgetter("row")), self._ending or reason)

    def skip(self, gap_s: float) -> None:
        self._repetitions.skip(gap_s)
        if gap_s > BRIDGED_GAP_S:
            self._restart()
        if gap_s > REBOOT_S:
            self._follows_gap, self._tick_filled = True, 0
            self._ramp_offset()
            if self._spare_watch:
                self._spare_watch.restart()

    def snapshot(self) -> Json:
        spares = {"spares": self._spare_watch.snapshot()} if self._spare_watch else {}
        return self._fit_watch.snapshot() | spares

    def _restart(self) -> None:
        max_jump = MAX_JUMP_SPANS * np.maximum(self._channels.typical_span, self._curve.spans)
        self._cleaner = Cleaner(len(max_jump), self._gauge.rate_hz, max_jump)
        self._gauge.restart()

    def _while_fitting(self, readings: Rows, added_deg: Rows, found: list[Occurrence]) -> Rows:
        """The readings up to any move, less their drift, and blank where a channel has failed.

        `added_deg` is filled with what the fit adds to the uncertainty: NaN if it is in doubt.
        """
        size, filled, watch = len(self._tick), self._tick_filled, self._fit_watch
        whole, self._tick_filled = divmod(filled + len(readings), size)
        if not whole:
            self._tick[filled : self._tick_filled] = readings
            self._correct(readings, added_deg, filled)
            return readings
        ticks = np.concatenate([self._tick[:filled], readings])
        self._tick[: self._tick_filled] = ticks[whole * size :]
        ticks = ticks[: whole * size].reshape(whole, size, -1)
        changes = self._channel_watch.blank_failed(ticks)

        verdicts, start = watch.follow(ticks), 0
        for tick, end in enumerate(range(size - filled, len(readings) + 1, size)):
            self._correct(readings[start:end], added_deg[start:end], 0 if tick else filled)
            next(verdicts)
            if tick in changes:
                found += self._note_channels(end - 1, *changes[tick])
            if watch.moved:
                self._end_at(end - 1, "moved", watch.moved, found)
                return readings[:end]
            self._ramp_offset()
            start = end
        self._correct(readings[start:], added_deg[start:], 0)
        return readings

    def _correct(self, readings: Rows, added_deg: Rows, first_row: int) -> None:
        """In place, for rows of one tick."""
        if self._faults:
            is_failed = readings >= self._limits
            # Where a strong channel is clipped, the rest are too weak to tell how far it went.
            is_clipped = is_failed & self._curve.is_strong & np.isfinite(self._limits)
            readings[is_failed | is_clipped.any(axis=1, keepdims=True)] = np.nan
        if self._offsets is not None:
            readings -= self._offsets[first_row : first_row + len(readings)]
        watch = self._fit_watch
        added_deg.fill(np.nan if watch.is_doubtful else self._range_deg * watch.error_share)

    def _ramp_offset(self) -> None:
        """A change is spread over the next tick, or it would show as a burst of velocity."""
        before, self._offset = self._offset, self._fit_watch.offset
        self._offsets: Rows | None = None
        if np.count_nonzero(before) or np.count_nonzero(self._offset):
            shares = np.arange(len(self._tick))[:, None] / len(self._tick)
            self._offsets = before + shares * (self._offset - before)

    def _withhold(self, values: Rows, found: list[Occurrence]) -> str:
        """Blanks the rows that are in doubt or past the joint. Gives the last row's reason."""
        is_past = values[:, 0] >= self._gauge.joint.max_flexion_deg
        if not (self._past.rows or np.count_nonzero(is_past) or math.isnan(values[:, 1].sum())):
            return ""
        self._end_at(self._past.extend(is_past), "moved", PAST_THE_JOINT, found)
        is_read, is_doubtful = not math.isnan(values[-1, 0]), math.isnan(values[-1, 1])
        values[is_past | np.isnan(values[:, 1])] = np.nan
        if self._slack.rows:
            return SLACK
        if is_read:
            return DOUBTFUL if is_doubtful or is_past[-1] else ""
        faults = [f"{self._channels.names[each]}: {why}." for each, why in self._faults.items()]
        return " ".join([self._gauge.reason, *faults])

    def _note_channels(self, row: int, limits: Rows, faults: dict[int, str]) -> list[Occurrence]:
        before, self._limits, self._faults = self._faults, limits, faults
        return [
            _channel_state(row, name, faults.get(channel))
            for channel, name in enumerate(self._channels.names)
            if faults.get(channel) != before.get(channel)
        ]

    def _end_at(self, row: int | None, kind: Ending, why: str, found: list[Occurrence]) -> None:
        """Ends the wearing at `row`, unless there is none or it has ended by then."""
        if row is not None and not (self._ending and found[-1].row <= row):
            found[:] = [each for each in found if each.row <= row]
            found.append(Occurrence(kind, row, {"reason": why}))
            self._ending = f"The pad was {kind}: {why}. Calibrate again."


class _Run:
    """Counts the consecutive rows in which something holds, across blocks."""

    def __init__(self, limit_rows: float) -> None:
        self._limit_rows, self.rows = limit_rows, 0

    def extend(self, holds: NDArray[np.bool_]) -> int | None:
        """The first row at which the run is over its limit."""
        rows = np.arange(len(holds))
        lengths = rows - np.maximum.accumulate(np.where(holds, -1 - self.rows, rows))
        self.rows = int(lengths[-1])
        too_long = np.flatnonzero(lengths > self._limit_rows)
        return int(too_long[0]) if len(too_long) else None


def _channel_state(row: int, name: str, fault: str | None) -> Occurrence:
    return Occurrence("channel", row, {"channel": name, "usable": not fault, "reason": fault or ""})
