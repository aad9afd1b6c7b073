"""Range of motion, repetitions and wear time, of a wearing, a day or a whole study.

A range comes from the bends that were counted, so neither rest nor wear time bears on it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edgeadapt.kinds import COLUMNS
from edgeadapt.store.clock import ClockState, Stretch, Timeline, least_trusted
from edgeadapt.store.database import Database
from edgeadapt.store.tables.calibrations import (
    ActivityNames,
    StoredCalibration,
    calibrations_of,
    own_calibration,
)
from edgeadapt.store.tables.rollups import Summed, sum_part
from edgeadapt.store.tables.wearings import StoredWearing, event_span

MEASURED = ("measured", "stated", "posed")
BAND_EDGES_DEG = (30, 60, 90, 120)
BAND_NAMES = ("under_30", "30_to_60", "60_to_90", "90_to_120", "over_120")
BENDS_FOR_AN_END = 3
"""An end of the range is an angle that this many bends reached, or most of them if fewer."""
SHORTEST_BEND_S = 0.3
CORRECTS_WITHIN_S = 12 * 3600
"""A later calibration of the same wearing, this soon, is a correction and not a recovery."""
_END_ERROR_DEG = {"stated": 5.0, "posed": 10.0}
_OTHER_END_ERROR_DEG = 30.0
"""For calibrations that give no error of their own, as 0.1.0's did not."""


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
    """None where there were no bends."""
    flexion_min_error_deg: float | None
    flexion_max_error_deg: float | None
    """Bounds on the errors of the range's ends, meant to hold nine times in ten."""
    uncertainty_deg: float | None
    """The mean of the uncertainties served with the angles."""
    scale_source: str | None
    band_s: dict[str, float]
    activity_s: dict[str, float]


class Scale(NamedTuple):
    """What a calibration's angles are worth."""

    source: str
    low_error_deg: float
    high_error_deg: float
    is_withdrawn: bool
    """Undone, or contradicted by a correction."""

    @property
    def rank(self) -> int:
        return 2 if self.source in MEASURED else int(self.source == "remembered")


@dataclass(slots=True)
class Served:
    """The angles of one calibration in one part of a wearing."""

    scale: Scale
    seconds: float = 0.0
    uncertainty_deg_s: float = 0.0
    bends: int = 0
    highest_peaks_deg: Sequence[float] = ()
    lowest_starts_deg: Sequence[float] = ()


@dataclass(slots=True)
class Tally:
    """What can be added up over parts of wearings."""

    wear_s: float
    tracked_s: float
    clock: ClockState
    estimated_s: float = 0.0
    repetitions: int = 0
    served: dict[int, Served] = field(default_factory=dict)
    band_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    activity_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))


class WearingTallier:
    def __init__(self, db: Database, timeline: Timeline, wearing: StoredWearing) -> None:
        self._db, self._timeline, self._wearing = db, timeline, wearing
        self._names = ActivityNames(db)
        self.calibrations = calibrations_of(db, timeline, wearing.id)
        accepted = [each for each in self.calibrations if each.outcome == "accepted"]
        self.corrected_by = dict(_corrections(accepted))
        self._by_id = {each.id: each for each in accepted}
        is_activity = {each.kind for each in accepted} == {"activity"}
        self._main_kind = "activity" if is_activity else "angle"
        (first_s,) = db.execute(
            """SELECT min(time_s) FROM calibrations
            WHERE wearing_id = ? AND kind = ? AND outcome = 'accepted'""",
            (wearing.id, self._main_kind),
        ).fetchone()
        self._tracked_from_s = first_s or wearing.start_s

    def tally(self, part: Stretch) -> Tally:
        tracked_s = max(0.0, part.end_s - max(part.start_s, self._tracked_from_s))
        tally = Tally(part.end_s - part.start_s, tracked_s, part.state)
        for kind in COLUMNS:
            for summed in sum_part(self._db, self._wearing, kind, part):
                self._add_estimates(tally, kind, summed)
        self._add_bends(tally, part)
        return tally

    def _add_estimates(self, tally: Tally, kind: str, summed: Summed) -> None:
        calibration_id, seconds, first_bin = summed.calibration_id, summed.seconds, summed.first_bin
        period_s, counts = seconds / summed.rows, summed.counts.tolist()
        tally.estimated_s += seconds * (kind == self._main_kind)
        if kind == "angle":
            uncertainty = summed.certainty_total * period_s
            tally.served[calibration_id] = Served(self._scale(calibration_id), seconds, uncertainty)
            edges = [0, *(max(0, edge - first_bin) for edge in BAND_EDGES_DEG), None]
            for name, first, end in zip(BAND_NAMES, edges, edges[1:], strict=False):
                tally.band_s[name] += sum(counts[first:end]) * period_s
        else:
            for index, count in enumerate(counts, first_bin):
                if count:
                    tally.activity_s[self._names.of(calibration_id, index)] += count * period_s

    def _add_bends(self, tally: Tally, part: Stretch) -> None:
        span = (self._wearing.id, *event_span(self._wearing, part))
        within = """FROM events
            WHERE wearing_id = ? AND kind = 'repetition' AND time_s >= ? AND time_s < ?"""
        is_bend = f"peak_deg > start_deg AND coalesce(duration_s, 1) >= {SHORTEST_BEND_S}"
        counted = f"""SELECT calibration_id, count(*), count(*) FILTER (WHERE {is_bend})
            {within} GROUP BY calibration_id"""
        for calibration_id, repetitions, bends in self._db.execute(counted, span).fetchall():
            tally.repetitions += repetitions
            if bends:
                served = tally.served.get(calibration_id) or Served(self._scale(calibration_id))
                tally.served[calibration_id], served.bends = served, bends
                extremes = f"{within} AND calibration_id IS ? AND {is_bend} ORDER BY 1"
                served.highest_peaks_deg, served.lowest_starts_deg = (
                    [row[0] for row in self._db.execute(query, (*span, calibration_id))]
                    for query in (
                        f"SELECT peak_deg {extremes} DESC LIMIT {BENDS_FOR_AN_END}",
                        f"SELECT start_deg {extremes} LIMIT {BENDS_FOR_AN_END}",
                    )
                )

    def _scale(self, calibration_id: int) -> Scale:
        calibration = self._by_id.get(calibration_id) or own_calibration(
            self._db, self._timeline, calibration_id, self._wearing.wearer
        )
        return _scale_of(calibration, is_corrected=calibration_id in self.corrected_by)


def summarise_wearing(db: Database, timeline: Timeline, wearing: StoredWearing) -> Figures:
    tallier = WearingTallier(db, timeline, wearing)
    return figures([tallier.tally(part) for part in wearing.parts(timeline)])


def figures(tallies: Sequence[Tally]) -> Figures:
    """The range is from the best scale that has bends.

    The daemon often calibrates by itself before the wearer measures. Those first minutes must not
    widen the day's range.
    """
    served = [s for each in tallies for s in each.served.values() if not s.scale.is_withdrawn]
    served = [each for each in served if each.bends] or served
    best_rank = max((each.scale.rank for each in served), default=0)
    served = [each for each in served if each.scale.rank == best_rank]
    low = high = None
    if bends := sum(each.bends for each in served):
        place = min(BENDS_FOR_AN_END - 1, bends // 2)
        low = sorted((deg, each.scale) for each in served for deg in each.lowest_starts_deg)[place]
        high = sorted((deg, s.scale) for s in served for deg in s.highest_peaks_deg)[-1 - place]
    served_s = sum(each.seconds for each in served)
    uncertainty_deg_s = sum(each.uncertainty_deg_s for each in served)
    tracked_s = sum(each.tracked_s for each in tallies)
    missing_s = max(0.0, tracked_s - sum(each.estimated_s for each in tallies))
    return Figures(
        wear_s=round(sum(each.wear_s for each in tallies), 1),
        missing_share=round(missing_s / tracked_s, 4) if tracked_s else None,
        clock=least_trusted(each.clock for each in tallies),
        repetitions=sum(each.repetitions for each in tallies),
        flexion_min_deg=round(low[0], 1) if low else None,
        flexion_max_deg=round(high[0], 1) if high else None,
        flexion_range_deg=round(round(high[0], 1) - round(low[0], 1), 1) if low and high else None,
        flexion_min_error_deg=low[1].low_error_deg if low else None,
        flexion_max_error_deg=high[1].high_error_deg if high else None,
        uncertainty_deg=round(uncertainty_deg_s / served_s, 1) if served_s else None,
        scale_source=max(served, key=lambda each: each.seconds).scale.source if served else None,
        band_s=_summed(each.band_s for each in tallies),
        activity_s=dict(sorted(_summed(each.activity_s for each in tallies).items())),
    )


def _summed(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    total: dict[str, float] = defaultdict(float)
    for part in parts:
        for name, seconds in part.items():
            total[name] += seconds
    return {name: round(seconds, 1) for name, seconds in total.items()}


def _scale_of(calibration: StoredCalibration | None, *, is_corrected: bool = False) -> Scale:
    if calibration is None:
        return Scale("inferred", _OTHER_END_ERROR_DEG, _OTHER_END_ERROR_DEG, is_withdrawn=False)
    source, summary = calibration.scale_source, calibration.summary
    usual_deg = _END_ERROR_DEG.get(source, _OTHER_END_ERROR_DEG)
    low_deg, high_deg = (summary.get(f"{end}_error_deg") or usual_deg for end in ("low", "high"))
    return Scale(source, low_deg, high_deg, calibration.undone or is_corrected)


def _corrections(accepted: Sequence[StoredCalibration]) -> Iterator[tuple[int, int]]:
    """Each stated or posed scale that a later one contradicts, with that one's number.

    A reference measures whatever bends are made, so a different range does not contradict it.
    """
    measured = [each for each in accepted if each.scale_source in MEASURED and not each.undone]
    for index, earlier in enumerate(measured):
        for later in measured[index + 1 :]:
            is_soon = later.time - earlier.time < CORRECTS_WITHIN_S
            if is_soon and earlier.scale_source != "measured" and _disagree(earlier, later):
                yield earlier.id, later.id


def _disagree(earlier: StoredCalibration, later: StoredCalibration) -> bool:
    """By more than the later one's error allows, at either end of its range."""
    scale = _scale_of(later)
    return any(
        abs(earlier.summary.get(end, 0) - later.summary.get(end, 0)) > 2 * error_deg
        for end, error_deg in (("low_deg", scale.low_error_deg), ("high_deg", scale.high_error_deg))
    )
