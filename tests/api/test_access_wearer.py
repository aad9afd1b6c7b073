"""The narrow tokens: a wearer's, which `edgeadapt pair` makes, and the read-only one."""

import json
import re
from itertools import islice

import httpx
import pytest
import segno

from edgeadapt.errors import EdgeAdaptError
from tests.support.daemon import serving, wait_for
from tests.support.pad_table import bending, replaying

TOKEN, READ_ONLY = "0123456789abcdef0123", "read-only-0123456789"
READABLE = {"/metrics", "/healthz"} | {
    f"/v1/{name}" for name in ("angle", "activity", "stream", "status", "resources", "history")
}


def config_in(folder):
    rows = bending(900)[0]
    left, right = (replaying(folder / f"{name}.csv", rows, name=name) for name in ("left", "right"))
    https = {"host": "127.0.0.1", "port": 0}
    http = {"token": TOKEN, "read_only_token": READ_ONLY, "https": https}
    return {"sensors": [left, right | {"wearer": "Bea"}], "auto_calibrate": False, "http": http}


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    with serving(folder, config=config_in(folder), token=TOKEN) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log, daemon.log


def holding(daemon, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=daemon.url, headers=headers, trust_env=False, timeout=60)


def pair(daemon, wearer, **more):
    return daemon.client.request("POST", "/v1/pairings", body={"wearer": wearer, **more})["token"]


def messages_in(stream):
    return (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))


def every_route(daemon):
    paths = daemon.client.request("GET", "/openapi.json")["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    return [*routes, ("GET", "/docs"), ("GET", "/openapi.json")]


def test_each_narrow_token_is_refused_on_every_other_route(kit):
    allowed = {
        READ_ONLY: lambda method, path: method == "GET" and path in READABLE,
        pair(kit, "Ada"): lambda _, path: re.match("/v1/wear(/|$)|/healthz", path),
    }
    for token, is_allowed in allowed.items():
        with holding(kit, token) as http:
            for method, path in every_route(kit):
                with http.stream(method, re.sub("{.*}", "1", path)) as response:
                    is_refused = response.status_code == 403
                assert is_refused != bool(is_allowed(method, path)), (method, path)


def test_a_wearer_sees_and_changes_nothing_of_anothers_even_on_their_own_sensor(kit):
    with holding(kit, pair(kit, "Ada")) as http:
        for path in ("/v1/wear?sensor=right", "/v1/wear/stream?sensor=right"):
            assert http.get(path).status_code == 404
        assert http.post("/v1/wear/calibrations", json={"sensor": "right"}).status_code == 404
        assert http.post("/v1/wear/calibrations", json={"wearer": "Cy"}).status_code == 422

        assert kit.calibrate(sensor="left", wearer="Cy")["state"] == "accepted"
        theirs = kit.client.calibrate(sensor="left", wearer="Cy", reference=["phone"])["id"]
        path, motion = f"/v1/wear/calibrations/{theirs}", {"samples": [[0] * 7]}
        refused = http.get(path), http.delete(path), http.post(f"{path}/motion", json=motion)
        assert [each.status_code for each in refused] == [404] * 3
        busy = http.post("/v1/wear/calibrations", json={})
        status = http.get("/v1/wear")
        assert (busy.status_code, status.json()["wearing"]) == (409, None)
        assert "Cy" not in busy.text + status.text
        assert kit.client.cancel(theirs)["state"] == "cancelled"

        with http.stream("GET", "/v1/wear/stream") as stream:
            messages = messages_in(stream)
            assert [*islice(messages, 2)] == [{"type": "alive"}] * 2
            assert http.post("/v1/wear/calibrations", json={"phone": False}).status_code == 202
            for message in messages:
                assert message["type"] == "alive" or message["wearer"] == "Ada"
                if message["type"] == "angle" and message["state"] == "ok":
                    assert message["calibration"] > theirs, "by Cy's calibration"
                    break
            pair(kit, "Dee")
            assert all(message.get("wearer") in ("Ada", None) for message in messages)
        assert http.get("/v1/wear").status_code == 401


def test_pair_prints_a_code_that_outlives_a_restart_but_not_an_erasure(tmp_path):
    config, env = config_in(tmp_path), {"EDGEADAPT_TOKEN": TOKEN, "PYTHONIOENCODING": "utf-8"}
    with serving(tmp_path, config=config, token=TOKEN) as daemon:
        printed = daemon.cli("pair", "--wearer", "Ada", "--out", tmp_path / "a.png", env=env).stdout
        url, token = re.search(r"https://127.0.0.1:\d+/wear\?token=(\w+)", printed).group(0, 1)
        segno.make_qr(url).save(tmp_path / "expected.png", scale=8)
        assert (tmp_path / "a.png").read_bytes() == (tmp_path / "expected.png").read_bytes()
        assert "█" in printed
        assert "Paired left with Ada" in printed
        with pytest.raises(EdgeAdaptError, match="another wearer"):
            pair(daemon, "Ada", sensor="right")
        with pytest.raises(EdgeAdaptError, match="case"):
            pair(daemon, "ada")
    assert not any(token.encode() in each.read_bytes() for each in daemon.state_dir.glob("*.db*"))
    assert token not in daemon.log

    with serving(tmp_path, config=config, token=TOKEN) as daemon, holding(daemon, token) as http:
        assert http.get("/v1/wear").json()["wearer"] == "Ada"
        assert daemon.calibrate(sensor="left")["wearer"] == "Ada"
        daemon.client.request("DELETE", "/v1/wearers", {"wearer": "Ada"})
        assert http.get("/v1/wear").status_code == 401
        wait_for(lambda: "Ada" not in json.dumps(daemon.client.status()))

        with holding(daemon, pair(daemon, "Cy")) as http:
            daemon.cli("pair", "--wearer", "Cy", "--remove", env=env)
            assert http.get("/v1/wear").status_code == 401
        assert daemon.client.status()["sensors"][0]["wearer"] is None


def test_pairing_says_how_to_let_a_phone_in(http):
    assert "https: true" in http.post("/v1/pairings", json={"wearer": "Ada"}).json()["detail"]
