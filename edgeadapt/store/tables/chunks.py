"""Samples and estimates are stored as chunks: a few seconds of evenly spaced rows each."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeadapt.store.database import Database
from edgeadapt.store.tables.values import insert
from edgeadapt.tracking.samples import Rows

MAX_CHUNK_S = 30.0
"""A query by time looks this far back for a chunk that reaches into its range."""
_PAGE_CHUNKS = 100
_PLACE_COLUMNS = (
    *("source_id", "wearing_id", "calibration_id"),
    *("first_seq", "start_s", "period_s", "gap_s"),
)


@dataclass(frozen=True, slots=True)
class Chunk:
    source_id: int
    wearing_id: int | None
    calibration_id: int | None
    first_seq: int
    start_s: float
    period_s: float
    gap_s: float
    values: NDArray[Any]

    @property
    def end_seq(self) -> int:
        return self.first_seq + len(self.values)

    @property
    def last_s(self) -> float:
        return self.start_s + (len(self.values) - 1) * self.period_s

    def times_s(self) -> Rows:
        return self.start_s + np.arange(len(self.values)) * self.period_s

    def cut(self, first_seq: int, end_seq: int) -> "Chunk":
        skipped = max(0, first_seq - self.first_seq)
        return replace(
            self,
            first_seq=self.first_seq + skipped,
            start_s=self.start_s + skipped * self.period_s,
            gap_s=0.0 if skipped else self.gap_s,
            values=self.values[skipped : max(0, end_seq - self.first_seq)],
        )

    def seq_at(self, time_s: float) -> int:
        """The first row at or after a moment, or `end_seq` if there is none."""
        row = min(max((time_s - self.start_s) / self.period_s, 0), len(self.values))
        return self.first_seq + math.ceil(row)


def encode_rows(values: NDArray[Any]) -> tuple[int, str, bytes]:
    """The row count, type and data. Lossless: the narrowest type that holds every value."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in ("<i2", "<f4", "<f8"):
            narrow = values.astype(dtype)
            if np.array_equal(narrow, values, equal_nan=True):
                break
    return len(values), dtype, zlib.compress(narrow.tobytes(order="F"), level=1)


def decode_rows(rows: int, dtype: str, data: bytes) -> Rows:
    return np.frombuffer(zlib.decompress(data), dtype).reshape(-1, rows).T.astype(np.float64)


def insert_chunk(db: Database, table: str, whole: Chunk) -> int:
    """Returns the bytes of data stored."""
    stored = 0
    step = max(1, int(MAX_CHUNK_S / whole.period_s))
    for first_seq in range(whole.first_seq, whole.end_seq, step):
        chunk = whole.cut(first_seq, first_seq + step)
        rows, dtype, data = encode_rows(chunk.values)
        row = {name: getattr(chunk, name) for name in _PLACE_COLUMNS}
        insert(db, table, row | {"rows": rows, "dtype": dtype, "data": data})
        stored += len(data)
    return stored


def chunk_rows(
    db: Database, table: str, source_id: int, start_s: float, end_s: float
) -> Iterator[sqlite3.Row]:
    """Those that reach into a span, in order.

    They are read in pages, because one long read would keep the journal from being emptied.
    """
    after = (start_s - MAX_CHUNK_S, 0)
    while page := db.execute(
        f"SELECT * FROM {table} WHERE source_id = ? AND (start_s, id) > (?, ?) AND start_s <= ?"
        f" ORDER BY start_s, id LIMIT {_PAGE_CHUNKS}",
        (source_id, *after, end_s),
    ).fetchall():
        yield from (row for row in page if row["start_s"] + row["rows"] * row["period_s"] > start_s)
        after = (page[-1]["start_s"], page[-1]["id"])


def decode_chunk(row: sqlite3.Row) -> Chunk:
    _, source_id, wearing_id, calibration_id, first_seq, start_s, period_s, gap_s, *data = row
    values = decode_rows(*data)
    return Chunk(source_id, wearing_id, calibration_id, first_seq, start_s, period_s, gap_s, values)


def read_chunks(
    db: Database, table: str, source_id: int, start_s: float, end_s: float
) -> Iterator[Chunk]:
    """The rows from `start_s` up to, but not at, `end_s`."""
    for row in chunk_rows(db, table, source_id, start_s, end_s):
        chunk = decode_chunk(row)
        if chunk.start_s < start_s or chunk.last_s >= end_s:
            chunk = chunk.cut(chunk.seq_at(start_s), chunk.seq_at(end_s))
        if len(chunk.values):
            yield chunk
