"""Noticing channels that fail during a wearing, and that they work again."""

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.live.curve import MEMORY_S, Curve
from edgeadapt.angle.live.watch import TICK_S
from edgeadapt.angle.survey import (
    ERRATIC,
    MAX_JUMP_SPANS,
    MIN_MOVEMENT_SPANS,
    NO_READINGS,
    UNRESPONSIVE,
)
from edgeadapt.tracking.cleaning import saturated
from edgeadapt.tracking.samples import Rows

STUCK_SHARE = 0.05
"""Of its span: a channel that moves less, while the others move half of theirs, is stuck."""

SATURATED = "it saturates"
FROZEN = "it repeats one value"


class ChannelWatch:
    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._frozen_s = 0.0
        self.faults: dict[int, str] = {}
        self.limits = np.where(curve.usable, np.inf, -np.inf)
        """A reading at or above its channel's limit is not to be believed."""

    def blank_failed(self, ticks: Rows) -> dict[int, tuple[Rows, dict[int, str]]]:
        """In place, in (ticks, rows, channels). Gives the limits and faults after each change."""
        limits = self.limits
        changes = self._judge(ticks)
        for tick in range(len(ticks)) if changes or self.faults else ():
            limits = changes[tick][0] if tick in changes else limits
            ticks[tick][ticks[tick] >= limits] = np.nan
        return changes

    def _judge(self, ticks: Rows) -> dict[int, tuple[Rows, dict[int, str]]]:
        curve, by_channel = self._curve, np.ascontiguousarray(ticks.mT)
        highest = np.fmax.reduce(by_channel, axis=2)
        swings = np.fmax(highest - np.fmin.reduce(by_channel, axis=2), 0) * curve.usable
        missing = np.isnan(by_channel).mean(axis=2)
        roughness = np.fmax(np.abs(np.diff(by_channel, 2)), 0).mean(axis=2)
        is_still = swings < STUCK_SHARE * curve.spans
        others_move = _of_the_others(swings) > np.maximum(
            _of_the_others(curve.spans) / 2, MIN_MOVEMENT_SPANS * curve.typical_span
        )
        # A channel may level off of itself: where it did so in the calibration, or as it falls.
        is_new_top = np.abs(highest - curve.floor - curve.spans) > 2 * STUCK_SHARE * curve.spans
        is_clipped = saturated(by_channel, ticks.shape[1] / TICK_S, curve.typical_span)
        found: dict[str, NDArray[np.bool_]] = {
            NO_READINGS: missing > 0.5,
            ERRATIC: roughness > MAX_JUMP_SPANS * curve.typical_span,
            UNRESPONSIVE: is_still & others_move,
            SATURATED: is_clipped & is_new_top & (curve.direction > 0),
        }
        is_frozen = ~swings.any(axis=1)
        is_notable = (np.any(list(found.values()), axis=0) & curve.usable).any(axis=1) | is_frozen

        changes = {}
        for tick, notable in enumerate(is_notable.tolist()):
            self._frozen_s = self._frozen_s + TICK_S if notable and is_frozen[tick] else 0.0
            if not (notable or self.faults):
                continue
            # Each fault lasts until the channel shows that it is over.
            lasting = {
                NO_READINGS: missing[tick] > 0,
                UNRESPONSIVE: is_still[tick],
                SATURATED: ~(highest[tick] > self.limits),
            }
            faults, limits = {}, np.where(curve.usable, np.inf, -np.inf)
            for channel in np.flatnonzero(curve.usable).tolist():
                before = self.faults.get(channel)
                why = next((why for why, where in found.items() if where[tick, channel]), None)
                if not why and self._frozen_s >= MEMORY_S:
                    why = FROZEN
                if not why and before in lasting and lasting[before][channel]:
                    faults[channel], limits[channel] = before, self.limits[channel]
                elif why:
                    faults[channel] = why
                    level = {NO_READINGS: np.inf, SATURATED: highest[tick, channel]}
                    limits[channel] = level.get(why, -np.inf)
            if faults != self.faults or (limits != self.limits).any():
                self.faults, self.limits = faults, limits
                changes[tick] = limits, faults
        return changes


def _of_the_others(by_channel: Rows) -> Rows:
    return by_channel.sum(axis=-1, keepdims=True) - by_channel
