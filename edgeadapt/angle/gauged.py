"""The tracker, reading through a `Gauge`, until `tracker.py` does so itself."""

import numpy as np

from edgeadapt.angle.channels import Channels
from edgeadapt.angle.drift import DriftFollower, tick_rows
from edgeadapt.angle.gauge import Gauge
from edgeadapt.angle.method import Fit
from edgeadapt.angle.placement import ChannelWatch, PlacementWatch
from edgeadapt.angle.plausibility import Limits
from edgeadapt.angle.repetitions import RepetitionCounter
from edgeadapt.angle.survey import MAX_JUMP_SPANS
from edgeadapt.angle.tracker import REMOVED_AFTER_S, AngleTracker, _channel_state
from edgeadapt.kinds import Json
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.estimator import Occurrence
from edgeadapt.tracking.samples import Rows


class GaugedTracker(AngleTracker):
    def __init__(self, gauge: Gauge, channels: Channels, fit: Fit, snapshot: Json | None) -> None:
        self._gauge, self._scale = gauge, channels.scale
        self._columns, self._names = channels.columns, channels.names
        typical, self._range_deg = channels.typical_span, float(np.ptp(gauge.range_deg))
        self._max_jump = MAX_JUMP_SPANS * np.maximum(typical, fit.spans)
        self._limits = Limits(fit, typical)
        self._drift = DriftFollower(fit.floor, fit.spans, typical, self._range_deg, snapshot)
        self._channels = ChannelWatch(fit, typical)
        self._placement = PlacementWatch(fit, typical)
        self._repetitions = RepetitionCounter(self._range_deg, gauge.rate_hz)
        self._tick = np.empty((tick_rows(gauge.rate_hz), len(channels.columns)))
        self._tick_filled = self._slack_rows = 0
        self._has_ended = False
        self._unreported = [_channel_state(0, *each) for each in channels.left_out.items()]
        self._model = gauge  # type: ignore[assignment]
        self._restart()

    def _restart(self) -> None:
        self._cleaner = Cleaner(len(self._columns), self._gauge.rate_hz, self._max_jump)
        self._gauge.restart()

    def _estimate_within_tick(self, rows: Rows) -> tuple[Rows, list[Occurrence]]:
        readings = self._worn(self._cleaner.clean(rows * self._scale))
        self._tick[self._tick_filled : self._tick_filled + len(readings)] = readings
        self._tick_filled += len(readings)
        if self._channels.faults:
            readings[:, self._channels.distrusted] = np.nan
        values = self._gauge.read(readings - self._drift.offset)
        values[:, 1] += self._range_deg * self._drift.doubt
        occurrences = list(self._repetitions.count(values[:, 0].tolist()))
        if self._slack_rows > REMOVED_AFTER_S * self._gauge.rate_hz:
            occurrences.append(self._end("removed", len(readings) - 1, "it has gone slack"))
        elif self._tick_filled == len(self._tick):
            occurrences += self._end_tick(len(readings) - 1)
        return values, occurrences
