"""Finding wearings, and which of a sensor's samples are whose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from edgeadapt.errors import NotFound
from edgeadapt.kinds import Json
from edgeadapt.store.clock import Stretch, Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.values import decode_json, decode_signal
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S
from edgeadapt.tracking.samples import Signal


@dataclass(frozen=True, slots=True)
class StoredSource:
    """A sensor, for as long as its channels, rate, units, joint and side stay the same."""

    id: int
    sensor: str
    signal: Signal
    simulated: bool


@dataclass(frozen=True, slots=True)
class StoredWearing:
    """It spans its source's rows from `first_seq` up to, but not at, `end_seq`."""

    id: int
    source: StoredSource
    wearer: str | None
    start_s: float
    end_s: float
    first_seq: int
    end_seq: int
    end_reason: str | None
    has_hours: bool

    def parts(self, timeline: Timeline, selection: Selection | None = None) -> Iterator[Stretch]:
        since, until = (selection.start, selection.end) if selection else (-math.inf, math.inf)
        return timeline.parts(self.start_s, self.end_s, since, until)

    def moment_s(self, timeline: Timeline, unix_s: float) -> float | None:
        """Where a calendar time falls in it, on the timeline. An open one may not be up to date."""
        end_s = self.end_s + SILENCE_ENDS_WEARING_S * (self.end_reason is None)
        parts = timeline.parts(self.start_s, end_s, unix_s, unix_s)
        return next((part.start_s for part in parts), None)


@dataclass(frozen=True, slots=True)
class Holding:
    """A range of samples with one owner: part of a wearing, or a wearer's outside any."""

    source_id: int
    wearing_id: int | None
    wearer: str | None
    start_s: float
    end_s: float
    """The times bound its rows, but need not be tight."""
    first_seq: int
    end_seq: int


def read_sources(db: Database) -> dict[int, StoredSource]:
    rows = db.execute("SELECT id, sensor, signal, simulated FROM sources").fetchall()
    return {
        number: StoredSource(number, sensor, decode_signal(signal), bool(simulated))
        for number, sensor, signal, simulated in rows
    }


def find_wearings(db: Database, timeline: Timeline, selection: Selection) -> list[StoredWearing]:
    """Oldest first. Raises `NotFound` for a wearing that is asked for by number and missing."""
    filters = {"sensor": selection.sensor, "wearer": selection.wearer, "w.id": selection.wearing}
    given = {column: value for column, value in filters.items() if value is not None}
    rows = db.execute(
        f"""SELECT w.id, source_id, wearer, start_s, end_s, first_seq, end_seq, end_reason,
            has_hours FROM wearings AS w JOIN sources ON sources.id = source_id
        WHERE 1 {"".join(f" AND {column} = ?" for column in given)} ORDER BY start_s, w.id""",
        tuple(given.values()),
    ).fetchall()
    if selection.wearing is not None and not rows:
        raise NotFound(f"There is no wearing {selection.wearing}. Choose from the list of them.")
    sources = read_sources(db)
    found = (StoredWearing(number, sources[source_id], *rest) for number, source_id, *rest in rows)
    is_any_time = (selection.start, selection.end) == (-math.inf, math.inf)
    return [each for each in found if is_any_time or any(each.parts(timeline, selection))]


def wearing_numbered(db: Database, timeline: Timeline, wearing_id: int) -> StoredWearing:
    return find_wearings(db, timeline, Selection(wearing=wearing_id))[0]


def read_holdings(
    db: Database, source_id: int, first_seq: float = 0, end_seq: float = math.inf
) -> list[Holding]:
    """Those that reach into a range, in order and without overlap.

    A claim interrupts a wearing when someone else's calibration is tried during it and refused.
    """

    def read(table: str, wearing_id: str) -> list[Holding]:
        rows = db.execute(
            f"""SELECT source_id, {wearing_id}, wearer, start_s, end_s, first_seq, end_seq
            FROM {table} WHERE source_id = ? AND end_seq > ? AND first_seq < ? ORDER BY end_seq""",
            (source_id, first_seq, end_seq),
        )
        return [Holding(*row) for row in rows]

    holdings: list[Holding] = []
    claims = read("claims", "NULL")[::-1]
    for wearing in read("wearings", "id"):
        seq = max(wearing.first_seq, holdings[-1].end_seq if holdings else 0)
        while claims and claims[-1].first_seq < wearing.end_seq:
            claim = claims.pop()
            if seq < claim.first_seq:
                holdings.append(replace(wearing, first_seq=seq, end_seq=claim.first_seq))
            holdings.append(claim)
            seq = max(seq, claim.end_seq)
        if seq < wearing.end_seq or wearing.first_seq == wearing.end_seq:
            holdings.append(replace(wearing, first_seq=seq))
    return holdings + claims[::-1]


def event_span(wearing: StoredWearing, part: Stretch) -> tuple[float, float]:
    """However a wearing is cut into parts, each of its events falls in just one."""
    return part.start_s, math.inf if part.end_s >= wearing.end_s else part.end_s


def count_holds(db: Database, wearing: StoredWearing, part: Stretch) -> tuple[int, int]:
    """The prescribed repetitions that were counted, and how many of them on an inferred scale."""
    holds, inferred = db.execute(
        """SELECT count(*), count(*) FILTER (WHERE instr(details, '"scale_source":"inferred"'))
        FROM events WHERE wearing_id = ? AND kind = 'hold' AND time_s >= ? AND time_s < ?""",
        (wearing.id, *event_span(wearing, part)),
    ).fetchone()
    return holds, inferred


def repetitions_of(db: Database, timeline: Timeline, wearing_id: int, limit: int) -> list[Json]:
    """The latest `limit`, oldest first; all of them if it is negative."""
    rows = db.execute(
        "SELECT time_s, details FROM events WHERE wearing_id = ? AND kind = 'repetition'"
        " ORDER BY time_s DESC LIMIT ?",
        (wearing_id, limit),
    ).fetchall()
    return [{"time": timeline.unix(time_s)} | decode_json(text) for time_s, text in reversed(rows)]
