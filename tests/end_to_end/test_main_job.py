"""A real recording over BLE, `edgeadapt calibrate`, and live angles over HTTP."""

import json
import shutil

import numpy as np
import pytest

from edgeadapt.formats.tables.reader import read_table
from tests.support.bluez import PrivateBluetooth
from tests.support.daemon import run_cli, serving, wait_for
from tests.support.pad_table import CHANNELS, RATE_HZ, write_pad_table
from tests.support.wire_formats import pad_frames

UNSEEN_WEARING = "c0_l1"

pytestmark = pytest.mark.skipif(not shutil.which("dbus-daemon"), reason="needs dbus-daemon")


@pytest.fixture
def model_of_other_wearings(recordings, tmp_path):
    folder = recordings / "elbow" / "flexion"
    split = json.loads((folder / "splits.json").read_text())[0]
    assert UNSEEN_WEARING in split["test"]
    files = [folder / f"{name}.csv" for name in split["train"]]
    path = tmp_path / "others.safetensors"
    options = ["--label", "angle", "--convention", "interior", "--rate", RATE_HZ, "--out", path]
    run_cli("train", "angle", *files, "--channels", ",".join(CHANNELS), *options, timeout_s=400)
    return path


def test_an_unseen_wearing_is_followed_live(recordings, model_of_other_wearings, tmp_path):
    recording = recordings / "elbow" / "flexion" / f"{UNSEEN_WEARING}.csv"
    table = np.tile(read_table(recording, [*CHANNELS, "angle"]).values, (20, 1))
    rows, true_interior_deg = table[:, :-1], table[:, -1]

    with PrivateBluetooth() as bluetooth:
        pad = bluetooth.add_device("pad")
        bus = {"DBUS_SYSTEM_BUS_ADDRESS": bluetooth.address}
        with serving(tmp_path, "--model", model_of_other_wearings, env=bus) as daemon:
            assert daemon.client.angle()["flexion_deg"] is None
            pad.stream(pad_frames(rows), RATE_HZ)
            assert "Accepted" in daemon.cli("calibrate", "--yes").stdout

            calibration = daemon.client.status()["sensors"][0]["models"][0]["calibration"]
            served = {}

            def has_seen_a_whole_recording():
                reading = daemon.client.angle()
                assert reading["state"] == "ok", reading
                served[reading["seq"]] = reading["interior_deg"]
                return max(served) - min(served) > len(rows) / 20

            wait_for(has_seen_a_whole_recording, every_s=0.02)
            link = daemon.client.status()["sensors"][0]["link"]
            assert daemon.has_loaded("numpy")
            assert not daemon.has_loaded("torch")
        assert daemon.process.returncode == 0
        assert not pad.state()["is_connected"]

    assert not calibration["automatic"]
    assert (link["lost_samples"], link["bad_frames"]) == (0, 0)
    seqs, served_deg = list(served), np.array(list(served.values()))
    assert len(seqs) > 50
    assert np.abs(served_deg - true_interior_deg[seqs]).mean() < 10

    used = rows[calibration["first_seq"] : calibration["last_seq"] + 1]
    run_cli(
        *("predict", write_pad_table(tmp_path / "sent.csv", rows[: max(seqs) + 1])),
        *("--calibrate-on", write_pad_table(tmp_path / "used.csv", used)),
        *("--model", model_of_other_wearings, "--rate", RATE_HZ, "--out", tmp_path / "out.csv"),
    )
    predicted_deg = read_table(tmp_path / "out.csv", ["interior_deg"]).values[:, 0]
    np.testing.assert_allclose(served_deg, predicted_deg[seqs], atol=0.01, rtol=0)
