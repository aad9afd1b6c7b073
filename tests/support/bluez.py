"""A private D-Bus with a stand-in BlueZ on it, for running unmodified bleak with no radio.

with PrivateBluetooth() as bluetooth:
    pad = bluetooth.add_device("pad")
    pad.stream(pad_frames(rows), rate_hz=50)
    ...  # This process and its children now find the pad.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from multiprocessing import Pipe
from pathlib import Path
from unittest import mock

from edgeadapt.sensors.config import SensorConfig

_ROOT = Path(__file__).resolve().parents[2]
_ORDER_TIMEOUT_S = 30
_NAMES = {"pad": "ElbowPad", "hm10": "HMSoft", "witmotion-ble": "WT901BLE68", "myo": "Myo"}
_BUS_CONFIG = """<busconfig>
  <listen>unix:path={folder}/bus</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>
</busconfig>"""


class PrivateBluetooth:
    """A context manager, which points DBUS_SYSTEM_BUS_ADDRESS at its bus. Needs dbus-daemon.

    It has two adapters, hci0 and hci1. The delays are BlueZ's own unless a test cuts them: it
    waits 2 s before it disconnects, and resolves services after `Connect` has returned.
    """

    def __init__(self, connect_s=0.1, resolve_s=0.3, disconnect_s=2.2):
        self._delays = {"connect_s": connect_s, "resolve_s": resolve_s}
        self._delays["disconnect_s"] = disconnect_s

    def __enter__(self):
        self._devices = []
        self._service = None
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bus")))
            self.address = f"unix:path={self._folder}/bus"
            stack.enter_context(mock.patch.dict(os.environ, DBUS_SYSTEM_BUS_ADDRESS=self.address))
            self.start_bus()
            stack.callback(self.kill_bus)
            self.start_bluetoothd()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add_device(self, preset="pad", *, name=None, battery=None, burst_s=0.045, **changes):
        """A device with a preset's UUIDs, which sends 20-byte notifications in bursts.

        With `fragment=None` each frame is a notification, from the next of `notify` in turn.
        """
        ble = SensorConfig(name="stand-in", preset=preset).ble
        description = {
            "address": f"AA:BB:CC:DD:EE:{len(self._devices) + 1:02X}",
            "name": name or _NAMES.get(preset, "Board"),
            "service": ble.service,
            "notify": ble.notify,
            "write": ble.write,
            "battery": battery,
            "burst_s": burst_s,
            "fragment": None if preset == "myo" else 20,
        } | changes
        self._devices.append(description)
        self.order(None, "add_device", description)
        return Device(self, description["address"])

    def power(self, is_on, adapter=""):
        """Of one adapter, or of both."""
        self.order(None, "power", is_on, adapter)

    def unplug(self, adapter):
        self.order(None, "unplug", adapter)

    def set_delays(self, **delays):
        self._delays |= delays
        self.order(None, "set_delays", self._delays)

    def refuse_scans(self, count):
        """Answer this many attempts to scan with InProgress."""
        self.order(None, "refuse_scans", count)

    def start_bus(self):
        config = self._folder / "bus.conf"
        config.write_text(_BUS_CONFIG.format(folder=self._folder))
        command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
        self._bus = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self._bus.stdout:
            assert self._bus.stdout.readline(), "dbus-daemon did not start"

    def kill_bus(self):
        self.kill_bluetoothd()
        self._bus.terminate()
        self._bus.wait()

    def start_bluetoothd(self):
        """After a kill, the devices are in range again, with nothing to stream."""
        self._orders, theirs = Pipe()
        command = [sys.executable, "-m", "tests.support.bluez_service", self.address]
        with theirs:
            self._service = subprocess.Popen(command, stdin=theirs, cwd=_ROOT)
        self.set_delays()  # The answer shows that it is ready.
        for description in self._devices:
            self.order(None, "add_device", description)

    def kill_bluetoothd(self):
        if self._service:
            self._service.kill()
            self._service.wait()
            self._orders.close()
        self._service = None

    def order(self, address, name, *arguments):
        self._orders.send((address, name, arguments))
        assert self._orders.poll(_ORDER_TIMEOUT_S), "the stand-in BlueZ does not answer"
        return self._orders.recv()


class Device:
    def __init__(self, bluetooth, address):
        self.address = address
        self._bluetooth = bluetooth

    def stream(self, frames, rate_hz, repeat=False):
        """Queue frames, to go at `rate_hz` from when a client first subscribes."""
        self._order("stream", list(frames), rate_hz, repeat)

    def stop(self):
        self._order("stop")

    def notify(self, data):
        """Send bytes at once, to a client that has subscribed."""
        self._order("notify", [data])

    def state(self):
        """is_connected, is_subscribed, adapter, connections, written, played and remaining."""
        return self._order("state")

    def drop(self):
        self._order("drop")

    def switch(self, is_on):
        self._order("set", {"is_on": is_on})
        if not is_on:
            self.drop()

    def mute(self):
        """Stay connected, but send nothing until the next connection."""
        self._order("set", {"is_mute": True})

    def get_stuck(self):
        """Answer Connect with InProgress until BlueZ is told to forget the device."""
        self._order("set", {"is_stuck": True})

    def refuse(self, method, error, text):
        """Answer every call of a D-Bus method with this error."""
        self._order("set", {"refusals": {method: (error, text)}})

    def take_writes_without_response(self):
        """And no others. Until this is called, a write must ask for a response."""
        self._order("set", {"write_flag": "write-without-response"})

    def abort_connections(self, count):
        self._order("set", {"aborts": count})

    def _order(self, name, *arguments):
        return self._bluetooth.order(self.address, name, *arguments)
