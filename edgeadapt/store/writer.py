"""The one connection that writes: opened when the disk allows, and replaced when damaged."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store import database
from edgeadapt.store.clock import ClockReading
from edgeadapt.store.counters import RAW_BYTES, add_to_counter, read_counter
from edgeadapt.store.database import Database
from edgeadapt.store.resume import close_abandoned
from edgeadapt.store.settings import StoreSettings
from edgeadapt.store.timeline import follow_clock

logger = logging.getLogger(__name__)

DISK_FAULTS = (sqlite3.DatabaseError, OSError)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
_CHECKED_WHOLE_MB = 50
"""Reading every page of a larger store would hold up the start. Its damage shows in use."""
_DROPPED_CHUNKS_A_COMMIT = 500


class Writer:
    """Not thread-safe. `transaction` raises `DISK_FAULTS`, and may be tried again later."""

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
                if not self._checked:
                    close_abandoned(db, self.boot_s, clock.monotonic_s)
                yield db
            self._checked = True
        except DISK_FAULTS as error:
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
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite gives its other files the same mode.
        db = self._db = database.connect(self.path, "mode=rw")
        is_small = database.size_mb(self.path) < _CHECKED_WHOLE_MB
        if database.holds_store(db, self.path) and is_small and not self._checked:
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
        self.set_aside = database.set_aside(self.path)
        logger.error(
            "The store is damaged (%s). It is kept as %s, and a new one is started.",
            error,
            self.set_aside,
        )


def make_room(db: Database, settings: StoreSettings) -> bool:
    """Whether raw samples may be stored, after dropping the oldest if that was chosen."""
    excess = read_counter(db, RAW_BYTES) - settings.raw_cap_mb * BYTES_PER_MB
    if excess < 0 or settings.at_cap == "stop":
        return excess < 0
    oldest = db.execute(
        f"SELECT id, length(data) FROM samples ORDER BY id LIMIT {_DROPPED_CHUNKS_A_COMMIT}"
    ).fetchall()
    for chunk_id, size in oldest:
        db.execute("DELETE FROM samples WHERE id = ?", (chunk_id,))
        add_to_counter(db, RAW_BYTES, -size)
        if (excess := excess - size) < 0:
            break
    return settings.raw_cap_mb > 0
