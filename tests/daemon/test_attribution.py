"""Which joint and which wearer a sensor's records are filed under."""

from dataclasses import replace

import pytest

from edgeadapt.formats.model_file import read_model, write_model
from tests.dashboard.stage import IMU, PAD, staged
from tests.support.daemon import wait_for


def test_a_knee_model_makes_its_sensor_a_knees(tmp_path):
    model, path = read_model("elbow"), tmp_path / "knee.safetensors"
    settings = model.header.settings | {"joint": "knee"}
    write_model(path, replace(model, header=model.header.model_copy(update={"settings": settings})))
    with staged(tmp_path / "state", PAD | {"models": [str(path)]}) as stage:
        *_, ended = stage.client.follow(stage.client.calibrate()["id"])
        assert stage.client.status()["sensors"][0]["joint"]["name"] == "knee"
        assert stage.client.request("GET", f"/v1/wearings/{ended['wearing']}")["joint"] == "knee"


@pytest.mark.parametrize(("anonymous", "owner"), [(False, "ana"), (True, None)])
def test_a_references_samples_belong_to_whoever_calibrates(tmp_path, anonymous, owner):
    with staged(tmp_path, PAD | {"wearer": "ana"}, IMU) as stage:
        stage.prompted_speed = 1.0
        wait_for(lambda: stage.client.activity()["seq"])
        body = {"reference": ["imu"], "anonymous": anonymous}
        stage.client.request("POST", "/v1/calibrations", body=body)
        seq = stage.client.activity()["seq"]
        wait_for(lambda: stage.client.activity()["seq"] > seq)
        assert stage.wearers["imu"].sensor.life.owner == (None, owner)
