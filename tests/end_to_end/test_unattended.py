"""Faults as the whole daemon meets them. The sensors' and the store's tests have many more."""

import resource
import shutil
import socket

import pytest

from edgeadapt.errors import EdgeAdaptError
from tests.support.bluez import PrivateBluetooth
from tests.support.daemon import serving, wait_for
from tests.support.pad_table import bending, replaying
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames


def test_systemd_hears_ready_watchdog_and_stopping_with_no_sensor_there(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path}"[:100])
        systemd.settimeout(30)
        env = {"NOTIFY_SOCKET": f"@{tmp_path}"[:100], "WATCHDOG_USEC": "2000000"}
        with serving(tmp_path, env=env) as daemon:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
        assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)
    assert daemon.process.returncode == 0


def test_a_full_disk_stops_recording_but_not_calibrations_or_readings(tmp_path):
    sensors = [replaying(tmp_path / "pad.csv", bending(600)[0])]
    with serving(tmp_path, config={"sensors": sensors, "auto_calibrate": False}) as daemon:
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        wait_for(lambda: not daemon.client.status()["store"]["recording"])
        assert daemon.calibrate()["state"] == "accepted"
        wearing = daemon.client.angle()["wearing"]
        assert daemon.client.angle()["flexion_deg"] is not None
        first = daemon.client.angle()["calibration"]
        assert daemon.calibrate()["state"] == "accepted"
        assert daemon.client.undo()["id"] == first
        assert "NOT RECORDING" in daemon.cli("status").stdout

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        wait_for(lambda: daemon.client.status()["store"]["recording"])
        assert [each["id"] for each in daemon.client.request("GET", "/v1/wearings")] == [wearing]


@pytest.mark.skipif(not shutil.which("dbus-daemon"), reason="needs dbus-daemon")
def test_the_angle_is_null_while_bluetoothd_is_dead_and_the_wearing_goes_on(tmp_path):
    frames = pad_frames(bending(300)[0])
    with PrivateBluetooth() as bluetooth:
        pad = bluetooth.add_device("pad")
        pad.stream(frames, 200)
        with serving(
            tmp_path, env={"DBUS_SYSTEM_BUS_ADDRESS": bluetooth.address}, hurried=True
        ) as daemon:
            before = daemon.wait_for_state("ok")
            bluetooth.kill_bluetoothd()
            assert daemon.wait_for_state("silent")["flexion_deg"] is None
            bluetooth.start_bluetoothd()
            pad.stream(frames, 200)
            assert daemon.wait_for_state("ok")["calibration"] == before["calibration"]


def test_a_sensor_at_the_wrong_rate_gives_null_with_the_remedy(tmp_path):
    config = {"sensors": [{"name": "pad", "preset": "pad", "serial": str(tmp_path / "port")}]}
    with PtyBoard(tmp_path / "port") as board, serving(tmp_path, config=config) as daemon:
        board.stream(pad_frames(bending(300)[0]), 200)
        assert daemon.wait_for_state("wrong_rate")["flexion_deg"] is None
        with pytest.raises(EdgeAdaptError, match=r"but rate_hz is 50\. Correct rate_hz"):
            daemon.client.calibrate()
