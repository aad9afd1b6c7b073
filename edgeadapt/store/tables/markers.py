"""Markers: notes with a time. Each is given its owner as it is written."""

import re
from dataclasses import dataclass

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.examples import OWNER
from edgeadapt.store.tables.values import insert
from edgeadapt.store.tables.wearings import StoredWearing, find_wearings

MAX_NOTE_CHARS = 1000
LEAD_IN_S = 1800.0
"""How long before a wearing a note with no owner may be taken to be about it."""
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Marker:
    id: int
    time: float
    note: str
    sensor: str | None
    wearing: int | None
    wearer: str | None


def checked_note(text: str) -> str:
    note = text.strip()
    if not 0 < len(note) <= MAX_NOTE_CHARS or _NOT_TEXT.search(note):
        raise EdgeAdaptError(
            f"A note is text of 1 to {MAX_NOTE_CHARS:,} characters, with no control characters."
        )
    return note


def add_marker(
    db: Database, note: str, unix_s: float, sensor: str | None = None, wearer: str | None = None
) -> None:
    """For a time or a wearer that the user states. The daemon records those made as they happen."""
    timeline, stated = Timeline(db), {"stated_time": unix_s, "note": note}
    wearings = wearings_at(db, timeline, unix_s, Selection(sensor, wearer))
    for wearing in wearings:
        place = {"wearing_id": wearing.id, "time_s": wearing.moment_s(timeline, unix_s)}
        insert(db, "markers", {"sensor": wearing.source.sensor, **place, **stated})
    if not wearings:
        insert(db, "markers", {"sensor": sensor, "wearer": wearer, **stated})


def wearings_at(
    db: Database, timeline: Timeline, unix_s: float, selection: Selection
) -> list[StoredWearing]:
    """At most one for each sensor. With a clock that was set back, two can share a time."""
    found: dict[str, StoredWearing] = {}
    for wearing in find_wearings(db, timeline, selection):
        if wearing.moment_s(timeline, unix_s) is not None:
            earlier = found.get(wearing.source.sensor, wearing)
            if earlier.wearer != wearing.wearer and wearing.end_reason is not None:
                raise EdgeAdaptError(
                    f"That time falls in wearings {earlier.id} and {wearing.id}, which have "
                    "different wearers. Say which wearer it is for."
                )
            found[wearing.source.sensor] = wearing
    return list(found.values())


def adopt_markers(db: Database, timeline: Timeline, wearing: StoredWearing) -> None:
    """Give a new wearing the notes made during its first calibration, or shortly before it.

    A note with no owner that is nearer to the end of someone else's wearing stays nobody's.
    """
    offset_s = timeline.at(wearing.start_s).offset_s
    (others_end_s,) = db.execute(
        "SELECT max(end_s) FROM wearings WHERE wearer IS NOT ? AND end_s <= ?",
        (wearing.wearer, wearing.start_s),
    ).fetchone()
    earliest_s = wearing.start_s - LEAD_IN_S
    db.execute(
        """UPDATE markers SET wearing_id = :id, sensor = :sensor, wearer = NULL,
            time_s = coalesce(time_s, stated_time - :offset_s)
        WHERE wearing_id IS NULL AND coalesce(sensor, :sensor) = :sensor
            AND (wearer IS NULL OR wearer = :wearer) AND coalesce(time_s, stated_time - :offset_s)
                BETWEEN iif(wearer IS NULL, :unowned_s, :earliest_s) AND :latest_s""",
        {
            "id": wearing.id,
            "sensor": wearing.source.sensor,
            "wearer": wearing.wearer,
            "offset_s": offset_s,
            "earliest_s": earliest_s,
            "unowned_s": max(earliest_s, ((others_end_s or 0) + wearing.start_s) / 2),
            "latest_s": wearing.start_s + LEAD_IN_S,
        },
    )


def find_markers(db: Database, timeline: Timeline, selection: Selection) -> list[Marker]:
    """Oldest first."""
    rows = db.execute(
        f"""SELECT *, {OWNER} AS owner FROM markers
        WHERE (?1 IS NULL OR sensor IS NULL OR sensor = ?1) AND (?2 IS NULL OR owner = ?2)
            AND (?3 IS NULL OR wearing_id = ?3)""",
        (selection.sensor, selection.wearer, selection.wearing),
    ).fetchall()
    markers = []
    for row in rows:
        time = timeline.unix(row["time_s"]) if row["stated_time"] is None else row["stated_time"]
        if selection.start <= time < selection.end:
            owners = row["sensor"], row["wearing_id"], row["owner"]
            markers.append(Marker(row["id"], time, row["note"], *owners))
    return sorted(markers, key=lambda marker: marker.time)
