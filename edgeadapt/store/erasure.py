"""Erasing a wearer, down to the bytes in the file.

The rows that say what is theirs go last, so an interrupted erasure can simply be run again.
"""

import math
import sqlite3
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path

from edgeadapt.errors import NotFound
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import DAMAGED_FILES, REPLACED_FILES, Database, scalar, transaction
from edgeadapt.store.ownership import (
    NAMING_TABLES,
    REACH_S,
    Unassigned,
    existing_wearer,
    find_unassigned,
)
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.chunks import MAX_CHUNK_S, chunk_rows, decode_chunk, insert_chunk
from edgeadapt.store.tables.values import add_to_counter, raw_bytes_counter
from edgeadapt.store.tables.wearings import (
    Holding,
    StoredSource,
    StoredWearing,
    find_wearings,
    read_holdings,
    read_sources,
)

_CHUNKS_A_COMMIT = 500
_IN_THEIR_WEARINGS = "wearing_id IN (SELECT id FROM wearings WHERE wearer = ?1)"
_THEIRS = f"(wearer = ?1 OR {_IN_THEIR_WEARINGS})"
_NOBODYS = "wearing_id IS NULL AND wearer IS NULL AND coalesce(sensor, ?1) = ?1"

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Erasure:
    """What goes."""

    wearer: str
    wearings: int
    wear_s: float
    sensors: list[str]
    """Their samples on these, and those next to theirs that belong to nobody."""
    calibrations: int
    examples: int
    markers: int
    checks: int
    plans: int
    unassigned: list[Unassigned]
    """Wearings next to theirs that have no wearer. These are kept."""
    warnings: list[str]
    """Where traces may be left, and what to do about it."""


class Eraser:
    """`also_sensors` were theirs too, though nothing on them was recorded under their name."""

    def __init__(
        self, db: Database, state_dir: Path, name: str, also_sensors: Collection[str] = ()
    ) -> None:
        self._db, self._state_dir, self._timeline = db, state_dir, Timeline(db)
        self._wearer = existing_wearer(db, name)
        self._all_wearings = find_wearings(db, self._timeline, Selection())
        self._wearings = [each for each in self._all_wearings if each.wearer == self._wearer]
        self._sources = list(read_sources(db).values())
        self._holdings: dict[str, list[Holding]] = {each.sensor: [] for each in self._sources}
        for source in self._sources:
            self._holdings[source.sensor] += read_holdings(db, source.id)
            self._holdings[source.sensor].sort(key=attrgetter("first_seq", "end_seq"))
        if unknown := set(also_sensors) - self._holdings.keys():
            raise NotFound(f"Nothing was recorded from a sensor {min(unknown)!r}.")
        self._spans = {
            sensor: spans
            for sensor, holdings in self._holdings.items()
            if (spans := _merged(list(_surroundings(holdings, self._wearer))))
        }
        everywhere = _merged([span for spans in self._spans.values() for span in spans])
        self._spans |= dict.fromkeys(also_sensors, everywhere)

    def preview(self) -> Erasure:
        def count(rows: str) -> int:
            return scalar(self._db, f"SELECT count(*) FROM {rows}", self._wearer)

        unassigned = find_unassigned(self._timeline, self._all_wearings)
        their_calibrations = f"SELECT id FROM calibrations WHERE {_THEIRS}"
        return Erasure(
            wearer=self._wearer,
            wearings=len(self._wearings),
            wear_s=round(sum(each.end_s - each.start_s for each in self._wearings), 1),
            sensors=sorted(self._spans),
            calibrations=count(f"calibrations WHERE {_THEIRS}"),
            examples=count(f"examples WHERE calibration_id IN ({their_calibrations})"),
            markers=count(f"markers WHERE {_THEIRS}") + len(self._nearby_markers()),
            checks=count(f"checks WHERE {_IN_THEIR_WEARINGS}"),
            plans=count("plans WHERE wearer = ?1 AND plan NOT NULL"),
            unassigned=[each for each in unassigned if self._wearer in each.neighbours],
            warnings=list(self._warnings()),
        )

    def erase(self) -> Erasure:
        db, erasure = self._db, self.preview()
        for source in self._sources:
            self._erase_samples(source)
        for wearing in self._wearings:
            _erase_estimates(db, wearing)
        with transaction(db):
            db.executemany("DELETE FROM markers WHERE id = ?", self._nearby_markers())
            for sensor, spans in self._spans.items():
                for span in spans:
                    _erase_notes(db, f"{_NOBODYS} AND time_s BETWEEN ?2 AND ?3", (sensor, *span))
            _erase_notes(db, _THEIRS, (self._wearer,))
            _erase_borrowed(db, self._wearer)
            for table in ("markers", "checks", "hourly_rollups"):
                db.execute(f"DELETE FROM {table} WHERE {_IN_THEIR_WEARINGS}", (self._wearer,))
            for table in NAMING_TABLES:
                db.execute(f"DELETE FROM {table} WHERE wearer = ?", (self._wearer,))
        return replace(erasure, warnings=[*_scrub(db), *erasure.warnings])

    def _warnings(self) -> Iterator[str]:
        for pattern in (DAMAGED_FILES, REPLACED_FILES):
            for path in sorted(self._state_dir.glob(pattern)):
                yield f"{path} was set aside, and may hold this wearer's data. Delete it yourself."
        others = (each for each in self._sources if each.sensor not in self._spans)
        for sensor in sorted({each.sensor for each in others if self._ran_unowned(each)}):
            yield (
                f"{sensor} recorded samples with no wearer during their wearings. Those are kept, "
                "unless you name that sensor as theirs too."
            )

    def _ran_unowned(self, source: StoredSource) -> bool:
        """Judged by its latest chunk in each of their wearings."""
        latest = """SELECT first_seq FROM samples WHERE source_id = ? AND start_s BETWEEN ? AND ?
            ORDER BY start_s DESC LIMIT 1"""
        return any(
            not _overlapping(self._holdings[source.sensor], seq, seq + 1)
            for each in self._wearings
            for (seq,) in self._db.execute(latest, (source.id, each.start_s, each.end_s)).fetchall()
        )

    def _nearby_markers(self) -> list[tuple[int]]:
        """Those of nobody's. One with a stated time may also lie in someone else's wearing."""
        timeline, others = self._timeline, set(self._all_wearings) - set(self._wearings)
        doomed = set()
        query = f"SELECT id, time_s, stated_time FROM markers WHERE {_NOBODYS}"
        for sensor, spans in self._spans.items():
            for number, time_s, unix_s in self._db.execute(query, (sensor,)).fetchall():
                if time_s is not None:
                    is_near = any(start_s <= time_s <= end_s for start_s, end_s in spans)
                else:
                    is_near = any(any(timeline.parts(*span, unix_s, unix_s)) for span in spans)
                    is_near &= not any(each.moment_s(timeline, unix_s) for each in others)
                if is_near:
                    doomed.add((number,))
        return list(doomed)

    def _erase_samples(self, source: StoredSource) -> None:
        db = self._db
        kept = [each for each in self._holdings[source.sensor] if each.wearer != self._wearer]
        for span in self._spans.get(source.sensor, ()):
            for page in _pages(chunk_rows(db, "samples", source.id, span[0] - 1, span[1] + 1)):
                with transaction(db):
                    freed = sum(_erase_chunk(db, row, kept) for row in page)
                    add_to_counter(db, raw_bytes_counter(source.sensor), -freed)


def _surroundings(holdings: Sequence[Holding], wearer: str) -> Iterator[Span]:
    """Out to the sensor's neighbouring owners: putting it on, failed calibrations, and so on."""
    ends_s = [-math.inf, *(each.end_s for each in holdings)]
    starts_s = [*(each.start_s for each in holdings[1:]), math.inf]
    for before_s, each, after_s in zip(ends_s, holdings, starts_s, strict=False):
        if each.wearer == wearer:
            yield (
                min(each.start_s, max(each.start_s - REACH_S, before_s)),
                max(each.end_s, min(each.end_s + REACH_S, after_s)),
            )


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end_s, merged[-1][1]))
        else:
            merged.append((start_s, end_s))
    return merged


def _overlapping(holdings: Sequence[Holding], first_seq: int, end_seq: int) -> Sequence[Holding]:
    first = bisect_right(holdings, first_seq, key=attrgetter("end_seq"))
    return holdings[first : bisect_right(holdings, end_seq - 1, key=attrgetter("first_seq"))]


def _pages(rows: Iterator[sqlite3.Row]) -> Iterator[list[sqlite3.Row]]:
    """Small commits keep the journal small, so that erasing works on a nearly full disk."""
    while page := list(islice(rows, _CHUNKS_A_COMMIT)):
        yield page


def _erase_chunk(db: Database, row: sqlite3.Row, kept: Sequence[Holding]) -> int:
    """Returns the bytes freed."""
    first_seq, end_seq = row["first_seq"], row["first_seq"] + row["rows"]
    owners = _overlapping(kept, first_seq, end_seq)
    if any(each.first_seq <= first_seq and end_seq <= each.end_seq for each in owners):
        return 0
    db.execute("DELETE FROM samples WHERE id = ?", (row["id"],))
    pieces = [decode_chunk(row).cut(each.first_seq, each.end_seq) for each in owners]
    return len(row["data"]) - sum(insert_chunk(db, "samples", piece) for piece in pieces)


def _erase_estimates(db: Database, wearing: StoredWearing) -> None:
    span = (wearing.source.id, wearing.start_s - MAX_CHUNK_S, wearing.end_s + MAX_CHUNK_S)
    for table in (CHUNK_TABLES["angle"], CHUNK_TABLES["activity"]):
        for page in _pages(chunk_rows(db, table, *span)):
            with transaction(db):
                theirs = [(row["id"],) for row in page if row["wearing_id"] == wearing.id]
                db.executemany(f"DELETE FROM {table} WHERE id = ?", theirs)
    db.execute("DELETE FROM rollups WHERE wearing_id = ?", (wearing.id,))


def _erase_notes(db: Database, condition: str, parameters: Sequence[object]) -> None:
    """Events and calibrations, with their examples and snapshots."""
    doomed = f"SELECT id FROM calibrations WHERE {condition}"
    for table in ("examples", "snapshots"):
        db.execute(f"DELETE FROM {table} WHERE calibration_id IN ({doomed})", parameters)
    for table in ("calibrations", "events"):
        db.execute(f"DELETE FROM {table} WHERE {condition}", parameters)


def _erase_borrowed(db: Database, wearer: str) -> None:
    """Calibrations of other wearings that were fitted to their examples keep only their place."""
    borrowed = "SELECT id FROM calibrations WHERE examples_of = ?"
    db.execute(f"DELETE FROM snapshots WHERE calibration_id IN ({borrowed})", (wearer,))
    db.execute(
        """UPDATE events SET details = '{}' WHERE kind = 'activity' AND wearing_id IN
        (SELECT wearing_id FROM calibrations WHERE examples_of = ? AND kind = 'activity')""",
        (wearer,),
    )
    db.execute(
        """UPDATE calibrations SET arrays = NULL, classes = '[]', summary = '{}',
            verdict = 'It used the examples of a wearer who has been erased.', examples_of = NULL
        WHERE examples_of = ?""",
        (wearer,),
    )


def _scrub(db: Database) -> Iterator[str]:
    """Deleted rows are already zeroed, but SQLite leaves stray copies when it moves rows."""
    try:
        db.execute("VACUUM")
    except sqlite3.OperationalError as error:
        yield (
            f"The store could not be rewritten ({error}), so fragments of the erased rows may "
            "be left in it. Free twice its size on its disk, stop the daemon and run SQLite's "
            "VACUUM on it."
        )
    if scalar(db, "PRAGMA wal_checkpoint(TRUNCATE)"):
        yield (
            "Another program is reading the store, so its journal still holds erased rows. "
            "Close that program and restart the daemon."
        )
