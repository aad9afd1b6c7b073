"""What a report says, before it is laid out."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.clock import Stretch, Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.ownership import existing_wearer
from edgeadapt.store.selection import Selection, local, midnight
from edgeadapt.store.tables.calibrations import StoredCalibration
from edgeadapt.store.tables.markers import Marker, find_markers
from edgeadapt.store.tables.wearings import StoredWearing, find_wearings
from edgeadapt.study.report.trend import Trend, fit_trend
from edgeadapt.study.summary import Figures, Tally, WearingTallier, figures

MAX_WEARINGS = 5000


@dataclass(frozen=True, slots=True)
class WearingLine:
    id: int
    start: float
    end: float
    end_reason: str | None
    calibrations: Sequence[StoredCalibration]
    """Those that were accepted."""
    figures: Figures


@dataclass(frozen=True, slots=True)
class Section:
    """One wearer and one sensor. Simulated wearings are never pooled with real ones."""

    wearer: str | None
    sensor: str
    simulated: bool
    total: Figures
    days: dict[date, Figures]
    wearings: Sequence[WearingLine]
    markers: Sequence[Marker]
    trend: Trend | None


@dataclass(frozen=True, slots=True)
class Report:
    made: float
    zone: tzinfo | None
    sections: Sequence[Section]


def build_report(db: Database, selection: Selection, zone: tzinfo | None) -> Report:
    timeline = Timeline(db)
    if selection.wearer is not None:
        existing_wearer(db, selection.wearer)  # A misspelt name is not an empty report.
    wearings = find_wearings(db, timeline, selection)
    if len(wearings) > MAX_WEARINGS:
        raise EdgeAdaptError(
            f"A report covers at most {MAX_WEARINGS:,} wearings. Choose a wearer or fewer days."
        )
    groups = defaultdict(list)
    for wearing in wearings:
        groups[wearing.wearer, wearing.source.sensor, wearing.source.simulated].append(wearing)
    markers = find_markers(db, timeline, Selection(start=selection.start, end=selection.end))
    sections = [_section(db, timeline, each, markers, selection, zone) for each in groups.values()]
    sections.sort(key=lambda each: (each.simulated, each.wearer is None, each.wearer, each.sensor))
    return Report(time.time(), zone, sections)


def _section(
    db: Database,
    timeline: Timeline,
    wearings: Sequence[StoredWearing],
    markers: Sequence[Marker],
    selection: Selection,
    zone: tzinfo | None,
) -> Section:
    by_day: dict[date, list[Tally]] = defaultdict(list)
    lines = []
    for wearing in wearings:
        tallier, tallies = WearingTallier(db, timeline, wearing), []
        parts = list(wearing.parts(timeline, selection))
        for day, part in (each for whole in parts for each in _cut_at_midnight(whole, zone)):
            tallies.append(tallier.tally(part))
            by_day[day].append(tallies[-1])
        start, end = parts[0].start_s + parts[0].offset_s, parts[-1].end_s + parts[-1].offset_s
        accepted = [each for each in tallier.calibrations if each.outcome == "accepted"]
        reason = wearing.end_reason
        lines.append(WearingLine(wearing.id, start, end, reason, accepted, figures(tallies)))
    days = {day: figures(tallies) for day, tallies in sorted(by_day.items())}
    wearer, source = wearings[0].wearer, wearings[0].source
    return Section(
        wearer=wearer,
        sensor=source.sensor,
        simulated=source.simulated,
        total=figures([tally for tallies in by_day.values() for tally in tallies]),
        days=days,
        wearings=lines,
        markers=[m for m in markers if m.wearing in {w.id for w in wearings}],
        trend=fit_trend(days),
    )


def _cut_at_midnight(part: Stretch, zone: tzinfo | None) -> Iterator[tuple[date, Stretch]]:
    day, start_s = local(part.start_s + part.offset_s, zone).date(), part.start_s
    while True:
        end_s = min(part.end_s, midnight(day + timedelta(days=1), zone) - part.offset_s)
        yield day, replace(part, start_s=start_s, end_s=end_s)
        if end_s >= part.end_s:
            return
        day, start_s = day + timedelta(days=1), end_s
