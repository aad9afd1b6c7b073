from dataclasses import replace
from pathlib import Path

import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import read_model, write_model
from edgeadapt.formats.settings import Settings, read_settings
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.presets import GYROSCOPE_CHANNELS, IMU_CHANNELS
from edgeadapt.tracking.samples import Signal


class Sensors(Settings):
    sensors: list[SensorConfig]


@pytest.fixture
def read(tmp_path):
    def read_entry(*lines):
        path = tmp_path / "config.yaml"
        path.write_text("\n    ".join(["sensors:\n  - name: one", *lines]))
        return read_settings(path, Sensors).sensors[0]

    return read_entry


def test_an_entry_adds_to_its_presets_link(read):
    config = read("Preset: WitMotion-Serial", "Serial: /dev/ttyUSB3", "Rate-Hz: 12,5")
    assert (config.serial.port, config.serial.baud) == (Path("/dev/ttyUSB3"), 9600)
    assert config.signal == Signal(("acc_x", "acc_y", "acc_z"), 12.5, "g", ring=None)
    assert config.models == ["imu"]


def test_another_kind_of_link_or_frame_replaces_the_presets(read):
    config = read("preset: witmotion-ble", "serial: /dev/ttyS0", "text: {scale: 2}")
    assert (config.ble, config.binary, config.text.scale) == (None, None, 2)


def test_paths_are_relative_to_the_file_that_gives_them(read, tmp_path):
    (tmp_path / "boards").mkdir()
    (tmp_path / "boards/mine.yaml").write_text("ble: Mine\nmodels: [elbow, mine.safetensors]")
    assert read("preset: boards/mine.yaml").models == [
        "elbow",
        str(tmp_path / "boards/mine.safetensors"),
    ]


def test_a_replay_takes_its_signal_from_the_file(read, tmp_path):
    (tmp_path / "walk.csv").write_text("# rate_hz: 25\n# units: g\nacc_x,acc_y,acc_z\n0,0,1\n")
    assert read("replay: walk.csv", "models: imu").signal == Signal(
        ("acc_x", "acc_y", "acc_z"), 25, "g", ring=None
    )
    assert read("replay: walk.csv", "channels: [1, 3]", "rate_hz: 30").signal == Signal(
        ("1", "3"), 30, "g", ring=None
    )
    (tmp_path / "pad.csv").write_text(
        "millis,r6,r1\n" + "".join(f"{10 * n},7,7\n" for n in range(50))
    )
    assert read("replay: pad.csv").signal == Signal(("r1", "r6"), 100, ring=None)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "line 2: sensors.0: give a `preset`, or exactly one link"),
        (["ble: a", "serial: b"], "exactly one link"),
        (["preset: padd"], "no sensor preset 'padd'.*cyton"),
        (["preset: arduino"], "serial: name the port"),
        (["preset: pad", "chanels: [r1]"], "line 4: sensors.0.chanels"),
        (["preset: pad", "channels: [r1, r7]"], "names r7, but .* hold counter, r1"),
        (["preset: pad", "channels: [r1, R1]"], "each of them once"),
        (["preset: pad", "rate_hz: 0"], "line 4: sensors.0.rate_hz"),
        (["preset: pad", 'wearer: "a\\nb"'], "line 4: sensors.0.wearer"),
        (["ble: 0x1234"], "line 3.*put it in quotes"),
        (["ble: {service: 1820}"], "ble.service: write a UUID"),
        (["preset: cyton", "serial: a", "binary: {sync: 55}"], "line 5.*hex digits, in quotes"),
        (["preset: myo", "serial: a"], "need `sync` bytes"),
        (["ble: a", "binary: {fields: [{names: r1}]}"], "`names` and `type`"),
        (["ble: a", "binary: {fields: [{skip: 1000}, {skip: 25}]}"], "1024 bytes, not 1025"),
        (["ble: {adapter: usb}"], "adapter: give its address"),
        (["preset: pad", "text: {scale: [1, 2]}"], "one for each of r1, r2"),
        (["preset: pad", "text: {scale: {r7: 2}}"], "`scale` names r7"),
        (["ble: a", "start: {text: b, hex: '62'}"], "not both"),
    ],
)
def test_a_mistake_is_named(read, lines, message):
    with pytest.raises(EdgeAdaptError, match=message):
        read(*lines)


def test_a_mistake_in_a_preset_file_names_that_file(read, tmp_path):
    (tmp_path / "mine.yaml").write_text("ble: Mine\nrate: 50")
    with pytest.raises(EdgeAdaptError, match=r"with the preset mine\.yaml, rate: "):
        read("preset: mine.yaml")


@pytest.mark.parametrize(("line", "ring"), [("", None), ("ring: false", False), ("ring: on", True)])
def test_a_ring_may_be_stated_ruled_out_or_left_open(read, line, ring):
    assert read("ble: a", line).signal.ring is ring


def test_a_sensor_may_have_no_model_and_says_where_it_is_worn(read):
    config = read("preset: nordic-uart", "models: []", "joint: Knee", "side: LEFT")
    assert (config.models, config.signal.joint, config.signal.side) == ([], "knee", "left")


def test_a_replay_with_no_rate_is_refused(read, tmp_path):
    (tmp_path / "pad.csv").write_text("r1,r6\n7,7\n")
    with pytest.raises(EdgeAdaptError, match=r"no sample rate.*rate_hz"):
        read("replay: pad.csv")


@pytest.mark.parametrize("link", ["preset: witmotion-ble", "simulated: imu"])
def test_a_model_that_reads_the_gyroscope_gets_it(read, tmp_path, link):
    six, imu = IMU_CHANNELS + GYROSCOPE_CHANNELS, read_model("imu")
    header = imu.header.model_copy(update={"channel_sets": [six]})
    write_model(tmp_path / "six.safetensors", replace(imu, header=header))
    config = read(link, "models: six.safetensors")
    assert (config.channels, config.units) == (six, "g,deg/s")
    assert read(link, "models: imu").channels == IMU_CHANNELS
