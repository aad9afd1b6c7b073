"""Turning one batch of records into rows, inside the caller's transaction."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeadapt.kinds import COLUMNS
from edgeadapt.store.calibrations import insert_calibration
from edgeadapt.store.chunks import (
    Chunk,
    chunk_rows,
    decode_chunk,
    insert_chunk,
    read_chunks,
)
from edgeadapt.store.database import Database
from edgeadapt.store.rollups import MINUTE_S, roll_up
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.tables import (
    END_S,
    RAW_BYTES,
    add_to_counter,
    encode_json,
    raise_counter,
    seq_counter,
)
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


@dataclass(frozen=True, slots=True)
class Batch:
    db: Database
    boot_s: float
    source_ids: Mapping[str, int]
    keeps_raw: bool

    def write(self, records: Iterable[Record]) -> None:
        bulk: list[Bulk] = []
        for record in records:
            if isinstance(record, Bulk):
                bulk.append(record)
                continue
            if isinstance(record, WearingOpened | WearingClosed):
                self._write_bulk(bulk)
                bulk = []
            self._write_one(record)
        self._write_bulk(bulk)

    def _write_one(self, record: Record) -> None:
        if isinstance(record, Event | CalibrationEnded):
            raise_counter(self.db, END_S, math.ceil(record.time_s + self.boot_s))
        match record:
            case WearingOpened():
                self._open(record)
            case WearingClosed():
                self.db.execute(
                    "UPDATE wearings SET end_reason = ? WHERE id = ?",
                    (record.reason, record.wearing_id),
                )
            case CalibrationEnded():
                insert_calibration(self.db, record, self.boot_s)
            case CalibrationUndone():
                self.db.execute(
                    "UPDATE calibrations SET undone = 1 WHERE id = ?", (record.calibration_id,)
                )
            case TrackerSnapshot():
                self.db.execute(
                    "REPLACE INTO snapshots VALUES (?, ?)",
                    (record.calibration_id, encode_json(record.snapshot)),
                )
            case Event():
                self._note(record)

    def _note(self, event: Event) -> None:
        owners, time_s = (event.sensor, event.wearing_id), event.time_s + self.boot_s
        if event.kind == "marker":
            self.db.execute(
                "INSERT INTO markers VALUES (NULL, ?, ?, ?, NULL, ?)",
                (*owners, time_s, event.details["note"]),
            )
        else:
            self.db.execute(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)",
                (*owners, event.kind, time_s, encode_json(event.details)),
            )

    def _write_bulk(self, records: Sequence[Bulk]) -> None:
        streams = defaultdict(list)
        for each in records:
            served = isinstance(each, EstimatesServed) and each.calibration_id
            if len(each.block.values):
                streams[each.sensor, each.wearing_id, served].append(each)
        for stream in streams.values():
            for run in unbroken_runs([each.block for each in stream]):
                chunk = self._join(stream[run])
                if isinstance(stream[0], EstimatesServed):
                    self._write_estimates(stream[0].kind, chunk)
                else:
                    self._write_samples(stream[0].sensor, chunk)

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

    def _write_samples(self, sensor: str, chunk: Chunk) -> None:
        raise_counter(self.db, seq_counter(sensor), chunk.end_seq)
        raise_counter(self.db, END_S, math.ceil(chunk.last_s))
        if self.keeps_raw:
            # A later wearing may claim these rows, so only `wearings` says whose they are.
            stored = insert_chunk(self.db, "samples", replace(chunk, wearing_id=None))
            add_to_counter(self.db, RAW_BYTES, stored)
        if chunk.wearing_id is not None:
            # The row is missing if the store was replaced in the middle of the wearing.
            span = (chunk.start_s, chunk.last_s, chunk.first_seq, chunk.end_seq)
            self.db.execute(
                """INSERT INTO wearings VALUES (?, ?, NULL, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
                SET end_s = max(end_s, excluded.end_s), end_seq = max(end_seq, excluded.end_seq)""",
                (chunk.wearing_id, chunk.source_id, *span),
            )

    def _open(self, opened: WearingOpened) -> None:
        source_id, start_s = self.source_ids[opened.sensor], opened.time_s + self.boot_s
        for earlier in self.db.execute(
            "SELECT id FROM wearings WHERE source_id = ? AND end_seq > ?",
            (source_id, opened.first_seq),
        ).fetchall():
            self._end_early(earlier["id"], source_id, opened.first_seq, start_s)
        self.db.execute(
            """UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL
            AND source_id IN (SELECT id FROM sources WHERE sensor = ?)""",
            (opened.sensor,),
        )
        self.db.execute(
            """REPLACE INTO wearings VALUES (?1, ?2, ?3, ?4, ?4, ?5,
            max(?5, coalesce((SELECT value FROM counters WHERE name = ?6), 0)), NULL)""",
            (
                opened.wearing_id,
                source_id,
                opened.wearer,
                start_s,
                opened.first_seq,
                seq_counter(opened.sensor),
            ),
        )

    def _end_early(self, wearing_id: int, source_id: int, end_seq: int, end_s: float) -> None:
        """Drop what a wearing estimated from rows that turned out to be the next one's.

        The sensor had moved by then, or was on someone else.
        """
        db, minute = self.db, end_s // MINUTE_S - 1
        db.execute(
            """UPDATE wearings SET end_s = max(start_s, min(end_s, ?)),
            end_seq = max(first_seq, ?) WHERE id = ?""",
            (end_s, end_seq, wearing_id),
        )
        db.execute("DELETE FROM events WHERE wearing_id = ? AND time_s >= ?", (wearing_id, end_s))
        db.execute("DELETE FROM rollups WHERE wearing_id = ? AND minute >= ?", (wearing_id, minute))
        for kind in COLUMNS:
            table = CHUNK_TABLES[kind]
            for row in list(chunk_rows(db, table, source_id, end_s, math.inf)):
                if row["wearing_id"] == wearing_id:
                    db.execute(f"DELETE FROM {table} WHERE id = ?", (row["id"],))
                    insert_chunk(db, table, decode_chunk(row).cut(0, end_seq))
            for chunk in read_chunks(db, table, source_id, minute * MINUTE_S, math.inf):
                if chunk.wearing_id == wearing_id:
                    roll_up(db, kind, chunk)
