"""Turning one batch of records into rows, inside the caller's transaction."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database, is_bug
from edgeadapt.store.ownership import end_early, seq_from
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.tables.calibrations import insert_calibration
from edgeadapt.store.tables.chunks import Chunk, insert_chunk
from edgeadapt.store.tables.markers import adopt_markers
from edgeadapt.store.tables.rollups import roll_up
from edgeadapt.store.tables.values import (
    END_S,
    add_to_counter,
    encode_json,
    insert,
    owner_columns,
    raise_counter,
    raw_bytes_counter,
    read_counter,
    seq_counter,
)
from edgeadapt.store.tables.wearings import wearing_numbered
from edgeadapt.tracking.records import (
    CalibrationEnded,
    CalibrationUndone,
    EstimatesServed,
    Event,
    Record,
    SamplesSeen,
    TrackerSnapshot,
    WearingClosed,
    WearingOpened,
)
from edgeadapt.tracking.samples import joined, unbroken_runs

Bulk = SamplesSeen | EstimatesServed
_PROMPT_REMOVAL_S = 1.0


@dataclass(frozen=True, slots=True)
class Batch:
    db: Database
    boot_s: float
    source_ids: Mapping[str, int]
    raw_sensors: Collection[str]
    """Those whose samples there is room for."""
    bugs: list[sqlite3.Error] = field(default_factory=list)

    def write(self, records: Iterable[Record]) -> None:
        bulk: list[Bulk] = []
        for record in records:
            if isinstance(record, Bulk):
                bulk.append(record)
                continue
            if isinstance(record, WearingOpened | WearingClosed):
                self._write_bulk(bulk)
                bulk = []
            with self.alone():
                self._write_one(record)
        self._write_bulk(bulk)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """A faulty statement costs only its own record, not the samples committed with it."""
        self.db.execute("SAVEPOINT record")
        try:
            yield
        except sqlite3.Error as error:
            if not is_bug(error):
                raise
            self.db.execute("ROLLBACK TO record")
            self.bugs.append(error)
        self.db.execute("RELEASE record")

    def _write_one(self, record: Record) -> None:
        if isinstance(record, Event | CalibrationEnded):
            raise_counter(self.db, END_S, math.ceil(record.time_s + self.boot_s))
        match record:
            case WearingOpened():
                self._open(record)
            case WearingClosed():
                self._close(record)
            case CalibrationEnded():
                insert_calibration(self.db, record, self.boot_s)
            case CalibrationUndone():
                self.db.execute(
                    "UPDATE calibrations SET undone = 1 WHERE id = ?", (record.calibration_id,)
                )
            case TrackerSnapshot(calibration_id=number, snapshot=snapshot):
                row = {"calibration_id": number, "snapshot": encode_json(snapshot)}
                insert(self.db, "snapshots", row, "snapshot = :snapshot")
            case Event():
                self._note(record)

    def _note(self, event: Event) -> None:
        row = owner_columns(event.wearing_id, event.wearer)
        row |= {"sensor": event.sensor, "time_s": event.time_s + self.boot_s}
        if event.kind == "marker":
            insert(self.db, "markers", row | {"note": event.details["note"]})
            return
        if event.kind == "repetition":
            row |= {key: event.details.get(key) for key in ("peak_deg", "start_deg", "duration_s")}
            (row["calibration_id"],) = self.db.execute(
                """SELECT max(id) FROM calibrations
                WHERE wearing_id = ? AND kind = 'angle' AND outcome = 'accepted' AND NOT undone""",
                (event.wearing_id,),
            ).fetchone()
        insert(self.db, "events", row | {"kind": event.kind, "details": encode_json(event.details)})

    def _write_bulk(self, records: Sequence[Bulk]) -> None:
        streams = defaultdict(list)
        for each in records:
            origin = each.calibration_id if isinstance(each, EstimatesServed) else each.wearer
            if len(each.block.values):
                streams[each.sensor, each.wearing_id, origin].append(each)
        for stream in streams.values():
            for run in unbroken_runs([each.block for each in stream]):
                chunk = self._join(stream[run])
                with self.alone():
                    if isinstance(stream[0], EstimatesServed):
                        self._write_estimates(stream[0].kind, chunk)
                    else:
                        self._write_samples(stream[0].sensor, stream[0].wearer, chunk)

    def _join(self, run: Sequence[Bulk]) -> Chunk:
        head, block = run[0], joined([each.block for each in run])
        served = [each.values for each in run if isinstance(each, EstimatesServed)]
        return Chunk(
            source_id=self.source_ids[head.sensor],
            wearing_id=head.wearing_id,
            calibration_id=head.calibration_id if isinstance(head, EstimatesServed) else None,
            first_seq=block.first_seq,
            start_s=block.first_time_s + self.boot_s,
            period_s=block.period_s,
            gap_s=block.gap_s,
            values=np.concatenate(served, dtype=np.float32) if served else block.values,
        )

    def _write_estimates(self, kind: str, chunk: Chunk) -> None:
        if not np.isnan(chunk.values[:, 0]).all():
            insert_chunk(self.db, CHUNK_TABLES[kind], chunk)
            roll_up(self.db, kind, chunk)

    def _write_samples(self, sensor: str, wearer: str | None, chunk: Chunk) -> None:
        db = self.db
        raise_counter(db, seq_counter(sensor), chunk.end_seq)
        raise_counter(db, END_S, math.ceil(chunk.last_s))
        if sensor in self.raw_sensors:
            # A later wearing may take these rows, so only `wearings` and `claims` name an owner.
            stored = insert_chunk(db, "samples", replace(chunk, wearing_id=None))
            add_to_counter(db, raw_bytes_counter(sensor), stored)
        span = {"source_id": chunk.source_id, "start_s": chunk.start_s, "end_s": chunk.last_s}
        span |= {"first_seq": chunk.first_seq, "end_seq": chunk.end_seq}
        extend = "end_s = max(end_s, :end_s), end_seq = max(end_seq, :end_seq)"
        if chunk.wearing_id is not None:
            # The row is missing if the store was replaced in the middle of the wearing.
            insert(db, "wearings", {"id": chunk.wearing_id, "wearer": wearer, **span}, extend)
        elif wearer is not None:
            claim = {"wearer": wearer, **span}
            follows = "(source_id, end_seq, wearer) = (:source_id, :first_seq, :wearer)"
            if not db.execute(f"UPDATE claims SET {extend} WHERE {follows}", claim).rowcount:
                insert(db, "claims", claim)

    def _open(self, opened: WearingOpened) -> None:
        """It begins with rows that are already stored, under an earlier wearing or a claim."""
        db, timeline = self.db, Timeline(self.db)
        start_s, seen = opened.time_s + self.boot_s, read_counter(db, seq_counter(opened.sensor))
        row = {
            "id": opened.wearing_id,
            "source_id": self.source_ids[opened.sensor],
            "wearer": opened.wearer,
            "start_s": start_s,
            "end_s": start_s,
            "first_seq": opened.first_seq,
            "end_seq": max(opened.first_seq, seen),
        }
        reaching = "source_id = :source_id AND end_seq > :first_seq"
        for (earlier,) in db.execute(f"SELECT id FROM wearings WHERE {reaching}", row).fetchall():
            end_early(db, wearing_numbered(db, timeline, earlier), start_s, opened.first_seq)
        theirs = f"{reaching} AND wearer = :wearer"
        db.execute(f"DELETE FROM claims WHERE {theirs} AND first_seq >= :first_seq", row)
        db.execute(f"UPDATE claims SET end_s = :start_s, end_seq = :first_seq WHERE {theirs}", row)
        db.execute(
            """UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL
            AND source_id IN (SELECT id FROM sources WHERE sensor = ?)""",
            (opened.sensor,),
        )
        insert(db, "wearings", row, ", ".join(f"{name} = :{name}" for name in row))
        adopt_markers(db, timeline, wearing_numbered(db, timeline, opened.wearing_id))

    def _close(self, closed: WearingClosed) -> None:
        """A removal can take minutes to be sure of, and that time was not wear."""
        db, end_s = self.db, closed.time_s + self.boot_s
        ended = "UPDATE wearings SET end_reason = ? WHERE id = ? RETURNING end_s"
        for (last_s,) in db.execute(ended, (closed.reason, closed.wearing_id)).fetchall():
            if closed.reason == "removed" and last_s - end_s > _PROMPT_REMOVAL_S:
                wearing = wearing_numbered(db, Timeline(db), closed.wearing_id)
                end_early(db, wearing, end_s, seq_from(db, wearing, end_s))
