"""The one connection that writes, and which wearings it carries on after a restart."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store import database
from edgeadapt.store.backup import remove_drafts
from edgeadapt.store.clock import ClockReading, follow_clock
from edgeadapt.store.database import Database, scalar
from edgeadapt.store.tables.calibrations import read_calibration
from edgeadapt.store.tables.values import (
    END_S,
    decode_json,
    origin_counter,
    raise_counter,
    read_counter,
    set_counter,
)
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S, OpenWearing

logger = logging.getLogger(__name__)

STORE_FAULTS = (sqlite3.Error, OSError)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
_CHECKED_WHOLE_MB = 50
"""Reading every page of a larger store would hold up the start. Its damage shows in use."""
_STILL_RUNNING_S = 600
"""How often an idle daemon notes the time, so that a report knows which days were missed."""


class Writer:
    """Not thread-safe. `transaction` raises `STORE_FAULTS`, and may be tried again later."""

    def __init__(self, state_dir: Path, read_clock: Callable[[], ClockReading]) -> None:
        self.path = state_dir / database.FILE_NAME
        self.boot_s = 0.0
        self.set_aside: Path | None = None
        self._read_clock = read_clock
        self._lock: int | None = None
        self._db: Database | None = None
        self._checked = False

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        if self._db is not None and not os.access(self.path, os.F_OK):
            self.close()  # SQLite would go on writing to a file that nobody can find.
        was_open = self._db is not None
        try:
            db, clock = self._db or self._open(), self._read_clock()
            with database.transaction(db):
                self.boot_s = follow_clock(db, clock)
                now_s = self.boot_s + clock.monotonic_s
                raise_counter(db, END_S, int(now_s - now_s % _STILL_RUNNING_S))
                if not self._checked:
                    close_abandoned(db, self.boot_s, clock.monotonic_s)
                yield db
            self._checked = True
        except STORE_FAULTS as error:
            try:
                # Before closing, which would copy the journal into the damaged file.
                if database.is_damage(error):
                    self._set_aside(error)
            finally:
                # An open connection keeps the -shm file, which readers could not make again.
                if not (was_open and getattr(error, "sqlite_errorcode", None) in _NO_ROOM):
                    self._disconnect()
            raise

    def close(self) -> None:
        self._disconnect()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _open(self) -> Database:
        folder = self.path.parent
        if self._lock is None:
            if folder.is_file():
                raise EdgeAdaptError(f"The state folder {folder} is a file. Choose a folder.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = database.lock_folder(folder)
            remove_drafts(folder)
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite gives its other files the same mode.
        db = self._db = database.connect(self.path)
        is_small = database.size_mb(self.path) < _CHECKED_WHOLE_MB
        if database.stored_format(db, self.path) and is_small and not self._checked:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchall()[0]
            if verdict != "ok":
                raise database.Damaged("its pages do not fit together")
        database.prepare_for_writing(db, self.path)
        return db

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def _set_aside(self, error: Exception) -> None:
        self.set_aside = database.set_aside(self.path, database.DAMAGED_FILES)
        logger.error(
            "The store is damaged (%s). It is kept as %s, and a new one is started.",
            error,
            self.set_aside,
        )


def close_abandoned(db: Database, boot_s: float, monotonic_s: float) -> None:
    """End the wearings of earlier boots, and those that have been silent for too long."""
    db.execute(
        """UPDATE wearings SET end_reason = iif(end_s < ?1, 'restart', 'silence')
        WHERE end_reason IS NULL AND end_s < max(?1, ?2)""",
        (boot_s, boot_s + monotonic_s - SILENCE_ENDS_WEARING_S),
    )


def close_all_but(db: Database, sensors: Collection[str]) -> None:
    db.execute(
        f"""UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL AND source_id IN
        (SELECT id FROM sources WHERE sensor NOT IN ({", ".join("?" * len(sensors))}))""",
        tuple(sensors),
    )


def resume_wearing(
    db: Database, sensor: str, source_id: int, origin: str, boot_s: float
) -> OpenWearing | None:
    digest = zlib.crc32(origin.encode(errors="replace"))
    has_new_origin = read_counter(db, origin_counter(sensor)) != digest
    set_counter(db, origin_counter(sensor), digest)
    db.execute(
        """UPDATE wearings SET end_reason = 'restart' WHERE end_reason IS NULL
        AND source_id IN (SELECT id FROM sources WHERE sensor = ? AND (id != ? OR ?))""",
        (sensor, source_id, has_new_origin),
    )
    wearing = db.execute(
        "SELECT * FROM wearings WHERE source_id = ? AND end_reason IS NULL", (source_id,)
    ).fetchone()
    if wearing is None:
        return None
    in_force = db.execute(
        """SELECT id, snapshot FROM calibrations LEFT JOIN snapshots ON calibration_id = id
        WHERE wearing_id = ? AND outcome = 'accepted' AND NOT undone ORDER BY time_s, id""",
        (wearing["id"],),
    ).fetchall()
    count = "SELECT count(*) FROM events WHERE wearing_id = ? AND kind = 'repetition'"
    return OpenWearing(
        wearing_id=wearing["id"],
        wearer=wearing["wearer"],
        started_s=wearing["start_s"] - boot_s,
        last_sample_s=wearing["end_s"] - boot_s,
        repetitions=scalar(db, count, wearing["id"]),
        calibrations=[each for row in in_force if (each := read_calibration(db, row[0], boot_s))],
        snapshots={row[0]: decode_json(row[1]) for row in in_force if row[1]},
    )
