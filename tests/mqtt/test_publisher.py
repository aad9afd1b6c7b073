import re
import subprocess
from itertools import pairwise

import numpy as np
import pytest
import yaml

from edgeadapt.daemon.config import MqttSettings
from edgeadapt.daemon.hub import Hub
from edgeadapt.daemon.mqtt.publisher import MqttPublisher
from edgeadapt.daemon.mqtt.topics import topic_level
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.sensors.simulated.pad import SimulatedPad
from tests.mqtt.broker import Broker, on
from tests.support.daemon import run_cli, serving, wait_for

AWKWARD = "=左/arm #1 <b>+"
PAD = f"edgeadapt/{topic_level(AWKWARD)}"
WEARER, NOTE = "Zoë Secret", "a private note"
IMU = {"name": "imu", "simulated": "imu"}


def config(broker, sensors, **mqtt):
    return {"sensors": sensors, "mqtt": {"host": "127.0.0.1", "port": broker.port, **mqtt}}


def wait_for_mqtt(daemon, state):
    wait_for(lambda: daemon.client.status()["mqtt"] == state)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """All that a subscriber hears of a calibrated pad, an untaught IMU and an unplugged board."""
    folder = tmp_path_factory.mktemp("mqtt")
    broker = Broker(folder)
    broker.start()
    rows, header = SimulatedPad().take(15_000)[0], "r1,r2,r3,r4,r5,r6"
    np.savetxt(folder / "bends.csv", rows, "%d", ",", header=header, comments="")
    sensors = [
        {"name": AWKWARD, "rate_hz": 50, "replay": {"file": "bends.csv", "speed": 8}},
        IMU,
        {"name": "unplugged", "serial": str(folder / "no-such-port")},
    ]
    try:
        with broker.listening() as heard, serving(folder, config=config(broker, sensors)) as daemon:
            wait_for_mqtt(daemon, "connected")
            assert daemon.calibrate(sensor=AWKWARD, wearer=WEARER)["state"] == "accepted"
            daemon.client.request("POST", "/v1/markers", body={"note": NOTE})
            wait_for(lambda: any('"marker"' in m.text for m in on(heard, f"{PAD}/event")))
            wait_for(lambda: on(heard, f"{PAD}/angle", at_least=3)[-1].json["repetitions"])
            with broker.listening() as later:
                on(later, "edgeadapt/imu/link")
        yield heard, {message.topic: message for message in later if message.retained}
    finally:
        broker.stop()


def test_readings_come_once_a_second_and_unknown_values_are_null(session):
    heard, _ = session
    angles = [message.json for message in on(heard, f"{PAD}/angle")]
    assert angles[0]["flexion_deg"] is None
    assert (angles[-1]["state"], angles[-1]["sensor"]) == ("ok", AWKWARD)
    assert 0 < angles[-1]["flexion_deg"] < 160
    sent_s = [each["time"] + each["age_s"] for each in angles if each["time"]]
    assert min(later - earlier for earlier, later in pairwise(sent_s)) > 0.9
    activity = on(heard, "edgeadapt/imu/activity")[-1].json
    assert (activity["activity"], activity["state"]) == (None, "not_taught")


def test_events_are_published(session):
    events = [message.json for message in on(session[0], f"{PAD}/event")]
    assert {"calibration", "wearing", "repetition", "marker"} <= {e["event_type"] for e in events}
    assert next(e for e in events if e["event_type"] == "repetition")["range_deg"] > 60


def test_no_wearer_or_note_is_sent_and_no_reading_is_retained(session):
    heard, retained = session
    for message in heard:
        assert not re.search("Secret|private|wearer", message.topic + message.text)
    assert {topic.rsplit("/")[-1] for topic in retained} == {"config", "status", "availability"}


def test_a_silent_sensor_is_unavailable(session):
    _, retained = session
    assert retained["edgeadapt/status"].text == "online"
    assert retained[f"{PAD}/availability"].text == "online"
    assert retained["edgeadapt/unplugged/availability"].text == "offline"


def test_each_discovered_entity_reads_a_field_that_is_published(session):
    heard, retained = session
    configs = {topic: each.json for topic, each in retained.items() if topic.endswith("/config")}
    assert len({entity["unique_id"] for entity in configs.values()}) == len(configs)
    devices = {entity["device"]["name"] for entity in configs.values()}
    assert devices == {AWKWARD, "imu (simulated)", "unplugged"}
    for topic, entity in configs.items():
        assert re.fullmatch(r"homeassistant/(sensor|event)/[\w-]+/\w+/config", topic, re.ASCII)
        assert all(each["topic"] in retained for each in entity["availability"])
        payloads = [each.json for each in heard if each.topic == entity["state_topic"]]
        if "event_types" in entity:
            assert {payload["event_type"] for payload in payloads} <= set(entity["event_types"])
        else:
            assert (
                re.fullmatch(r"{{ value_json\.(\w+) }}", entity["value_template"])[1] in payloads[0]
            )


def test_it_outlives_a_late_start_and_a_restart_of_the_broker(broker, tmp_path):
    with serving(tmp_path, config=config(broker, [IMU], topic="lab/pi-2")) as daemon:
        for _ in range(2):
            wait_for_mqtt(daemon, "disconnected")
            broker.start()
            with broker.listening() as heard:
                on(heard, "lab/pi-2/imu/activity")
                assert daemon.client.status()["stream_clients"] == 0
                assert on(heard, "lab/pi-2/status")[-1].text == "online"
                assert on(heard, "lab/pi-2/imu/availability")[-1].text == "online"
                assert any(message.topic.startswith("homeassistant/") for message in heard)
            broker.stop()
        wait_for_mqtt(daemon, "disconnected")
        assert daemon.client.activity()["state"] == "not_taught"
    assert daemon.log.count("MQTT: no connection") == 3
    assert "Traceback" not in daemon.log


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_it_goes_offline_however_it_ends(broker, tmp_path, ending):
    broker.start()
    settings = config(broker, [IMU], discovery_prefix=None)
    with broker.listening() as heard, serving(tmp_path, config=settings) as daemon:
        on(heard, "edgeadapt/imu/activity")
        getattr(daemon.process, ending)()
        assert [each.text for each in on(heard, "edgeadapt/status", 2)] == ["online", "offline"]
    assert not any(message.topic.endswith("/config") for message in heard)


def test_it_logs_in_over_tls_and_never_logs_the_password(broker, tmp_path):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    request = "openssl req -x509 -nodes -newkey ed25519 -subj /CN=test -addext"
    for command in (
        [*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        ["mosquitto_passwd", "-c", "-b", passwords, "pi", "pass word#1"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    broker.start(f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}")
    settings = config(broker, [IMU], tls=True, username="pi", password="pass word#1")
    with serving(tmp_path, config=settings, env={"SSL_CERT_FILE": str(certificate)}) as daemon:
        wait_for_mqtt(daemon, "connected")
    with serving(tmp_path, config=settings) as daemon:
        wait_for_mqtt(daemon, "disconnected")
    assert "certificate verify failed" in daemon.log
    assert "pass word" not in daemon.log


def test_a_missing_library_names_the_extra(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['aiomqtt'] = None")
    path = tmp_path / "config.yaml"
    path.write_text(yaml.safe_dump({"sensors": [IMU], "mqtt": {"host": "127.0.0.1"}}))
    flags = "--config", path, "--port", 0, "--state-dir", tmp_path / "state"
    finished = run_cli("serve", *flags, env={"PYTHONPATH": str(tmp_path)}, check=False)
    assert finished.returncode == 1
    assert "[mqtt]" in finished.stderr


@pytest.mark.parametrize("host", ["", "broker..local"])
def test_a_malformed_host_is_refused_at_the_start(host):
    with pytest.raises(EdgeAdaptError, match=r"mqtt\.host"):
        MqttPublisher(MqttSettings(host=host), Hub(), [])
