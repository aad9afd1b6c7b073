"""Recordings made ready to train on, and the strokes in them: single bends or straightenings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edgeadapt.angle.movement import extremes, turning_points
from edgeadapt.angle.survey import mend
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording

LEAST_STROKE_DEG = 20.0
_NOISE_ORDER = 3
MIN_STROKES = 4
MIN_RANGE_DEG = 15.0
_MAX_PIECE_S = 200.0
_BRIDGED_HOLE_S = 0.25
_MIN_DRIFTING_S = 60.0


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a recording: mended, labelled throughout, and free of drift."""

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


def find_turns(flexion_deg: Rows) -> list[int]:
    """The rows between strokes: a stroke is one bend, or one straightening."""
    least_deg = min(LEAST_STROKE_DEG, 0.4 * float(np.ptp(flexion_deg)))
    return turning_points(flexion_deg.tolist(), least_deg)


def rows_reaching(flexion_deg: Rows, turns: list[int], wanted_deg: Rows) -> Rows:
    """For each row, the fractional row of the same stroke at which the joint had the wanted angle.

    Where the stroke never had it, its nearest end. Rows outside all strokes use the nearest one.
    """
    rows = np.empty(len(flexion_deg))
    edges = [0, *turns[1:-1], len(flexion_deg)]
    for (first, last), (start, end) in zip(pairwise(turns), pairwise(edges), strict=True):
        sign = 1 if flexion_deg[last] > flexion_deg[first] else -1
        reached = np.maximum.accumulate(sign * flexion_deg[first : last + 1])
        rows[start:end] = np.interp(
            sign * wanted_deg[start:end], reached, np.arange(first, last + 1)
        )
    return rows


def at_rows(values: Rows, rows: Rows) -> Rows:
    """Linear interpolation along the first axis."""
    before = np.minimum(rows.astype(np.intp), len(values) - 2)
    share = (rows - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] * (1 - share) + values[before + 1] * share


def unhurried_rows(
    flexion_deg: Rows, turns: list[int], slowness: float, pause_rows: tuple[float, float]
) -> Rows:
    """Fractional rows that play the strokes slower, with pauses when (straight, bent)."""
    durations = np.full(len(flexion_deg), slowness)
    for before, turn in pairwise(turns):
        durations[turn] += pause_rows[int(flexion_deg[turn] > flexion_deg[before])]
    times = np.cumsum(durations) - durations[0]
    return np.interp(np.arange(times[-1]), times, np.arange(len(times)))


def fast_noise(readings: Rows) -> Rows:
    """The jitter from row to row, at its own size, with nothing of the movement left in it."""
    return (
        np.diff(readings, _NOISE_ORDER, axis=0) / math.comb(2 * _NOISE_ORDER, _NOISE_ORDER) ** 0.5
    )
