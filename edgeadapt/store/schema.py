"""The tables, as the numbered steps that build them. A released step is never edited.

A new store goes through every step, so it is the same as one that was upgraded. Every column
that ends in `_s` and names a moment is on the store's timeline.
"""

APPLICATION_ID = int.from_bytes(b"EdgA")

CHUNK_TABLES = {"samples": "samples", "angle": "angles", "activity": "activities"}
BULK_TABLES = (*CHUNK_TABLES.values(), "rollups")
"""Gigabytes, which later steps may read but not change: an old store's are read in place."""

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

_FORMAT_1 = """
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

# A row belongs to its wearing's wearer. Only a row with no wearing has a `wearer` of its own, and
# `claims` holds the same for ranges of samples.
_OWNERS = """
ALTER TABLE calibrations ADD COLUMN wearer TEXT;
ALTER TABLE events ADD COLUMN wearer TEXT;
ALTER TABLE markers ADD COLUMN wearer TEXT;
CREATE INDEX events_by_wearer ON events (wearer) WHERE wearer IS NOT NULL;
CREATE TABLE claims (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL,
    wearer TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    first_seq INTEGER NOT NULL,
    end_seq INTEGER NOT NULL
);
CREATE INDEX claims_by_seq ON claims (source_id, end_seq);
"""

# Format 1 matched markers to wearings by calendar time, whenever they were read. Each now goes
# to the wearings that it fell in, unless two wearers' wearings of one sensor share that time.
# One that was made in a wearing stays there, unless the next wearer was already calibrating.
_MARKERS_TO_WEARINGS = """
CREATE TEMP TABLE spans AS
    SELECT wearings.id, sensor, wearer, start_s, end_s, end_reason, coalesce(
        (SELECT offset_s FROM clocks WHERE clocks.start_s <= wearings.end_s
            ORDER BY clocks.start_s DESC LIMIT 1),
        (SELECT offset_s FROM clocks ORDER BY clocks.start_s LIMIT 1)) AS offset_s
    FROM wearings JOIN sources ON sources.id = source_id;
CREATE TEMP TABLE placed AS
    SELECT markers.id AS marker_id, spans.id AS wearing_id, spans.sensor, spans.wearer,
        coalesce(time_s, stated_time - offset_s) AS at_s
    FROM markers JOIN spans ON coalesce(markers.sensor, spans.sensor) = spans.sensor
    WHERE at_s BETWEEN start_s AND end_s AND (wearing_id IS NULL OR spans.wearer NOT NULL
        AND wearing_id IN (SELECT id FROM spans WHERE end_reason = 'wearer_changed'));
DELETE FROM placed WHERE (marker_id, sensor) IN (SELECT marker_id, sensor FROM placed
    GROUP BY marker_id, sensor HAVING count(DISTINCT quote(wearer)) > 1);
INSERT INTO markers (sensor, wearing_id, time_s, stated_time, note)
    SELECT placed.sensor, placed.wearing_id, at_s, stated_time, note
    FROM placed JOIN markers ON markers.id = marker_id WHERE placed.wearing_id >
        (SELECT min(wearing_id) FROM placed AS first WHERE first.marker_id = markers.id);
UPDATE markers SET (wearing_id, sensor, time_s) =
    (SELECT min(wearing_id), sensor, at_s FROM placed WHERE marker_id = markers.id)
    WHERE id IN (SELECT marker_id FROM placed);
DROP TABLE spans;
DROP TABLE placed;
"""

_EXAMPLES = """
ALTER TABLE calibrations ADD COLUMN version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE calibrations ADD COLUMN replaces_examples INTEGER NOT NULL DEFAULT 1;
ALTER TABLE calibrations ADD COLUMN examples_of TEXT;
ALTER TABLE calibrations ADD COLUMN given_deg TEXT;
ALTER TABLE examples ADD COLUMN truth BLOB;
"""

# Reports read a repetition's figures from the index alone. Its calibration is looked up among
# the estimates, which is slow on an SD card, only if its wearing has several.
_SUMMARIES = """
ALTER TABLE events ADD COLUMN calibration_id INTEGER;
ALTER TABLE events ADD COLUMN peak_deg REAL;
ALTER TABLE events ADD COLUMN start_deg REAL;
ALTER TABLE events ADD COLUMN duration_s REAL;
DROP INDEX events_by_wearing;
UPDATE events SET
    peak_deg = json_extract(details, '$.peak_deg'),
    start_deg = json_extract(details, '$.start_deg'),
    duration_s = json_extract(details, '$.duration_s'),
    calibration_id = coalesce(
        (SELECT iif(count(*) = 1, min(id), NULL) FROM calibrations
            WHERE wearing_id = events.wearing_id AND kind = 'angle' AND outcome = 'accepted'),
        (SELECT calibration_id FROM angles
            WHERE source_id = (SELECT source_id FROM wearings WHERE id = events.wearing_id)
                AND start_s <= events.time_s ORDER BY start_s DESC LIMIT 1))
    WHERE kind = 'repetition' AND json_valid(details);
CREATE INDEX events_by_wearing
    ON events (wearing_id, kind, calibration_id, time_s, peak_deg, start_deg, duration_s);
ALTER TABLE wearings ADD COLUMN has_hours INTEGER NOT NULL DEFAULT 0;
CREATE INDEX wearings_without_hours ON wearings (id) WHERE NOT has_hours;
CREATE TABLE hourly_rollups (
    wearing_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    minute INTEGER NOT NULL,
    calibration_id INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    seconds REAL NOT NULL,
    low REAL NOT NULL,
    certainty_total REAL NOT NULL,
    histogram BLOB NOT NULL,
    PRIMARY KEY (wearing_id, kind, minute, calibration_id)
);
"""

# Counting each sensor's bytes would read every sample, so the total is shared out by the number
# of its chunks and the size of its latest ones.
_RAW_BYTES_BY_SENSOR = """
WITH sizes AS (
    SELECT sensor, total((SELECT count(*) FROM samples WHERE source_id = sources.id) *
        (SELECT avg(length(data)) FROM (SELECT data FROM samples WHERE source_id = sources.id
            ORDER BY start_s DESC LIMIT 1000))) AS size
    FROM sources GROUP BY sensor)
INSERT INTO counters (name, value)
    SELECT 'raw_bytes:' || sensor, round(value * size / (SELECT total(size) FROM sizes))
    FROM sizes, counters WHERE name = 'raw_bytes' AND size > 0;
DELETE FROM counters WHERE name = 'raw_bytes';
"""

_STUDY = """
CREATE TABLE plans (
    id INTEGER PRIMARY KEY,
    wearer TEXT NOT NULL,
    since REAL NOT NULL,
    plan TEXT
);
CREATE TABLE checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    wearing_id INTEGER NOT NULL,
    calibration_id INTEGER NOT NULL,
    time_s REAL NOT NULL,
    seq INTEGER NOT NULL,
    flexion_deg REAL NOT NULL,
    estimated_deg REAL NOT NULL
);
CREATE INDEX checks_by_wearing ON checks (wearing_id);
CREATE TABLE pairings (sensor TEXT PRIMARY KEY, wearer TEXT NOT NULL, token_sha256 TEXT NOT NULL);
"""

STEPS = (
    _FORMAT_1,
    _OWNERS + _MARKERS_TO_WEARINGS + _EXAMPLES + _SUMMARIES + _RAW_BYTES_BY_SENSOR + _STUDY,
)
"""`STEPS[n]` takes a store from format n to n + 1."""
FORMAT_VERSION = len(STEPS)
