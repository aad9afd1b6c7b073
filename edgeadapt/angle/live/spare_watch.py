"""Noticing a moved pad from all of its channels, while the angle is read from a few.

A stiff joint traces a short curve, which on two channels looks much the same wherever the pad
sits. This watch only ends wearings: the drift that it follows is never applied to an angle.
"""

import numpy as np

from edgeadapt.angle.channels import Channels
from edgeadapt.angle.live.channel_watch import ChannelWatch
from edgeadapt.angle.live.curve import Curve
from edgeadapt.angle.live.watch import FitWatch, tick_rows
from edgeadapt.angle.survey import MAX_JUMP_SPANS
from edgeadapt.kinds import Json
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.samples import Rows


class SpareWatch:
    def __init__(
        self, channels: Channels, curve: Curve, rate_hz: float, snapshot: Json | None
    ) -> None:
        self._channels = channels
        self._fit_watch, self._channel_watch = FitWatch(curve, snapshot), ChannelWatch(curve)
        max_jump = MAX_JUMP_SPANS * np.maximum(channels.typical_span, curve.spans)
        self._cleaner = Cleaner(len(max_jump), rate_hz, max_jump)
        self._size = tick_rows(rate_hz)
        self._waiting: list[Rows] = []
        self._waiting_rows = 0
        self._latest, self._follows_gap = np.full(len(max_jump), np.nan), False

    def first_move(self, rows: Rows) -> tuple[int | None, str]:
        """Takes raw rows. Gives the row at which the pad is seen to have moved, and why."""
        earlier = self._waiting_rows
        self._waiting.append(rows.take(self._channels.columns, 1))
        whole, self._waiting_rows = divmod(earlier + len(rows), self._size)
        if not whole:
            return None, ""
        raw = np.concatenate(self._waiting)
        self._waiting = [raw[whole * self._size :]]
        readings = self._cleaner.clean(raw[: whole * self._size] * self._channels.scale)
        if self._follows_gap:
            self._fit_watch.resume(readings[0], self._latest)
        self._follows_gap, self._latest = False, readings[-1].copy()
        ticks = readings.reshape(whole, self._size, -1)
        self._channel_watch.blank_failed(ticks)
        for done, _ in enumerate(self._fit_watch.follow(ticks), 1):
            if self._fit_watch.moved:
                return done * self._size - earlier - 1, self._fit_watch.moved
        return None, ""

    def restart(self) -> None:
        """After a long gap."""
        self._waiting, self._waiting_rows, self._follows_gap = [], 0, True

    def snapshot(self) -> Json:
        return self._fit_watch.snapshot()
