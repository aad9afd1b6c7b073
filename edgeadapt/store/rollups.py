"""A summary of each minute of estimates, from which long histories and reports are drawn."""

import math
import sqlite3

import numpy as np
from numpy.typing import NDArray

from edgeadapt.store.chunks import Chunk
from edgeadapt.store.clock import Stretch
from edgeadapt.store.database import Database
from edgeadapt.store.wearings import Wearing
from edgeadapt.tracking.samples import Rows

MINUTE_S = 60
_COUNTS = "<u4"
LARGEST_ESTIMATE = 1000
"""Beyond any angle or class index. It bounds the size of a histogram."""


def roll_up(db: Database, kind: str, chunk: Chunk) -> None:
    """Column 0 is the flexion or class index; column 1, its uncertainty or confidence."""
    known = np.abs(chunk.values[:, 0]) < LARGEST_ESTIMATE
    values = chunk.values[known].astype(np.float64)
    minutes = chunk.times_s()[known] // MINUTE_S
    for minute in sorted(set(minutes.tolist())):
        key = (chunk.wearing_id, kind, int(minute), chunk.calibration_id)
        _add(db, key, values[minutes == minute], chunk.period_s)


def read_rollups(db: Database, wearing: Wearing, kind: str, part: Stretch) -> list[sqlite3.Row]:
    """However a wearing is cut into parts, each of its minutes falls in just one."""
    first = -math.inf if part.start_s <= wearing.start_s else round(part.start_s / MINUTE_S)
    end = math.inf if part.end_s >= wearing.end_s else round(part.end_s / MINUTE_S)
    return db.execute(
        "SELECT * FROM rollups WHERE wearing_id = ? AND kind = ? AND minute >= ? AND minute < ?",
        (wearing.id, kind, first, end),
    ).fetchall()


def histogram(rollup: sqlite3.Row) -> tuple[int, NDArray[np.uint32]]:
    """The first bin, and the rows in each bin of one degree or one class."""
    return math.floor(rollup["low"]), np.frombuffer(rollup["histogram"], _COUNTS)


def _add(db: Database, key: tuple[object, ...], values: Rows, period_s: float) -> None:
    estimates = values[:, 0]
    low, high = float(estimates.min()), float(estimates.max())
    old = db.execute(
        "SELECT * FROM rollups WHERE (wearing_id, kind, minute, calibration_id) = (?, ?, ?, ?)", key
    ).fetchone()
    if old:
        low, high = min(low, old["low"]), max(high, old["high"])
    first_bin = math.floor(low)
    bins = np.floor(estimates).astype(int) - first_bin
    counts = np.bincount(bins, minlength=math.floor(high) - first_bin + 1).astype(_COUNTS)
    if old:
        old_first_bin, old_counts = histogram(old)
        counts[old_first_bin - first_bin :][: len(old_counts)] += old_counts
    sums = float(estimates.sum()), float(np.nansum(values[:, 1]))
    db.execute(
        """INSERT INTO rollups VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET rows = rows + excluded.rows, seconds = seconds + excluded.seconds,
            low = excluded.low, high = excluded.high, total = total + excluded.total,
            certainty_total = certainty_total + excluded.certainty_total,
            histogram = excluded.histogram""",
        (*key, len(values), len(values) * period_s, low, high, *sums, counts.tobytes()),
    )
