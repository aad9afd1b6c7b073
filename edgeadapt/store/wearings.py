"""Finding wearings, and what belongs to each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from edgeadapt.errors import NotFound
from edgeadapt.kinds import UNKNOWN_ACTIVITY, Json
from edgeadapt.store.clock import Stretch, Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables import decode_json, decode_signal
from edgeadapt.tracking.samples import Signal


@dataclass(frozen=True, slots=True)
class Source:
    """A sensor, for as long as its channels, rate and units stay the same."""

    id: int
    sensor: str
    signal: Signal
    simulated: bool


@dataclass(frozen=True, slots=True)
class Wearing:
    """It owns its source's rows from `first_seq` up to, but not at, `end_seq`."""

    id: int
    source: Source
    wearer: str | None
    start_s: float
    end_s: float
    first_seq: int
    end_seq: int
    end_reason: str | None

    def parts(self, timeline: Timeline, selection: Selection) -> Iterator[Stretch]:
        return timeline.parts(self.start_s, self.end_s, selection.start, selection.end)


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

    @property
    def lowest_snr_db(self) -> float | None:
        """Among the channels that it used."""
        left_out, snr_db = self.summary.get("left_out", ()), self.summary.get("snr_db", {})
        used = (db for name, db in snr_db.items() if name not in left_out and db is not None)
        return min(used, default=None)


def read_sources(db: Database) -> dict[int, Source]:
    return {
        row["id"]: Source(row["id"], row["sensor"], decode_signal(row[2]), bool(row["simulated"]))
        for row in db.execute("SELECT id, sensor, signal, simulated FROM sources").fetchall()
    }


def find_wearings(db: Database, timeline: Timeline, selection: Selection) -> list[Wearing]:
    """Oldest first. Raises `NotFound` for a wearing that is asked for by number and missing."""
    rows = db.execute(
        """SELECT wearings.* FROM wearings JOIN sources ON sources.id = source_id
        WHERE (?1 IS NULL OR sensor = ?1) AND (?2 IS NULL OR wearer = ?2)
            AND (?3 IS NULL OR wearings.id = ?3) ORDER BY wearings.id""",
        (selection.sensor, selection.wearer, selection.wearing),
    ).fetchall()
    if selection.wearing is not None and not rows:
        raise no_such_wearing(selection.wearing)
    sources = read_sources(db)
    found = (Wearing(number, sources[source_id], *rest) for number, source_id, *rest in rows)
    return [wearing for wearing in found if any(wearing.parts(timeline, selection))]


def wearing_ids(db: Database, sensor: str, wearer: str | None) -> set[int]:
    """For None, those that have no wearer."""
    rows = db.execute(
        """SELECT id FROM wearings
        WHERE wearer IS ? AND source_id IN (SELECT id FROM sources WHERE sensor = ?)""",
        (wearer, sensor),
    )
    return {row["id"] for row in rows}


def no_such_wearing(wearing_id: int) -> NotFound:
    return NotFound(f"There is no wearing {wearing_id}. `edgeadapt wearers wearings` lists them.")


def calibrations_of(db: Database, timeline: Timeline, wearing: Wearing) -> list[StoredCalibration]:
    rows = db.execute(
        """SELECT id, kind, time_s, outcome, undone, automatic, verdict, model, model_digest,
        first_seq, last_seq, classes, summary FROM calibrations WHERE wearing_id = ? ORDER BY id""",
        (wearing.id,),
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
        )
        for row in rows
    ]


def repetitions_of(db: Database, timeline: Timeline, wearing: Wearing, limit: int) -> list[Json]:
    """The latest `limit`, oldest first; all of them if it is negative."""
    rows = db.execute(
        "SELECT time_s, details FROM events WHERE wearing_id = ? AND kind = 'repetition'"
        " ORDER BY time_s DESC LIMIT ?",
        (wearing.id, limit),
    ).fetchall()
    return [{"time": timeline.unix(time_s)} | decode_json(text) for time_s, text in reversed(rows)]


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
