"""Streams as real boards send them: `probe` writes the entry, and `record` saves what it reads."""

import asyncio
import re
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest

from edgeadapt.cli.sensors import probe, record
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.settings import read_settings
from edgeadapt.formats.tables.recording import describe_table
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.describe import as_yaml, entries_for_text
from edgeadapt.sensors.link_source import decoder_for
from edgeadapt.sensors.links.link import Chunk
from tests.sensors.running import in_event_loop, ramp, running
from tests.sensors.test_commands import invoke
from tests.support.pty_board import PtyBoard
from tests.support.wire_formats import pad_frames, text_frames

ROWS = np.round(np.random.default_rng(0).normal(size=(256, 3)), 2)
TAGGED = "G: 7, 8, 9\r\nA: {x}, {y}, {z}\r\nM: 4, 5, 6\r\n"


def printed(template):
    return [
        template.format(x=x, y=y, z=z, n=n % 100, ms=5000 + 20 * n).encode()
        for n, (x, y, z) in enumerate(ROWS)
    ]


def sensor_of(yaml, tmp_path):
    (tmp_path / "config.yaml").write_text(yaml)
    return read_settings(tmp_path / "config.yaml", DaemonConfig).sensors[0]


@pytest.mark.parametrize(
    ("template", "part"),
    [
        ("({x}, {y}, {z})\r\n", "channels: [r1, r2, r3]"),
        ("AcX = {x} | AcY = {y} | AcZ = {z}\r\n", "channels: [AcX, AcY, AcZ]"),
        (">Accel X:{x}\n>Accel Y:{y}\n>Accel Z:{z}\n", "channels: [Accel_X, Accel_Y, Accel_Z]"),
        ("X: {x} Y: {y} Z: {z} m/s^2\n", 'units: "m/s^2"'),
        ('{{"t": {ms}, "on": {x}, "no": {y}, "1": {z}}}\n', "columns: [millis, "),
        ("{n},{x},{y},{z}\n", "counter_wraps_at: 100"),
        ("{x},{y},{z}", "ble: {device: Board}"),
        (TAGGED, 'tag: "A:"'),
    ],
)
def test_the_entry_that_probe_writes_reads_what_it_saw(tmp_path, template, part):
    link = {"serial": "/dev/board"} if "\n" in template else {"ble": "Board"}
    heard = [(Chunk(data, 0), n // 3 * 0.06) for n, data in enumerate(printed(template))]
    entries = entries_for_text(SensorConfig(name="new", preset="pad", **link), heard)
    [yaml] = [text for entry in entries if part in (text := as_yaml("new", entry))]
    config = sensor_of(yaml, tmp_path)
    decoder = decoder_for(config)
    read = [sample.values for chunk, _ in heard for sample in decoder.feed(*chunk)]
    np.testing.assert_array_equal(read[-255:], ROWS[1:])
    assert config.rate_hz == 50


@pytest.mark.parametrize("preset", ["cyton", "witmotion-serial", "myo"])
def test_a_whole_config_survives_being_printed(tmp_path, preset):
    config = SensorConfig(name="0x12", preset=preset, ble="no", joint="knee")
    again = sensor_of(as_yaml(config.name, config.model_dump(exclude_defaults=True)), tmp_path)
    assert again == config


@pytest.mark.parametrize(
    ("template", "channels"),
    [
        ("{x}\r\n", ["r1"]),
        ("S1:{x} S2:{y}\r\n", ["S1", "S2"]),
        ("{x},{y},{z},{x},{y},{z},{x}\r\n", [f"r{n}" for n in range(1, 8)]),  # As many as a pad's.
    ],
)
def test_probe_reads_a_board_of_which_only_the_port_is_given(tmp_path, template, channels):
    with PtyBoard(tmp_path / "tty") as board:
        board.stream(printed(template), 200, repeat=True)
        result = invoke(probe, "--serial", board.path, "--seconds", 0.6)
    assert result.exception is None
    assert "Unreadable" not in result.output
    assert re.search(rf"Looks( +alive){{{len(channels)}}}\n", result.output)
    entry = sensor_of(result.output[result.output.rindex("sensors:") :], tmp_path)
    assert list(entry.channels) == channels


def test_probe_names_the_tags_and_its_entry_then_works(tmp_path):
    with PtyBoard(tmp_path / "tty") as board:
        board.stream(printed(TAGGED), 200, repeat=True)
        refused = invoke(probe, "--serial", board.path, "--channels", "x,y,z", "--seconds", 0.6)
        assert '"A:", "G:", "M:"' in str(refused.exception)
        assert "baud" not in str(refused.exception)
        [yaml] = [e for e in re.findall(r"sensors:\n(?: .*\n)+", refused.output) if "A:" in e]
        sensor_of(yaml, tmp_path)
        result = invoke(probe, "--config", tmp_path / "config.yaml", "--seconds", 0.3)
    assert re.search(r"Looks( +alive){3}", result.output)
    again = sensor_of(result.output[result.output.rindex("sensors:") :], tmp_path)
    assert (again.text.tag, again.serial.port, again.models) == ("A:", board.path, [])


@in_event_loop
async def test_streams_over_ble_are_read_as_they_were_sent(bluetooth):
    thrice = ["2101", "2102", "2103"]

    async def check(frames, rate_hz, rows, wiring=(), **settings):
        wiring = {"fragment": None, **dict(wiring)}
        device = bluetooth.add_device("pad", **wiring)
        device.stream(frames, rate_hz)
        link = {"device": device.address} | ({"notify": thrice} if "notify" in wiring else {})
        async with running(ble=link, **settings) as run:
            await run.has_samples(40)
        np.testing.assert_allclose(run.rows[:40], rows[:40], atol=1e-6)
        assert (run.status.lost_samples, run.status.bad_frames) == (0, 0)

    uuids = {"notify": [f"0000{each}-0000-1000-8000-00805f9b34fb" for each in thrice]}
    floats = {"fields": [{"names": "x,y,z", "type": "float32"}]}
    parts = [struct.pack("<f", value) for value in ROWS.flat]
    twice = [frame for frame in pad_frames(ramp(256)) for _ in range(2)]
    await asyncio.gather(
        check(printed("{x},{y},{z}"), 50, ROWS, channels="x,y,z"),
        check(parts, 150, ROWS, uuids, channels="x,y,z", binary=floats),
        check(twice, 100, ramp(40), preset="pad"),
    )


@in_event_loop
async def test_clean_text_of_the_wrong_width_is_no_baud_rate_problem(bluetooth):
    bluetooth.add_device("pad").stream(text_frames(ROWS), 50, repeat=True)
    async with running(preset="pad") as run:
        await run.says("unreadable: Its samples have 3 values, but the config has 7")
    assert "baud" not in run.status.detail


def test_record_puts_several_sensors_on_one_timeline_and_survives_a_kill(tmp_path):
    with PtyBoard(tmp_path / "tty") as board:
        board.stream(
            [b"\n", *(f for n, f in enumerate(printed("{ms},{x},{y},{z}\n")) if n != 20)], 50
        )
        (tmp_path / "config.yaml").write_text(
            "sensors:\n- {name: ../Arm 1, simulated: pad}\n"
            "- {name: imu, serial: tty, channels: [x, '=y', z], units: g, models: [],"
            " text: {columns: [millis, x, '=y', z]}}"
        )
        script = "import typer, edgeadapt.cli.sensors as cli; typer.run(cli.record)"
        command = [sys.executable, "-c", script, "--config", "config.yaml", "--out", "out"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
            imu, deadline_s = tmp_path / "out/imu.csv", time.monotonic() + 60
            while not imu.exists() or imu.read_text().count("\n") < 40:
                assert process.poll() is None and time.monotonic() < deadline_s
                time.sleep(0.05)
            process.send_signal(signal.SIGTERM)
            output = process.communicate()[0]
    assert (process.returncode, "1 lost" in output) == (0, True)
    assert "# units: g\ntime_s,x,'=y,z\n" in imu.read_text()
    arm, imu = (
        np.loadtxt(tmp_path / "out" / name, delimiter=",", skiprows=4)
        for name in ("_Arm_1.csv", "imu.csv")
    )
    np.testing.assert_array_equal(imu[:, 1:], np.delete(ROWS, 20, axis=0)[: len(imu)])
    assert imu[20, 0] - imu[19, 0] > 1.5 * (imu[19, 0] - imu[18, 0])
    assert 0 <= arm[0, 0] < imu[0, 0] < arm[-1, 0]


def test_record_keeps_earlier_files_and_names_a_silent_sensor(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("sensors: [{name: a, simulated: imu}, {name: b, serial: nowhere}]")
    arguments = "--config", config, "--out", tmp_path, "--seconds", 0.5
    assert "b sent no sample. Cannot open" in str(invoke(record, *arguments).exception)
    saved = (tmp_path / "a.csv").read_text()
    assert describe_table(tmp_path / "a.csv", ["acc_x"]).rate_hz == 50
    assert "Choose another --out" in str(invoke(record, *arguments).exception)
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == [saved]
    unwritable = invoke(record, "--config", config, "--out", config / "out").exception
    assert isinstance(unwritable, EdgeAdaptError)
