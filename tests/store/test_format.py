import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.database import FILE_NAME, editing, reading
from edgeadapt.store.schema import FORMAT_VERSION
from edgeadapt.study.listing import describe_wearing
from tests.store.reading import exported
from tests.support.recording import NOON, PAD, Feed, open_recorder


def run_sql(folder, script):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        db.executescript(script)


def definitions(folder):
    with reading(folder) as db:
        return sorted(
            "".join(str(row[0]).split()) for row in db.execute("SELECT sql FROM sqlite_master")
        )


@pytest.fixture
def frozen(tmp_path):
    run_sql(tmp_path, Path(__file__).with_name("format_1.sql").read_text())


def test_format_1_opens_whole_and_takes_more(frozen, start, clock, tmp_path):
    clock.advance(5)
    recorder = start()
    pad = Feed(recorder, clock)
    assert (pad.seq, pad.resumed.wearer, pad.resumed.snapshots) == (5, "ana", {1: {"drift": 2}})
    assert pad.resumed.calibrations[0].calibration.arrays["scale"].tolist() == [1.5, 2.5]
    (example,) = recorder.examples("pad", "ana")
    assert (example.label, example.rows.tolist(), example.signal.channels) == (
        "sit",
        [[0.1, 2], [3, 4]],
        PAD.channels,
    )
    assert recorder.next_id("calibration") == 3
    pad.send([7])

    assert [
        (r["s2"], r["flexion_deg"], r["activity"], r["wearing"]) for r in exported(recorder)
    ] == [
        ("11", "", "", ""),
        ("21", "", "", "1"),
        ("101", "10.000", "walk", "1"),
        ("506", "50.500", "walk", "1"),
        ("901", "90.000", "walk", "1"),
        ("71", "", "", "1"),
    ]
    with reading(tmp_path) as db:
        wearing = describe_wearing(db, 1)
    assert (wearing.start, wearing.repetitions) == (NOON + 0.02, 1)
    assert [each.note for each in wearing.markers] == ["stated", "now"]
    assert [each["peak_deg"] for each in wearing.repetition_list] == [90]


def test_an_upgraded_store_has_the_tables_of_a_new_one(frozen, tmp_path, clock):
    open_recorder(tmp_path / "new", clock).close()
    open_recorder(tmp_path, clock).close()
    assert definitions(tmp_path / "new") == definitions(tmp_path)


def test_a_newer_format_is_refused_and_left_alone(frozen, start, tmp_path):
    run_sql(tmp_path, f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    before = (tmp_path / FILE_NAME).read_bytes()
    for use in (start, reading(tmp_path).__enter__, editing(tmp_path).__enter__):
        with pytest.raises(EdgeAdaptError, match=r"store format 3.*Upgrade edgeadapt"):
            use()
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [(FILE_NAME, before)]
