"""/v1/resources, /metrics and the Grafana dashboard, against a running daemon."""

import json
import re
import time

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edgeadapt.api.metrics import HELP
from edgeadapt.formats.shipped import shipped_path
from tests.support.daemon import run_cli, serving

AWKWARD_NAME = 'left "arm"\\'


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    sensors = [
        {"name": AWKWARD_NAME, "simulated": "pad", "wearer": "secret-wearer"},
        {"name": "unplugged", "preset": "pad", "serial": "absent"},
    ]
    config = {"sensors": sensors, "auto_calibrate": False}
    with serving(tmp_path_factory.mktemp("monitoring"), config=config) as running:
        assert running.calibrate(sensor=AWKWARD_NAME)["state"] == "accepted"
        yield running


def scrape(daemon):
    text = httpx.get(f"{daemon.url}/metrics", timeout=30, trust_env=False).raise_for_status().text
    assert "secret-wearer" not in text
    return text


def test_resources_describe_the_process(daemon):
    resources = daemon.client.request("GET", "/v1/resources")
    actual_mb = psutil.Process(daemon.process.pid).memory_info().rss / 2**20
    assert resources["rss_mb"] == pytest.approx(actual_mb, rel=0.2)
    assert resources["peak_rss_mb"] >= resources["rss_mb"]
    assert 0 < resources["cpu_percent"] < 300
    (cost,) = resources["calibrations"]
    assert (cost["sensor"], cost["kind"]) == (AWKWARD_NAME, "angle")
    assert cost["cpu_s"] > 0

    times = [
        each["time"] for each in daemon.client.request("GET", "/v1/resources/history")["samples"]
    ]
    assert len(times) > 1
    assert times == sorted(times)
    assert times[-1] == pytest.approx(time.time(), abs=60)


def test_metrics_tell_sensors_apart(daemon):
    values = {
        (sample.name.removeprefix("edgeadapt_"), sample.labels.get("sensor")): sample.value
        for family in text_string_to_metric_families(scrape(daemon))
        for sample in family.samples
    }
    for name in ("link_up", "calibrated", "wearing_open"):
        assert (values[name, AWKWARD_NAME], values[name, "unplugged"]) == (1, 0)
    assert values["samples_total", AWKWARD_NAME] > values["samples_total", "unplugged"] == 0
    assert values["calibration_peak_resident_memory_bytes", AWKWARD_NAME] > 20e6
    assert ("battery_ratio", AWKWARD_NAME) not in values
    assert values["recording", None] == 1


def test_the_dashboard_asks_only_for_metrics_that_are_served(daemon):
    dashboard = shipped_path("configs/grafana.json").read_text()
    served = dict(re.findall(r"(?m)^# TYPE (\w+) (\w+)", scrape(daemon)))
    assert len(served) == len(HELP)
    assert set(re.findall(r"edgeadapt_\w+", dashboard)) <= served.keys()
    queries = [
        each["expr"] for panel in json.loads(dashboard)["panels"] for each in panel["targets"]
    ]
    rated = re.findall(r"(?:rate|increase)\((\w+)", " ".join(queries))
    assert {served[name] for name in rated} == {"counter"}


def test_bench_measures_every_job_without_torch():
    done = run_cli("bench", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert re.search(r"\| +numpy$", done.stderr, re.MULTILINE)
    assert not re.search(r"\| +(torch|scipy)$", done.stderr, re.MULTILINE)
    results = json.loads(done.stdout)
    assert (len(results["calibrations"]), len(results["live"])) == (3, 2)
    for job in results["calibrations"]:
        assert job["duration_s"] > 0
        assert 20 < job["peak_rss_mb"] < 150
