import shutil

import pytest

from edgeadapt.sensors.links import bluez
from tests.support.bluez import PrivateBluetooth


@pytest.fixture
def bluetooth(monkeypatch, tmp_path):
    """A quick one, with none of this machine's adapters. `set_delays` makes it slow."""
    monkeypatch.setattr(bluez, "KERNEL_ROOT", tmp_path)
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    with PrivateBluetooth(connect_s=0, resolve_s=0.02, disconnect_s=0.02) as private:
        yield private
