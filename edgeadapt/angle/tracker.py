"""From blocks of readings to angles, for one calibration."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from edgeadapt.angle.drift import DriftFollower, tick_rows, tick_samples
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.placement import ChannelWatch, PlacementWatch
from edgeadapt.angle.quality import MAX_JUMP_SPANS, PLAUSIBLE_SPANS
from edgeadapt.angle.repetitions import RepetitionCounter
from edgeadapt.angle.settings import MAX_FLEXION_DEG
from edgeadapt.angle.windows import cut_windows
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.estimator import COLUMNS, Estimates, Json, Occurrence
from edgeadapt.tracking.samples import Rows

# How far below anything calibrated every channel must be for the pad to be off, in typical spans.
# Straightening a bent arm lowers the strongest channel further, but never the others.
SLACK_SPANS = 0.55
_SLACK_SPANS_OF_A_LONE_CHANNEL = 1.5
# No bend lifts even the weakest channel this far above the calibration: it is not that wearing.
_OVERSTRETCH_SPANS = 1.5
REMOVED_AFTER_S = 1.5
MIN_PRESENT_SHARE = 0.4
VELOCITY_OVER_S = 0.07
_BRIDGED_GAP_S = 0.1
_REPETITION_SURVIVES_S = 2.0
_CHUNK_ROWS = 256  # Keeps the network's activations in the processor's cache.


class AngleTracker:
    def __init__(
        self,
        model: FrozenModel,
        fit: Fit,
        columns: Sequence[int],
        names: Sequence[str],
        left_out: Mapping[str, str],
        snapshot: Json | None,
    ) -> None:
        self._model, self._fit, self._columns, self._names = model, fit, list(columns), names
        typical = model.settings.typical_span
        self._max_jump = MAX_JUMP_SPANS * np.maximum(typical, fit.spans)
        self._middle = np.where(fit.usable, (fit.floor + fit.ceiling) / 2, np.nan)
        self._reach = PLAUSIBLE_SPANS * typical + fit.spans / 2
        slack_spans = SLACK_SPANS if fit.usable.sum() > 1 else _SLACK_SPANS_OF_A_LONE_CHANNEL
        self._slack = np.where(fit.usable, fit.lowest - slack_spans * typical, np.inf)
        overstretch_spans = _OVERSTRETCH_SPANS if fit.usable.sum() > 1 else np.inf
        self._overstretch = fit.ceiling + overstretch_spans * typical
        self._unused = ~fit.usable
        repeats = np.bincount(fit.order)
        self._shares = (fit.spans / fit.spans.sum() / repeats)[fit.order].astype(np.float32)
        lags_s = np.array(model.settings.network.taps_s[:-1])
        self._velocity_tap = int(np.abs(lags_s - VELOCITY_OVER_S).argmin())
        self._least_deg = min(0.0, float(fit.range_deg.min()))

        range_deg = float(np.ptp(fit.range_deg))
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
        values = np.full((len(rows), len(COLUMNS["angle"])), np.nan)
        occurrences: list[Occurrence] = []
        if self._unreported and len(rows):
            occurrences, self._unreported = self._unreported, []
        for start in range(0, len(rows), _CHUNK_ROWS):
            if not self._has_ended:
                chunk = slice(start, start + _CHUNK_ROWS)
                found = self._estimate_chunk(rows[chunk, self._columns], values[chunk])
                occurrences += [
                    Occurrence(each.kind, start + each.row, each.details) for each in found
                ]
        return Estimates(values, occurrences)

    def skip(self, gap_s: float) -> None:
        self._drift.skip(gap_s)
        self._repetitions.skip(gap_s)
        if gap_s > _BRIDGED_GAP_S:
            self._restart()
        if gap_s > _REPETITION_SURVIVES_S:
            self._repetitions.abandon()

    def snapshot(self) -> Json:
        return self._drift.snapshot()

    def _restart(self) -> None:
        self._cleaner = Cleaner(len(self._columns), self._model.rate_hz, self._max_jump)
        self._history = np.empty((0, len(self._columns)))

    def _estimate_chunk(self, rows: Rows, values: Rows) -> list[Occurrence]:
        readings = self._cleaner.clean(rows)
        offsets, doubts = np.empty_like(readings), np.empty(len(readings))
        occurrences: list[Occurrence] = []
        start = 0
        while start < len(readings) and not self._has_ended:
            end = min(len(readings), start + len(self._tick) - self._tick_filled)
            offsets[start:end], doubts[start:end] = self._drift.offset, self._drift.doubt
            start += self._watch(readings[start:end], start, occurrences)

        known = len(self._history)
        history = np.concatenate((self._history, readings[:start]))
        self._history = history[-self._model.tap_weights.shape[1] :]
        windows = cut_windows(history, np.arange(known, len(history)), self._model.tap_weights)
        self._fill(values[:start], windows - offsets[:start].T, doubts[:start])
        repetitions = self._repetitions.count(values[:start, 0].tolist())
        return sorted([*repetitions, *occurrences], key=lambda each: each.row)

    def _watch(self, readings: Rows, first_row: int, occurrences: list[Occurrence]) -> int:
        """Blanks untrusted readings, up to the end of a tick. Returns the rows still worn."""
        level = readings - self._drift.offset
        is_slack = np.logical_and.reduce(level < self._slack, axis=1)
        readings[~(np.abs(level - self._middle) < self._reach)] = np.nan
        readings[np.logical_and.reduce((level > self._overstretch) | self._unused, axis=1)] = np.nan
        if self._slack_rows or is_slack.any():
            readings[is_slack] = np.nan
            for row, slack in enumerate(is_slack.tolist()):
                self._slack_rows = self._slack_rows + 1 if slack else 0
                if self._slack_rows > REMOVED_AFTER_S * self._model.rate_hz:
                    occurrences.append(self._end("removed", first_row + row, "it has gone slack"))
                    return row + 1
        self._tick[self._tick_filled : self._tick_filled + len(readings)] = readings
        self._tick_filled += len(readings)
        if self._channels.faults:
            readings[:, self._channels.distrusted] = np.nan
        if self._tick_filled == len(self._tick):
            self._tick_filled = 0
            occurrences += self._end_tick(first_row + len(readings) - 1)
        return len(readings)

    def _end_tick(self, row: int) -> list[Occurrence]:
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

    def _fill(self, values: Rows, windows: Rows, doubts: Rows) -> None:
        fit, settings = self._fit, self._model.settings
        inputs, present = fit.scale(windows)
        outputs = self._model.regress(fit, inputs, present)
        position = outputs[-2].astype(np.float64)
        low_deg, high_deg = fit.range_deg.tolist()
        low_error, high_error = fit.range_error_deg.tolist()
        range_deg = high_deg - low_deg
        bound = settings.uncertainty
        expected_error = np.hypot(
            bound.range_scale * np.hypot(low_error * (1 - position), high_error * position),
            bound.curve_scale * np.exp(outputs[-1]),
        )
        lag_s = settings.network.taps_s[self._velocity_tap]
        flexion = low_deg + range_deg * position
        values[:, 0] = np.minimum(np.maximum(flexion, self._least_deg), MAX_FLEXION_DEG)
        values[:, 1] = np.minimum(
            bound.floor_deg + expected_error + abs(range_deg) * doubts,
            MAX_FLEXION_DEG,
        )
        values[:, 2] = (position - outputs[self._velocity_tap]) * (range_deg / lag_s)
        values[self._shares @ present < MIN_PRESENT_SHARE] = np.nan


def _channel_state(row: int, name: str, fault: str | None) -> Occurrence:
    return Occurrence("channel", row, {"channel": name, "usable": not fault, "reason": fault or ""})
