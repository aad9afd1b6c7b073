"""Range of motion, repetitions and wear time, summed from the roll-ups."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from edgeadapt.store.clock import ClockState, Stretch, Timeline, least_trusted
from edgeadapt.store.database import Database, scalar
from edgeadapt.store.rollups import LARGEST_ESTIMATE, histogram, read_rollups
from edgeadapt.store.selection import Selection
from edgeadapt.store.wearings import ActivityNames, StoredCalibration, Wearing, calibrations_of

ScaleSource = Literal["stated", "posed", "inferred"]
Key = TypeVar("Key")

MEASURED = ("stated", "posed")
BAND_EDGES_DEG = (30, 60, 90, 120)
BAND_NAMES = ("under_30", "30_to_60", "60_to_90", "90_to_120", "over_120")
# A percentile alone would miss the bends of an arm that rests for nearly all of the day.
TAIL_SHARE = 0.01
LONGEST_TAIL_S = 10.0


@dataclass(frozen=True, slots=True)
class Spread:
    """The angles that one calibration served in some stretch of time."""

    degree_s: Mapping[int, float]
    seconds: float
    low_deg: float
    high_deg: float
    uncertainty_deg_s: float
    scale_source: ScaleSource
    undone: bool

    @classmethod
    def of(cls, rollups: Sequence[sqlite3.Row], calibration: StoredCalibration | None) -> "Spread":
        seconds, uncertainty_deg_s = np.zeros(2 * LARGEST_ESTIMATE), 0.0
        for rollup in rollups:
            first_bin, counts = histogram(rollup)
            period_s = rollup["seconds"] / rollup["rows"]
            seconds[first_bin + LARGEST_ESTIMATE :][: len(counts)] += counts * period_s
            uncertainty_deg_s += rollup["certainty_total"] * period_s
        bins = np.flatnonzero(seconds)
        return cls(
            dict(zip((bins - LARGEST_ESTIMATE).tolist(), seconds[bins].tolist(), strict=True)),
            float(seconds.sum()),
            min(rollup["low"] for rollup in rollups),
            max(rollup["high"] for rollup in rollups),
            uncertainty_deg_s,
            scale_source(calibration),
            undone=calibration is not None and calibration.undone,
        )


@dataclass(frozen=True, slots=True)
class RangeOfMotion:
    low_deg: float
    high_deg: float
    uncertainty_deg: float
    scale_source: ScaleSource


def scale_source(calibration: StoredCalibration | None) -> ScaleSource:
    """A scale that is not known to have been measured counts as inferred."""
    return calibration.summary.get("scale_source", "inferred") if calibration else "inferred"


def range_of_motion(spreads: Sequence[Spread]) -> RangeOfMotion | None:
    """From the best calibrations there are: not undone, and then on a measured scale.

    The daemon often calibrates by itself before the wearer states a range. Those first minutes
    must not widen the day's range.
    """
    if not spreads:
        return None
    best = max(map(_trust, spreads))
    spreads = [each for each in spreads if _trust(each) == best]
    degrees, seconds = np.array(sorted(summed(each.degree_s for each in spreads).items())).T
    total_s = float(seconds.sum())
    tail_s = min(TAIL_SHARE * total_s, LONGEST_TAIL_S)
    edges = np.column_stack([degrees, degrees + 1]).ravel()
    below_s = np.column_stack([seconds.cumsum() - seconds, seconds.cumsum()]).ravel()
    seen = min(each.low_deg for each in spreads), max(each.high_deg for each in spreads)
    low, high = np.interp([tail_s, total_s - tail_s], below_s, edges).clip(*seen).round(1).tolist()
    uncertainty_deg = round(sum(each.uncertainty_deg_s for each in spreads) / total_s, 1)
    longest = max(spreads, key=lambda each: each.seconds)
    return RangeOfMotion(low, high, uncertainty_deg, longest.scale_source)


def time_in_bands(spreads: Sequence[Spread]) -> dict[str, float]:
    if not (degree_s := summed(each.degree_s for each in spreads)):
        return {}
    bands = np.digitize(list(degree_s), BAND_EDGES_DEG)
    seconds = np.bincount(bands, list(degree_s.values()), len(BAND_NAMES))
    return dict(zip(BAND_NAMES, seconds.round(1).tolist(), strict=True))


def summed(parts: Iterable[Mapping[Key, float]]) -> dict[Key, float]:
    total: dict[Key, float] = defaultdict(float)
    for part in parts:
        for key, seconds in part.items():
            total[key] += seconds
    return total


def _trust(spread: Spread) -> tuple[bool, bool]:
    return not spread.undone, spread.scale_source in MEASURED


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


@dataclass(frozen=True, slots=True)
class Tally:
    """What can be added up over parts of wearings."""

    wear_s: float
    tracked_s: float
    estimated_s: float
    repetitions: int
    spreads: Sequence[Spread]
    activity_s: dict[str, float]
    clock: ClockState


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
        spreads, activity_s = self._spreads(part), self._activity_s(part)
        angle_s = [spread.seconds for spread in spreads]
        until_s = math.inf if part.end_s >= self._wearing.end_s else part.end_s
        count = """SELECT count(*) FROM events
            WHERE wearing_id = ? AND kind = 'repetition' AND time_s >= ? AND time_s < ?"""
        return Tally(
            wear_s=part.end_s - part.start_s,
            tracked_s=max(0.0, part.end_s - max(part.start_s, self._tracked_from_s)),
            estimated_s=sum(angle_s if self._main_kind == "angle" else activity_s.values()),
            repetitions=scalar(self._db, count, self._wearing.id, part.start_s, until_s),
            spreads=spreads,
            activity_s=activity_s,
            clock=part.state,
        )

    def _spreads(self, part: Stretch) -> list[Spread]:
        served = defaultdict(list)
        for rollup in read_rollups(self._db, self._wearing, "angle", part):
            served[rollup["calibration_id"]].append(rollup)
        return [Spread.of(rollups, self._by_id.get(key)) for key, rollups in served.items()]

    def _activity_s(self, part: Stretch) -> dict[str, float]:
        activity_s: dict[str, float] = defaultdict(float)
        for rollup in read_rollups(self._db, self._wearing, "activity", part):
            first_class, counts = histogram(rollup)
            for index, count in enumerate(counts.tolist(), first_class):
                if count:
                    name = self._names.of(rollup["calibration_id"], index)
                    activity_s[name] += count * rollup["seconds"] / rollup["rows"]
        return activity_s


def summarise_wearing(db: Database, timeline: Timeline, wearing: Wearing) -> Figures:
    tallier = WearingTallier(db, timeline, wearing)
    return figures([tallier.tally(part) for part in wearing.parts(timeline, Selection())])


def figures(tallies: Sequence[Tally]) -> Figures:
    spreads = [spread for each in tallies for spread in each.spreads]
    activity_s = summed(each.activity_s for each in tallies)
    tracked_s = sum(each.tracked_s for each in tallies)
    missing_s = max(0.0, tracked_s - sum(each.estimated_s for each in tallies))
    motion = range_of_motion(spreads)
    return Figures(
        wear_s=round(sum(each.wear_s for each in tallies), 1),
        missing_share=round(missing_s / tracked_s, 4) if tracked_s else None,
        clock=least_trusted(each.clock for each in tallies),
        repetitions=sum(each.repetitions for each in tallies),
        flexion_min_deg=motion.low_deg if motion else None,
        flexion_max_deg=motion.high_deg if motion else None,
        flexion_range_deg=round(motion.high_deg - motion.low_deg, 1) if motion else None,
        uncertainty_deg=motion.uncertainty_deg if motion else None,
        scale_source=motion.scale_source if motion else None,
        band_s=time_in_bands(spreads),
        activity_s={name: round(seconds, 1) for name, seconds in sorted(activity_s.items())},
    )
