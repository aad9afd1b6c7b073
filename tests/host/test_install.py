"""The installer, with the real systemd tools, always on a root folder of the test's own."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host import unit
from edgeadapt.host.board import Board, detect_board
from edgeadapt.host.installer import plan_install, plan_uninstall
from edgeadapt.host.unit import Installation, render_unit, this_installation

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")

ZERO = Board("Raspberry Pi Zero 2 W", 1, 150)
UNIT = "etc/systemd/system/edgeadapt.service"
ENABLED = "etc/systemd/system/multi-user.target.wants/edgeadapt.service"
CONFIG = "etc/edgeadapt/config.yaml"


def install_service(root, *options):
    command = [sys.executable, "-m", "edgeadapt", "install-service", "--root", root, *options]
    if os.geteuid():  # systemd-sysusers gives its files to root.
        command.insert(0, shutil.which("fakeroot") or pytest.skip("needs root or fakeroot"))
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, umask=0o077)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def analyze(*arguments):
    command = ["systemd-analyze", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_install_sets_everything_up(root, put):
    for number, kind in enumerate(["wlan", "bluetooth"]):
        put(f"sys/class/rfkill/rfkill{number}/type", kind)
        put(f"sys/class/rfkill/rfkill{number}/soft", "1")
    install_service(root)
    assert "edgeadapt:x:" in (root / "etc/passwd").read_text()
    groups = (root / "etc/group").read_text().splitlines()
    assert any(line.startswith("dialout:") and line.endswith(":edgeadapt") for line in groups)
    assert (root / ENABLED).is_symlink()
    assert f'ExecStart="{sys.executable}" ' in (root / UNIT).read_text()
    assert f"\nMemoryMax={detect_board().memory_budget_mb}M\n" in (root / UNIT).read_text()
    assert (mode(root / CONFIG), mode((root / CONFIG).parent)) == (0o644, 0o750)
    assert mode(root / "var/lib/edgeadapt") == 0o700
    assert (root / "usr/local/bin/edgeadapt").exists()
    assert (root / "sys/class/rfkill/rfkill0/soft").read_text() == "1"
    assert (root / "sys/class/rfkill/rfkill1/soft").read_text() == "0"


def test_a_dry_run_changes_nothing(root):
    assert f"Would write {root / UNIT}" in install_service(root, "--dry-run")
    assert contents(root) == {}


def test_installing_twice_and_uninstalling_keep_what_is_the_users(root, put):
    own_command = put("usr/local/bin/edgeadapt", "#!/bin/sh\n")
    install_service(root)
    config, recording = put(CONFIG, "# mine\n"), put("var/lib/edgeadapt/store", "data")
    before = contents(root)
    assert "Write" not in install_service(root)
    assert contents(root) == before

    install_service(root, "--uninstall")
    assert not (root / UNIT).exists()
    assert not (root / ENABLED).is_symlink()
    assert all(path.read_bytes() == before[path] for path in (config, recording, own_command))
    assert plan_uninstall(root) == []


def test_the_unit_loads_each_modular_driver_whose_ports_it_allows():
    text = render_unit(this_installation(), ZERO)
    assert "\nMemoryMax=150M\n" in text
    for group, module in (("ttyUSB", "usbserial"), ("ttyACM", "cdc_acm"), ("rfcomm", "rfcomm")):
        assert f"DeviceAllow=char-{group} " in text
        assert text.count(f"modprobe@{module}.service") == 2  # Wants and After.


def test_only_the_running_system_is_started(root):
    def last_step(folder):
        return plan_install(folder, this_installation())[-1].description

    assert last_step(Path("/")) == "run systemctl restart edgeadapt.service"
    assert last_step(root) == f"run systemctl --root={root} enable edgeadapt.service"


def test_systemd_accepts_the_unit_and_finds_it_well_confined(tmp_path):
    path = tmp_path / "edgeadapt.service"
    text = render_unit(this_installation(), ZERO)
    path.write_text(text)
    verified = analyze("verify", "--recursive-errors=no", path)
    assert (verified.returncode, verified.stderr) == (0, "")
    scored = analyze("security", "--offline=true", "--threshold=20", "--json=short", path)
    assert scored.returncode == 0, [row["name"] for row in json.loads(scored.stdout)]

    path.write_text(text.replace("WatchdogSec", "WatchdogSecs"))
    assert analyze("verify", "--recursive-errors=no", path).returncode != 0


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(unit, "HIDDEN_FOLDERS", (tmp_path / "home",))
    (tmp_path / "home").mkdir(mode=0o700)
    return tmp_path / "home"


def installation_in(venv):
    (venv / "lib").mkdir(parents=True)
    for folder in (venv, venv / "lib"):
        folder.chmod(0o755)
    return Installation(venv / "bin/python", (venv / "lib", venv, Path("/usr")))


def test_a_venv_in_a_private_home_is_the_only_part_that_the_service_sees(home):
    text = render_unit(installation_in(home / "my venv"), ZERO)
    assert f'\nBindReadOnlyPaths="{home}/my venv"\n' in text
    assert f'\nExecStart="{home}/my venv/bin/python" -I ' in text


def test_a_venv_that_the_service_cannot_read_is_refused(home):
    installation = installation_in(home / "venv")
    (home / "venv").chmod(0o700)
    with pytest.raises(EdgeAdaptError, match=r"chmod -R a\+rX"):
        render_unit(installation, ZERO)


@pytest.mark.parametrize("name", ["100%h", "a$HOME", "a:b", 'a"b', "a\nUser=root"])
def test_a_path_that_systemd_would_misread_is_refused(home, name):
    with pytest.raises(EdgeAdaptError, match="punctuation"):
        render_unit(installation_in(home / name), ZERO)
