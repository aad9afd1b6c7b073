"""Wearings as people browse them: a summary of each, and one in full."""

from dataclasses import asdict, dataclass

from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.markers import Marker, find_markers
from edgeadapt.store.selection import Selection
from edgeadapt.store.wearings import (
    StoredCalibration,
    Wearing,
    calibrations_of,
    find_wearings,
    repetitions_of,
)
from edgeadapt.study.summary import Figures, summarise_wearing

MAX_LISTED = 200
MAX_REPETITIONS = 5000


@dataclass(frozen=True, slots=True)
class WearingSummary(Figures):
    id: int
    sensor: str
    wearer: str | None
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
    repetition_list: list[dict[str, float | None]]
    """The latest ones: time, peak_deg, start_deg, range_deg and duration_s."""


def list_wearings(
    db: Database, selection: Selection, limit: int, before: int | None = None
) -> list[WearingSummary]:
    """Newest first. Each summary covers the whole of its wearing."""
    timeline = Timeline(db)
    found = find_wearings(db, timeline, selection)
    page = [wearing for wearing in reversed(found) if before is None or wearing.id < before]
    return [_summary(db, timeline, wearing) for wearing in page[:limit]]


def describe_wearing(db: Database, wearing_id: int) -> WearingDetail:
    timeline, selection = Timeline(db), Selection(wearing=wearing_id)
    (wearing,) = find_wearings(db, timeline, selection)
    return WearingDetail(
        **asdict(_summary(db, timeline, wearing)),
        calibrations=calibrations_of(db, timeline, wearing),
        markers=find_markers(db, timeline, selection),
        repetition_list=repetitions_of(db, timeline, wearing, MAX_REPETITIONS),
    )


def _summary(db: Database, timeline: Timeline, wearing: Wearing) -> WearingSummary:
    return WearingSummary(
        **asdict(summarise_wearing(db, timeline, wearing)),
        id=wearing.id,
        sensor=wearing.source.sensor,
        wearer=wearing.wearer,
        simulated=wearing.source.simulated,
        start=timeline.unix(wearing.start_s),
        end=timeline.unix(wearing.end_s),
        open=wearing.end_reason is None,
        end_reason=wearing.end_reason,
    )
