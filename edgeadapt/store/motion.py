"""Range of motion, from how long was spent at each degree of flexion."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from edgeadapt.store.rollups import LARGEST_ESTIMATE, histogram
from edgeadapt.store.wearings import StoredCalibration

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
