"""Whether readings can support a calibration: which channels work, and how much they moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.joints import Joint
from edgeadapt.angle.movement import (
    count_bends,
    extremes,
    find_moving,
    noise_deviation,
    smoothed,
    whole_strokes,
)
from edgeadapt.tracking.cleaning import Cleaner
from edgeadapt.tracking.samples import Rows

# Limits on readings are in typical spans: about 100 counts for the public pad.
MAX_JUMP_SPANS = 0.55
PLAUSIBLE_SPANS = 4.0
MIN_MOVEMENT_SPANS = 0.1
NOISY_SWING_SPANS = 0.3
_LONE_CHANNEL_SPANS = 0.6

NOISE_ABOVE_HZ = 5.0
MIN_SNR_DB = 10.0
MIN_SNR_DB_OF_A_QUIET_PAD = 4.0
"""A stiff joint gives a small signal, however good the pad."""
_QUIET_NOISE_SPANS = 0.06
MAX_SNR_DB = 60.0
MIN_DURATION_S = 1.0
MAX_MOVEMENT_S = 200.0
_DEAD_ABOVE_NOISE_DB = 2.0
_MAX_FAULTY_SHARE = 0.25
_MAX_FAULTY_SHARE_OF_A_SPARE = 0.03

NO_READINGS = "it gives no readings"
ERRATIC = "it spikes or drops out"
UNRESPONSIVE = "it does not respond to movement"


@dataclass(frozen=True, slots=True)
class Survey:
    readings: Rows
    """Cleaned, with every hole filled."""
    smooth: Rows
    moving: NDArray[np.bool_]
    faults: dict[int, str]
    """Why each channel that is left out is."""
    snr_db: Rows
    needed_snr_db: float
    """Of the best channel."""
    span: float
    """Summed over the channels in use."""
    bends: int
    strokes: NDArray[np.intp]
    """The moving rows, with the ends of the first and last strokes."""

    def scaled(self, factors: Rows) -> Self:
        return replace(self, readings=self.readings * factors, smooth=self.smooth * factors)

    @property
    def broken(self) -> dict[int, str]:
        """The faults that a resting limb cannot explain."""
        return {channel: why for channel, why in self.faults.items() if why != UNRESPONSIVE}

    @property
    def usable(self) -> NDArray[np.bool_]:
        return np.array([channel not in self.faults for channel in range(len(self.snr_db))])


def survey(rows: Rows, rate_hz: float, typical_span: float) -> Survey:
    """Needs `MIN_DURATION_S` of rows. Only the first `MAX_MOVEMENT_S` of movement is kept."""
    readings, faults = mend(rows, rate_hz, typical_span)
    smooth = smoothed(readings, rate_hz)
    noise = noise_deviation(readings)
    moving = find_moving(smooth, noise, rate_hz)
    end = np.searchsorted(np.cumsum(moving), MAX_MOVEMENT_S * rate_hz)
    readings, smooth, moving = readings[:end], smooth[:end], moving[:end]
    snr_db = signal_to_noise_db(readings[moving], rate_hz)
    low, high = extremes(smooth[moving])
    white_noise_db = 10 * np.log10(NOISE_ABOVE_HZ / (rate_hz / 2 - NOISE_ABOVE_HZ))
    is_dead = (snr_db < white_noise_db + _DEAD_ABOVE_NOISE_DB) | (high - low < 1e-6 * typical_span)
    faults = dict.fromkeys(np.flatnonzero(is_dead).tolist(), UNRESPONSIVE) | faults
    usable = [channel for channel in range(rows.shape[1]) if channel not in faults]
    span = float((high - low)[usable].sum())
    has_moved = span >= MIN_MOVEMENT_SPANS * typical_span
    bends = count_bends(smooth[:, usable], moving, rate_hz) if has_moved else 0
    is_quiet = noise[snr_db.argmax()] < _QUIET_NOISE_SPANS * typical_span
    needed_snr_db = MIN_SNR_DB_OF_A_QUIET_PAD if is_quiet else MIN_SNR_DB
    strokes = whole_strokes(moving, rate_hz)
    return Survey(readings, smooth, moving, faults, snr_db, needed_snr_db, span, bends, strokes)


def objection(surveyed: Survey, names: Sequence[str], typical_span: float, joint: Joint) -> str:
    """Why these readings are of no use, however many bends they hold; empty if they are usable."""

    def named(faults: dict[int, str]) -> str:
        return "; ".join(f"{names[each]}: {why}" for each, why in sorted(faults.items()))

    if len(surveyed.broken) == len(names):
        return f"No channel works ({named(surveyed.broken)}). Check the pad's wiring and battery."
    swing = np.ptp(surveyed.smooth, axis=0).sum()
    if swing == 0:
        return "No movement was seen: the readings never change. Check the pad's wiring."
    is_noisy = surveyed.snr_db.max() < surveyed.needed_snr_db or not surveyed.usable.any()
    if is_noisy and swing > NOISY_SWING_SPANS * typical_span:
        return (
            f"The signal is too noisy: the best channel has {surveyed.snr_db.max():.0f} dB, "
            f"and {surveyed.needed_snr_db:.0f} dB is needed. Check the pad's fit and wiring."
        )
    if is_noisy or surveyed.span < MIN_MOVEMENT_SPANS * typical_span:
        return f"No movement was seen. Put the pad on, and bend and straighten the {joint.name}."
    # A sensor away from the joint rises as much when a straight sleeve wrinkles as in a bend.
    is_lone = bool(surveyed.faults) and surveyed.usable.sum() == 1
    if is_lone and surveyed.bends and surveyed.span <= _LONE_CHANNEL_SPANS * typical_span:
        return (
            f"Only {names[int(surveyed.usable.argmax())]} works ({named(surveyed.faults)}), and it "
            "stretches too little to give an angle alone. Check the pad's wiring, or turn the pad "
            f"until that sensor lies over the point of the {joint.name}."
        )
    return ""


def mend(rows: Rows, rate_hz: float, typical_span: float) -> tuple[Rows, dict[int, str]]:
    """Readings with their faults bridged, and the channels that have too many: those are zero."""
    readings = Cleaner(rows.shape[1], rate_hz, MAX_JUMP_SPANS * typical_span).clean(rows)
    faults, faulty_shares = {}, {}
    for channel, (column, raw) in enumerate(zip(readings.T, rows.T, strict=True)):
        known = np.isfinite(column)
        if known.mean() < 1 - _MAX_FAULTY_SHARE and not np.isfinite(raw[~known]).any():
            faults[channel] = NO_READINGS
            continue
        middle = np.sort(column[known])[known.sum() // 2]
        known &= np.abs(column - middle) < PLAUSIBLE_SPANS * typical_span
        faulty_shares[channel] = (~known | (np.isfinite(raw) & (column != raw))).mean()
        good = np.flatnonzero(known & (column == raw))
        if len(good) < len(column):
            column[:] = np.interp(np.arange(len(column)), good, column[good])
    for channel in sorted(faulty_shares, key=faulty_shares.__getitem__, reverse=True):
        is_spare = rows.shape[1] - len(faults) > 2
        if faulty_shares[channel] > (
            _MAX_FAULTY_SHARE_OF_A_SPARE if is_spare else _MAX_FAULTY_SHARE
        ):
            faults[channel] = ERRATIC
    readings[:, list(faults)] = 0
    return readings, faults


def signal_to_noise_db(readings: Rows, rate_hz: float) -> Rows:
    """As in the paper's section 6: whatever is faster than a limb is noise."""
    power = np.abs(np.fft.rfft(readings - readings.mean(axis=0), axis=0)) ** 2
    is_noise = np.fft.rfftfreq(len(readings), 1 / rate_hz) > NOISE_ABOVE_HZ
    ratio = power[~is_noise].sum(axis=0) / np.maximum(power[is_noise].sum(axis=0), 1e-18)
    return np.clip(10 * np.log10(np.maximum(ratio, 1e-18)), -MAX_SNR_DB, MAX_SNR_DB)
