"""A summary of each minute of estimates, from which long histories and reports are drawn.

Once a wearing has ended, its minutes are also summed into hours, which long reports read instead.
"""

import math
import sqlite3
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeadapt.store.clock import Stretch
from edgeadapt.store.database import Database
from edgeadapt.store.tables.chunks import Chunk
from edgeadapt.store.tables.values import insert
from edgeadapt.store.tables.wearings import StoredWearing
from edgeadapt.tracking.samples import Rows

MINUTE_S = 60
_HOUR_MINUTES = 60
_COUNTS = "<u4"
_LARGEST_ESTIMATE = 1000
"""Beyond any angle or class index. It bounds the size of a histogram."""
_KEY = ("wearing_id", "kind", "minute", "calibration_id")
_SUMMED = "calibration_id, rows, seconds, certainty_total, low, histogram"


class Summed(NamedTuple):
    """Some roll-ups of one calibration."""

    calibration_id: int
    rows: int
    seconds: float
    certainty_total: float
    first_bin: int
    counts: NDArray[np.uint32]
    """The rows in each bin of one degree or one class."""


def roll_up(db: Database, kind: str, chunk: Chunk, only: Container[int] | None = None) -> None:
    """Column 0 is the flexion or class index; column 1, its uncertainty or confidence."""
    known = np.abs(chunk.values[:, 0]) < _LARGEST_ESTIMATE
    values = chunk.values[known].astype(np.float64)
    minutes = (chunk.times_s()[known] // MINUTE_S).astype(int)
    for minute in sorted(set(minutes.tolist())):
        if only is None or minute in only:
            key = (chunk.wearing_id, kind, minute, chunk.calibration_id)
            _add(db, key, values[minutes == minute], chunk.period_s)


def read_minutes(
    db: Database, wearing: StoredWearing, kind: str, part: Stretch
) -> list[sqlite3.Row]:
    return db.execute(
        "SELECT * FROM rollups WHERE wearing_id = ? AND kind = ? AND minute >= ? AND minute < ?",
        (wearing.id, kind, *_minutes_of(wearing, part)),
    ).fetchall()


def sum_part(db: Database, wearing: StoredWearing, kind: str, part: Stretch) -> Iterator[Summed]:
    """From whole hours where the wearing has them, and from minutes at the part's ends."""
    first, end = _minutes_of(wearing, part)
    first_hour, end_hour = first + -first % _HOUR_MINUTES, end - end % _HOUR_MINUTES
    spans = [("rollups", first, end)]
    if wearing.has_hours and first_hour < end_hour:
        hours = ("hourly_rollups", first_hour, end_hour)
        spans = [("rollups", first, first_hour), hours, ("rollups", end_hour, end)]
    within = "wearing_id = ? AND kind = ? AND minute >= ? AND minute < ?"
    rollups = []
    for table, since, until in spans:
        if since < until:
            query = f"SELECT {_SUMMED} FROM {table} WHERE {within}"
            rollups += db.execute(query, (wearing.id, kind, since, until)).fetchall()
    return _summed(rollups)


def histogram(rollup: sqlite3.Row) -> tuple[int, NDArray[np.uint32]]:
    """The first bin, and the rows in each bin."""
    return math.floor(rollup["low"]), np.frombuffer(rollup["histogram"], _COUNTS)


def sum_hours(db: Database, most_wearings: int) -> bool:
    """Of ended wearings that have none yet, as in an upgraded store. True if more may wait."""
    waiting = "SELECT id FROM wearings WHERE NOT has_hours AND end_reason NOT NULL LIMIT ?"
    wearing_ids = [row[0] for row in db.execute(waiting, (most_wearings,))]
    for wearing_id in wearing_ids:
        minutes = db.execute(
            f"SELECT {_SUMMED}, kind, minute - minute % {_HOUR_MINUTES} AS hour FROM rollups"
            " WHERE wearing_id = ? ORDER BY kind, minute",
            (wearing_id,),
        )
        for (kind, hour), in_hour in groupby(minutes, itemgetter("kind", "hour")):
            for each in _summed(in_hour):
                row = each._asdict() | {"wearing_id": wearing_id, "kind": kind, "minute": hour}
                row["low"], row["histogram"] = row.pop("first_bin"), row.pop("counts").tobytes()
                insert(db, "hourly_rollups", row)
        db.execute("UPDATE wearings SET has_hours = 1 WHERE id = ?", (wearing_id,))
    return len(wearing_ids) == most_wearings


def forget_hours(db: Database, wearing_id: int) -> None:
    """Call it whenever a wearing's minutes change after its end."""
    db.execute("DELETE FROM hourly_rollups WHERE wearing_id = ?", (wearing_id,))
    db.execute("UPDATE wearings SET has_hours = 0 WHERE id = ?", (wearing_id,))


def _minutes_of(wearing: StoredWearing, part: Stretch) -> tuple[int, int]:
    """However a wearing is cut into parts, each of its minutes falls in just one."""
    first, end = round(part.start_s / MINUTE_S), round(part.end_s / MINUTE_S)
    # A wearing's own ends are moved out to whole hours, so that its hourly sums cover them.
    if part.start_s <= wearing.start_s:
        first = (first // _HOUR_MINUTES - 1) * _HOUR_MINUTES
    if part.end_s >= wearing.end_s:
        end = (end // _HOUR_MINUTES + 2) * _HOUR_MINUTES
    return first, end


def _summed(rollups: Iterable[sqlite3.Row]) -> Iterator[Summed]:
    for calibration_id, served in groupby(sorted(rollups, key=itemgetter(0)), itemgetter(0)):
        _, rows, seconds, certainties, lows, histograms, *_ = zip(*served, strict=True)
        first_bins = list(map(math.floor, lows))
        first_bin = min(first_bins)
        # Padding as bytes is several times faster than adding a small array for each roll-up.
        padded = [
            bytes(4 * (low - first_bin)) + data
            for low, data in zip(first_bins, histograms, strict=True)
        ]
        width = max(map(len, padded))
        table = np.frombuffer(b"".join([each.ljust(width, b"\0") for each in padded]), _COUNTS)
        counts = table.reshape(len(padded), -1).sum(axis=0, dtype=np.uint32)
        yield Summed(calibration_id, sum(rows), sum(seconds), sum(certainties), first_bin, counts)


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
    sums = {
        "rows": len(values),
        "seconds": len(values) * period_s,
        "total": float(estimates.sum()),
        "certainty_total": float(np.nansum(values[:, 1])),
    }
    merged = {"low": low, "high": high, "histogram": counts.tobytes()}
    changes = [f"{name} = {name} + :{name}" for name in sums] + [f"{n} = :{n}" for n in merged]
    insert(db, "rollups", dict(zip(_KEY, key, strict=True)) | sums | merged, ", ".join(changes))
