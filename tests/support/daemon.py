"""Running `edgeadapt` as its users do: as a process, through its commands and its port."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from edgeadapt.client import Client

COMMAND = [sys.executable, "-m", "edgeadapt"]
HURRIED = [sys.executable, str(Path(__file__).with_name("hurried.py"))]
# So that nothing here can reach the machine's own Bluetooth, or another daemon.
ISOLATED = {"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent", "EDGEADAPT_TOKEN": ""}


def run_cli(*arguments, env=None, check=True, timeout_s=180):
    finished = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | ISOLATED | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )
    assert "Traceback" not in finished.stderr, finished.stderr
    assert not check or finished.returncode == 0, finished.stdout + finished.stderr
    return finished


def wait_for(probe, timeout_s=60.0, every_s=0.05):
    """Returns the first true value of `probe()`."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := probe()):
        assert time.monotonic() < deadline_s, f"still waiting after {timeout_s} s"
        time.sleep(every_s)
    return value


@dataclass
class RunningDaemon:
    process: subprocess.Popen
    url: str
    client: Client
    state_dir: Path
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()

    def cli(self, *arguments, **options):
        return run_cli(*arguments, "--url", self.url, **options)

    def calibrate(self, **request):
        """Returns the final status."""
        return list(self.client.follow(self.client.calibrate(**request)["id"]))[-1]

    def wait_for_state(self, state, kind="angle", sensor=None, timeout_s=60.0):
        """Returns the first reading in that state."""
        read = getattr(self.client, kind)
        return wait_for(lambda: (now := read(sensor))["state"] == state and now, timeout_s)

    def has_loaded(self, library):
        return f"/{library}/" in Path(f"/proc/{self.process.pid}/maps").read_text()


@contextmanager
def serving(folder, *flags, config=None, env=None, token=None, hurried=False):
    """`edgeadapt serve` on a free port. `config` is a dict. State is kept in folder/state.

    `hurried` lets a stand-in sensor send faster than its `rate_hz`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    state_dir, log_path = folder / "state", folder / "daemon.log"
    free_port = [] if "--port" in flags else ["--port", 0]
    arguments = ["serve", *free_port, "--state-dir", state_dir, *flags]
    if config is not None:
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        arguments += ["--config", folder / "config.yaml"]
    with log_path.open("w") as log:
        process = subprocess.Popen(
            [*(HURRIED if hurried else COMMAND), *map(str, arguments)],
            env=os.environ | ISOLATED | (env or {}),
            stdout=log,
            stderr=log,
        )
    try:

        def port():
            assert process.poll() is None, log_path.read_text()
            return re.search(r"Serving .* at http://\S+:(\d+)", log_path.read_text())

        url = f"http://127.0.0.1:{wait_for(port)[1]}"
        yield RunningDaemon(process, url, Client(url, token), state_dir, log_path)
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()
