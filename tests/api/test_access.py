import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from edgeadapt.daemon.http_settings import HttpSettings
from edgeadapt.errors import EdgeAdaptError
from tests.support.daemon import serving

TOKEN = "0123456789abcdef0123"


def websocket(daemon, query="", **options):
    return connect(f"{daemon.url.replace('http', 'ws')}/v1/ws{query}", proxy=None, **options)


@pytest.mark.parametrize("host", ["localhost", "localhost:8750", "127.0.0.1:1", "[::1]:8750"])
def test_loopback_names_are_answered(http, host):
    assert http.get("/v1/angle", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["rebound.example", "localhost.example", "[", ""])
def test_other_names_are_refused(http, host):
    assert http.get("/v1/angle", headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", ["https://other.example", "null", "http://127.0.0.1:1"])
def test_another_origin_can_neither_read_nor_calibrate(daemon, http, origin):
    for response in (
        http.get("/v1/angle", headers={"Origin": origin}),
        http.post("/v1/calibrations", headers={"Origin": origin}),
    ):
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    with pytest.raises(InvalidStatus, match="403"):
        websocket(daemon, origin=origin)
    assert daemon.client.status()["sensors"][0]["calibrating"] is None


def test_a_listed_origin_may_read(http):
    response = http.get("/v1/angle", headers={"Origin": "https://grafana.example"})
    assert response.status_code == 200
    assert response.headers["access-control-allow-origin"] == "https://grafana.example"


def test_large_bodies_are_refused_however_they_are_sent(http):
    headers = {"Content-Type": "application/json"}
    for content in (b" " * 20_000, iter([b" " * 1000] * 20)):
        assert http.post("/v1/calibrations", content=content, headers=headers).status_code == 413


def test_a_token_is_needed_everywhere_and_never_logged(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    config = {"sensors": [{"name": "pad", "simulated": "pad"}], "http": {"token_file": "token"}}
    with (
        serving(tmp_path, "--verbose", config=config) as daemon,
        httpx.Client(base_url=daemon.url, trust_env=False, headers={"Host": "pi.local"}) as http,
    ):
        for path in ("/v1/angle", "/v1/stream", "/metrics", "/", "/v1/angle?token=wrong"):
            assert http.get(path).status_code == 401
        with pytest.raises(InvalidStatus):
            websocket(daemon)
        assert "EDGEADAPT_TOKEN" in daemon.cli("status", check=False).stderr

        assert http.get("/healthz").is_success
        assert http.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
        with websocket(daemon, f"?token={TOKEN}") as socket:
            assert socket.recv(30)
        assert "pad" in daemon.cli("status", env={"EDGEADAPT_TOKEN": TOKEN}).stdout
        cookie = http.get(f"/?token={TOKEN}").headers["set-cookie"]
        assert "HttpOnly" in cookie
        assert http.get("/v1/angle", headers={"Cookie": cookie.split(";")[0]}).is_success
    assert TOKEN not in daemon.log


def test_a_token_file_is_read_as_editors_save_it_or_refused_with_the_cause(tmp_path):
    path = tmp_path / "token"
    http = HttpSettings(token_file=path)
    with pytest.raises(EdgeAdaptError, match="Cannot read"):
        http.read_token()
    path.write_text(f" {TOKEN}\r\n\r\n", "utf-8-sig")
    assert http.read_token() == TOKEN
    with pytest.raises(EdgeAdaptError, match=r"same as http\.token"):
        HttpSettings(token=TOKEN, read_only_token_file=path).read_token("read_only_token")
    path.write_text(TOKEN, "utf-16")
    with pytest.raises(EdgeAdaptError, match="Save the token as UTF-8"):
        http.read_token()
