"""Whose examples serve a wearing, through the real daemon with a simulated IMU."""

import shutil

import pytest

from edgeadapt.errors import Busy, EdgeAdaptError
from tests.dashboard.stage import IMU, staged
from tests.support.daemon import run_cli, wait_for


def calibrate(stage, **request):
    stage.prompted_speed = 40.0
    ended = list(stage.client.follow(stage.client.calibrate(**request)["id"]))[-1]
    assert ended["state"] == "accepted", ended["verdict"]
    return ended


def model(stage):
    return stage.client.status()["sensors"][0]["models"][0]


def taught(stage):
    return {each["wearer"]: sorted(each["labels"]) for each in model(stage)["teachers"]}


@pytest.fixture(scope="module")
def yesterday(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yesterday")
    with staged(folder, IMU) as stage:
        calibrate(stage, wearer="P07", teach=["walk", "sit", "run"])
    with staged(folder, IMU | {"name": "other"}):  # Ends the wearing, as a long silence would.
        pass
    return folder


@pytest.fixture
def morning(yesterday, tmp_path):
    with staged(shutil.copytree(yesterday, tmp_path / "state"), IMU) as stage:
        wait_for(lambda: taught(stage) and stage.client.activity()["seq"])
        yield stage


def test_the_only_teachers_examples_serve_a_wearing_with_no_name(morning):
    assert morning.client.activity()["state"] == "uncalibrated"
    assert model(morning)["examples_of"] == "P07"
    ended = calibrate(morning)
    assert (sorted(ended["classes"]), ended["wearer"]) == (["run", "sit", "walk"], None)

    morning.client.request("DELETE", "/v1/wearers", {"wearer": "P07"})
    wait_for(lambda: morning.client.activity()["state"] == "not_taught")
    assert morning.client.request("GET", f"/v1/calibrations/{ended['id']}")["classes"] == []


def test_with_two_teachers_a_wearing_with_no_name_borrows_from_neither(morning):
    calibrate(morning, wearer="P08", teach=["walk", "sit"])
    with pytest.raises(EdgeAdaptError, match="say who is wearing it"):
        morning.client.request("POST", "/v1/calibrations", body={"anonymous": True})


def test_teaching_says_what_it_replaces_and_is_undone_once(morning):
    morning.prompted_speed = 40.0
    flags = ["--wearer", "P07", "--teach", "walk,sit", "--url", morning.url]
    assert "replace the examples of walk, sit, run" in run_cli("calibrate", *flags).stdout
    wait_for(lambda: taught(morning) == {"P07": ["sit", "walk"]})

    undo = {"calibration": model(morning)["calibration"]["id"]}
    assert morning.client.request("POST", "/v1/calibrations/undo", body=undo) is None
    assert (taught(morning), model(morning)["can_undo"]) == ({"P07": ["run", "sit", "walk"]}, False)


def test_an_undo_that_names_its_calibration_cannot_be_repeated(morning):
    kept, dropped = (calibrate(morning, wearer="P07") for _ in range(2))
    undo = {"calibration": dropped["id"]}
    morning.client.request("POST", "/v1/calibrations/undo", body=undo)
    with pytest.raises(Busy, match="nothing was undone"):
        morning.client.request("POST", "/v1/calibrations/undo", body=undo)
    assert model(morning)["calibration"]["id"] == kept["id"]


def test_a_name_that_differs_only_in_case_is_queried(morning):
    with pytest.raises(EdgeAdaptError, match="already a wearer 'P07'"):
        morning.client.calibrate(wearer="p07", teach=["walk", "sit"])
    assert (
        calibrate(morning, wearer="p07", teach=["walk", "sit"], new_wearer=True)["wearer"] == "p07"
    )


def test_a_name_is_the_same_however_its_accents_are_composed(morning):
    first = calibrate(morning, wearer="Zo\u00eb", teach=["walk", "sit"])
    again = calibrate(morning, wearer="Zoe\u0308", teach=["walk", "sit"])
    assert (again["wearer"], again["wearing"]) == ("Zo\u00eb", first["wearing"])


def test_one_activity_can_be_added(morning):
    ended = calibrate(morning, wearer="P07", teach=["stand"], add=True)
    assert sorted(ended["classes"]) == ["run", "sit", "stand", "walk"]
    wait_for(lambda: taught(morning) == {"P07": sorted(ended["classes"])})
