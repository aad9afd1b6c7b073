"""Recordings of a sensor with the true angle beside it, and the checks on their labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeadapt.angle.estimator import check_rate
from edgeadapt.angle.joints import joint_named
from edgeadapt.angle.references.alignment import label_lag_s
from edgeadapt.angle.settings import AngleSettings, Convention
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.formats.tables.reader import find_columns, read_table
from edgeadapt.formats.tables.recording import REFERENCE_COLUMN
from edgeadapt.kinds import STRAIGHT_INTERIOR_DEG
from edgeadapt.tracking.samples import Rows, Signal

SHIPPED_FINGERPRINTS = "models/trained-on.json"
_MAX_IMPOSSIBLE_SHARE = 0.02
_RADIANS_AT_MOST = 3.2
# With true labels, the public pads are up to 0.07 s out of step. The knee sleeve is up to 0.16 s,
# in movements so slow that it matters little.
_SENSOR_LAG_S = 0.08
_TOLERATED_LAG_COST_DEG = 5.0
_FINGERPRINT_HASHES = 8
_RUN_ROWS = 32
_LEAST_CHANGING_SHARE = 0.7
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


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


def read_recording(
    path: Path, signal: Signal, label: str, convention: Convention | None
) -> Recording:
    check_rate(signal.rate_hz)
    wanted = [*signal.channels, label]
    titles = find_columns(path, [wanted])
    if len({name.casefold() for name in titles}) < len(wanted):
        raise EdgeAdaptError(f"A column is named twice among {', '.join(wanted)}. Name each once.")
    convention = _convention_of(titles[-1], convention)
    values = read_table(path, wanted).values
    angles = values[:, -1]
    known = angles[np.isfinite(angles)]
    if not len(known):
        raise EdgeAdaptError(f"{path}: the column {label} is empty. Give a file with true angles.")
    if np.abs(known).max() < _RADIANS_AT_MOST:
        raise EdgeAdaptError(f"{path}: the column {label} holds no angles in degrees. Convert it.")
    flexion_deg = STRAIGHT_INTERIOR_DEG - angles if convention == "interior" else angles
    least_deg = joint_named(signal.joint).min_flexion_deg
    is_impossible = (flexion_deg < least_deg) | (flexion_deg > STRAIGHT_INTERIOR_DEG)
    if is_impossible.sum() > _MAX_IMPOSSIBLE_SHARE * len(known):
        raise EdgeAdaptError(
            f"{path}: the column {label} runs from {known.min():g} to {known.max():g}, which is "
            f"not {convention} angles in degrees. Check --label and --convention."
        )
    return Recording(
        path.stem, values[:, :-1], np.where(is_impossible, np.nan, flexion_deg), signal
    )


def is_reference(label: str) -> bool:
    return label.casefold() == REFERENCE_COLUMN


def _convention_of(label: str, given: Convention | None) -> Convention:
    if is_reference(label):
        if given == "interior":
            raise EdgeAdaptError(f"{REFERENCE_COLUMN} is always flexion. Leave out --convention.")
        return "flexion"
    if not given:
        raise EdgeAdaptError(
            f"Give --convention: interior if a straight limb is 180 in {label}, flexion if it is 0."
        )
    return given


def refuse_mirrored_labels(
    recordings: Sequence[Recording], label: str, convention: Convention | None
) -> None:
    """The readings cannot show a wrong convention, since they may rise or fall. The angles do."""
    labels_deg = np.concatenate([each.flexion_deg for each in recordings])
    low_deg, high_deg = np.nanpercentile(labels_deg, [1, 99])
    if not is_reference(label) and _is_mirrored(low_deg, high_deg):
        other = "flexion" if convention == "interior" else "interior"
        raise EdgeAdaptError(
            f"As {convention} angles, {label} has the joint bend from {low_deg:.0f} to "
            f"{high_deg:.0f} degrees, and never near straight. Give --convention {other}. If the "
            f"joint really moved so, put its flexion in a column named {REFERENCE_COLUMN}."
        )


def refuse_mirrored_model(name: str, settings: AngleSettings) -> None:
    """Labels that were misread in training would be misread alike in scoring, and so agree."""
    low_deg, high_deg = settings.trained_range_deg
    if _is_mirrored(low_deg, high_deg):
        raise EdgeAdaptError(
            f"{name} was trained on flexion from {low_deg:.0f} to {high_deg:.0f} degrees, so it "
            "probably had the wrong --convention and gives mirrored angles. Train it again, or "
            f"score it against true flexion in a column named {REFERENCE_COLUMN}."
        )


def _is_mirrored(low_deg: float, high_deg: float) -> bool:
    """Elbows and knees come nearer to straight than to folded flat."""
    return low_deg > STRAIGHT_INTERIOR_DEG - high_deg


def lag_warning(recording: Recording) -> str:
    """Late labels flatter a model trained on them: it learns the delay, and is scored with it."""
    rate_hz = recording.signal.rate_hz
    lag_s = label_lag_s(recording.rows, recording.flexion_deg, rate_hz)
    if lag_s is None or abs(lag_s) < _SENSOR_LAG_S:
        return ""
    rows = round(abs(lag_s) * rate_hz)
    cost_deg = np.nanmean(np.abs(recording.flexion_deg[rows:] - recording.flexion_deg[:-rows]))
    if not cost_deg > _TOLERATED_LAG_COST_DEG:
        return ""
    return (
        f"the labels of {recording.name} are {abs(lag_s) * 1000:.0f} ms "
        f"{'later' if lag_s > 0 else 'earlier'} than its readings, which puts them "
        f"{cost_deg:.0f} degrees off on average. Line them up with `edgeadapt align`."
    )


def fingerprint(recording: Recording) -> list[str]:
    """A few hashes of short runs of readings. They survive renaming, relabelling and trimming."""
    return [f"{each:x}" for each in np.unique(_run_hashes(recording))[:_FINGERPRINT_HASHES]]


def was_trained_on(model: ModelFile, recording: Recording) -> bool:
    known = model.header.settings.get("trained_on")
    if not known:
        # Adding to the header of `elbow` would change its digest, and void stored calibrations.
        known = json.loads(shipped_path(SHIPPED_FINGERPRINTS).read_bytes()).get(model.digest, [])
    return holds_any(recording, known)


def holds_any(recording: Recording, fingerprints: Sequence[str]) -> bool:
    hashes = np.array([int(each, 16) for each in fingerprints], np.uint64)
    return bool(np.isin(_run_hashes(recording), hashes).any())


def _run_hashes(recording: Recording) -> NDArray[np.uint64]:
    """Of every run in which a channel's readings keep changing."""
    if len(recording.rows) < _RUN_ROWS:
        return np.empty(0, np.uint64)
    bits = recording.rows.astype(np.float32).view(np.uint32).astype(np.uint64)
    runs = sliding_window_view(bits, _RUN_ROWS, axis=0)
    hashes = np.zeros(runs.shape[:2], np.uint64)
    for row in range(_RUN_ROWS):
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ runs[..., row]) * _HASH_MULTIPLIER
    return hashes[(runs[..., 1:] != runs[..., :-1]).mean(axis=-1) > _LEAST_CHANGING_SHARE]
