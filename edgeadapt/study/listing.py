"""Wearers and wearings as people browse them: a summary of each, and a wearing in full."""

from collections import defaultdict
from dataclasses import asdict, dataclass

from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.ownership import find_unassigned, known_wearers
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.calibrations import StoredCalibration, calibrations_of
from edgeadapt.store.tables.checks import Check, checks_of
from edgeadapt.store.tables.examples import by_wearer, labels_of, read_teachings
from edgeadapt.store.tables.markers import Marker, find_markers
from edgeadapt.store.tables.wearings import (
    StoredWearing,
    find_wearings,
    read_sources,
    repetitions_of,
    wearing_numbered,
)
from edgeadapt.study.summary import Figures, summarise_wearing

MAX_LISTED = 200
MAX_REPETITIONS = 5000


@dataclass(frozen=True, slots=True)
class WearerSummary:
    wearer: str
    wearings: int
    first: float | None
    last: float | None
    """None with no wearing: there may be only a plan, or a pinned sensor's samples."""
    wear_s: float
    taught: dict[str, list[str]]
    """The activities that they have taught each sensor."""


@dataclass(frozen=True, slots=True)
class WearingSummary(Figures):
    id: int
    sensor: str
    joint: str | None
    side: str | None
    wearer: str | None
    likely_wearer: str | None
    """Where it has no wearer: who wore the sensor just before, or else just after."""
    simulated: bool
    start: float
    end: float
    """The time of the latest sample, while it is open."""
    open: bool
    end_reason: str | None


@dataclass(frozen=True, slots=True)
class WearingDetail(WearingSummary):
    calibrations: list[StoredCalibration]
    markers: list[Marker]
    checks: list[Check]
    repetition_list: list[dict[str, float | None]]
    """The latest ones: time, peak_deg, start_deg, range_deg and duration_s."""


def list_wearers(db: Database) -> list[WearerSummary]:
    timeline, owned = Timeline(db), defaultdict(list)
    for wearing in find_wearings(db, timeline, Selection()):
        owned[wearing.wearer].append(wearing)
    taught: dict[str | None, dict[str, list[str]]] = defaultdict(dict)
    for sensor in {each.sensor for each in read_sources(db).values()}:
        for name, teachings in by_wearer(read_teachings(db, sensor, "activity")).items():
            taught[name][sensor] = list(filter(None, labels_of(teachings)))
    return [
        WearerSummary(
            name,
            len(owned[name]),
            first=min((timeline.unix(each.start_s) for each in owned[name]), default=None),
            last=max((timeline.unix(each.end_s) for each in owned[name]), default=None),
            wear_s=round(sum(each.end_s - each.start_s for each in owned[name]), 1),
            taught=taught[name],
        )
        for name in sorted(known_wearers(db))
    ]


def list_wearings(
    db: Database, selection: Selection, limit: int, before: int | None = None
) -> list[WearingSummary]:
    """Newest first. Each summary covers the whole of its wearing."""
    timeline = Timeline(db)
    found = find_wearings(db, timeline, selection)[::-1]
    numbers = [each.id for each in found]
    if before in numbers:  # A split gives an old wearing's part a new number.
        found = found[numbers.index(before) + 1 :]
    elif before is not None:
        found = [each for each in found if each.id < before]
    likely = _likely_wearers(db, timeline)
    return [_summary(db, timeline, each, likely.get(each.id)) for each in found[:limit]]


def describe_wearing(db: Database, wearing_id: int) -> WearingDetail:
    timeline = Timeline(db)
    wearing = wearing_numbered(db, timeline, wearing_id)
    likely = None if wearing.wearer else _likely_wearers(db, timeline).get(wearing_id)
    return WearingDetail(
        **asdict(_summary(db, timeline, wearing, likely)),
        calibrations=calibrations_of(db, timeline, wearing_id),
        markers=find_markers(db, timeline, Selection(wearing=wearing_id)),
        checks=checks_of(db, timeline, wearing),
        repetition_list=repetitions_of(db, timeline, wearing_id, MAX_REPETITIONS),
    )


def _likely_wearers(db: Database, timeline: Timeline) -> dict[int, str]:
    unassigned = find_unassigned(timeline, find_wearings(db, timeline, Selection()))
    return {each.wearing: each.likely_wearer for each in unassigned}


def _summary(
    db: Database, timeline: Timeline, wearing: StoredWearing, likely_wearer: str | None
) -> WearingSummary:
    return WearingSummary(
        **asdict(summarise_wearing(db, timeline, wearing)),
        id=wearing.id,
        sensor=wearing.source.sensor,
        joint=wearing.source.signal.joint,
        side=wearing.source.signal.side,
        wearer=wearing.wearer,
        likely_wearer=likely_wearer,
        simulated=wearing.source.simulated,
        start=timeline.unix(wearing.start_s),
        end=timeline.unix(wearing.end_s),
        open=wearing.end_reason is None,
        end_reason=wearing.end_reason,
    )
