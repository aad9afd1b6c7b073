"""Calibrations, with the examples that they taught and their trackers' snapshots."""

import sqlite3
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from edgeadapt.store.database import Database
from edgeadapt.store.tables import (
    decode_json,
    decode_rows,
    decode_signal,
    encode_json,
    encode_rows,
    encode_signal,
)
from edgeadapt.tracking.estimator import Calibration, Example
from edgeadapt.tracking.records import CalibrationEnded


def insert_calibration(db: Database, ended: CalibrationEnded, boot_s: float) -> None:
    result = ended.calibration
    fields = {
        "id": ended.calibration_id,
        "sensor": ended.sensor,
        "wearing_id": ended.wearing_id,
        "kind": ended.kind,
        "model": ended.model_name,
        "model_digest": ended.model_digest,
        "automatic": ended.automatic,
        "outcome": ended.outcome,
        "undone": False,
        "verdict": ended.verdict,
        "time_s": ended.time_s + boot_s,
        "first_seq": ended.first_seq,
        "last_seq": ended.last_seq,
        "cost": encode_json(dict(ended.cost)),
        "summary": encode_json(result.summary if result else {}),
        "classes": encode_json(result.classes if result else ()),
        "arrays": _encode_arrays(result) if result else None,
    }
    db.execute(f"REPLACE INTO calibrations VALUES (:{', :'.join(fields)})", fields)
    db.executemany(
        "INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        [
            (ended.calibration_id, each.label, encode_signal(each.signal), *encode_rows(each.rows))
            for each in ended.taught
            if len(each.rows)
        ],
    )


def read_calibration(db: Database, calibration_id: int, boot_s: float) -> CalibrationEnded | None:
    """Its time is on this boot's monotonic clock: negative, if it is from an earlier boot."""
    row = db.execute("SELECT * FROM calibrations WHERE id = ?", (calibration_id,)).fetchone()
    if row is None:
        return None
    return CalibrationEnded(
        sensor=row["sensor"],
        calibration_id=row["id"],
        wearing_id=row["wearing_id"],
        kind=row["kind"],
        model_name=row["model"],
        model_digest=row["model_digest"],
        automatic=bool(row["automatic"]),
        outcome=row["outcome"],
        verdict=row["verdict"],
        time_s=row["time_s"] - boot_s,
        first_seq=row["first_seq"],
        last_seq=row["last_seq"],
        calibration=_result(row),
        cost=decode_json(row["cost"]),
        taught=read_examples(db, calibration_id),
    )


def read_examples(db: Database, calibration_id: int) -> Sequence[Example]:
    rows = db.execute(
        "SELECT label, signal, rows, dtype, data FROM examples"
        " WHERE calibration_id = ? ORDER BY id",
        (calibration_id,),
    )
    return tuple(
        Example(label, decode_rows(*data), decode_signal(signal)) for label, signal, *data in rows
    )


def latest_teaching_id(db: Database, sensor: str, wearer: str | None, also_undone: set[int]) -> int:
    """The calibration that holds the wearer's examples, or 0."""
    rows = db.execute(
        """SELECT calibrations.id FROM calibrations JOIN wearings ON wearings.id = wearing_id
        WHERE sensor = ? AND wearer IS ? AND outcome = 'accepted' AND NOT undone
            AND calibrations.id IN (SELECT calibration_id FROM examples)""",
        (sensor, wearer),
    )
    return max({row["id"] for row in rows} - also_undone, default=0)


def _encode_arrays(calibration: Calibration) -> bytes:
    arrays = {key: np.array(each, order="C") for key, each in calibration.arrays.items()}
    return safetensors.numpy.save(arrays)


def _result(row: sqlite3.Row) -> Calibration | None:
    if row["arrays"] is None:
        return None
    arrays = safetensors.numpy.load(row["arrays"])
    classes = tuple(decode_json(row["classes"]))
    return Calibration(arrays, row["verdict"], decode_json(row["summary"]), classes)
