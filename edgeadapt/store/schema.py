"""The tables. Every column that ends in `_s` and names a moment is on the store's timeline."""

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"EdgA")

CHUNK_TABLES = {"samples": "samples", "angle": "angles", "activity": "activities"}

_CHUNKS = """
CREATE TABLE {table} (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL,
    wearing_id INTEGER,
    calibration_id INTEGER,
    first_seq INTEGER NOT NULL,
    start_s REAL NOT NULL,
    period_s REAL NOT NULL,
    gap_s REAL NOT NULL,
    rows INTEGER NOT NULL,
    dtype TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX {table}_by_time ON {table} (source_id, start_s);
"""

SCHEMA = """
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE clocks (
    start_s REAL PRIMARY KEY,
    boot_id TEXT NOT NULL,
    boot_s REAL NOT NULL,
    offset_s REAL NOT NULL,
    state TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    sensor TEXT NOT NULL,
    signal TEXT NOT NULL,
    simulated INTEGER NOT NULL,
    UNIQUE (sensor, signal, simulated)
);
CREATE TABLE wearings (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL,
    wearer TEXT,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    first_seq INTEGER NOT NULL,
    end_seq INTEGER NOT NULL,
    end_reason TEXT
);
CREATE TABLE calibrations (
    id INTEGER PRIMARY KEY,
    sensor TEXT NOT NULL,
    wearing_id INTEGER,
    kind TEXT NOT NULL,
    model TEXT NOT NULL,
    model_digest TEXT NOT NULL,
    automatic INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    undone INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    time_s REAL NOT NULL,
    first_seq INTEGER,
    last_seq INTEGER,
    cost TEXT NOT NULL,
    summary TEXT NOT NULL,
    classes TEXT NOT NULL,
    arrays BLOB
);
CREATE INDEX calibrations_by_wearing ON calibrations (wearing_id);
CREATE TABLE snapshots (calibration_id INTEGER PRIMARY KEY, snapshot TEXT NOT NULL);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY,
    calibration_id INTEGER NOT NULL,
    label TEXT NOT NULL,
    signal TEXT NOT NULL,
    rows INTEGER NOT NULL,
    dtype TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX examples_by_calibration ON examples (calibration_id);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    sensor TEXT,
    wearing_id INTEGER,
    kind TEXT NOT NULL,
    time_s REAL NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX events_by_wearing ON events (wearing_id, kind, time_s);
CREATE TABLE markers (
    id INTEGER PRIMARY KEY,
    sensor TEXT,
    wearing_id INTEGER,
    time_s REAL,
    stated_time REAL,
    note TEXT NOT NULL
);
CREATE TABLE rollups (
    id INTEGER PRIMARY KEY,
    wearing_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    minute INTEGER NOT NULL,
    calibration_id INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    seconds REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    total REAL NOT NULL,
    certainty_total REAL NOT NULL,
    histogram BLOB NOT NULL,
    UNIQUE (wearing_id, kind, minute, calibration_id)
);
""" + "".join(_CHUNKS.format(table=table) for table in CHUNK_TABLES.values())
