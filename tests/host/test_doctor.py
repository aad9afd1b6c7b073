import os
import pty
import pwd
import re
import shutil
from pathlib import Path

import pytest
import yaml

from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.doctor import check_config
from edgeadapt.formats.settings import read_settings
from edgeadapt.formats.shipped import shipped_path
from edgeadapt.host import board_checks, ports, unit
from tests.support.bluez import PrivateBluetooth
from tests.support.daemon import run_cli, serving, wait_for
from tests.support.pad_table import bending, replaying

CONTROLLERS = "sys/fs/cgroup/cgroup.controllers"
STRANGER = pwd.struct_passwd(("stranger", "x", 54321, 54321, "", "/", ""))


def test_a_missing_memory_cgroup_has_its_remedy(root, put):
    put(CONTROLLERS, "cpuset cpu io memory pids")
    assert board_checks.check_memory(root).verdict == "ok"
    put(CONTROLLERS, "cpu io")
    assert "cgroup_enable=memory" in board_checks.check_memory(root).remedy


def test_heat_and_short_memory_have_their_remedies(root, memory, thermometers):
    thermometers(cpu_thermal=48)
    assert board_checks.check_temperature().verdict == "ok"
    thermometers(cpu_thermal=81)
    assert "heat sink" in board_checks.check_temperature().remedy
    memory(available=60 * 2**20)
    assert "desktop" in board_checks.check_memory(root).remedy


@pytest.mark.parametrize(
    ("raised", "logged", "detail"),
    [
        ("0", "Booting Linux", "no under-voltage"),
        ("1", "", "under-voltage now"),
        ("0", "hwmon hwmon1: Undervoltage detected!", "under-voltage since boot"),
        ("0", "Under-voltage detected! (0x00050005)", "under-voltage since boot"),
    ],
)
def test_a_past_dip_is_found_in_the_kernels_log(
    root, put, alarm, monkeypatch, raised, logged, detail
):
    alarm.write_text(raised)
    put("bin/journalctl", f"#!/bin/sh\necho '{logged}'").chmod(0o755)
    monkeypatch.setenv("PATH", str(root / "bin"))
    assert board_checks.check_power(root).detail == detail


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_remedy_for_a_journal_that_is_lost_at_reboot_works(root, put):
    put("var/log/journal/.keep")
    assert board_checks.check_journal(root).verdict == "ok"
    put(
        "usr/lib/systemd/journald.conf.d/40-rpi-volatile-storage.conf",
        "[Journal]\nStorage=volatile",
    )
    drop_in = re.search(r"/(etc/\S+conf),", board_checks.check_journal(root).remedy)[1]
    put(drop_in, "[Journal]\nStorage=persistent")
    assert board_checks.check_journal(root).verdict == "ok"


@pytest.mark.parametrize(("free_mb", "verdict"), [(5000, "ok"), (500, "warning"), (5, "failed")])
def test_the_disk_is_checked_before_the_state_folder_exists(root, monkeypatch, free_mb, verdict):
    monkeypatch.setattr(board_checks, "disk_free_mb", {root: free_mb}.get)
    assert board_checks.check_disk(root / "not" / "yet").verdict == verdict


def test_a_port_is_checked_for_the_user_who_will_open_it(root, put):
    port = put("dev/ttyAMA0")
    port.chmod(0o660)
    denied = ports.check_port(port, STRANGER, root)
    assert denied.verdict == "failed"
    assert re.search("usermod -aG .* stranger|udev rule", denied.remedy)
    member = pwd.struct_passwd(("member", "x", 54321, port.stat().st_gid, "", "/", ""))
    assert ports.check_port(port, member, root).verdict == "ok"
    put("sys/class/tty/console/active", "tty1 ttyAMA0\n")
    assert "raspi-config" in ports.check_port(port, member, root).remedy


def test_a_numbered_usb_port_is_told_its_lasting_name(root, put):
    port, link = put("dev/ttyUSB0"), root / "dev/serial/by-id/usb-Pad-if00"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../ttyUSB0")
    port.chmod(0o666)
    assert str(link) in ports.check_port(port, STRANGER, root).remedy
    assert ports.check_port(link, STRANGER, root).verdict == "ok"


def test_the_installed_config_states_the_defaults_and_its_examples_are_valid(tmp_path):
    shipped = shipped_path("configs/edgeadapt.yaml")
    assert read_settings(shipped, DaemonConfig) == DaemonConfig()
    body = shipped.read_text().split("\n\n", 1)[1]
    uncommented = tmp_path / "config.yaml"
    uncommented.write_text(re.sub(r"(?m)^( *)# ( *(- )?[a-z_]+:)", r"\1\2", body))
    config = read_settings(uncommented, DaemonConfig)
    assert [sensor.name for sensor in config.sensors] == ["pad", "imu"]
    assert config.mqtt.username == "edgeadapt"
    assert config.http.token_file == tmp_path / "token"


def test_a_model_in_a_home_folder_is_out_of_the_services_sight(root, put, monkeypatch):
    monkeypatch.setattr(unit, "HIDDEN_FOLDERS", (root / "home",))
    model = put("home/mine.safetensors")
    shutil.copy(shipped_path("models/elbow.safetensors"), model)
    path = put("etc/config.yaml", f"sensors: [{{name: pad, preset: pad, models: [{model}]}}]")
    assert check_config(path, is_service=False)[0].verdict == "ok"
    assert f"cannot see {model}" in check_config(path, is_service=True)[0].detail


def doctor(tmp_path, config, env=None):
    (tmp_path / "config.yaml").write_text(f"state_dir: state\n{config}")
    done = run_cli("doctor", "--config", tmp_path / "config.yaml", check=False, env=env)
    return done.returncode, dict(re.findall(r"(?m)^(?=\w+ +(\w+))(.*)", done.stdout))


def test_a_working_set_up_passes(tmp_path):
    sensor, port = pty.openpty()
    with os.fdopen(sensor), os.fdopen(port):
        path = Path(os.ttyname(port))
        code, lines = doctor(tmp_path, f"sensors: [{{name: pad, preset: pad, serial: {path}}}]")
    assert code == 0, lines
    assert lines.keys() >= {"config", "port", "clock", "disk", "memory", "power"}
    assert "adapter" not in lines


def test_missing_links_fail_with_their_remedies(tmp_path):
    sensors = "[{name: pad, preset: pad}, {name: wired, preset: pad, serial: absent}]"
    code, lines = doctor(tmp_path, f"sensors: {sensors}")
    assert code == 1
    assert re.match("failed.*Install and start dbus", lines["adapter"])
    assert re.match("failed.*absent", lines["port"])


@pytest.mark.skipif(not shutil.which("dbus-daemon"), reason="needs dbus-daemon")
def test_the_adapter_is_asked_of_bluez(tmp_path):
    with PrivateBluetooth() as bluetooth:
        bus = {"DBUS_SYSTEM_BUS_ADDRESS": os.environ["DBUS_SYSTEM_BUS_ADDRESS"]}
        assert doctor(tmp_path, "", bus)[1]["adapter"].startswith("ok")
        bluetooth.power(False)
        assert re.match("failed.*bluetoothctl.*power on", doctor(tmp_path, "", bus)[1]["adapter"])


def test_a_bad_config_names_its_line_and_the_board_is_still_checked(tmp_path):
    code, lines = doctor(tmp_path, "http:\n  prot: 80\n")
    assert code == 1
    assert "line 3: http.prot" in lines["config"]
    assert "memory" in lines


def test_the_folder_for_backups_is_checked_for_the_user_who_will_write_there(root):
    owner = pwd.getpwuid(os.geteuid())
    assert "no folder" in board_checks.check_backups(root / "stick", owner, False).detail
    (root / "stick").mkdir(0o755)
    assert board_checks.check_backups(root / "stick", owner, False).verdict == "ok"
    assert "chown stranger" in board_checks.check_backups(root / "stick", STRANGER, False).remedy
    assert "/mnt or /media" in board_checks.check_backups(Path("/srv/a"), owner, True).remedy


def test_the_days_of_recording_that_are_left_are_shown(tmp_path):
    sensor = replaying(tmp_path / "pad.csv", bending(20)[0], speed=1)
    config = {"sensors": [sensor], "store": {"raw_cap_mb": 100}, "auto_calibrate": False}
    with serving(tmp_path, config=config) as daemon:
        wait_for(lambda: daemon.client.status()["store"]["raw_days_left"] is not None)
        code, lines = doctor(tmp_path, yaml.safe_dump(config))
    assert code == 0
    assert re.match(r"warning.*room for \d more days", lines["recording"])


def test_https_needs_openssl_to_make_its_certificate(put, root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    path = put("config.yaml", "http: {token: abcdefghijklmnop, https: true}")
    assert "apt install openssl" in check_config(path, is_service=False)[0].remedy
