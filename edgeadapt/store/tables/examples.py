"""The examples that wearers have taught, and which of them still stand."""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from edgeadapt.store.database import Database
from edgeadapt.store.tables.chunks import decode_rows, encode_rows
from edgeadapt.store.tables.values import decode_signal, encode_signal, insert
from edgeadapt.tracking.estimator import Example

OWNER = "coalesce(wearer, (SELECT wearer FROM wearings WHERE wearings.id = wearing_id))"
"""SQL for the wearer of a calibration, event or marker."""
MAX_UNLABELLED_TEACHINGS = 6
"""Examples with no label accumulate, so only those of the latest few references are used."""


@dataclass(frozen=True, slots=True)
class Teaching:
    """An accepted calibration that gave examples."""

    calibration_id: int
    wearer: str | None
    side: str | None
    replaces_examples: bool
    labels: tuple[str, ...]


def insert_examples(db: Database, calibration_id: int, examples: Iterable[Example]) -> None:
    for each in examples:
        if len(each.rows):
            rows, dtype, data = encode_rows(each.rows)
            truth = None if each.truth is None else zlib.compress(each.truth.astype("<f8").data)
            row = {"label": each.label, "signal": encode_signal(each.signal), "truth": truth}
            stored = {"rows": rows, "dtype": dtype, "data": data}
            insert(db, "examples", {"calibration_id": calibration_id, **row, **stored})


def read_examples(db: Database, calibration_id: int) -> Sequence[Example]:
    query = "SELECT * FROM examples WHERE calibration_id = ? ORDER BY id"
    return tuple(map(_example, db.execute(query, (calibration_id,))))


def read_teachings(db: Database, sensor: str, kind: str) -> list[Teaching]:
    """Those that were not undone, oldest first."""
    rows = db.execute(
        f"""SELECT calibration_id, {OWNER}, json_extract(signal, '$.side'), replaces_examples, label
        FROM examples JOIN calibrations ON calibrations.id = calibration_id
        WHERE sensor = ? AND kind = ? AND outcome = 'accepted' AND NOT undone
        ORDER BY calibration_id, examples.id""",
        (sensor, kind),
    )
    return [
        Teaching(number, wearer, side, bool(replaces), tuple(row["label"] for row in examples))
        for (number, wearer, side, replaces), examples in groupby(rows, lambda row: row[:4])
    ]


def still_standing(teachings: Sequence[Teaching]) -> list[Teaching]:
    """Of one wearer's, oldest first, each with the labels that no later one has replaced."""
    standing: list[Teaching] = []
    replaced: set[str] = set()
    for each in reversed(teachings):
        if labels := tuple(label for label in dict.fromkeys(each.labels) if label not in replaced):
            standing.append(replace(each, labels=labels))
        if each.replaces_examples:
            break
        replaced.update(filter(None, labels))
        if sum("" in kept.labels for kept in standing) == MAX_UNLABELLED_TEACHINGS:
            replaced.add("")
    return standing[::-1]


def by_wearer(teachings: Iterable[Teaching]) -> dict[str | None, list[Teaching]]:
    grouped: dict[str | None, list[Teaching]] = {}
    for each in teachings:
        grouped.setdefault(each.wearer, []).append(each)
    return {wearer: still_standing(theirs) for wearer, theirs in grouped.items()}


def labels_of(teachings: Iterable[Teaching]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for each in teachings for label in each.labels))


def _example(row: sqlite3.Row) -> Example:
    truth = row["truth"] and np.frombuffer(zlib.decompress(row["truth"]), "<f8").copy()
    rows = decode_rows(row["rows"], row["dtype"], row["data"])
    return Example(row["label"], rows, decode_signal(row["signal"]), truth)
