"""Calibrations: whole, for the daemon to track with, and described, for people to read."""

import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy

from edgeadapt.kinds import UNKNOWN_ACTIVITY, Json
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.tables.examples import OWNER, insert_examples, read_examples
from edgeadapt.store.tables.values import decode_json, encode_json, insert, owner_columns
from edgeadapt.tracking.estimator import Calibration
from edgeadapt.tracking.records import CalibrationEnded


@dataclass(frozen=True, slots=True)
class StoredCalibration:
    id: int
    kind: str
    time: float
    outcome: str
    undone: bool
    automatic: bool
    verdict: str
    model: str
    model_digest: str
    first_seq: int | None
    last_seq: int | None
    classes: list[str]
    summary: dict[str, Any]
    given_deg: list[float]
    """The ends of the stated range, or the poses."""

    @property
    def scale_source(self) -> str:
        """A scale that is not known to have been measured counts as inferred."""
        return self.summary.get("scale_source", "inferred")

    @property
    def lowest_snr_db(self) -> float | None:
        """Among the channels that it used."""
        left_out, snr_db = self.summary.get("left_out", ()), self.summary.get("snr_db", {})
        used = (db for name, db in snr_db.items() if name not in left_out and db is not None)
        return min(used, default=None)


def insert_calibration(db: Database, ended: CalibrationEnded, boot_s: float) -> None:
    result, request = ended.calibration, ended.request
    row = owner_columns(ended.wearing_id, ended.wearer) | {
        "id": ended.calibration_id,
        "sensor": ended.sensor,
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
        "replaces_examples": ended.replaces_examples,
        "examples_of": ended.examples_of,
        "given_deg": encode_json(request.range_deg or request.poses_deg) if request else None,
    }
    if result:
        arrays = {key: np.array(each, order="C") for key, each in result.arrays.items()}
        row |= {"arrays": safetensors.numpy.save(arrays), "version": result.version}
    insert(db, "calibrations", row, ", ".join(f"{name} = :{name}" for name in row))
    insert_examples(db, ended.calibration_id, ended.taught)


def read_calibration(db: Database, calibration_id: int, boot_s: float) -> CalibrationEnded | None:
    """Its time is on this boot's monotonic clock: negative, if it is from an earlier boot."""
    query = f"SELECT *, {OWNER} AS owner FROM calibrations WHERE id = ?"
    row = db.execute(query, (calibration_id,)).fetchone()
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
        replaces_examples=bool(row["replaces_examples"]),
        wearer=row["owner"],
        examples_of=row["examples_of"],
    )


def latest_sensor_facts(db: Database, sensor: str, kind: str) -> Json:
    rows = db.execute(
        """SELECT summary FROM calibrations WHERE sensor = ? AND kind = ? AND NOT undone
        AND instr(summary, '"sensor_facts"') ORDER BY id DESC""",
        (sensor, kind),
    )
    return next(filter(None, (decode_json(row[0]).get("sensor_facts") for row in rows)), {})


def calibrations_of(db: Database, timeline: Timeline, wearing_id: int) -> list[StoredCalibration]:
    return _described(db, timeline, "wearing_id = ?", wearing_id)


def calibrations_outside_wearings(
    db: Database, timeline: Timeline, wearer: str
) -> list[StoredCalibration]:
    return _described(db, timeline, "wearing_id IS NULL AND wearer = ?", wearer)


def own_calibration(
    db: Database, timeline: Timeline, calibration_id: int, wearer: str | None
) -> StoredCalibration | None:
    """None if it is someone else's, as when a wearing has been split between two wearers."""
    found = _described(db, timeline, f"id = ? AND {OWNER} IS ?", calibration_id, wearer)
    return found[0] if found else None


class ActivityNames:
    """Estimates hold a class index, whose meaning depends on the calibration."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._classes: dict[int | None, list[str]] = {}

    def of(self, calibration_id: int | None, class_index: int) -> str:
        if calibration_id not in self._classes:
            query = "SELECT classes FROM calibrations WHERE id = ?"
            rows = self._db.execute(query, (calibration_id,)).fetchall()
            self._classes[calibration_id] = decode_json(rows[0][0]) if rows else []
        classes = self._classes[calibration_id]
        return classes[class_index] if 0 <= class_index < len(classes) else UNKNOWN_ACTIVITY


def _described(
    db: Database, timeline: Timeline, condition: str, *parameters: object
) -> list[StoredCalibration]:
    rows = db.execute(
        f"""SELECT id, kind, time_s, outcome, undone, automatic, verdict, model, model_digest,
            first_seq, last_seq, classes, summary, given_deg
        FROM calibrations WHERE {condition} ORDER BY id""",
        parameters,
    ).fetchall()
    return [
        StoredCalibration(
            id=row["id"],
            kind=row["kind"],
            time=timeline.unix(row["time_s"]),
            outcome=row["outcome"],
            undone=bool(row["undone"]),
            automatic=bool(row["automatic"]),
            verdict=row["verdict"],
            model=row["model"],
            model_digest=row["model_digest"],
            first_seq=row["first_seq"],
            last_seq=row["last_seq"],
            classes=decode_json(row["classes"]),
            summary=decode_json(row["summary"]),
            given_deg=decode_json(row["given_deg"] or "[]"),
        )
        for row in rows
    ]


def _result(row: sqlite3.Row) -> Calibration | None:
    if row["arrays"] is None:
        return None
    arrays = safetensors.numpy.load(row["arrays"])
    classes = tuple(decode_json(row["classes"]))
    return Calibration(arrays, row["verdict"], decode_json(row["summary"]), classes, row["version"])
