import socket
import subprocess
import sys

import pytest

from tests.support.daemon import run_cli, serving
from tests.support.pad_table import bending, write_pad_table

HEAVY = {"numpy", "torch", "fastapi", "pydantic", "bleak", "yaml"}


def test_loading_the_commands_imports_nothing_heavy():
    script = (
        "import sys, edgeadapt.client; from edgeadapt.cli.app import app; "
        "app(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "edgeadapt.cli.serve" in loaded
    assert not HEAVY & set(loaded)


@pytest.mark.parametrize("command", ["status", "calibrate"])
def test_with_no_daemon_it_says_how_to_start_one(command):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        finished = run_cli(command, "--url", url, check=False)
    assert finished.returncode == 1
    assert "edgeadapt serve" in finished.stderr


def test_a_model_that_does_not_fit_the_channels_is_refused_at_start(tmp_path):
    finished = run_cli("serve", "--model", "emg", "--state-dir", tmp_path / "state", check=False)
    assert finished.returncode == 1
    assert "does not fit the channels r1" in finished.stderr
    assert not (tmp_path / "state").exists()


def test_flags_override_the_config_and_a_second_daemon_is_refused(tmp_path):
    table = write_pad_table(tmp_path / "pad.csv", bending(10)[0])
    config = {"sensors": [{"name": "left", "preset": "pad"}], "http": {"port": 1}}
    flags = ["--replay", table, "--channels", "r1,r6", "--rate", 100]
    with serving(tmp_path, *flags, config=config) as daemon:
        sensor = daemon.client.status()["sensors"][0]
        assert (sensor["name"], sensor["channels"], sensor["rate_hz"]) == (
            "left",
            ["r1", "r6"],
            100,
        )

        again = ["serve", "--replay", table, "--state-dir"]
        same_folder = run_cli(*again, daemon.state_dir, "--port", 0, check=False)
        port = daemon.url.rsplit(":", 1)[1]
        same_port = run_cli(*again, tmp_path / "other", "--port", port, check=False)
    assert same_folder.returncode == same_port.returncode == 1
    assert str(daemon.state_dir) in same_folder.stderr
    assert "another --port" in same_port.stderr


@pytest.mark.parametrize("option", ["--poses", "--teach", "--reference"])
def test_an_empty_list_does_not_become_a_plain_calibration(option):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        finished = run_cli("calibrate", option, ",", "--url", url, check=False)
    assert "List what to use" in finished.stderr


def test_a_rate_that_a_file_states_is_not_overruled_by_a_default(tmp_path):
    plain = write_pad_table(tmp_path / "plain.csv", bending(20)[0])
    export = tmp_path / "export.csv"
    export.write_text("# rate_hz: 30\n" + plain.read_text())
    with serving(tmp_path, "--replay", export, config={"auto_calibrate": False}) as daemon:
        assert daemon.client.status()["sensors"][0]["rate_hz"] == 30
    flags = ["--calibrate-on", export, "--out", tmp_path / "out.csv"]
    assert "differ in their rate" in run_cli("predict", plain, *flags, check=False).stderr


@pytest.mark.parametrize(
    "command", [("export", "--sensor", "a"), ("train", "angle", "--rate", "30")]
)
def test_a_repeated_option_is_refused(command):
    finished = run_cli(*command, command[-2], "50", check=False)
    assert finished.returncode == 2
    assert f"{command[-2]} is given twice" in finished.stderr
