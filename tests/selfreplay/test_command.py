"""`edgeadapt train activity`, alone and under `torchrun`."""

import os
import subprocess
import sys

import numpy as np
import pytest
import typer
import yaml
from typer.testing import CliRunner

from edgeadapt.activity.settings import read_activity_settings
from edgeadapt.cli.workstation import train_activity
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.model_file import read_model
from tests.selfreplay.small import WEARERS, small_recipe


@pytest.fixture
def arguments(tmp_path):
    for wearer in WEARERS:
        table = np.c_[9.81 * wearer.rows, wearer.labels]
        path = tmp_path / f"{wearer.name}.csv"
        np.savetxt(path, table, "%.4f", ",", header="ax,ay,az,label", comments="")
    stages = [{"contrast": "labels"}, {"meta": True, "queue_learning_rate": 0.1}]
    recipe = small_recipe(stages=stages, network={"dropout": 0.1})
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    options = "--channels ax,ay,az --label label --rate 25 --units m/s^2 --recipe"
    return [str(tmp_path), *options.split(), str(tmp_path / "recipe.yaml")]


def train(*arguments):
    app = typer.Typer()
    app.command()(train_activity.train)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_two_processes_train_the_model_that_one_does(arguments, tmp_path):
    output = train(*arguments, "--out", tmp_path / "one.safetensors")
    assert "3 domains, 3 labels; 1 x cpu" in output
    assert "MetaSSL, step 6/6" in output
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    loopback = "--rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    launch = [sys.executable, *f"{torchrun} {loopback} -m edgeadapt train activity".split()]
    finished = subprocess.run(
        [*launch, *arguments, "--out", tmp_path / "two.safetensors"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("2 x cpu") == finished.stdout.count("Wrote") == 1
    one, two = (read_model(tmp_path / f"{name}.safetensors") for name in ("one", "two"))
    assert one.header == two.header
    assert (one.header.channel_sets, one.header.units) == ([["ax", "ay", "az"]], "g")
    assert (one.header.recorded_rate_hz, one.header.recorded_units) == (25, "m/s^2")
    for name, weight in one.weights.items():
        np.testing.assert_allclose(two.weights[name], weight, atol=1e-3)
    assert not list(tmp_path.glob("*.checkpoint"))


def test_options_override_the_recipe(arguments, tmp_path):
    options = ["--sensor", "EMG_envelope", "--ring", "--window-rows", 40, "--units", "mV"]
    train(*arguments, *options, "--out", tmp_path / "model.safetensors")
    settings = read_activity_settings(read_model(tmp_path / "model.safetensors"))
    assert (settings.sensor, settings.ring, settings.window_rows) == ("emg_envelope", True, 40)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sensor radar", "sensor: Input should be 'imu'"),
        ("--recipe best", "no activity recipe 'best'"),
        ("--rate nan", "--rate must be"),
        ("--units g", r"look like m/s\^2"),
        ("--label gesture", "no header with the columns"),
        ("--out {}/absent/model", "Cannot write"),
        ("--out {}/wearer0.csv", "Cannot write"),
    ],
)
def test_a_mistake_gets_one_clear_error(arguments, tmp_path, options, message):
    options = [each.format(tmp_path) for each in options.split()]
    with pytest.raises(EdgeAdaptError, match=message):
        train(*arguments, "--out", tmp_path / "model.safetensors", *options)
