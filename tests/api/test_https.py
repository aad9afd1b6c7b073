import re
import ssl
import subprocess

import httpx
import pytest

from edgeadapt.api import tls
from edgeadapt.daemon.http_settings import HttpsSettings
from edgeadapt.errors import EdgeAdaptError
from tests.support.daemon import serving

TOKEN = "0123456789abcdef0123"


def made_in(folder):
    folder.mkdir(exist_ok=True)
    tls.tls_context(HttpsSettings(), folder)
    return folder / tls.CERTIFICATE_NAME


def openssl(*arguments):
    return subprocess.check_output(["openssl", *map(str, arguments)], text=True)


def test_the_users_own_certificate_serves_beside_http(tmp_path):
    made = made_in(tmp_path / "elsewhere")
    openssl("x509", "-in", made, "-out", tmp_path / "own.crt")
    openssl("pkey", "-in", made, "-out", tmp_path / "own.key")
    https = {"host": "127.0.0.1", "port": 0, "certificate": "own.crt", "key": "own.key"}
    sensors = [{"name": "pad", "simulated": "pad"}]
    config = {"sensors": sensors, "http": {"token": TOKEN, "https": https}}
    trust = ssl.create_default_context(cafile=tmp_path / "own.crt")
    with (
        serving(tmp_path, config=config, token=TOKEN) as daemon,
        httpx.Client(verify=trust, trust_env=False, timeout=60) as http,
    ):
        url = re.search(r"https://\S+", daemon.log)[0]
        assert http.get(f"{url}/v1/angle").status_code == 401
        page = http.get(f"{daemon.url}/secure?token={TOKEN}", follow_redirects=True)
        assert str(page.url).startswith(url)
        assert "Secure" in page.headers["set-cookie"]
        with http.stream("GET", f"{url}/v1/stream") as stream:
            assert any('"type":"angle"' in line for line in stream.iter_lines())
        assert http.get(f"{daemon.url}/v1/angle").status_code == 401, "the cookie went in the clear"
        assert daemon.client.angle()["sensor"] == "pad"
    assert daemon.process.returncode == 0
    assert "Traceback" not in daemon.log
    assert not (daemon.state_dir / tls.CERTIFICATE_NAME).exists()


def test_a_made_certificate_is_private_and_meets_apples_rules(tmp_path):
    path = made_in(tmp_path)
    text = openssl("x509", "-noout", "-text", "-in", path)
    assert path.stat().st_mode & 0o077 == 0
    for needed in (f"DNS:{tls.name_on_network()}", "TLS Web Server Authentication", "SHA256"):
        assert needed in text
    assert "CA:TRUE" not in text


def test_it_is_kept_until_it_is_nearly_out_of_date_or_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(tls, "LIFE_DAYS", 10)
    expiring = made_in(tmp_path).read_text()
    monkeypatch.undo()
    renewed = made_in(tmp_path).read_text()
    assert expiring != renewed == made_in(tmp_path).read_text()
    (tmp_path / tls.CERTIFICATE_NAME).write_text("")
    assert "BEGIN CERTIFICATE" in made_in(tmp_path).read_text()


def test_a_certificate_that_cannot_be_used_or_made_gets_a_remedy(tmp_path, monkeypatch):
    one, other, locked = made_in(tmp_path / "a"), made_in(tmp_path / "b"), tmp_path / "locked.key"
    openssl("pkey", "-in", one, "-aes128", "-passout", "pass:secret", "-out", locked)
    for key in (other, locked, tmp_path / "missing.key"):
        with pytest.raises(EdgeAdaptError, match="belong together"):
            tls.tls_context(HttpsSettings(certificate=one, key=key), tmp_path)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EdgeAdaptError, match="apt install openssl"):
        made_in(tmp_path)
