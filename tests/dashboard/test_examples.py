import json
import os
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.stage import PAD, TOKEN, staged

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
READ_ONLY = "read-only-0123456789"


@pytest.fixture
def site():
    """The examples' folder, served from an origin of its own."""
    handler = partial(SimpleHTTPRequestHandler, directory=EXAMPLES)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run(stage, *command):
    env = os.environ | {"EDGEADAPT_URL": stage.url, "EDGEADAPT_TOKEN": TOKEN, "no_proxy": "*"}
    return subprocess.check_output(command, env=env, text=True, timeout=120).splitlines()


def test_the_examples_work_as_written(page, site, tmp_path):
    http = {"token": TOKEN, "read_only_token": READ_ONLY, "allowed_origins": [site]}
    with staged(tmp_path, PAD, **http) as stage:
        page.goto(f"{site}/gauge.html?daemon={stage.url}&token={READ_ONLY}")
        expect(page.locator("output")).to_have_text("uncalibrated")

        stage.idle_speed = 4.0
        _, *bends = run(stage, sys.executable, EXAMPLES / "count_bends.py")
        assert len(bends) == 3
        assert all(re.fullmatch(r"Bend to 1\d\d° in [\d.]+ s", line) for line in bends)
        expect(page.locator("output")).to_have_text(re.compile(r"^\d+°$"))

        page.goto(f"{site}/game.html?daemon={stage.url}&token={READ_ONLY}")
        expect(page.locator("output")).to_have_text(re.compile("^Caught [1-9]"))

        latest, header, *rest = run(stage, EXAMPLES / "curl.sh")
        assert json.loads(latest)["state"] == "ok"
        assert "flexion_mean_deg" in header
        assert sum(line.startswith('data: {"type"') for line in rest) == 5
    expect(page.locator("output")).to_have_text("no connection")
