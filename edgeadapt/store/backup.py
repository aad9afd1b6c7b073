"""Backups: each is a whole store in one file, read back in full before it counts as made."""

import logging
import math
import os
import shutil
import sqlite3
import threading
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.atomic import replacing
from edgeadapt.store import database
from edgeadapt.store.database import FILE_NAME, REPLACED_FILES, Database, reading_as_stored
from edgeadapt.store.schema import CHUNK_TABLES

logger = logging.getLogger(__name__)

EVERY_S = 86_400.0
RETRY_S = 600.0
_DRAFTS = ".backup-*"


def copy_store(place: Path, empty_file: Path) -> None:
    """As it is at one moment, in the format that it has, and without its free pages."""
    with suppress(OSError):  # A stick formatted as FAT has no permissions.
        empty_file.chmod(0o600)
    with reading_as_stored(place) as db:
        try:
            db.execute("VACUUM INTO ?", (str(empty_file.absolute()),))
        except sqlite3.OperationalError as error:
            raise EdgeAdaptError(
                f"Cannot write the backup in {empty_file.parent}: {error}. "
                f"It needs up to {math.ceil(database.size_mb(database.store_file(place)))} MB."
            ) from None


def open_copy(place: Path, scratch_dir: Path) -> IO[bytes]:
    """A copy to send elsewhere. It has no name, so it goes when it is closed."""
    draft = scratch_dir / _DRAFTS.replace("*", str(threading.get_native_id()))
    try:
        draft.write_bytes(b"")
        copy_store(place, draft)
        return draft.open("rb")
    except OSError as error:
        raise EdgeAdaptError(f"Cannot write in {scratch_dir}: {error.strerror}.") from None
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(state_dir: Path) -> None:
    """A daemon that was killed while copying leaves one, which erasing would not reach."""
    with suppress(OSError):
        for draft in state_dir.glob(_DRAFTS):
            draft.unlink()


def verify(backup: Path) -> int:
    """Checks every page, and the checksum of every chunk. Returns the number of wearings."""
    if not backup.is_file():
        raise EdgeAdaptError(f"There is no file {backup}. Name a backup.")
    try:
        with closing(database.connect(backup, "mode=ro")) as db:
            if not database.stored_format(db, backup):
                raise database.Damaged("it is empty")
            if db.execute("PRAGMA integrity_check(1)").fetchall()[0][0] != "ok":
                raise database.Damaged("its pages do not fit together")
            for table in (*CHUNK_TABLES.values(), "examples"):
                for (data,) in db.execute(f"SELECT data FROM {table}"):
                    zlib.decompress(data)
            return database.scalar(db, "SELECT count(*) FROM wearings")
    except (sqlite3.DatabaseError, zlib.error) as error:
        raise EdgeAdaptError(
            f"{backup} is not a whole backup, or cannot be read: {error}. Copy or make it again."
        ) from None


def restore(backup: Path, state_dir: Path, *, replaces: bool) -> tuple[int, Path | None]:
    """Returns the number of wearings, and where the store that was there is now kept."""
    wearings, path, kept = verify(backup), state_dir / FILE_NAME, None
    with database.explaining_faults(path):
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = database.lock_folder(state_dir)
    try:
        if path.exists() and not replaces:
            raise EdgeAdaptError(
                f"{state_dir} already holds a store. Choose another folder, or add --replace, "
                "which keeps that store under another name."
            )
        with replacing(path) as draft:
            copy_store(backup, draft)
            verify(draft)
            if os.geteuid() == 0:  # The service must be able to open what root restores for it.
                shutil.chown(draft, state_dir.stat().st_uid, state_dir.stat().st_gid)
            # Even with no store there, since SQLite would apply a stray journal to the new one.
            kept = database.set_aside(path, REPLACED_FILES)
    finally:
        os.close(lock)
    return wearings, kept if kept.exists() else None


def store_identity(db: Database) -> str:
    """The same for a store and all its backups, and for no other store."""
    first = db.execute("SELECT boot_id, start_s FROM clocks ORDER BY start_s LIMIT 1").fetchone()
    return f"{zlib.crc32(repr(tuple(first or ())).encode()):08x}"


class DailyBackups:
    """One at each start, then one every 24 hours: the wall clock may be unset."""

    def __init__(self, state_dir: Path, folder: Path, kept: int) -> None:
        self.status = "The first backup is being made."
        self._state_dir, self._folder, self._kept = state_dir, folder, kept
        self._due_s = 0.0

    def start_if_due(self) -> None:
        if time.monotonic() >= self._due_s:
            self._due_s = math.inf
            threading.Thread(target=self._run, name="backup", daemon=True).start()

    def _run(self) -> None:
        wait_s = RETRY_S
        try:
            self.status = f"Backed up to {self._make()} at {time.strftime('%H:%M')}."
            wait_s = EVERY_S
        except (EdgeAdaptError, OSError) as error:
            if (failure := f"The backup failed. {error}") != self.status:
                logger.warning(failure)
            self.status = failure
        finally:
            self._due_s = time.monotonic() + wait_s

    def _make(self) -> Path:
        # Never made here: with the stick unplugged, that would fill the SD card instead.
        if not self._folder.is_dir():
            raise EdgeAdaptError(f"There is no folder {self._folder}. Plug its disk in.")
        # Named for the store, so that a new, empty one never pushes out a lost one's backups.
        with reading_as_stored(self._state_dir) as db:
            prefix = f"edgeadapt-{store_identity(db)}-"
        for abandoned in self._folder.glob(f".{prefix}*"):
            abandoned.unlink()
        path = self._folder / f"{prefix}{time.strftime('%Y-%m-%d')}.db"
        with replacing(path) as draft:
            copy_store(self._state_dir, draft)
            verify(draft)
        others = sorted(set(self._folder.glob(f"{prefix}*.db")) - {path}, reverse=True)
        for old in others[self._kept - 1 :]:
            old.unlink()
        return path
