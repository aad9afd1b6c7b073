from types import SimpleNamespace

import psutil
import pytest


@pytest.fixture
def root(tmp_path):
    """A folder that stands for /."""
    folder = tmp_path / "root"
    folder.mkdir()
    return folder


@pytest.fixture
def put(root):
    def write(relative, text=""):
        path = root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.fixture
def memory(monkeypatch):
    def report(**sizes):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(**sizes))

    return report


@pytest.fixture
def thermometers(monkeypatch):
    def report(**degrees):
        readings = {name: [SimpleNamespace(current=each)] for name, each in degrees.items()}
        monkeypatch.setattr(psutil, "sensors_temperatures", lambda: readings)

    return report


@pytest.fixture
def alarm(put):
    """The file of a Pi's under-voltage alarm."""
    put("sys/class/hwmon/hwmon1/name", "rpi_volt\n")
    return put("sys/class/hwmon/hwmon1/in0_lcrit_alarm", "0\n")
