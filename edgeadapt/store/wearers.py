"""Wearers: listing them, giving them wearings, and erasing them down to the bytes in the file."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edgeadapt.errors import NotFound
from edgeadapt.store.chunks import MAX_CHUNK_S, chunk_rows, decode_chunk, insert_chunk
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import DAMAGED_FILES, Database, scalar, transaction
from edgeadapt.store.markers import find_markers, markers_in
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables import RAW_BYTES, add_to_counter
from edgeadapt.store.wearings import Wearing, find_wearings, no_such_wearing, read_sources


@dataclass(frozen=True, slots=True)
class WearerSummary:
    wearer: str
    wearings: int
    first: float
    last: float
    wear_s: float


def list_wearers(db: Database) -> list[WearerSummary]:
    timeline, owned = Timeline(db), defaultdict(list)
    for wearing in find_wearings(db, timeline, Selection()):
        if wearing.wearer is not None:
            owned[wearing.wearer].append(wearing)
    return [
        WearerSummary(
            wearer,
            len(wearings),
            first=timeline.unix(min(each.start_s for each in wearings)),
            last=timeline.unix(max(each.end_s for each in wearings)),
            wear_s=round(sum(each.end_s - each.start_s for each in wearings), 1),
        )
        for wearer, wearings in sorted(owned.items())
    ]


def wearings_of(db: Database, timeline: Timeline, wearer: str) -> list[Wearing]:
    if wearings := find_wearings(db, timeline, Selection(wearer=wearer)):
        return wearings
    raise NotFound(f"There is no wearer {wearer!r}. `edgeadapt wearers list` names them.")


def assign_wearer(db: Database, wearing_id: int, wearer: str | None) -> None:
    """The examples taught in the wearing go with it."""
    if not db.execute("UPDATE wearings SET wearer = ? WHERE id = ?", (wearer, wearing_id)).rowcount:
        raise no_such_wearing(wearing_id)


REACH_S = 12 * 3600
"""How far from a wearing the samples that nobody owns are taken to be its wearer's."""
_CHUNKS_A_COMMIT = 500

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Erasure:
    wearings: int
    warnings: list[str]
    """Where traces may be left, and what to do about it."""


def erase_wearer(db: Database, state_dir: Path, wearer: str) -> Erasure:
    timeline = Timeline(db)
    theirs = wearings_of(db, timeline, wearer)
    others = [each for each in find_wearings(db, timeline, Selection()) if each.wearer != wearer]
    spans = _merged([_surroundings(wearing, others) for wearing in theirs])
    for source_id in read_sources(db):
        kept = [each for each in others if each.source.id == source_id]
        for span in spans:
            _erase_samples(db, source_id, span, kept)
    for wearing in theirs:
        _erase_estimates(db, wearing)
    with transaction(db):
        _erase_markers(db, timeline, spans, theirs, others)
        for span in spans:
            _erase_notes(db, "wearing_id IS NULL AND time_s BETWEEN ? AND ?", span)
        _erase_notes(db, "wearing_id IN (SELECT id FROM wearings WHERE wearer = ?)", [wearer])
        db.execute("DELETE FROM wearings WHERE wearer = ?", (wearer,))
    warnings = [
        f"{path} was set aside as damaged, and may hold this wearer's data. Delete it yourself."
        for path in sorted(state_dir.glob(DAMAGED_FILES))
    ]
    return Erasure(len(theirs), [*_scrub(db), *warnings])


def _surroundings(wearing: Wearing, others: Sequence[Wearing]) -> Span:
    """Out to the sensor's neighbouring wearings: putting it on, failed calibrations, and so on."""
    neighbours = [each for each in others if each.source.sensor == wearing.source.sensor]
    ends_s = [each.end_s for each in neighbours if each.id < wearing.id]
    starts_s = [each.start_s for each in neighbours if each.id > wearing.id]
    return (
        min(wearing.start_s, max([wearing.start_s - REACH_S, *ends_s])),
        max(wearing.end_s, min([wearing.end_s + REACH_S, *starts_s])),
    )


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end_s, merged[-1][1]))
        else:
            merged.append((start_s, end_s))
    return merged


def _pages(rows: Iterator[sqlite3.Row]) -> Iterator[list[sqlite3.Row]]:
    """Small commits keep the journal small, so that erasing works on a nearly full disk."""
    while page := list(islice(rows, _CHUNKS_A_COMMIT)):
        yield page


def _erase_samples(db: Database, source_id: int, span: Span, kept: Sequence[Wearing]) -> None:
    near = [
        each
        for each in kept
        if each.start_s - MAX_CHUNK_S < span[1] and each.end_s + MAX_CHUNK_S > span[0]
    ]
    for page in _pages(chunk_rows(db, "samples", source_id, *span)):
        with transaction(db):
            for row in page:
                _erase_chunk(db, row, near)


def _erase_chunk(db: Database, row: sqlite3.Row, kept: Sequence[Wearing]) -> None:
    first_seq, end_seq = row["first_seq"], row["first_seq"] + row["rows"]
    owners = [each for each in kept if each.first_seq < end_seq and each.end_seq > first_seq]
    if any(each.first_seq <= first_seq and end_seq <= each.end_seq for each in owners):
        return
    db.execute("DELETE FROM samples WHERE id = ?", (row["id"],))
    pieces = [decode_chunk(row).cut(each.first_seq, each.end_seq) for each in owners]
    kept_bytes = sum(insert_chunk(db, "samples", piece) for piece in pieces)
    add_to_counter(db, RAW_BYTES, kept_bytes - len(row["data"]))


def _erase_estimates(db: Database, wearing: Wearing) -> None:
    span = (wearing.source.id, wearing.start_s - MAX_CHUNK_S, wearing.end_s + MAX_CHUNK_S)
    for table in (CHUNK_TABLES["angle"], CHUNK_TABLES["activity"]):
        for page in _pages(chunk_rows(db, table, *span)):
            with transaction(db):
                theirs = [(row["id"],) for row in page if row["wearing_id"] == wearing.id]
                db.executemany(f"DELETE FROM {table} WHERE id = ?", theirs)
    db.execute("DELETE FROM rollups WHERE wearing_id = ?", (wearing.id,))


def _erase_markers(
    db: Database,
    timeline: Timeline,
    spans: Sequence[Span],
    theirs: Sequence[Wearing],
    others: Sequence[Wearing],
) -> None:
    """Those of their wearings, and those close by that belong to no other wearing."""
    markers = find_markers(db, timeline, Selection())
    ranges = [
        (part.start_s + part.offset_s, part.end_s + part.offset_s)
        for span in spans
        for part in timeline.parts(*span)
    ]
    nearby = {each for each in markers if any(start <= each.time <= end for start, end in ranges)}
    doomed = nearby - set(markers_in(markers, others, timeline))
    doomed.update(markers_in(markers, theirs, timeline))
    db.executemany("DELETE FROM markers WHERE id = ?", [(each.id,) for each in doomed])


def _erase_notes(db: Database, condition: str, parameters: Sequence[object]) -> None:
    """Events and calibrations, with what hangs on the calibrations."""
    doomed = f"SELECT id FROM calibrations WHERE {condition}"
    for table in ("examples", "snapshots"):
        db.execute(f"DELETE FROM {table} WHERE calibration_id IN ({doomed})", parameters)
    for table in ("calibrations", "events"):
        db.execute(f"DELETE FROM {table} WHERE {condition}", parameters)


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
