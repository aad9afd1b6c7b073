import io
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.errors import NotFound
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import FILE_NAME, reading
from edgeadapt.store.erasure import Eraser
from edgeadapt.store.ownership import REACH_S
from edgeadapt.store.selection import Selection
from edgeadapt.store.tables.markers import add_marker, find_markers
from edgeadapt.store.tables.pairings import set_pairing
from edgeadapt.study.listing import list_wearers
from edgeadapt.study.local import LocalData
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.records import TrackerSnapshot
from tests.store.reading import export_text, exported, seqs, table, wearings
from tests.support.recording import PAD, Feed, bends


def wear(pad, wearer):
    """Every text in it holds the wearer's name."""
    pad.send(bends(10))
    wearing_id = pad.open(wearer, claims_rows=130, secret=f"summary of {wearer}")
    examples = [Example(f"label of {wearer}", np.full((30, 2), 5.0), PAD)]
    taught_id = pad.calibrate("activity", classes=[f"class of {wearer}"], taught=examples)
    pad.recorder.record(TrackerSnapshot(pad.sensor, taught_id, {"of": wearer}))
    for _ in range(20):
        pad.send(bends(4))
        pad.event("channel", reason=f"event of {wearer}")
        pad.recorder.flush()
    pad.event("repetition", peak_deg=120.0)
    pad.event("marker", note=f"note on {wearer}")
    pad.close()
    pad.send(bends(7))
    return wearing_id


def erase(recorder, wearer):
    with recorder.editing() as db:
        return Eraser(db, recorder.state_dir, wearer).erase()


def notes(folder):
    with reading(folder) as db:
        return [each.note for each in find_markers(db, Timeline(db), Selection())]


def test_erasing_leaves_no_byte_of_the_wearer_and_all_of_the_others(pad, recorder, tmp_path):
    before = wear(pad, "ana")
    wear(pad, "WITHDRAWN")
    after = wear(pad, None)
    wear(pad, "WITHDRAWN")
    pad.event("marker", note="WITHDRAWN has left")
    kept = [export_text(recorder, wearing=each) for each in (before, after)]
    summaries = wearings(recorder)[::2]
    with reading(tmp_path) as db:
        blobs = [row[0] for row in db.execute("SELECT data FROM examples")]
    assert b"WITHDRAWN" in b"".join(path.read_bytes() for path in tmp_path.iterdir())

    erasure = erase(recorder, "WITHDRAWN")

    assert (erasure.wearings, erasure.warnings, len(blobs)) == (2, [], 4)
    assert b"WITHDRAWN" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [export_text(recorder, wearing=each) for each in (before, after)] == kept
    assert wearings(recorder) == [summaries[0], replace(summaries[1], likely_wearer="ana")]
    assert notes(tmp_path) == ["note on ana", "note on None"]
    unowned = [int(row["seq"]) for row in exported(recorder) if not row["wearing"]]
    assert unowned == list(range(370))


def test_erasing_the_only_wearer_empties_every_table_of_data(pad, recorder, clock, tmp_path):
    uncalibrated = Feed(recorder, clock, "imu")
    uncalibrated.wearer = "ana"
    uncalibrated.send(bends(5))
    pad.event("link", state="connected")
    wear(pad, "ana")
    with recorder.editing() as db:
        add_marker(db, "stated afterwards", clock.unix_s - 30)
    erase(recorder, "ana")
    with reading(tmp_path) as db:
        tables = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type='table'")]
        filled = {name for name in tables if db.execute(f"SELECT * FROM {name}").fetchall()}
        assert (
            db.execute("SELECT value FROM counters WHERE name = 'raw_bytes:pad'").fetchone()[0] == 0
        )
    assert filled == {"counters", "clocks", "sources"}
    assert pad.open() == 2


def test_recordings_far_from_their_wearings_are_kept(pad, recorder, clock, tmp_path):
    pad.send(bends(2))
    pad.event("marker", note="bench test")
    clock.advance(REACH_S + 60)
    wear(pad, "ana")
    erase(recorder, "ana")
    assert (seqs(recorder), notes(tmp_path)) == (list(range(100)), ["bench test"])
    with pytest.raises(NotFound, match="no wearer 'ana'"):
        erase(recorder, "ana")


def test_erasing_says_where_traces_may_be_left(pad, recorder, tmp_path, monkeypatch):
    monkeypatch.setattr("edgeadapt.store.database.BUSY_TIMEOUT_S", 0.05)
    wear(pad, "ana")
    (tmp_path / "damaged-1.db").touch()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as browser:
        browser.execute("BEGIN")
        browser.execute("SELECT * FROM wearings").fetchall()
        journal, damaged = erase(recorder, "ana").warnings
    assert "Another program is reading" in journal
    assert "damaged-1.db" in damaged


def test_a_wearers_archive_holds_theirs_and_nobody_elses(pad, recorder, tmp_path):
    wearing_id = wear(pad, "../ana")
    wear(pad, "OTHER")
    recorder.flush()
    with reading(tmp_path) as db:
        listed = [(each.wearer, each.wearings) for each in list_wearers(db)]
    assert listed == [("../ana", 1), ("OTHER", 1)]

    with zipfile.ZipFile(
        io.BytesIO(b"".join(LocalData(tmp_path).archive("../ana", None).pieces))
    ) as archive:
        texts = {name: archive.read(name).decode() for name in archive.namelist()}
        examples = archive.extract("wearing-1/examples-2.csv", tmp_path / "unzipped")
    assert not any("OTHER" in text for text in texts.values())
    assert texts["wearing-1/samples.csv"] == export_text(recorder, wearing=wearing_id)
    assert table(texts["wearing-1/repetitions.csv"])[0]["peak_deg"] == "120.0"
    assert table(texts["markers.csv"])[0]["note"] == "note on ../ana"
    taught = read_table(tmp_path / examples, PAD.channels, ["label"])
    assert (taught.values.shape, taught.texts["label"][0]) == ((30, 2), "label of ../ana")


def test_erasing_reaches_what_an_unnamed_wearing_made_of_their_examples(pad, recorder, tmp_path):
    wear(pad, "WITHDRAWN")
    pad.open(kind="activity", classes=["class of WITHDRAWN"], examples_of="WITHDRAWN")
    pad.event("activity", activity="class of WITHDRAWN")
    pad.send(bends(4))
    with recorder.editing() as db:
        set_pairing(db, "pad", "WITHDRAWN", "0123")
    erase(recorder, "WITHDRAWN")
    assert b"WITHDRAWN" not in b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert wearings(recorder)[0].activity_s == {"unknown": 4}
