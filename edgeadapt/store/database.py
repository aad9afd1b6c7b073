"""The SQLite file: locking its folder, opening it, and setting it aside when it is damaged."""

import fcntl
import itertools
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA

Database = sqlite3.Connection

FILE_NAME = "edgeadapt.db"
DAMAGED_FILES = "damaged-*.db"
BUSY_TIMEOUT_S = 10.0
# Each commit rewrites a dozen nearly unchanged pages, so small ones spare an SD card.
_PAGE_BYTES = 1024
_WAL_BYTES = 4_000_000
_CACHE_KIB = 256  # Linux caches the file too, and that memory can be given back.
_SUFFIXES = ("-wal", "-shm", "")


class Damaged(sqlite3.DatabaseError):
    """SQLite can read the file, but it is not a whole store."""


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged | zlib.error) or code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def lock_folder(state_dir: Path) -> int:
    """Return a descriptor to close. Locking the folder itself needs no write to the disk."""
    descriptor = os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise EdgeAdaptError(
            f"Another edgeadapt is using the state folder {state_dir}. "
            "Stop it first, or choose another folder with --state-dir."
        ) from None
    return descriptor


def connect(path: Path, options: str) -> Database:
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        uri=True,
        timeout=BUSY_TIMEOUT_S,
        isolation_level=None,
        check_same_thread=False,
    )
    db.row_factory = sqlite3.Row
    return db


def holds_store(db: Database, path: Path) -> bool:
    """False for an empty database. Refuses a newer format, before anything is written to it."""
    if not scalar(db, "SELECT count(*) FROM sqlite_master"):
        return False
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise Damaged("it was not written by edgeadapt")
    if (version := scalar(db, "PRAGMA user_version")) > FORMAT_VERSION:
        raise EdgeAdaptError(
            f"{path} has store format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade edgeadapt, or choose another folder with --state-dir."
        )
    return True


def prepare_for_writing(db: Database, path: Path) -> None:
    is_new = not holds_store(db, path)
    db.executescript(
        f"""PRAGMA page_size = {_PAGE_BYTES};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA cache_size = -{_CACHE_KIB};
        PRAGMA secure_delete = ON;
        PRAGMA wal_autocheckpoint = {_WAL_BYTES // _PAGE_BYTES};
        PRAGMA journal_size_limit = {2 * _WAL_BYTES};"""
    )
    if is_new:
        db.executescript(
            f"""BEGIN; {SCHEMA}
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {FORMAT_VERSION};
            COMMIT;"""
        )


def set_aside(path: Path) -> Path:
    """Move a damaged database and its journal to a name that is not taken."""
    names = (path.with_name(DAMAGED_FILES.replace("*", str(n))) for n in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in _SUFFIXES:
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    return aside


def size_mb(path: Path) -> float:
    total = 0
    for suffix in _SUFFIXES:
        try:
            total += Path(f"{path}{suffix}").stat().st_size
        except OSError:
            continue
    return total / BYTES_PER_MB


@contextmanager
def transaction(db: Database) -> Iterator[Database]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield db


@contextmanager
def reading(state_dir: Path) -> Iterator[Database]:
    """A read-only connection, which may sit beside a running daemon's."""
    path = state_dir / FILE_NAME
    with explaining_faults(path), closing(_connect_to_read(path)) as db:
        if not holds_store(db, path):
            raise EdgeAdaptError(f"Nothing has been recorded in {state_dir} yet.")
        yield db


@contextmanager
def editing(state_dir: Path) -> Iterator[Database]:
    """A connection for changing a store that no daemon is using."""
    path = state_dir / FILE_NAME
    with explaining_faults(path):
        path.stat()
        lock = lock_folder(state_dir)
        try:
            with connected_to_write(path) as db:
                yield db
        finally:
            os.close(lock)


@contextmanager
def connected_to_write(path: Path) -> Iterator[Database]:
    with closing(connect(path, "mode=rw")) as db:
        prepare_for_writing(db, path)
        yield db


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise EdgeAdaptError(f"{error.object!r} is not valid text. Type it in UTF-8.") from None
    except (sqlite3.DatabaseError, zlib.error, OSError) as error:
        if isinstance(error, OSError) and error.filename not in (str(path), str(path.parent)):
            raise
        if is_damage(error):
            remedy = "It is damaged: stop the daemon and move the file away, to start a new one."
        elif isinstance(error, FileNotFoundError | NotADirectoryError):
            remedy = "Check that this is the daemon's state folder."
        else:
            remedy = "Check that its disk is not full or read-only, and that it belongs to you."
        raise EdgeAdaptError(f"Cannot use {path}: {describe(error)}. {remedy}") from None


def describe(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)


def scalar(db: Database, query: str, *parameters: object) -> int:
    """The first value that a query gives, or 0 if it gives none."""
    rows = db.execute(query, parameters).fetchall()
    return (rows and rows[0][0]) or 0


def _connect_to_read(path: Path) -> Database:
    path.stat()
    db = connect(path, "mode=ro")
    try:
        db.execute("PRAGMA schema_version").fetchall()
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    except sqlite3.DatabaseError as error:
        db.close()
        journal = Path(f"{path}-wal")
        if is_damage(error) or (journal.exists() and journal.stat().st_size):
            raise
        # Even a reader makes a -shm file, which a full or read-only disk refuses. With nothing
        # in the journal, the main file is the whole store.
        return connect(path, "immutable=1")
    return db
