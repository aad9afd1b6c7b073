"""Recordings made ready to train on: mended, cut at holes in the labels, and free of drift."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.profile import extremes
from edgeadapt.angle.quality import mend
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording
from edgeadapt.training.angle.strokes import find_turns

MIN_STROKES = 4
MIN_RANGE_DEG = 15.0
_MAX_PIECE_S = 200.0
_BRIDGED_HOLE_S = 0.25
_MIN_DRIFTING_S = 60.0


@dataclass(frozen=True, slots=True)
class Piece:
    readings: Rows
    flexion_deg: Rows
    rate_hz: float
    usable: NDArray[np.bool_]
    turns: list[int]


def find_typical_span(recordings: Sequence[Recording]) -> float:
    """The median span of each recording's strongest channel."""
    strongest = []
    for recording in recordings:
        columns = [column[np.isfinite(column)] for column in recording.rows.T]
        spans = sorted(float(np.ptp(extremes(column))) for column in columns if len(column))
        # A channel that drops out has a vast span, and must not pass for the strongest.
        plausible = [span for span in spans if span <= 8 * spans[len(spans) // 2]]
        strongest.append(max(plausible, default=0.0))
    typical = float(np.median(strongest))
    if typical == 0:
        raise EdgeAdaptError("The readings never change. Check --channels.")
    return typical


def cut_pieces(recordings: Sequence[Recording], typical_span: float) -> list[Piece]:
    pieces = []
    for recording in recordings:
        own = [
            piece
            for rows in _labelled_stretches(recording)
            if (piece := _piece(recording, rows, typical_span))
        ]
        if not own:
            raise EdgeAdaptError(
                f"{recording.name} has no stretch of {MIN_STROKES // 2} bends of at least "
                f"{MIN_RANGE_DEG:g} degrees with labels and a working channel. Leave it out."
            )
        pieces += own
    return pieces


def _labelled_stretches(recording: Recording) -> Iterator[NDArray[np.intp]]:
    rate_hz = recording.signal.rate_hz
    known = np.flatnonzero(np.isfinite(recording.flexion_deg))
    for run in np.split(known, np.flatnonzero(np.diff(known) > _BRIDGED_HOLE_S * rate_hz) + 1):
        if len(run) > rate_hz:
            rows = np.arange(run[0], run[-1] + 1)
            yield from np.array_split(rows, int(np.ceil(len(rows) / (_MAX_PIECE_S * rate_hz))))


def _piece(recording: Recording, rows: NDArray[np.intp], typical_span: float) -> Piece | None:
    rate_hz, labels = recording.signal.rate_hz, recording.flexion_deg[rows]
    flexion_deg = np.interp(rows, rows[np.isfinite(labels)], labels[np.isfinite(labels)])
    readings, _ = mend(recording.rows[rows], rate_hz, typical_span)
    usable, turns = np.ptp(readings, axis=0) > 0, find_turns(flexion_deg)
    if len(turns) <= MIN_STROKES or np.ptp(flexion_deg) < MIN_RANGE_DEG or not usable.any():
        return None
    if len(rows) > _MIN_DRIFTING_S * rate_hz:
        readings = readings - _drift(readings, flexion_deg)
    return Piece(readings, flexion_deg, rate_hz, usable, turns)


def _drift(readings: Rows, flexion_deg: Rows) -> Rows:
    """The slow trend that the angle does not explain."""
    trend = np.vander(np.linspace(0, 1, len(readings)), 3)[:, :2]
    causes = np.hstack([trend, np.vander(flexion_deg / 100, 4)])
    return trend @ np.linalg.lstsq(causes, readings)[0][:2]
