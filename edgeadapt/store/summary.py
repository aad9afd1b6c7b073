"""Range of motion, repetitions and wear time, summed from the roll-ups."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np

from edgeadapt.store.database import Database, scalar
from edgeadapt.store.rollups import LARGEST_ESTIMATE, histogram, read_rollups
from edgeadapt.store.selection import Selection
from edgeadapt.store.timeline import ClockState, Stretch, Timeline, least_trusted
from edgeadapt.store.wearings import (
    ActivityNames,
    StoredCalibration,
    Wearing,
    calibrations_of,
)

ScaleSource = Literal["stated", "posed", "inferred", "mixed"]
Key = TypeVar("Key")

BAND_EDGES_DEG = (30, 60, 90, 120)
BAND_NAMES = ("under_30", "30_to_60", "60_to_90", "90_to_120", "over_120")
# A percentile alone would miss the bends of an arm that rests for nearly all of the day.
TAIL_SHARE = 0.01
LONGEST_TAIL_S = 10.0


@dataclass(frozen=True, slots=True)
class Figures:
    wear_s: float
    missing_share: float | None
    """Of the time since the first calibration: no estimate was served."""
    clock: ClockState
    repetitions: int
    flexion_min_deg: float | None
    flexion_max_deg: float | None
    flexion_range_deg: float | None
    uncertainty_deg: float | None
    """The mean of the uncertainties served with the angles."""
    scale_source: ScaleSource | None
    band_s: dict[str, float]
    activity_s: dict[str, float]


@dataclass
class Tally:
    """What can be added up over parts of wearings."""

    wear_s: float = 0.0
    tracked_s: float = 0.0
    estimated_s: float = 0.0
    repetitions: int = 0
    uncertainty_deg_s: float = 0.0
    low_deg: float = math.inf
    high_deg: float = -math.inf
    degree_s: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    activity_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    scale_sources: set[ScaleSource] = field(default_factory=set)
    clocks: set[ClockState] = field(default_factory=set)


class WearingTallier:
    def __init__(self, db: Database, timeline: Timeline, wearing: Wearing) -> None:
        self.calibrations = calibrations_of(db, timeline, wearing)
        self._db, self._wearing, self._names = db, wearing, ActivityNames(db)
        self._by_id = {each.id: each for each in self.calibrations}
        accepted = {each.kind for each in self.calibrations if each.outcome == "accepted"}
        self._main_kind = "activity" if accepted == {"activity"} else "angle"
        self._tracked_from_s = wearing.start_s
        if accepted:
            first = """SELECT min(time_s) FROM calibrations
                WHERE wearing_id = ? AND kind = ? AND outcome = 'accepted' """
            self._tracked_from_s = scalar(db, first, wearing.id, self._main_kind)

    def tally(self, part: Stretch) -> Tally:
        until_s = math.inf if part.end_s >= self._wearing.end_s else part.end_s
        tally = Tally(
            wear_s=part.end_s - part.start_s,
            tracked_s=max(0.0, part.end_s - max(part.start_s, self._tracked_from_s)),
            repetitions=scalar(
                self._db,
                "SELECT count(*) FROM events WHERE wearing_id = ? AND kind = 'repetition'"
                " AND time_s >= ? AND time_s < ?",
                *(self._wearing.id, part.start_s, until_s),
            ),
            clocks={part.state},
        )
        self._add_angles(tally, part)
        self._add_activities(tally, part)
        served_s = tally.degree_s if self._main_kind == "angle" else tally.activity_s
        tally.estimated_s = sum(served_s.values())
        return tally

    def _add_angles(self, tally: Tally, part: Stretch) -> None:
        seconds = np.zeros(2 * LARGEST_ESTIMATE)
        for rollup in read_rollups(self._db, self._wearing, "angle", part):
            first_bin, counts = histogram(rollup)
            period_s = rollup["seconds"] / rollup["rows"]
            seconds[first_bin + LARGEST_ESTIMATE :][: len(counts)] += counts * period_s
            tally.uncertainty_deg_s += rollup["certainty_total"] * period_s
            tally.low_deg = min(tally.low_deg, rollup["low"])
            tally.high_deg = max(tally.high_deg, rollup["high"])
            tally.scale_sources.add(scale_source(self._by_id.get(rollup["calibration_id"])))
        for index in np.flatnonzero(seconds).tolist():
            tally.degree_s[index - LARGEST_ESTIMATE] = float(seconds[index])

    def _add_activities(self, tally: Tally, part: Stretch) -> None:
        for rollup in read_rollups(self._db, self._wearing, "activity", part):
            first_class, counts = histogram(rollup)
            for index, count in enumerate(counts.tolist(), first_class):
                if count:
                    name = self._names.of(rollup["calibration_id"], index)
                    tally.activity_s[name] += count * rollup["seconds"] / rollup["rows"]


def scale_source(calibration: StoredCalibration | None) -> ScaleSource:
    """A scale that is not known to have been measured counts as inferred."""
    return calibration.summary.get("scale_source", "inferred") if calibration else "inferred"


def summarise_wearing(db: Database, timeline: Timeline, wearing: Wearing) -> Figures:
    tallier = WearingTallier(db, timeline, wearing)
    return figures([tallier.tally(part) for part in wearing.parts(timeline, Selection())])


def figures(tallies: Sequence[Tally]) -> Figures:
    degree_s = _summed(each.degree_s for each in tallies)
    activity_s = _summed(each.activity_s for each in tallies)
    tracked_s = sum(each.tracked_s for each in tallies)
    missing_s = max(0.0, tracked_s - sum(each.estimated_s for each in tallies))
    sources = {source for each in tallies for source in each.scale_sources}
    low = high = spread = uncertainty = None
    if degree_s:
        low, high = _robust_extremes(degree_s)
        low = round(max(low, min(each.low_deg for each in tallies)), 1)
        high = round(min(high, max(each.high_deg for each in tallies)), 1)
        low, high = min(low, high), max(low, high)
        spread = round(high - low, 1)
        uncertainty = round(sum(t.uncertainty_deg_s for t in tallies) / sum(degree_s.values()), 1)
    return Figures(
        wear_s=round(sum(each.wear_s for each in tallies), 1),
        missing_share=round(missing_s / tracked_s, 4) if tracked_s else None,
        clock=least_trusted(state for each in tallies for state in each.clocks),
        repetitions=sum(each.repetitions for each in tallies),
        flexion_min_deg=low,
        flexion_max_deg=high,
        flexion_range_deg=spread,
        uncertainty_deg=uncertainty,
        scale_source="mixed" if len(sources) > 1 else next(iter(sources), None),
        band_s=_bands(degree_s),
        activity_s={name: round(seconds, 1) for name, seconds in sorted(activity_s.items())},
    )


def _summed(parts: Iterable[dict[Key, float]]) -> dict[Key, float]:
    total: dict[Key, float] = defaultdict(float)
    for part in parts:
        for key, seconds in part.items():
            total[key] += seconds
    return total


def _robust_extremes(degree_s: dict[int, float]) -> tuple[float, float]:
    degrees, seconds = np.array(sorted(degree_s.items())).T
    total_s = seconds.sum()
    tail_s = min(TAIL_SHARE * total_s, LONGEST_TAIL_S)
    edges = np.column_stack([degrees, degrees + 1]).ravel()
    below_s = np.column_stack([seconds.cumsum() - seconds, seconds.cumsum()]).ravel()
    low, high = np.interp([tail_s, total_s - tail_s], below_s, edges)
    return float(low), float(high)


def _bands(degree_s: dict[int, float]) -> dict[str, float]:
    if not degree_s:
        return {}
    bands = np.digitize(list(degree_s), BAND_EDGES_DEG)
    seconds = np.bincount(bands, list(degree_s.values()), len(BAND_NAMES))
    return dict(zip(BAND_NAMES, seconds.round(1).tolist(), strict=True))
