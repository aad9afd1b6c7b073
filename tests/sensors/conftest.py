import shutil

import pytest

from tests.support.bluez import PrivateBluetooth


@pytest.fixture
def bluetooth():
    if not shutil.which("dbus-daemon"):
        pytest.skip("needs dbus-daemon")
    with PrivateBluetooth() as private:
        yield private
