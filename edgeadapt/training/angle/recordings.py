"""Recordings of a pad with the true angle beside it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeadapt.angle.estimator import check_rate
from edgeadapt.angle.settings import MAX_HYPEREXTENSION_DEG, Convention
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.table import find_columns, read_table
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.samples import Rows, Signal

_MAX_IMPOSSIBLE_SHARE = 0.02
_RADIANS_AT_MOST = 3.2
_FINGERPRINT_STEP_DEG = 0.10005


@dataclass(frozen=True, slots=True)
class Recording:
    """One wearing."""

    name: str
    rows: Rows
    flexion_deg: Rows
    """NaN where it is not known."""
    signal: Signal
    wearer: str | None = None

    def select(self, channels: Sequence[str]) -> "Recording":
        columns = [self.signal.channels.index(channel) for channel in channels]
        signal = replace(self.signal, channels=tuple(channels))
        return replace(self, rows=self.rows[:, columns], signal=signal)

    def negated(self, channels: Sequence[str]) -> "Recording":
        return replace(
            self, rows=self.rows * np.where(np.isin(self.signal.channels, channels), -1, 1)
        )

    @property
    def fingerprint(self) -> str:
        """The same under any file name, choice of channels or convention of the labels."""
        steps_deg = np.abs(np.diff(self.flexion_deg[np.isfinite(self.flexion_deg)]))
        return hashlib.sha256((steps_deg > _FINGERPRINT_STEP_DEG).tobytes()).hexdigest()[:12]


def falling_channels(recordings: Sequence[Recording]) -> list[str]:
    """The channels whose readings fall as the joint bends, on the whole.

    Each recording counts by its channels' spans: a sensor that lay away from the joint says little.
    """
    rises = np.zeros(len(recordings[0].signal.channels))
    for each in recordings:
        for channel, readings in enumerate(each.rows.T):
            known = np.isfinite(readings + each.flexion_deg)
            if known.sum() > 2:
                ordered = readings[known][each.flexion_deg[known].argsort()]
                straightest, _, deepest = np.array_split(ordered, 3)
                rises[channel] += np.median(deepest) - np.median(straightest)
    return [
        name for name, rise in zip(recordings[0].signal.channels, rises, strict=True) if rise < 0
    ]


def refuse_mirrored(recordings: Sequence[Recording], convention: Convention) -> None:
    """Readings rise as a limb bends. Interior angles taken for flexions make them seem to fall."""
    covariance = 0.0
    for each in recordings:
        readings = each.rows.sum(axis=1)
        known = np.isfinite(readings + each.flexion_deg)
        if known.sum() > 1:
            covariance += np.cov(readings[known], each.flexion_deg[known])[0, 1]
    if covariance < 0:
        other = "flexion" if convention == "interior" else "interior"
        raise EdgeAdaptError(
            f"As {convention} angles, the labels say that the readings fall as the limb bends. "
            f"Try --convention {other}; or, if the readings do fall, negate them."
        )


def read_recording(path: Path, signal: Signal, label: str, convention: Convention) -> Recording:
    check_rate(signal.rate_hz)
    wanted = [*signal.channels, label]
    if len({name.casefold() for name in find_columns(path, [wanted])}) < len(wanted):
        raise EdgeAdaptError(f"A column is named twice among {', '.join(wanted)}. Name each once.")
    values = read_table(path, wanted).values
    angles = values[:, -1]
    known = angles[np.isfinite(angles)]
    if not len(known) or np.abs(known).max() < _RADIANS_AT_MOST:
        raise EdgeAdaptError(f"{path}: the column {label} holds no angles in degrees. Convert it.")
    flexion_deg = STRAIGHT_INTERIOR_DEG - angles if convention == "interior" else angles
    is_impossible = (flexion_deg < -MAX_HYPEREXTENSION_DEG) | (flexion_deg > STRAIGHT_INTERIOR_DEG)
    if is_impossible.mean() > _MAX_IMPOSSIBLE_SHARE:
        raise EdgeAdaptError(
            f"{path}: the column {label} runs from {known.min():g} to {known.max():g}, which is "
            f"not {convention} angles in degrees. Check --label and --convention."
        )
    return Recording(
        path.stem, values[:, :-1], np.where(is_impossible, np.nan, flexion_deg), signal
    )
