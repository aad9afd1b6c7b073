"""A store that 0.1.0 wrote opens whole: read as it is, upgraded, and through a backup."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict
from hashlib import sha256

import pytest

from edgeadapt.store.database import FILE_NAME, reading, reading_as_stored, scalar
from edgeadapt.store.schema import FORMAT_VERSION
from edgeadapt.study.listing import describe_wearing
from edgeadapt.study.local import LocalData
from tests.released.conftest import FROZEN
from tests.store.reading import table, text_of
from tests.store.test_faults import full_disk
from tests.study.home import command
from tests.support.recording import Clock, Feed, bends, open_recorder

SERVED = json.loads((FROZEN / "served.json").read_text())
UNCHANGED = (
    *("id", "sensor", "wearer", "start", "end", "wear_s", "clock", "missing_share"),
    *("repetitions", "repetition_list", "band_s", "activity_s", "scale_source"),
)
KILLED_PART_WAY = """
import os, signal, sys
from pathlib import Path
from edgeadapt.store import database

path = Path(sys.argv[1])
db = database.connect(path)

def trace(sql):
    # The cache is tiny, so most of the work is in the journal by now.
    if "CREATE TABLE plans" in sql:
        os.kill(os.getpid(), signal.SIGKILL)

db.set_trace_callback(trace)
database._CACHE_KIB = 1
database.prepare_for_writing(db, path)
"""


def format_of(place):
    with reading_as_stored(place) as db:
        return scalar(db, "PRAGMA user_version")


def assert_whole(place):
    data = LocalData(place)
    with reading(place) as db:
        for then in SERVED["wearings"]:
            now = asdict(describe_wearing(db, then["id"]))
            assert {key: now[key] for key in UNCHANGED} == {key: then[key] for key in UNCHANGED}
            assert [m["note"] for m in now["markers"]] == [m["note"] for m in then["markers"]]
            for old, new in zip(then["calibrations"], now["calibrations"], strict=True):
                assert old.items() <= new.items()
            assert now["flexion_range_deg"] == pytest.approx(then["flexion_range_deg"], abs=12)
    notes = [(each["time"], each["note"]) for each in data.markers(100)]
    assert notes == [(each["time"], each["note"]) for each in SERVED["markers"]]
    for sensor, digest in SERVED["export_sha256"].items():
        text = text_of(data.export(sensor=sensor))
        as_released = text.replace(",reference_deg\n", "\n").replace(",\n", "\n")
        assert sha256(as_released.encode()).hexdigest() == digest


def test_reading_and_backing_up_leave_it_as_it_is(state_dir, tmp_path):
    before = (state_dir / FILE_NAME).read_bytes()
    assert_whole(state_dir)
    command("backup", "--state-dir", state_dir, "--out", tmp_path / "old.db")
    assert (state_dir / FILE_NAME).read_bytes() == before

    pooled = ("--state-dir", state_dir, "--state-dir", tmp_path / "old.db", "--out", "-")
    *rows, warning = command("report", *pooled, "--wearer", "ana").splitlines(keepends=True)
    assert len(table("".join(rows))) == 4
    assert "copy of the same store" in warning
    command("restore", tmp_path / "old.db", "--state-dir", tmp_path / "restored")
    assert format_of(tmp_path / "old.db") == format_of(tmp_path / "restored") == 1
    assert_whole(tmp_path / "restored")


def test_a_daemon_upgrades_it_and_goes_on(state_dir):
    with closing(open_recorder(state_dir, clock := Clock())) as recorder:
        assert recorder.teachers("activity-imu", "activity", "left") == {"ana": ("walk", "sit")}
        assert recorder.examples("activity-paper", None)
        assert Feed(recorder, clock).open() == 6
    assert format_of(state_dir) == FORMAT_VERSION
    assert_whole(state_dir)
    with reading(state_dir) as db:
        counted = scalar(db, "SELECT sum(value) FROM counters WHERE name LIKE 'raw_bytes:%'")
        assert counted == pytest.approx(scalar(db, "SELECT sum(length(data)) FROM samples"), abs=4)


def test_names_that_were_stored_unnormalised_are_found_and_kept_apart(state_dir):
    data, composed, decomposed = LocalData(state_dir), "Zo\u00eb", "Zoe\u0308"
    assert [each["id"] for each in data.wearings(9, wearer=composed)] == [5]
    with closing(sqlite3.connect(state_dir / FILE_NAME)) as db, db:
        db.execute("UPDATE wearings SET wearer = ? WHERE id = 2", (composed,))
    command("wearers", "erase", decomposed, "--yes", "--state-dir", state_dir)
    assert {each["id"]: each["wearer"] for each in data.wearings(9)} == {
        1: "ana",
        2: composed,
        3: "ana",
        4: None,
    }


def test_an_upgrade_that_is_killed_leaves_the_old_store_whole(state_dir):
    killed = subprocess.run([sys.executable, "-c", KILLED_PART_WAY, state_dir / FILE_NAME])
    assert killed.returncode == -signal.SIGKILL
    assert (state_dir / f"{FILE_NAME}-wal").stat().st_size
    assert format_of(state_dir) == 1
    open_recorder(state_dir, Clock()).close()
    assert format_of(state_dir) == FORMAT_VERSION
    assert_whole(state_dir)


def test_an_upgrade_that_fills_the_disk_is_made_once_there_is_room(state_dir):
    with full_disk(after_bytes=33_000):
        recorder = open_recorder(state_dir, clock := Clock())
        pad, status = Feed(recorder, clock), recorder.status
    with closing(recorder):
        assert (status.recording, "its disk has room" in status.detail) == (False, True)
        assert format_of(state_dir) == 1
        pad.send(bends(1))
        recorder.flush()
        assert (recorder.status.recording, format_of(state_dir)) == (True, FORMAT_VERSION)
    assert_whole(state_dir)
