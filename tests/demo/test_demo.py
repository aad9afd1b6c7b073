"""The story is sped up here. `make demo` tells it at its own pace."""

import asyncio
import os
import re
import socket
import subprocess

import pytest

from edgeadapt.cli.demo import run, story
from edgeadapt.client import Client
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.sensors.simulated.source import SimulatedSource
from tests.support.daemon import COMMAND, ISOLATED

SPEED = 6.0


@pytest.fixture(autouse=True)
def sped_up(monkeypatch):
    start = story.Demo.__init__

    def start_fast(self, *arguments):
        start(self, *arguments)
        self.pad.body.speed = SPEED

    monkeypatch.setattr(story.Demo, "__init__", start_fast)
    monkeypatch.setattr(story, "WATCH_S", story.WATCH_S / SPEED)
    monkeypatch.setattr(story, "TEACHING_SPEED", 4 * SPEED)


def test_the_story_is_told_on_another_port_when_the_usual_one_is_taken(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(run, "DEFAULT_PORT", taken.getsockname()[1])
        assert asyncio.run(run.run_demo(None, keep=False))
    story = r"Dashboard: http.*measured\..*turned.*null.*by itself.*remembered.*The end"
    output = capsys.readouterr().out
    assert re.search(story, output, re.DOTALL)
    assert "recognised walk, sit, run" in output
    assert re.search(r"flexion .* true +\d+°", output)
    assert "\x1b" not in output


def test_the_story_fails_if_the_estimate_misses_the_truth(monkeypatch):
    elsewhere = {"flexion_deg": 0.0, "activity": "walk"}
    monkeypatch.setattr(SimulatedSource, "truth", elsewhere)
    with pytest.raises(EdgeAdaptError, match=r"story failed: the estimate was .* from the true"):
        asyncio.run(run.run_demo(0, keep=False))


def test_an_interrupted_demo_fails_and_leaves_nothing_behind(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "demo", "--keep", "--port", "0"],
        env=os.environ | ISOLATED | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            url = next(line for line in process.stdout if "Dashboard" in line).split()[-1]
            sensors = Client(url).status()["sensors"]
            assert [sensor["simulated"] for sensor in sensors] == [True, True]
            assert list(tmp_path.iterdir())
        finally:
            process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert not list(tmp_path.iterdir())
