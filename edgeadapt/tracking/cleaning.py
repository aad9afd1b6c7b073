"""Causal removal of spikes and dropouts from a stretch sensor's readings.

Fabric cannot stretch faster than a limb moves, so a reading far from the last trusted one is a
fault. It is replaced by that trusted reading for a moment, and by NaN after that. A new level that
lasts is believed. The output does not depend on how the rows are cut into blocks.
"""

import math

import numpy as np
from numpy.typing import NDArray

from edgeadapt.tracking.samples import Rows

PAD_JUMP_COUNTS = 50.0
"""Boxing moves the public pad's readings by up to 46 counts between rows at 30 Hz."""
HOLD_S = 0.25
NEW_LEVEL_S = 1.0
_REACH_GROWS_PER_S = 20.0
_MAX_REACH_JUMPS = 4.0
_TOP_SHARE = 0.1


class Cleaner:
    def __init__(self, channels: int, rate_hz: float, max_jump: float | Rows = PAD_JUMP_COUNTS):
        """`max_jump` is the largest real change between two rows: one, or one for each channel."""
        self._rate_hz = rate_hz
        self._max_jump = np.full(channels, max_jump, dtype=np.float64)
        self._trusted = np.full((1, channels), np.nan)
        self._faulty_rows = [0] * channels
        self._was_wild = [False] * channels

    def clean(self, rows: Rows) -> Rows:
        """The same rows with faults held over or, once they last, NaN. `rows` is not changed."""
        if not len(rows):
            return rows
        rows = np.where(np.isfinite(rows), rows, np.nan)
        is_smooth = np.abs(rows - np.concatenate((self._trusted, rows[:-1]))) <= self._max_jump
        trusted = rows[-1:].copy()
        if np.count_nonzero(is_smooth) < is_smooth.size or any(self._faulty_rows):
            for channel, stayed_smooth in enumerate(is_smooth.all(axis=0).tolist()):
                if self._faulty_rows[channel] or not stayed_smooth:
                    rows[:, channel], trusted[0, channel] = self._mend(channel, rows[:, channel])
        self._trusted = trusted
        return rows

    def _mend(self, channel: int, readings: Rows) -> tuple[list[float], float]:
        """One channel, row by row. Returns its mended readings and the last trusted one."""
        jump, trusted = float(self._max_jump[channel]), float(self._trusted[0, channel])
        faulty_rows, was_wild = self._faulty_rows[channel], self._was_wild[channel]
        mended = readings.tolist()
        for row, reading in enumerate(mended):
            if not faulty_rows and abs(reading - trusted) <= jump:
                trusted = reading
                continue
            faulty_s = faulty_rows / self._rate_hz
            reach = jump * min(1 + faulty_s * _REACH_GROWS_PER_S, _MAX_REACH_JUMPS)
            distance = abs(reading - trusted)
            is_wild = distance > reach
            # The row after a spike is often still on its flank, so it must be closer to count.
            is_suspect = is_wild or (was_wild and distance > jump / 2)
            if math.isnan(reading) or (is_suspect and faulty_s < NEW_LEVEL_S):
                faulty_rows, was_wild = faulty_rows + 1, is_wild
                mended[row] = trusted if faulty_s < HOLD_S else math.nan
            else:
                trusted, faulty_rows, was_wild = reading, 0, False
        self._faulty_rows[channel], self._was_wild[channel] = faulty_rows, was_wild
        return mended, trusted


def saturated(by_channel: Rows, rate_hz: float, typical_span: float) -> NDArray[np.bool_]:
    """Takes (..., channels, rows). A channel is clipped if readings pile up at exactly its highest.

    A held bend does not do that, since noise spreads it; but if no other channel moves meanwhile,
    the sensor may just be very quiet.
    """
    highest = np.fmax.reduce(by_channel, axis=-1, keepdims=True)
    swing = highest - np.fmin.reduce(by_channel, axis=-1, keepdims=True)
    is_top = by_channel == highest
    at_top = is_top.sum(axis=-1)
    just_below = (by_channel > highest - 2 * _TOP_SHARE * swing).sum(axis=-1) - at_top
    found = at_top > np.maximum(3 * just_below, HOLD_S * rate_hz + 2)
    found &= swing[..., 0] > _TOP_SHARE * typical_span
    for *where, channel in np.argwhere(found) if by_channel.shape[-2] > 1 else ():
        meanwhile = np.sort(by_channel[*where][:, is_top[*where, channel]])
        quarter = meanwhile.shape[1] // 4
        moved = np.fmax.reduce(meanwhile[:, -1 - quarter] - meanwhile[:, quarter])
        found[*where, channel] = 2 * moved > _TOP_SHARE * swing[*where, channel, 0]
    return found
