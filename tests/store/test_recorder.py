import shutil
import stat
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.messages import BYTES_PER_MB
from edgeadapt.store import recorder as recorder_module
from edgeadapt.store.database import reading
from edgeadapt.store.ownership import assign_wearer
from edgeadapt.store.recorder import Recorder
from edgeadapt.store.settings import StoreSettings
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.records import TrackerSnapshot, WearingClosed, WearingOpened
from edgeadapt.tracking.samples import Signal
from tests.store.reading import exported, history, seqs, wearings
from tests.support.daemon import wait_for
from tests.support.recording import PAD, Feed, bends, open_recorder


def taught(label):
    return [Example(label, np.full((20, 2), 0.1), PAD)]


def labels(recorder, wearer, sensor="pad"):
    return [each.label for each in recorder.examples(sensor, wearer)]


def test_closing_loses_nothing_and_numbering_carries_on(pad, recorder, start, clock):
    assert pad.seq == 0
    pad.open()
    pad.send(bends(2), block_rows=3)
    recorder.close()

    again = start()
    assert Feed(again, clock).seq == 100
    assert seqs(again) == list(range(100))
    assert (again.next_id("wearing"), again.next_id("calibration")) == (2, 2)


def test_the_thread_commits_unasked(start, clock, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "COMMIT_INTERVAL_S", 0.02)
    recorder = start()
    Feed(recorder, clock).send(bends(1))
    with reading(tmp_path) as db:
        assert wait_for(lambda: db.execute("SELECT sum(rows) FROM samples").fetchone()[0]) == 50
    assert recorder.alive


def test_a_short_restart_carries_the_wearing_on(pad, recorder, start, clock):
    wearing_id = pad.open("ana")
    first = pad.calibration_ids["angle"]
    pad.undo(pad.calibrate())
    pad.send(bends(10))
    pad.event("repetition", peak_deg=np.float32(90))
    for drift in (1, 2):
        recorder.record(TrackerSnapshot("pad", first, {"drift": drift}))
    recorder.close()
    clock.advance(100)

    resumed = Feed(start(), clock).resumed
    assert (resumed.wearing_id, resumed.wearer, resumed.repetitions) == (wearing_id, "ana", 1)
    assert (resumed.started_s, resumed.last_sample_s) == pytest.approx((100, 109.98))
    assert resumed.snapshots == {first: {"drift": 2}}
    (stored,) = resumed.calibrations
    assert stored.calibration_id == first
    assert stored.calibration.arrays["scale"].tolist() == [1.5, 2.5]
    assert stored.calibration.arrays["shift"].shape == ()


@pytest.mark.parametrize("cause", ["silence", "boot", "signal", "simulated", "origin"])
def test_a_wearing_that_cannot_go_on_is_closed(pad, recorder, start, clock, cause):
    pad.open()
    pad.send(bends(10))
    recorder.close()
    clock.advance(121 if cause == "silence" else 1)
    if cause == "boot":
        clock.reboot(clock.unix_s)
    signal = Signal(PAD.channels, 100.0) if cause == "signal" else PAD

    again = start()
    origin = "other.csv" if cause == "origin" else ""
    assert Feed(again, clock, "pad", signal, cause == "simulated", origin).resumed is None
    assert wearings(again)[0].end_reason == ("silence" if cause == "silence" else "restart")


def test_a_new_wearing_takes_its_calibration_rows_from_the_one_before(pad, recorder):
    first = pad.open("ana")
    pad.send(bends(130, high=80))
    pad.send(bends(20, high=170))
    pad.event("repetition")
    pad.close("wearer_changed")
    second = pad.open("ben", claims_rows=1000)
    pad.send(bends(10))

    assert seqs(recorder, wearing=first) == list(range(6500))
    assert seqs(recorder, wearing=second) == list(range(6500, 8000))
    ana = wearings(recorder)[0]
    assert (ana.repetitions, sum(ana.band_s.values())) == (0, pytest.approx(130))
    assert max(history(recorder, wearing=first).flexion_max_deg) == 80
    assert exported(recorder, wearing=second)[0]["flexion_deg"] == ""


def test_examples_are_the_latest_set_not_undone_of_that_wearer_and_sensor(pad, recorder):
    pad.open("ana")
    pad.calibrate("activity", taught=taught("old"))
    latest = pad.calibrate("activity", taught=taught("new"))
    assert labels(recorder, "ana") == ["new"]
    pad.undo(latest)
    assert labels(recorder, "ana") == ["old"]
    assert (recorder.examples("pad", "ana")[0].rows == 0.1).all()
    assert recorder.examples("pad", "ana")
    assert not recorder.examples("pad", "ben")
    assert labels(recorder, "ana", "imu") == labels(recorder, "ben") == labels(recorder, None) == []


def test_examples_follow_their_wearing_to_a_wearer(pad, recorder):
    wearing_id = pad.open(kind="activity", taught=taught("walk"))
    assert labels(recorder, None) == ["walk"]
    with recorder.editing() as db:
        assign_wearer(db, wearing_id, "ana")
    assert (labels(recorder, None), labels(recorder, "ana")) == ([], ["walk"])


def test_added_examples_replace_only_their_own_label(pad, recorder):
    pad.open("ana", kind="activity", taught=taught("sit") + taught("walk"))
    added = pad.calibrate("activity", taught=taught("run") + taught("sit"), replaces=False)
    assert labels(recorder, "ana") == ["walk", "run", "sit"]
    assert recorder.teachers("pad", "activity") == {"ana": ("walk", "run", "sit")}
    pad.undo(added)
    assert labels(recorder, "ana") == ["sit", "walk"]


def test_references_accumulate_for_a_wearer_and_side_up_to_a_limit(recorder, clock):
    left = Feed(recorder, clock, signal=replace(PAD, side="left"))
    left.open("ana")
    for number in range(8):
        example = Example("", np.ones((2, 2)), left.signal, np.array([number, np.nan]), fresh=True)
        left.calibrate(taught=[example], replaces=False, sensor_facts={"number": number})
    examples = recorder.examples("pad", "ana", "angle", "left")
    np.testing.assert_equal([e.truth for e in examples], [[n, np.nan] for n in range(2, 8)])
    assert not any(each.fresh for each in examples)
    assert recorder.sensor_facts("pad", "angle") == {"number": 7}
    for other in (("ana", "angle", "right"), ("ana", "activity", "left"), (None, "angle", "left")):
        assert not recorder.examples("pad", *other)


def test_a_removal_that_is_noticed_late_is_not_wear_time(pad, recorder, clock):
    pad.open(kind="activity", classes=["sit"])
    pad.send(bends(100))
    removed_s = clock.monotonic_s
    pad.send(bends(300))
    recorder.record(WearingClosed("pad", pad.wearing_id, removed_s, "removed"))
    (wearing,) = wearings(recorder)
    assert (wearing.wear_s, wearing.activity_s) == (100, {"sit": 100})
    assert len(seqs(recorder)) == 20_000


def test_a_second_daemon_is_refused(recorder, start):
    with pytest.raises(EdgeAdaptError, match="Another edgeadapt is using"):
        start()


def test_state_files_are_private(tmp_path, clock):
    folder = tmp_path / "new" / "state"
    recorder = open_recorder(folder, clock)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())}
    recorder.close()
    files = ("edgeadapt.db", "edgeadapt.db-wal", "edgeadapt.db-shm")
    assert modes == {"state": 0o700} | dict.fromkeys(files, 0o600)


def fill(pad, batches):
    noise = np.random.default_rng(0).random((500, 2))
    for _ in range(batches):
        pad.send(bends(10), raw=noise)
        pad.recorder.flush()


def test_the_cap_stops_raw_samples_only_and_deletes_nothing(start, clock):
    recorder = start(raw_cap_mb=0.02)
    pad = Feed(recorder, clock)
    pad.open()
    fill(pad, 10)

    rows = exported(recorder)
    raw = [int(row["seq"]) for row in rows if row["s1"]]
    assert raw == list(range(1500))
    assert len([row for row in rows if row["flexion_deg"]]) == 5000
    status = recorder.status
    assert (status.recording, status.raw_recording, status.unrecorded_samples) == (
        True,
        False,
        3500,
    )
    assert "raw_cap_mb" in status.detail


def test_dropping_the_oldest_is_a_choice(start, clock):
    recorder = start(raw_cap_mb=0.02, at_cap="drop_oldest")
    fill(Feed(recorder, clock), 10)
    kept = seqs(recorder)
    assert kept == list(range(kept[0], 5000))
    assert 1000 <= len(kept) <= 1500
    assert recorder.status.raw_recording


@pytest.mark.parametrize("at_cap", ["stop", "drop_oldest"])
def test_a_fast_sensor_does_not_starve_a_slow_one(start, clock, at_cap):
    recorder = start(raw_cap_mb=0.04, at_cap=at_cap)
    fast, slow = Feed(recorder, clock, "cyton"), Feed(recorder, clock)
    for _ in range(10):
        slow.send(bends(2))
        fill(fast, 1)
    assert seqs(recorder, sensor="pad") == list(range(1000))
    assert len(seqs(recorder, sensor="cyton")) <= 3000
    assert ("of cyton have" in recorder.status.detail) == (at_cap == "stop")


def test_the_cap_comes_from_the_disk_and_the_days_left_from_the_rate(start, clock, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=600 * BYTES_PER_MB)
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage)
    recorder = start()
    fill(Feed(recorder, clock), 3)
    days = 200 * BYTES_PER_MB / (50 * 2 * 8 * 86_400)  # Noise in float64 hardly compresses.
    assert recorder.status.raw_cap_mb == 200
    assert recorder.status.raw_days_left == pytest.approx(days, rel=0.1)


def test_the_queue_is_bounded_but_keeps_room_for_wearings(start, clock, monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_QUEUED", 10)
    recorder = start()
    pad = Feed(recorder, clock)
    with recorder.editing():
        pad.send(bends(1), block_rows=1)
        pad.open("ana")
    assert seqs(recorder) == list(range(10))
    assert wearings(recorder)[0].wearer == "ana"
    assert recorder.status.unrecorded_samples == 40


def test_a_wearing_ends_when_its_sensor_leaves_the_config(tmp_path):
    with closing(Recorder(tmp_path, StoreSettings())) as recorder:
        for number, name in enumerate(("gone", "kept"), start=1):
            recorder.attach(name, Signal(("r1",), 50), simulated=False)
            recorder.record(WearingOpened(name, number, None, 0, time.monotonic()))
    with closing(Recorder(tmp_path, StoreSettings())) as recorder:
        recorder.attach("kept", Signal(("r1",), 50), simulated=False)
        recorder.end_unattached_wearings()
    with reading(tmp_path) as db:
        reasons = [row[0] for row in db.execute("SELECT end_reason FROM wearings ORDER BY id")]
    assert reasons == ["restart", None]
