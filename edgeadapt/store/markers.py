"""Markers: notes with a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database, scalar
from edgeadapt.store.selection import Selection
from edgeadapt.store.wearings import Wearing, find_wearings

MAX_NOTE_CHARS = 1000
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Marker:
    id: int
    time: float
    note: str
    sensor: str | None
    wearing: int | None


def checked_note(text: str) -> str:
    note = text.strip()
    if not 0 < len(note) <= MAX_NOTE_CHARS or _NOT_TEXT.search(note):
        raise EdgeAdaptError(
            f"A note is text of 1 to {MAX_NOTE_CHARS:,} characters, with no control characters."
        )
    return note


def add_marker(db: Database, note: str, sensor: str | None, unix_s: float) -> Marker:
    """For a time that the user states. The daemon records those made as they happen."""
    add = "INSERT INTO markers VALUES (NULL, ?, NULL, NULL, ?, ?) RETURNING id"
    return Marker(scalar(db, add, sensor, unix_s, note), unix_s, note, sensor, None)


def find_markers(db: Database, timeline: Timeline, selection: Selection) -> list[Marker]:
    """Oldest first."""
    rows = db.execute(
        "SELECT * FROM markers WHERE ?1 IS NULL OR sensor IS NULL OR sensor = ?1",
        (selection.sensor,),
    ).fetchall()
    markers = []
    for row in rows:
        time = row["stated_time"] if row["time_s"] is None else timeline.unix(row["time_s"])
        if selection.start <= time < selection.end:
            markers.append(Marker(row["id"], time, row["note"], row["sensor"], row["wearing_id"]))
    if selection.wearer is not None or selection.wearing is not None:
        markers = markers_in(markers, find_wearings(db, timeline, selection), timeline)
    return sorted(markers, key=lambda marker: marker.time)


def markers_in(
    markers: Sequence[Marker], wearings: Sequence[Wearing], timeline: Timeline
) -> list[Marker]:
    """Those made for one of the wearings, or during one and for no other sensor."""
    ids = {wearing.id for wearing in wearings}
    spans = [
        (wearing.source.sensor, part.start_s + part.offset_s, part.end_s + part.offset_s)
        for wearing in wearings
        for part in wearing.parts(timeline, Selection())
    ]
    return [
        marker
        for marker in markers
        if marker.wearing in ids
        or any(
            start <= marker.time <= end and marker.sensor in (None, sensor)
            for sensor, start, end in spans
        )
    ]
