"""Estimates over a range of time, on a regular grid that keeps every step's extremes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.clock import Stretch, Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.calibrations import ActivityNames
from edgeadapt.store.tables.chunks import Chunk, read_chunks
from edgeadapt.store.tables.rollups import MINUTE_S, histogram, read_minutes
from edgeadapt.store.tables.wearings import StoredWearing, find_wearings
from edgeadapt.study.sheets import sheet
from edgeadapt.tracking.samples import Rows

DEFAULT_SPAN_S = 3600
MAX_SPAN_DAYS = 366
MAX_POINTS = 5000
FULL_RATE_SPAN_S = 3 * 3600
"""Longer ranges are drawn from the roll-ups, in steps of whole minutes."""
_CHUNKS_AT_ONCE = 50


@dataclass(frozen=True, slots=True)
class History:
    """The lists run side by side. `time` is each step's start; null means no estimate in it."""

    sensor: str | None
    start: float
    end: float
    step_s: float
    time: list[float]
    flexion_min_deg: list[float | None]
    flexion_max_deg: list[float | None]
    flexion_mean_deg: list[float | None]
    activity: list[str | None]


def read_history(db: Database, selection: Selection, points: int, now: float) -> History:
    timeline = Timeline(db)
    wearings = find_wearings(db, timeline, selection)
    start, end = _range(timeline, wearings, selection, now)
    by_minute = end - start > FULL_RATE_SPAN_S
    if by_minute:
        start -= start % MINUTE_S
        step_s: float = MINUTE_S * math.ceil((end - start) / points / MINUTE_S)
    else:
        # A step of under two samples would leave holes where none were missed.
        slowest_hz = min((each.source.signal.rate_hz for each in wearings), default=50.0)
        step_s = max((end - start) / points, 2 / slowest_hz)
    grid = _Grid(db, start, step_s, max(1, min(points, math.ceil((end - start) / step_s))))
    for wearing in wearings:
        for part in wearing.parts(timeline, Selection(start=start, end=end)):
            (grid.add_minutes if by_minute else grid.add_rows)(wearing, part)
    return grid.history(wearings[0].source.sensor if wearings else selection.sensor, end)


def history_csv(history: History) -> str:
    numbers = ("time", "flexion_min_deg", "flexion_max_deg", "flexion_mean_deg")
    columns = [getattr(history, name) for name in (*numbers, "activity")]
    return sheet((*numbers, "activity"), zip(*columns, strict=True))


def _range(
    timeline: Timeline, wearings: list[StoredWearing], selection: Selection, now: float
) -> tuple[float, float]:
    start, end = selection.start, selection.end
    if selection.wearing is not None and wearings:
        parts = list(wearings[0].parts(timeline, selection))
        if start == -math.inf:
            start = min(part.start_s + part.offset_s for part in parts)
        if end == math.inf:
            end = max(part.end_s + part.offset_s for part in parts) + 0.001
        start = max(start, end - MAX_SPAN_DAYS * 86_400)
    if end == math.inf:
        end = max(now, start + 1)
    if start == -math.inf:
        start = end - DEFAULT_SPAN_S
    if end - start > MAX_SPAN_DAYS * 86_400:
        raise EdgeAdaptError(f"A history spans at most {MAX_SPAN_DAYS} days. Ask for less.")
    return start, end


class _Grid:
    def __init__(self, db: Database, start: float, step_s: float, size: int) -> None:
        self._db, self._names = db, ActivityNames(db)
        self._start, self._step_s, self._size = start, step_s, size
        self._low, self._high = np.full(size, np.inf), np.full(size, -np.inf)
        self._total, self._rows = np.zeros(size), np.zeros(size)
        self._activity_rows: dict[str, Rows] = defaultdict(lambda: np.zeros(size))

    def add_minutes(self, wearing: StoredWearing, part: Stretch) -> None:
        def steps_of(minutes: Rows) -> NDArray[np.intp]:
            return self._steps((minutes + 0.5) * MINUTE_S, part)

        if angles := read_minutes(self._db, wearing, "angle", part):
            names = ("minute", "low", "high", "total", "rows")
            minutes, *columns = (np.array([row[name] for row in angles]) for name in names)
            self._add_angles(steps_of(minutes), *columns)
        activities = read_minutes(self._db, wearing, "activity", part)
        steps = steps_of(np.array([row["minute"] for row in activities]))
        for step, rollup in zip(steps.tolist(), activities, strict=True):
            first_class, counts = histogram(rollup)
            for index, count in enumerate(counts.tolist(), first_class):
                self._activity_rows[self._names.of(rollup["calibration_id"], index)][step] += count

    def add_rows(self, wearing: StoredWearing, part: Stretch) -> None:
        for _, steps, flexions in self._served(wearing, "angle", part):
            self._add_angles(steps, flexions, flexions, flexions, np.ones(len(steps)))
        for calibration_id, steps, classes in self._served(wearing, "activity", part):
            for index in set(classes[np.diff(classes, prepend=np.inf) != 0].tolist()):
                rows = self._activity_rows[self._names.of(calibration_id, int(index))]
                rows += np.bincount(steps[classes == index], minlength=self._size)

    def history(self, sensor: str | None, end: float) -> History:
        def listed(values: Rows) -> list[float | None]:
            pairs = zip(values.round(2).tolist(), self._rows.tolist(), strict=True)
            return [value if rows else None for value, rows in pairs]

        names = [None, *self._activity_rows]
        commonest = np.argmax([np.zeros(self._size), *self._activity_rows.values()], axis=0)
        return History(
            sensor=sensor,
            start=self._start,
            end=end,
            step_s=self._step_s,
            time=(self._start + np.arange(self._size) * self._step_s).round(3).tolist(),
            flexion_min_deg=listed(self._low),
            flexion_max_deg=listed(self._high),
            flexion_mean_deg=listed(self._total / np.maximum(self._rows, 1)),
            activity=[names[index] for index in commonest.tolist()],
        )

    def _served(
        self, wearing: StoredWearing, kind: str, part: Stretch
    ) -> Iterator[tuple[int | None, NDArray[np.intp], Rows]]:
        """The known estimates and their steps, in batches of one calibration."""
        end_s = part.end_s + (part.end_s >= wearing.end_s)  # A wearing includes its last moment.
        chunks = read_chunks(self._db, CHUNK_TABLES[kind], wearing.source.id, part.start_s, end_s)
        while page := list(islice(chunks, _CHUNKS_AT_ONCE)):
            batches: dict[int | None, list[Chunk]] = defaultdict(list)
            for chunk in page:
                if chunk.wearing_id == wearing.id:
                    batches[chunk.calibration_id].append(chunk)
            for calibration_id, batch in batches.items():
                values = np.concatenate([chunk.values[:, 0] for chunk in batch])
                times_s = np.concatenate([chunk.times_s() for chunk in batch])
                known = np.isfinite(values)
                yield calibration_id, self._steps(times_s[known], part), values[known]

    def _steps(self, times_s: Rows, part: Stretch) -> NDArray[np.intp]:
        steps = (times_s + (part.offset_s - self._start)) / self._step_s
        return steps.clip(0, self._size - 1).astype(np.intp)

    def _add_angles(
        self, steps: NDArray[np.intp], low: Rows, high: Rows, total: Rows, rows: Rows
    ) -> None:
        np.minimum.at(self._low, steps, low)
        np.maximum.at(self._high, steps, high)
        self._total += np.bincount(steps, total, self._size)
        self._rows += np.bincount(steps, rows, self._size)
