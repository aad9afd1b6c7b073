"""The SQLite file: locking its folder, opening and upgrading it, and telling its faults apart."""

import fcntl
import itertools
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store.schema import APPLICATION_ID, BULK_TABLES, FORMAT_VERSION, STEPS

Database = sqlite3.Connection

FILE_NAME = "edgeadapt.db"
DAMAGED_FILES = "damaged-*.db"
REPLACED_FILES = "replaced-*.db"
BUSY_TIMEOUT_S = 10.0
# Each commit rewrites a dozen nearly unchanged pages, so small ones spare an SD card.
_PAGE_BYTES = 1024
_WAL_BYTES = 4_000_000
_CACHE_KIB = 256  # Linux caches the file too, and that memory can be given back.
_SUFFIXES = ("-wal", "-shm", "")
_BUG_CODES = (
    *(sqlite3.SQLITE_ERROR, sqlite3.SQLITE_INTERNAL, sqlite3.SQLITE_CONSTRAINT),
    *(sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_MISUSE, sqlite3.SQLITE_RANGE, sqlite3.SQLITE_TOOBIG),
)
BUG = "This is a bug in edgeadapt, not a fault of the disk: please report it."


class Damaged(sqlite3.DatabaseError):
    """SQLite can read the file, but it is not a whole store."""


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged | zlib.error) or code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def is_bug(error: Exception) -> bool:
    """Whether the statement was at fault. Python's own objections to one carry no code."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_MISUSE) & 0xFF
    return isinstance(error, sqlite3.Error) and code in _BUG_CODES and not is_damage(error)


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


def _address(path: Path, options: str) -> str:
    return f"{path.absolute().as_uri()}?{options}"


def connect(path: Path | None, options: str = "mode=rw") -> Database:
    """With no path, to a private database that vanishes when it is closed."""
    db = sqlite3.connect(
        _address(path, options) if path else "",
        uri=True,
        timeout=BUSY_TIMEOUT_S,
        isolation_level=None,
        check_same_thread=False,
    )
    db.row_factory = sqlite3.Row
    return db


def stored_format(db: Database, path: Path) -> int:
    """0 for an empty database. Refuses a newer format, before anything is written to it."""
    if not scalar(db, "SELECT count(*) FROM sqlite_master"):
        return 0
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise Damaged("it was not written by edgeadapt")
    if (version := scalar(db, "PRAGMA user_version")) > FORMAT_VERSION:
        raise EdgeAdaptError(
            f"{path} has store format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade edgeadapt, or choose another folder with --state-dir."
        )
    return version


def migrate(db: Database, version: int) -> None:
    """In one transaction, so that a kill or a full disk leaves the old format whole."""
    with db:
        db.executescript(
            f"""BEGIN; {"".join(STEPS[version:])}
            PRAGMA application_id = {APPLICATION_ID};
            PRAGMA user_version = {FORMAT_VERSION};"""
        )


def prepare_for_writing(db: Database, path: Path) -> None:
    version = stored_format(db, path)
    db.executescript(
        f"""PRAGMA page_size = {_PAGE_BYTES};
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA cache_size = -{_CACHE_KIB};
        PRAGMA secure_delete = ON;
        PRAGMA wal_autocheckpoint = {_WAL_BYTES // _PAGE_BYTES};
        PRAGMA journal_size_limit = {2 * _WAL_BYTES};"""
    )
    if version < FORMAT_VERSION:
        migrate(db, version)


def set_aside(path: Path, pattern: str) -> Path:
    """Move a database and its journal to a name that is not taken."""
    names = (path.with_name(pattern.replace("*", str(n))) for n in itertools.count(1))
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


def store_file(place: Path) -> Path:
    """Users name a state folder or a backup."""
    return place if os.path.isfile(place) else place / FILE_NAME  # noqa: PTH113


@contextmanager
def reading_as_stored(place: Path) -> Iterator[Database]:
    """A read-only connection to a store of any format. It may sit beside a running daemon's."""
    path = store_file(place)
    with explaining_faults(path), closing(_connect_to_read(path)) as db:
        if not stored_format(db, path):
            raise EdgeAdaptError(f"Nothing has been recorded in {place} yet.")
        yield db


@contextmanager
def reading(place: Path) -> Iterator[Database]:
    """Read-only too, but an older store appears in the current format."""
    with reading_as_stored(place) as db:
        version = scalar(db, "PRAGMA user_version")
        if version == FORMAT_VERSION:
            yield db
        else:
            with closing(_upgraded_view(store_file(place), version)) as view:
                yield view


@contextmanager
def editing(state_dir: Path) -> Iterator[Database]:
    """A connection for changing a store that no daemon is using."""
    path = state_dir / FILE_NAME
    with explaining_faults(path):
        if state_dir.is_file():
            raise EdgeAdaptError(f"{state_dir} is a backup, which is never changed. Restore it.")
        path.stat()
        lock = lock_folder(state_dir)
        try:
            with connected_to_write(path) as db:
                yield db
        finally:
            os.close(lock)


@contextmanager
def connected_to_write(path: Path) -> Iterator[Database]:
    with closing(connect(path)) as db:
        prepare_for_writing(db, path)
        yield db


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise EdgeAdaptError(f"{error.object!r} is not valid text. Type it in UTF-8.") from None
    except (sqlite3.Error, zlib.error, OSError) as error:
        if isinstance(error, OSError) and error.filename not in (str(path), str(path.parent)):
            raise
        if is_bug(error):
            logging.getLogger(__name__).exception("An SQL statement failed")
            remedy = BUG
        elif is_damage(error):
            remedy = "It is damaged: stop the daemon and move the file away, to start a new one."
        elif isinstance(error, FileNotFoundError | NotADirectoryError):
            remedy = "Check that this is the daemon's state folder. For a backup, name its file."
        else:
            remedy = "Check that its disk is not full or read-only, and that it belongs to you."
        raise EdgeAdaptError(f"Cannot use {path}: {describe(error)}. {remedy}") from None


def describe(error: Exception) -> str:
    return (isinstance(error, OSError) and error.strerror) or str(error)


def scalar(db: Database, query: str, *parameters: object) -> int:
    """The first value that a query gives, or 0 if it gives none."""
    rows = db.execute(query, parameters).fetchall()
    return (rows and rows[0][0]) or 0


def _options_to_read(path: Path) -> str:
    path.stat()
    try:
        with closing(connect(path, "mode=ro")) as db:
            db.execute("PRAGMA schema_version").fetchall()
    except sqlite3.DatabaseError as error:
        journal = Path(f"{path}-wal")
        if is_damage(error) or (journal.exists() and journal.stat().st_size):
            raise
        # Even a reader makes a -shm file, which a full or read-only disk refuses. With nothing
        # in the journal, the main file is the whole store.
        return "immutable=1"
    return "mode=ro"


def _connect_to_read(path: Path) -> Database:
    db = connect(path, _options_to_read(path))
    db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    return db


def _upgraded_view(path: Path, version: int) -> Database:
    """Migrates a private copy of the small tables. SQLite finds the rest in the attached store."""
    db = connect(None)
    db.execute("ATTACH ? AS stored", (_address(path, _options_to_read(path)),))
    definitions = """SELECT type, tbl_name, sql FROM stored.sqlite_master
        WHERE sql NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY type DESC"""
    with db:
        db.execute("BEGIN")
        for kind, table, definition in db.execute(definitions).fetchall():
            if table not in BULK_TABLES:
                db.execute(definition)
                if kind == "table":
                    db.execute(f"INSERT INTO main.{table} SELECT * FROM stored.{table}")
    migrate(db, version)
    return db
