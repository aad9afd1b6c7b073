"""`scan` and `probe`, as a user types them."""

import re
from functools import reduce
from operator import xor

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from edgeadapt.cli.sensors import probe, scan
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames.binary import checksum_advice
from tests.sensors.running import ramp
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import cyton_frames, pad_frames, witmotion_serial_frames


def invoke(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_scan_suggests_presets_and_keeps_names_as_text(bluetooth):
    bluetooth.add_device("myo")
    bluetooth.add_device("hm10", name="\x1b[2Jlamp")
    output = invoke(scan, "--seconds", 0.5).output
    assert re.search(r"AA:BB:CC:DD:EE:01 .* Myo +preset: myo", output)
    assert re.search(r"\?\[2Jlamp +0000ffe0", output)


def test_scan_lists_serial_ports_even_without_bluetooth(bluetooth):
    bluetooth.power(False)
    result = invoke(scan)
    assert result.exit_code == 0
    assert "rfkill" in result.output
    assert "Serial ports" in result.output


def test_probe_shows_bytes_values_and_broken_channels(bluetooth, tmp_path):
    rows = ramp(80)
    rows[:, 1], rows[:, 2] = 0, np.minimum(rows[:, 2], 740)
    frames = pad_frames(rows)
    bluetooth.add_device("pad", battery=77).stream(frames, 1000)
    result = invoke(probe, "--seconds", 0.5, "--capture", tmp_path / "bytes")
    assert "30 2C 37 30 30 2C" in result.output
    assert re.search(r"Sample 1 +700 +0 +702", result.output)
    assert re.search(r"Looks +alive +flat +clipped +alive", result.output)
    assert "80 samples, 0 lost, 0 bad frames. Battery 77%" in result.output
    assert (tmp_path / "bytes").read_bytes() == b"".join(frames)


def test_probe_does_not_take_a_rest_for_clipping(bluetooth):
    rows = ramp(80)
    rows[:40] = 700 + np.arange(40)[:, None] % 3
    bluetooth.add_device("pad").stream(pad_frames(rows), 1000)
    assert re.search(r"Looks( +alive){6}", invoke(probe, "--seconds", 0.5).output)


def test_probe_shows_the_bytes_that_it_cannot_decode(tmp_path):
    with PtyBoard(tmp_path / "tty") as board:
        board.stream(cyton_frames(np.zeros((256, 8))), 250, repeat=True)
        result = invoke(probe, "--serial", board.path, "--channels", "x,y,z", "--seconds", 0.2)
    assert "A0 00 00 00" in result.output
    assert isinstance(result.exception, EdgeAdaptError)


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (
            lambda frame: frame[:-1] + bytes([reduce(xor, frame[2:-1])]),
            "`checksum: xor8` with `checksum_from: 2`",
        ),
        (lambda frame: frame[:-1] + b"\0", "checksum is wrong. Check"),
        (lambda frame: frame + b"\0", None),
        (lambda frame: frame, None),
    ],
)
def test_a_wrong_checksum_is_told_from_other_faults(spoil, advice):
    sensor = SensorConfig(name="imu", preset="witmotion-serial", serial="port")
    sent = b"".join(witmotion_serial_frames(np.random.default_rng(0).normal(size=(50, 3))))
    chunks = [spoil(sent[start : start + 11]) for start in range(0, len(sent), 11)]
    given = checksum_advice(sensor.binary, sensor.channels, chunks)
    assert advice in given if advice else not given


def test_probe_says_when_only_the_checksum_is_wrong(tmp_path):
    frames = [frame[:-1] + b"\0" for frame in witmotion_serial_frames(np.ones((500, 3)))]
    with PtyBoard(tmp_path / "tty", baud=9600) as board:
        board.stream(frames, 200)
        result = invoke(
            probe, "--preset", "witmotion-serial", "--serial", board.path, "--seconds", 0.3
        )
    assert "Only the frames' checksum is wrong" in str(result.exception)


@pytest.mark.parametrize(
    ("choice", "expected"), [([], "--sensor: a, b"), (["--sensor", "b"], "Measured rate: 50.0 Hz")]
)
def test_probe_picks_a_sensor_of_the_config(tmp_path, choice, expected):
    config = tmp_path / "config.yaml"
    config.write_text("sensors: [{name: a, simulated: pad}, {name: b, simulated: imu}]")
    result = invoke(probe, "--config", config, "--seconds", 0.1, *choice)
    assert expected in f"{result.output} {result.exception}"
