"""From blocks of readings to angles, for one calibration."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from edgeadapt.angle.drift import DriftFollower, tick_rows, tick_samples
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.placement import ChannelWatch, PlacementWatch
from edgeadapt.angle.plausibility import Limits
from edgeadapt.angle.quality import MAX_JUMP_SPANS
from edgeadapt.angle.readout import Readout
from edgeadapt.angle.repetitions import RepetitionCounter
from edgeadapt.angle.windows import SlidingWindows
from edgeadapt.kinds import COLUMNS, Json
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.estimator import Estimates, Occurrence
from edgeadapt.tracking.samples import Rows

REMOVED_AFTER_S = 1.5
_BRIDGED_GAP_S = 0.1


class AngleTracker:
    """Drift, channels and placement are judged once a tick, and hold through the next."""

    def __init__(
        self,
        model: FrozenModel,
        fit: Fit,
        columns: Sequence[int],
        names: Sequence[str],
        left_out: Mapping[str, str],
        snapshot: Json | None,
    ) -> None:
        self._model, self._fit, self._columns, self._names = model, fit, np.array(columns), names
        typical, range_deg = model.settings.typical_span, float(np.ptp(fit.range_deg))
        self._max_jump = MAX_JUMP_SPANS * np.maximum(typical, fit.spans)
        self._limits = Limits(fit, typical)
        self._readout = Readout(model.settings, fit)
        self._drift = DriftFollower(fit.floor, fit.spans, typical, range_deg, snapshot)
        self._channels = ChannelWatch(fit, typical)
        self._placement = PlacementWatch(fit, typical)
        self._repetitions = RepetitionCounter(range_deg, model.rate_hz)
        self._tick = np.empty((tick_rows(model.rate_hz), len(columns)))
        self._tick_filled = self._slack_rows = 0
        self._has_ended = False
        self._unreported = [_channel_state(0, name, why) for name, why in left_out.items()]
        self._restart()

    def estimate(self, rows: Rows) -> Estimates:
        values = np.empty((len(rows), len(COLUMNS["angle"])))
        occurrences: list[Occurrence] = []
        if self._unreported and len(rows):
            occurrences, self._unreported = self._unreported, []
        start = 0
        while start < len(rows) and not self._has_ended:
            part = rows[start : start + len(self._tick) - self._tick_filled]
            estimated, found = self._estimate_within_tick(part.take(self._columns, axis=1))
            values[start : start + len(estimated)] = estimated
            occurrences += [Occurrence(each.kind, start + each.row, each.details) for each in found]
            start += len(estimated)
        if self._has_ended:
            values[start:] = np.nan
        return Estimates(values, occurrences)

    def skip(self, gap_s: float) -> None:
        self._drift.skip(gap_s)
        self._repetitions.skip(gap_s)
        if gap_s > _BRIDGED_GAP_S:
            self._restart()

    def snapshot(self) -> Json:
        return self._drift.snapshot()

    def _restart(self) -> None:
        self._cleaner = Cleaner(len(self._columns), self._model.rate_hz, self._max_jump)
        self._windows = SlidingWindows(self._model.tap_weights, len(self._tick))

    def _estimate_within_tick(self, rows: Rows) -> tuple[Rows, list[Occurrence]]:
        """Stops at the row where the pad has come off."""
        readings = self._worn(self._cleaner.clean(rows))
        self._tick[self._tick_filled : self._tick_filled + len(readings)] = readings
        self._tick_filled += len(readings)
        if self._channels.faults:
            readings[:, self._channels.distrusted] = np.nan

        inputs, present = self._fit.scale(self._windows.cut(readings), self._drift.offset)
        outputs = self._model.regress(self._fit, inputs, present)
        values = self._readout.values(outputs, present, self._drift.doubt)
        occurrences = list(self._repetitions.count(values[:, 0].tolist()))
        if self._slack_rows > REMOVED_AFTER_S * self._model.rate_hz:
            occurrences.append(self._end("removed", len(readings) - 1, "it has gone slack"))
        elif self._tick_filled == len(self._tick):
            occurrences += self._end_tick(len(readings) - 1)
        return values, occurrences

    def _worn(self, readings: Rows) -> Rows:
        """Up to the pad's removal, with the readings that cannot be of this wearing blanked."""
        levels = readings - self._drift.offset
        if self._limits.all_usual(levels):
            self._slack_rows = 0
            return readings
        is_slack = self._limits.slack_rows(levels)
        readings[is_slack[:, None] | ~self._limits.plausible(levels)] = np.nan
        for row, slack in enumerate(is_slack.tolist()):
            self._slack_rows = self._slack_rows + 1 if slack else 0
            if self._slack_rows > REMOVED_AFTER_S * self._model.rate_hz:
                return readings[: row + 1]
        return readings

    def _end_tick(self, row: int) -> list[Occurrence]:
        self._tick_filled = 0
        if self._slack_rows:
            return []
        samples = tick_samples(self._tick)
        occurrences = [
            _channel_state(row, self._names[channel], fault)
            for channel, fault in self._channels.tick(self._tick, samples).items()
        ]
        samples[:, self._channels.distrusted] = np.nan
        if self._placement.has_moved(samples - self._drift.offset):
            occurrences.append(self._end("moved", row, "its sensors now stretch differently"))
        self._drift.tick(samples)
        return occurrences

    def _end(self, kind: Literal["removed", "moved"], row: int, reason: str) -> Occurrence:
        self._has_ended = True
        return Occurrence(kind, row, {"reason": reason})


def _channel_state(row: int, name: str, fault: str | None) -> Occurrence:
    return Occurrence("channel", row, {"channel": name, "usable": not fault, "reason": fault or ""})
