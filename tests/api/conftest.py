import httpx
import pytest

from tests.support.daemon import serving
from tests.support.pad_table import bending, replaying


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """A calibrated pad, played at five times its speed."""
    folder = tmp_path_factory.mktemp("daemon")
    config = {
        "sensors": [replaying(folder / "pad.csv", bending(900)[0])],
        "http": {"allowed_origins": ["https://grafana.example"]},
    }
    with serving(folder, config=config) as running:
        running.wait_for_state("ok")
        yield running
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def http(daemon):
    with httpx.Client(base_url=daemon.url, trust_env=False, timeout=30) as client:
        yield client
