"""The life cycle through the commands, on a simulated pad that sends over a pty."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.service import Daemon
from edgeadapt.errors import Busy
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.tracking.samples import SampleBlock
from tests.support.daemon import COMMAND, serving, wait_for
from tests.support.pad_table import RATE_HZ, bending, replaying, resting
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames

FAST_HZ = 400


def over_serial(port, name="pad"):
    return {"name": name, "preset": "pad", "serial": str(port)}


def test_calibrate_state_a_range_and_undo(tmp_path):
    config = {
        "sensors": [replaying(tmp_path / "pad.csv", bending(300)[0])],
        "auto_calibrate": False,
    }
    with serving(tmp_path, config=config) as daemon:
        assert daemon.wait_for_state("uncalibrated")["flexion_deg"] is None
        shown = daemon.cli("calibrate", "--wearer", "[bold]ana").stdout
        assert "Bends: " in shown
        assert " dB" in shown
        first = daemon.client.angle()
        assert (first["state"], first["scale_source"]) == ("ok", "inferred")

        daemon.cli("calibrate", "--range", "10:130")
        stated = daemon.client.angle()
        assert (stated["scale_source"], stated["wearing"]) == ("stated", first["wearing"])

        daemon.cli("calibrate", "--undo")
        assert daemon.wait_for_state("ok")["calibration"] == first["calibration"]
        assert "no earlier calibration" in daemon.cli("calibrate", "--undo", check=False).stderr

        wait_for(lambda: daemon.client.angle()["repetitions"] > 0)
        status = daemon.cli("status").stdout
        assert all(text in status for text in ("streaming", "[bold]ana", "flexion", "recording"))
    assert "ana" not in daemon.log


def test_no_movement_is_refused_with_the_reason(tmp_path):
    config = {"sensors": [replaying(tmp_path / "pad.csv", resting(60), speed=30)]}
    with serving(tmp_path, config=config) as daemon:
        refused = daemon.cli("calibrate", "--yes", check=False)
        assert refused.returncode == 1
        assert "Refused" in refused.stderr
        assert "bend" in refused.stderr.lower()
        assert daemon.client.angle()["flexion_deg"] is None


def test_interrupting_the_command_cancels_the_calibration(tmp_path):
    config = {"sensors": [replaying(tmp_path / "pad.csv", resting(60), speed=1)]}
    with serving(tmp_path, config=config) as daemon:
        command = [*COMMAND, "calibrate", "--yes", "--url", daemon.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as guide:
            assert guide.stdout.readline()  # The first prompt.
            with pytest.raises(Busy):
                daemon.client.calibrate()
            guide.send_signal(signal.SIGINT)
            assert b"Cancelled" in guide.communicate(timeout=30)[1]
        assert guide.returncode == 130
        assert daemon.client.status()["sensors"][0]["calibrating"] is None


def test_closing_the_terminal_cancels_the_calibration(tmp_path):
    config = {"sensors": [replaying(tmp_path / "pad.csv", resting(60), speed=1)]}
    terminal, its_port = os.openpty()
    with serving(tmp_path, config=config) as daemon:
        command = [*COMMAND, "calibrate", "--yes", "--url", daemon.url]
        env = os.environ | {"TERM": "xterm"}
        with subprocess.Popen(command, stdout=its_port, stderr=its_port, env=env) as guide:
            os.close(its_port)
            assert os.read(terminal, 100)
            os.close(terminal)
            guide.send_signal(signal.SIGHUP)
        assert daemon.client.request("GET", "/v1/calibrations")[0]["state"] == "cancelled"


def test_a_restart_and_a_dropout_keep_the_wearing_and_lose_nothing(tmp_path):
    frames = pad_frames(bending(900)[0])
    config = {"sensors": [over_serial(tmp_path / "port")]}
    with PtyBoard(tmp_path / "port") as board:
        with serving(tmp_path, config=config, hurried=True) as daemon:
            board.stream(frames[:20_000], FAST_HZ)
            before = daemon.wait_for_state("ok")
            board.stop()
            silent = daemon.wait_for_state("silent")
            assert (silent["flexion_deg"], silent["wearing"]) == (None, before["wearing"])
        with closing(sqlite3.connect(daemon.state_dir / "edgeadapt.db")) as store:
            assert store.execute("SELECT sum(rows) FROM samples").fetchone() == (silent["seq"] + 1,)

        with serving(tmp_path, config=config, hurried=True) as daemon:
            board.stream(frames[20_000:], FAST_HZ)
            after = daemon.wait_for_state("ok")
    assert (after["wearing"], after["calibration"]) == (before["wearing"], before["calibration"])
    assert after["seq"] > silent["seq"]


def test_putting_the_pad_on_differently_nulls_the_angle_and_calibrates_anew(tmp_path):
    pad = SimulatedPad(RATE_HZ, 0)
    first = pad.take(60 * RATE_HZ)[0]
    pad.shift()
    rows = np.concatenate([first, pad.take(240 * RATE_HZ)[0]])
    config = {"sensors": [replaying(tmp_path / "pad.csv", rows, speed=6)]}
    story = []
    with serving(tmp_path, config=config) as daemon:
        for message in daemon.client.stream(rate_hz=5):
            assert message.get("seq", 0) is None or message.get("seq", 0) < len(rows)
            if message["type"] == "wearing":
                story.append(message["state"])
            elif message["type"] == "angle" and story[-1:] == ["closed"]:
                assert message["flexion_deg"] is None
            if len(story) == 3:
                break
    assert story == ["opened", "closed", "opened"]


def test_a_missing_sensor_does_not_disturb_another(tmp_path):
    working = replaying(tmp_path / "pad.csv", bending(300)[0], name="left")
    with serving(tmp_path, config={"sensors": [over_serial(tmp_path / "no"), working]}) as daemon:
        assert daemon.wait_for_state("ok", sensor="left")["sensor"] == "left"
        assert daemon.client.angle("pad")["state"] == "silent"
        assert "pad, left" in daemon.cli("calibrate", check=False).stderr


def test_a_restart_on_another_recording_does_not_keep_the_calibration(tmp_path):
    with serving(
        tmp_path, config={"sensors": [replaying(tmp_path / "a.csv", bending(60)[0])]}
    ) as daemon:
        daemon.wait_for_state("ok")
    with serving(
        tmp_path, config={"sensors": [replaying(tmp_path / "b.csv", resting(60))]}
    ) as daemon:
        assert daemon.client.angle()["wearing"] is None


def test_samples_gather_while_nobody_asks_but_a_reading_is_of_the_latest(tmp_path):
    config = DaemonConfig(sensors=[over_serial(tmp_path / "port")], state_dir=tmp_path / "state")
    rows, now_s = bending(1)[0], time.monotonic()
    with closing(Daemon(config)) as daemon:
        sensor = daemon.sensors["pad"]
        for seq in (0, 3, 6):
            sensor.take(SampleBlock(rows[seq : seq + 3], seq, now_s + seq * 0.02, 0.02, now_s))
            assert sensor.life.last_sample_s is None
        assert sensor.readings.angle()["seq"] == 8
        sensor.take(SampleBlock(rows[9:12], 9, now_s + 0.18, 0.02, now_s))
    with closing(sqlite3.connect(tmp_path / "state" / "edgeadapt.db")) as store:
        assert store.execute("SELECT sum(rows) FROM samples").fetchone() == (12,)


def test_a_simulated_wearer_follows_the_prompts_under_plain_serve(tmp_path):
    with serving(tmp_path, config={"sensors": [{"name": "imu", "simulated": "imu"}]}) as daemon:
        refused = daemon.calibrate(teach=["juggle", "walk"])
    assert refused["state"] == "refused"
    assert "juggle" in refused["verdict"]
