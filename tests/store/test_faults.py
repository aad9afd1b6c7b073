import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.store.database import FILE_NAME
from edgeadapt.tracking.estimator import Example
from tests.store.reading import seqs, wearings
from tests.support.recording import PAD, Feed, bends, open_recorder


@contextmanager
def full_disk(after_bytes=0):
    """The kernel refuses every write to a file, as it does on a full or read-only disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (after_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_is_reported_once_and_recording_resumes(pad, recorder, caplog):
    pad.send(bends(2))
    recorder.flush()
    with full_disk():
        pad.open("ana", kind="activity", taught=[Example("walk", np.ones((9, 2)), PAD)])
        pad.event("marker", note="kept")
        for _ in range(3):
            pad.send(bends(2))
            recorder.flush()
        status = recorder.status
        examples = recorder.examples("pad", "ana")
        calibration = recorder.calibration(pad.calibration_ids["activity"])
        with pytest.raises(EdgeAdaptError, match="cannot be changed now"), recorder.editing():
            pass
    assert (status.recording, status.raw_recording, status.unrecorded_samples) == (
        False,
        False,
        300,
    )
    assert "Recording has stopped" in status.detail
    assert (examples[0].label, calibration.outcome) == ("walk", "accepted")
    assert len(caplog.records) == 1

    pad.send(bends(2))
    assert seqs(recorder) == [*range(100), *range(400, 500)]
    (wearing,) = wearings(recorder)
    assert (wearing.wearer, wearing.missing_share) == ("ana", pytest.approx(0.75, abs=0.01))
    assert (recorder.status.recording, recorder.status.detail) == (True, "")


def test_examples_taught_while_the_disk_is_full_replace_the_stored_ones(pad, recorder):
    pad.open("ana", kind="activity", taught=[Example("old", np.ones((9, 2)), PAD)])
    recorder.flush()
    with full_disk():
        pad.calibrate(kind="activity", taught=[Example("new", np.ones((9, 2)), PAD)])
        examples = recorder.examples("pad", "ana")
    assert [each.label for each in examples] == ["new"]


def test_examples_undone_while_the_disk_is_full_give_way_to_the_earlier_ones(pad, recorder):
    pad.open("ana", kind="activity", taught=[Example("good", np.ones((9, 2)), PAD)])
    botched = pad.calibrate(kind="activity", taught=[Example("botched", np.ones((9, 2)), PAD)])
    recorder.flush()
    with full_disk():
        pad.undo(botched)
        examples = recorder.examples("pad", "ana")
    assert [each.label for each in examples] == ["good"]


@pytest.mark.parametrize("has_store", [False, True])
def test_a_disk_that_is_full_at_the_start(start, clock, has_store):
    if has_store:
        earlier = Feed(start(), clock)
        earlier.open()
        earlier.send(bends(2))
        earlier.close()
        earlier.recorder.close()
    with full_disk():
        recorder = start()
        pad = Feed(recorder, clock)
        was_recording = recorder.status.recording
        wearing_id = pad.open()
    assert (was_recording, pad.seq, wearing_id) == (False, 100 * has_store, 1 + has_store)
    pad.send(bends(2))
    assert seqs(recorder) == list(range(100 + 100 * has_store))


def test_a_folder_that_cannot_be_made_yet(tmp_path, clock):
    obstacle = tmp_path / "mount"
    obstacle.touch()
    with closing(open_recorder(obstacle / "state", clock)) as recorder:
        pad = Feed(recorder, clock)
        assert not recorder.status.recording
        obstacle.unlink()
        pad.send(bends(1))
        assert len(seqs(recorder)) == 50


def test_numbers_are_not_reused_after_a_start_that_could_not_read(pad, recorder, clock, tmp_path):
    first = pad.open()
    pad.send(bends(1))
    recorder.flush()
    crashed = shutil.copytree(tmp_path, tmp_path / "crashed", ignore=lambda *_: ["crashed"])
    (crashed / f"{FILE_NAME}-shm").unlink()
    with full_disk():
        again = open_recorder(crashed, clock)
        pad = Feed(again, clock)
    with closing(again):
        assert pad.open() > first
        pad.send(bends(1))
        assert len(set(seqs(again))) == 100
        assert [each.open for each in wearings(again)] == [False, True]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def make_foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE recipes (name)")


DAMAGE = {
    "header": lambda path: overwrite(path, 0, b"not a database at all"),
    "pages": lambda path: overwrite(path, path.stat().st_size // 2, b"\xff" * 20_000),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:30_000]),
    "foreign": make_foreign,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_set_aside_untouched(pad, recorder, start, clock, tmp_path, damage):
    pad.open()
    pad.send(bends(600))
    recorder.close()
    DAMAGE[damage](tmp_path / FILE_NAME)
    damaged = (tmp_path / FILE_NAME).read_bytes()
    (tmp_path / "damaged-1.db").write_text("from an earlier time")

    again = start()
    Feed(again, clock).send(bends(1))
    assert seqs(again) == list(range(50))
    assert "damaged-2.db" in again.status.detail
    assert (tmp_path / "damaged-2.db").read_bytes() == damaged
    assert (tmp_path / "damaged-1.db").read_text() == "from an earlier time"


def test_a_store_that_is_deleted_mid_wearing_is_started_again(pad, recorder, tmp_path):
    wearing_id = pad.open()
    pad.send(bends(4))
    recorder.flush()
    shutil.rmtree(tmp_path)
    pad.send(bends(4))
    assert seqs(recorder, wearing=wearing_id) == list(range(200, 400))
    assert wearings(recorder)[0].scale_source == "inferred"


def test_a_faulty_statement_is_called_a_bug_and_costs_no_samples(pad, recorder, caplog):
    pad.send(bends(1))
    pad.event("marker", note=None)
    pad.send(bends(1))
    assert seqs(recorder) == list(range(100))
    status, (logged,) = recorder.status, caplog.records
    assert (status.recording, status.unrecorded_samples) == (True, 0)
    assert "NOT NULL constraint failed: markers.note. This is a bug" in status.detail
    assert isinstance(logged.exc_info[1], sqlite3.IntegrityError)
    with pytest.raises(EdgeAdaptError, match=r"no such column.*is a bug"), recorder.editing() as db:
        db.execute("SELECT misspelt FROM wearings")
