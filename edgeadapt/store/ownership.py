"""Whose a wearing is: the wearers, and the corrections that give a wearing or a part of it away."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.kinds import COLUMNS
from edgeadapt.names import as_known
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.exercise import recount_holds
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.tables.chunks import chunk_rows, decode_chunk, insert_chunk, read_chunks
from edgeadapt.store.tables.rollups import MINUTE_S, forget_hours, roll_up
from edgeadapt.store.tables.values import insert
from edgeadapt.store.tables.wearings import StoredWearing, wearing_numbered

REACH_S = 12 * 3600
"""How far from a wearer's time the rows that nobody owns are likely to be theirs."""
NAMING_TABLES = ("calibrations", "events", "markers", "claims", "plans", "pairings", "wearings")
"""Those with a column `wearer`."""


@dataclass(frozen=True, slots=True)
class Unassigned:
    """A wearing with no wearer, next to one that has, as after a dropout or before a name."""

    wearing: int
    sensor: str
    start: float
    neighbours: list[str]
    """Who wore the sensor just before it or just after it, in that order."""
    likely_wearer: str


def known_wearers(db: Database) -> set[str]:
    each = (f"SELECT wearer FROM {table} WHERE wearer NOT NULL" for table in NAMING_TABLES)
    return {row[0] for row in db.execute(" UNION ".join(each))}


def existing_wearer(db: Database, name: str) -> str:
    """The stored spelling. A misspelt name must not pass for a wearer with no data."""
    known = known_wearers(db)
    if (wearer := as_known(name, known, is_new=True)) in known:
        return wearer
    alike = [each for each in known if each.casefold() == wearer.casefold()]
    remedy = f"Did you mean {min(alike)!r}?" if alike else "Choose from the list of wearers."
    raise NotFound(f"There is no wearer {name!r}. {remedy}")


def find_unassigned(timeline: Timeline, wearings: Sequence[StoredWearing]) -> list[Unassigned]:
    """Among all the wearings of some sensors, oldest first."""
    neighbours = defaultdict(list)
    for ordered in (wearings, wearings[::-1]):
        named: dict[str, StoredWearing] = {}
        for wearing in ordered:
            if wearing.wearer is not None:
                named[wearing.source.sensor] = wearing
            elif (near := named.get(wearing.source.sensor)) and near.wearer:
                apart_s = max(near.start_s, wearing.start_s) - min(near.end_s, wearing.end_s)
                if apart_s < REACH_S:
                    neighbours[wearing.id].append(near.wearer)
    return [
        Unassigned(each.id, each.source.sensor, timeline.unix(each.start_s), names, names[0])
        for each in wearings
        if (names := list(dict.fromkeys(neighbours[each.id])))
    ]


def assign_wearer(db: Database, wearing_id: int, wearer: str | None) -> None:
    """All that the wearing holds goes with it, the examples taught in it too."""
    if wearing_numbered(db, Timeline(db), wearing_id).wearer != wearer:
        db.execute("UPDATE wearings SET wearer = ? WHERE id = ?", (wearer, wearing_id))
        recount_holds(db, wearing_id)


def seq_from(db: Database, wearing: StoredWearing, time_s: float) -> int:
    """Of its first row at or after a moment, or its `end_seq` if there is none."""
    span = (wearing.source.id, time_s, wearing.end_s + 1)
    firsts = (next(read_chunks(db, table, *span), None) for table in CHUNK_TABLES.values())
    return min([wearing.end_seq, *(chunk.first_seq for chunk in firsts if chunk)])


def place_of(db: Database, wearing: StoredWearing, unix_s: float) -> tuple[float, int]:
    """Where to cut a wearing at a calendar time: on the timeline, and by `seq`."""
    time_s = wearing.moment_s(Timeline(db), unix_s) or math.inf
    seq = seq_from(db, wearing, time_s)
    if not wearing.first_seq < seq < wearing.end_seq:
        raise EdgeAdaptError(
            f"That time is not inside wearing {wearing.id}. Choose one between its start and end."
        )
    return time_s, seq


def split_wearing(
    db: Database,
    wearing_id: int,
    unix_s: float,
    new_id: Callable[[Database], int],
    wearer: str | None = None,
    *,
    later: bool = True,
) -> int:
    """Make a new wearing of the part after a moment, or before it. Returns its number.

    Calibrations move only with a later part: those of an earlier part serve the rest too.
    """
    wearing = wearing_numbered(db, Timeline(db), wearing_id)
    time_s, seq = place_of(db, wearing, unix_s)
    number = new_id(db)
    before = {"start_s": wearing.start_s, "end_s": time_s, "end_reason": "wearer_changed"}
    before |= {"first_seq": wearing.first_seq, "end_seq": seq}
    after = {"start_s": time_s, "end_s": wearing.end_s, "end_reason": wearing.end_reason}
    after |= {"first_seq": seq, "end_seq": wearing.end_seq}
    kept, moved = (before, after) if later else (after, before)
    insert(db, "wearings", {"id": number, "source_id": wearing.source.id, "wearer": wearer} | moved)
    changes = ", ".join(f"{name} = :{name}" for name in kept)
    db.execute(f"UPDATE wearings SET {changes} WHERE id = :id", kept | {"id": wearing.id})
    for table in ("events", "markers", "checks", *(["calibrations"] if later else [])):
        db.execute(
            f"UPDATE {table} SET wearing_id = ? WHERE wearing_id = ? AND (time_s >= ?) = ?",
            (number, wearing.id, time_s, later),
        )
    _move_estimates(db, wearing, time_s, seq, number, later=later)
    if wearer != wearing.wearer:
        recount_holds(db, number)
    return number


def end_early(db: Database, wearing: StoredWearing, end_s: float, end_seq: int) -> None:
    """Drop what a wearing estimated from rows that turned out not to be its own.

    The sensor had been moved or taken off by then, or was on someone else.
    """
    db.execute(
        """UPDATE wearings SET end_s = max(start_s, min(end_s, ?)), end_seq = max(first_seq, ?)
        WHERE id = ?""",
        (end_s, end_seq, wearing.id),
    )
    db.execute("DELETE FROM events WHERE wearing_id = ? AND time_s >= ?", (wearing.id, end_s))
    _move_estimates(db, wearing, end_s, end_seq, None, later=True)


def _move_estimates(
    db: Database, wearing: StoredWearing, time_s: float, seq: int, to: int | None, *, later: bool
) -> None:
    """Those on one side of a row go to another wearing or, with none, are deleted."""
    minute = int(time_s // MINUTE_S)
    remade = range(minute - 1, minute + 2)
    forget_hours(db, wearing.id)
    db.execute(
        "DELETE FROM rollups WHERE wearing_id = ? AND minute BETWEEN ? AND ?",
        (wearing.id, remade[0], remade[-1]),
    )
    change = "DELETE FROM rollups" if to is None else f"UPDATE rollups SET wearing_id = {to}"
    db.execute(f"{change} WHERE wearing_id = ? AND (minute > ?) = ?", (wearing.id, minute, later))
    before, after = (0, seq), (seq, wearing.end_seq)
    kept, moved = (before, after) if later else (after, before)
    span = (time_s - 1, wearing.end_s + 1) if later else (wearing.start_s - 1, time_s + 1)
    for kind in COLUMNS:
        table, source_id = CHUNK_TABLES[kind], wearing.source.id
        for row in chunk_rows(db, table, source_id, *span):
            chunk = decode_chunk(row)
            if chunk.wearing_id == wearing.id and len(chunk.cut(*moved).values):
                db.execute(f"DELETE FROM {table} WHERE id = ?", (row["id"],))
                insert_chunk(db, table, chunk.cut(*kept))
                if to is not None:
                    insert_chunk(db, table, replace(chunk.cut(*moved), wearing_id=to))
        nearby = (remade.start * MINUTE_S - 1, remade.stop * MINUTE_S + 1)
        for row in chunk_rows(db, table, source_id, *nearby):
            if row["wearing_id"] in (wearing.id, to):
                roll_up(db, kind, decode_chunk(row), only=remade)
