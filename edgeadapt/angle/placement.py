"""Noticing that a channel has failed, or that the pad no longer sits where it was calibrated."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.drift import WIDE_MOVEMENT_SPANS, swing_of
from edgeadapt.angle.frozen import Fit
from edgeadapt.angle.quality import ERRATIC, NO_READINGS, UNRESPONSIVE
from edgeadapt.tracking.samples import Rows

# In typical spans.
_MOVED_LEVEL = 0.4
_MOVED_LEVEL_BETWEEN_CALIBRATIONS = 1.5
_MAX_ROUGHNESS = 0.45

_MOVED_PATTERN = 0.38
_MEMORY_TICKS = 3
_MOVED_TICKS = 2
_STUCK_SHARE = 0.03
_REVIVED_SHARE = 0.1
_OTHERS_MOVING_SHARE = 0.5


def pattern_change(before: Rows, after: Rows, typical_span: float) -> float:
    """From 0 to 1: how much stretch has passed among the channels, or between the strongest.

    A small movement works only part of each sensor's curve, and proves nothing.
    """
    both = (before > 0) & (after > 0)
    earlier, later = before[both].sum(), after[both].sum()
    if min(earlier, later) < WIDE_MOVEMENT_SPANS * typical_span:
        return 0.0
    before, after = before[both], after[both]
    was, now = before.argmax(), after.argmax()
    handed_over = after[now] / (after[now] + after[was]) - before[now] / (before[now] + before[was])
    return float(max(handed_over, np.abs(after / later - before / earlier).sum() / 2))


def sat_differently(earlier: Fit, later: Fit, typical_span: float) -> bool:
    if len(earlier.gain) != len(later.gain):
        return False  # A channel failed in between, and the two read different sets.
    shifts = np.abs(later.floor - earlier.floor)[earlier.usable & later.usable]
    if len(shifts) and shifts.min() > _MOVED_LEVEL_BETWEEN_CALIBRATIONS * typical_span:
        return True
    return pattern_change(earlier.spans, later.spans, typical_span) > _MOVED_PATTERN


class PlacementWatch:
    def __init__(self, fit: Fit, typical_span: float) -> None:
        self._fit, self._spans, self._typical_span = fit, fit.spans, typical_span
        self._recent: list[Rows] = []
        self._suspect_ticks = 0

    def has_moved(self, samples: Rows) -> bool:
        """Takes each tick's samples, with drift removed."""
        self._recent = [*self._recent[1 - _MEMORY_TICKS :], samples]
        recent = np.concatenate(self._recent)
        spans = swing_of(recent)
        changed = pattern_change(self._spans, spans, self._typical_span) > _MOVED_PATTERN
        if spans.sum() > WIDE_MOVEMENT_SPANS * self._typical_span and np.count_nonzero(spans) > 1:
            # Whatever range a wide movement covers, the weak channels come near their floors.
            shifts = np.abs(np.fmin.reduce(recent) - self._fit.floor)[spans > 0]
            changed = changed or shifts.min() > _MOVED_LEVEL * self._typical_span
        self._suspect_ticks = self._suspect_ticks + 1 if changed else 0
        return self._suspect_ticks >= _MOVED_TICKS


class ChannelWatch:
    def __init__(self, fit: Fit, typical_span: float) -> None:
        self._spans, self._typical_span = fit.spans, typical_span
        self._watched = np.flatnonzero(fit.usable).tolist()
        self.faults: dict[int, str] = {}
        self.distrusted: NDArray[np.bool_] = np.zeros(len(fit.gain), dtype=bool)
        """Channels that give readings, but not ones to believe."""

    def tick(self, readings: Rows, samples: Rows) -> dict[int, str | None]:
        """The channels whose state has changed, each with its fault, or None if it works again."""
        missing = np.isnan(samples).sum(axis=0).tolist()
        steps = readings[1:] - readings[:-1]
        roughness = np.fmax(np.abs(steps[1:] - steps[:-1]), 0).sum(axis=0) / len(steps)
        swings, spans = swing_of(samples).tolist(), self._spans.tolist()
        changes: dict[int, str | None] = {}
        for channel in self._watched:
            before = self.faults.get(channel)
            others_swing, others_span = sum(swings) - swings[channel], sum(spans) - spans[channel]
            fault = None
            if missing[channel] > (0 if before == NO_READINGS else len(samples) / 2):
                fault = NO_READINGS
            elif roughness[channel] > _MAX_ROUGHNESS * self._typical_span:
                fault = ERRATIC
            elif (before == UNRESPONSIVE and swings[channel] < _REVIVED_SHARE * spans[channel]) or (
                swings[channel] < _STUCK_SHARE * spans[channel]
                and others_swing > _OTHERS_MOVING_SHARE * others_span
            ):
                fault = UNRESPONSIVE
            if fault != before:
                changes[channel] = fault
                self.distrusted[channel] = fault in (ERRATIC, UNRESPONSIVE)
        self.faults = {key: fault for key, fault in (self.faults | changes).items() if fault}
        return changes
