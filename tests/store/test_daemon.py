"""The routes and the commands, against a real daemon and straight from its state folder."""

import io
import resource
import zipfile
from contextlib import closing

import pytest

from edgeadapt.errors import EdgeAdaptError, NotFound
from tests.store.reading import table
from tests.support.daemon import run_cli, serving, wait_for
from tests.support.pad_table import bending, replaying
from tests.support.recording import NOON, Clock, Feed, bends, open_recorder
from tools.kill_test import run_kills

NAME = "=a/ж #<i>[b]"


def record_two_wearings(state_dir):
    clock = Clock()
    with closing(open_recorder(state_dir, clock)) as recorder:
        pad = Feed(recorder, clock, "earlier")
        for wearer in (NAME, None):
            pad.open(wearer)
            pad.send(bends(20))
            pad.event("repetition", peak_deg=130.0)
            pad.close()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    record_two_wearings(folder / "state")
    sensor = replaying(folder / "pad.csv", bending(600)[0], speed=10)
    with serving(folder, config={"sensors": [sensor]}) as running:
        yield running


def download(daemon, path, **params):
    file = io.BytesIO()
    daemon.client.download(path, params, file)
    return file.getvalue()


def test_history_and_wearings_of_a_sensor_that_is_no_longer_configured(daemon):
    get = daemon.client.request
    span = {"sensor": "earlier", "start": "2026-01-01T12:00:00Z", "end": NOON + 60, "points": 3}
    assert get("GET", "/v1/history", span)["flexion_max_deg"] == [130, 130, None]
    rows = table(download(daemon, "/v1/history", format="csv", **span).decode())
    assert [row["flexion_min_deg"] for row in rows] == ["10.0", "10.0", ""]
    (newest,) = get("GET", "/v1/wearings", {"sensor": "earlier", "limit": 1})
    (older,) = get("GET", "/v1/wearings", {"before": newest["id"]})
    assert (newest["id"], older["wearer"]) == (2, NAME)
    assert get("GET", "/v1/wearings/1")["repetition_list"] == [{"time": NOON + 20, "peak_deg": 130}]


@pytest.mark.parametrize(
    ("method", "path", "params", "body", "message"),
    [
        ("GET", "/v1/history", {"start": "soon"}, None, "is not a time"),
        ("GET", "/v1/history", {"start": 5, "end": 5}, None, "must come after"),
        ("GET", "/v1/history", {"start": 0}, None, "at most 366 days"),
        ("GET", "/v1/history", {"points": 5001}, None, "points"),
        ("GET", "/v1/history", {"sensor": "nope"}, None, "no sensor 'nope'"),
        ("GET", f"/v1/wearings/{2**63 - 1}", None, None, "no wearing"),
        ("PUT", "/v1/wearings/999/wearer", None, {"wearer": "a"}, "no wearing 999"),
        ("PUT", "/v1/wearings/1/wearer", None, {"wearer": "\ud800"}, "wearer"),
        ("GET", "/v1/report", {"timezone": "Mars"}, None, "no time zone"),
        ("GET", "/v1/export", {"wearing": 1, "end": 1}, None, "Nothing was recorded"),
        ("GET", "/v1/wearers/export", {"wearer": "nobody"}, None, "no wearer"),
        ("DELETE", "/v1/wearers", {"wearer": "nobody"}, None, "no wearer"),
        ("DELETE", "/v1/wearers", None, None, "wearer"),
        ("POST", "/v1/markers", None, {"note": " "}, "A note is text"),
        ("POST", "/v1/markers", None, {"note": "a", "time": 1e300}, "is not a time"),
    ],
)
def test_a_bad_request_is_explained(daemon, method, path, params, body, message):
    with pytest.raises(EdgeAdaptError, match=message):
        daemon.client.request(method, path, params, body)


def test_commands_give_the_same_through_the_daemon_and_from_its_folder(daemon, tmp_path):
    daemon.cli("mark", NAME, "--at", NOON + 3)
    for command in (["export"], ["report", "--format", "csv", "--out", "-"]):
        served = daemon.cli(*command, "--wearing", 1).stdout
        assert served == run_cli(*command, "--wearing", 1, "--state-dir", daemon.state_dir).stdout
        assert table(served)[-1]["wearing"] == "1"
    assert NAME in daemon.cli("wearers", "list").stdout
    with zipfile.ZipFile(io.BytesIO(download(daemon, "/v1/wearers/export", wearer=NAME))) as zipped:
        assert table(zipped.read("markers.csv").decode())[0]["note"] == f"'{NAME}"
    refused = run_cli("mark", "x", "--state-dir", daemon.state_dir, check=False)
    assert "Another edgeadapt is using" in refused.stderr


def test_a_live_wearing_is_assigned_marked_exported_and_erased(daemon, tmp_path):
    wearing = daemon.wait_for_state("ok")["wearing"]
    daemon.client.request("PUT", f"/v1/wearings/{wearing}/wearer", body={"wearer": "LEAVING"})
    assert daemon.client.angle()["wearer"] == "LEAVING"
    daemon.client.request("POST", "/v1/markers", body={"note": "LEAVING soon"})
    (marker,) = daemon.client.request("GET", "/v1/markers", {"wearer": "LEAVING"})
    assert marker["wearing"] == wearing

    (tmp_path / "export.csv").write_bytes(download(daemon, "/v1/export", wearing=wearing))
    run_cli("predict", tmp_path / "export.csv", "--model", "elbow", "--out", tmp_path / "out.csv")
    exported, predicted = (table((tmp_path / f).read_text()) for f in ("export.csv", "out.csv"))
    assert len(predicted) == len(exported)
    assert float(predicted[-1]["flexion_deg"]) == pytest.approx(
        float(exported[-1]["flexion_deg"]), abs=10
    )

    assert "with 1 wearing" in daemon.cli("wearers", "erase", "LEAVING", "--yes").stdout
    assert daemon.client.angle()["wearing"] != wearing
    assert not any(b"LEAVING" in path.read_bytes() for path in daemon.state_dir.iterdir())
    with pytest.raises(NotFound):
        daemon.client.request("GET", f"/v1/wearings/{wearing}")


def test_readings_go_on_while_the_disk_takes_no_writes(daemon):
    def recording():
        daemon.client.request("GET", "/v1/wearings")
        return daemon.client.status()["store"]["recording"]

    daemon.wait_for_state("ok")
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        wait_for(lambda: not daemon.client.status()["store"]["recording"])
        seq = daemon.client.angle()["seq"]
        wait_for(lambda: daemon.wait_for_state("ok")["seq"] > seq)
    finally:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    wait_for(recording)


def test_commands_with_no_daemon(tmp_path):
    state = ("--state-dir", tmp_path / "state")
    missing = run_cli("report", *state, "--out", tmp_path / "report.html", check=False)
    assert "Check that this is the daemon's state folder" in missing.stderr
    assert list(tmp_path.iterdir()) == []

    record_two_wearings(tmp_path / "state")
    run_cli("wearers", "assign", 2, "ben", *state)
    assert run_cli("wearers", "erase", NAME, *state, check=False).returncode == 1
    assert NAME in run_cli("wearers", "wearings", *state).stdout
    run_cli("wearers", "erase", NAME, "--yes", *state)
    run_cli("report", *state, "--out", tmp_path / "report.CSV")
    assert {row["wearer"] for row in table((tmp_path / "report.CSV").read_text())} == {"ben"}


def test_kill_9_leaves_the_store_whole(tmp_path):
    kills = list(run_kills(tmp_path, seeds=range(4)))
    assert {kill.moment for kill in kills} == {"streaming", "starting", "calibrating", "committing"}
    assert [kill.problems for kill in kills] == [[]] * 4
