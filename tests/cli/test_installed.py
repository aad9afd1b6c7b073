"""The product as users get it: outside the checkout, with no extra."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.pad_table import bending, write_pad_table

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=400)


def pip(*arguments, cwd):
    finished = run(sys.executable, "-m", "pip", *arguments, cwd=cwd)
    assert finished.returncode == 0, finished.stderr


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    assert run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder).returncode == 0
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_with_its_model_and_presets_and_without_torch(environment, source):
    if source == "wheel":
        pip("wheel", "--no-deps", ROOT, cwd=environment)
        target = next(environment.glob("edgeadapt-*.whl"))
    elif shutil.which("git") and (ROOT / ".git").exists():
        target = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")
    in_venv = ["--python", environment / "venv/bin/python"]
    pip(*in_venv, "uninstall", "--yes", "edgeadapt", cwd=environment)
    pip(*in_venv, "install", "--no-compile", target, cwd=environment)

    def edgeadapt(*arguments):
        return run(environment / "venv/bin/edgeadapt", *arguments, cwd=environment)

    write_pad_table(environment / "pad.csv", bending(20)[0])
    assert "Wrote 1,000 rows" in edgeadapt("predict", "pad.csv", "--out", "out.csv").stderr
    assert "channels r1, r2" in edgeadapt("serve", "--model", "emg").stderr  # From the preset.
    assert "edgeadapt.service" in edgeadapt("install-service", "--dry-run", "--root", ".").stdout
    labelled = np.column_stack(bending(20))[:, [0, 5, 6]]
    np.savetxt(
        environment / "lab.csv", labelled, "%g", ",", header="r1,r6,reference_deg", comments=""
    )
    options = ["--channels", "r1,r6", "--rate", "50"]
    refused = edgeadapt("train", "angle", "lab.csv", *options, "--out", "mine.safetensors")
    assert refused.returncode == 1
    assert "[train]" in refused.stderr
    assert "Traceback" not in refused.stderr
