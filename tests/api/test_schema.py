import re
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"wearer": ""}, "wearer"),
        ({"range": [0, 90]}, "range: there is no such field"),
        ({"range_deg": [0, 900]}, "900 degrees is not a flexion"),
        ({"range_deg": [0, 90], "poses_deg": [0, 90]}, "one of"),
        ({"teach": ["walk", "sit"]}, "activity model"),
        ({"sensor": "knee"}, "no sensor 'knee'"),
    ],
)
def test_bad_requests_name_the_cause(http, body, message):
    response = http.post("/v1/calibrations", json=body)
    assert response.is_client_error
    assert message in response.json()["detail"]


@pytest.mark.parametrize("path", ["/v1/export?wearer=p01", "/v1/history?from=2026-01-01"])
def test_a_filter_that_does_not_exist_is_refused(http, path):
    assert "no parameter" in http.get(path).json()["detail"]
    assert http.get("/v1/history?start=2026-01-01&end=2026-01-02&format=csv").is_success


@pytest.mark.parametrize("path", ["/v1/calibrations?wearer=p01", "/v1/calibrations/undo?kind=x"])
def test_a_calibration_is_not_changed_by_a_request_that_was_half_read(http, path):
    assert "no parameter" in http.post(path).json()["detail"]


def test_every_route_and_field_is_described_and_every_body_has_a_valid_example(http):
    spec = http.get("/openapi.json").json()
    described = {
        f"{owner}.{name}": field
        for owner, schema in spec["components"]["schemas"].items()
        for name, field in schema.get("properties", {}).items()
    }
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            described[f"{method} {path}"] = operation
            described |= {
                f"{path}?{each['name']}": each for each in operation.get("parameters", ())
            }
            if body := operation.get("requestBody"):
                example = body["content"]["application/json"]["example"]
                # With a field too many it changes nothing, and that must be its only fault.
                url = re.sub("{.*}", "1", path)
                refusal = http.request(method, url, json=example | {"extra": 1}).json()
                assert not any(f"body.{name}" in refusal["detail"] for name in example), refusal
    missing = [name for name, each in described.items() if not each.get("description")]
    assert not missing, "describe them in edgeadapt/api/static/reference.yaml"


def test_generated_requests_cause_no_server_error(daemon, tmp_path):
    checks = "not_a_server_error,response_schema_conformance"
    arguments = ["run", f"{daemon.url}/openapi.json", "--checks", checks, "--seed", "1"]
    arguments += ["--exclude-path-regex", "/stream$", "--max-examples", "10"]
    arguments += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
    finished = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "passed" in finished.stdout
