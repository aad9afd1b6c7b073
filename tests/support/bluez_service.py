"""A stand-in for bluetoothd, run as a process of its own by `bluez.py`.

It owns org.bluez on the bus given as its argument, and takes orders on standard input.
"""

import asyncio
import itertools
import select
import sys
import time
from multiprocessing.connection import Connection

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from tests.support.playlist import Playlist

ADAPTERS = {"/org/bluez/hci0": "B8:27:EB:00:00:01", "/org/bluez/hci1": "DC:F3:70:00:00:02"}
ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
OBJECTS, PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"
BATTERY_LEVEL = "00002a19-0000-1000-8000-00805f9b34fb"
ADVERTISING_S = 0.05

_SIGNATURES = {bool: "b", int: "n", str: "s", list: "as", bytes: "ay"}
_OBJECT_PATHS = ("Adapter", "Device", "Service")


class Refusal(Exception):
    """A D-Bus error's name and text."""


class Objects:
    """The tree of objects, with the signals that tell of changes to it."""

    def __init__(self, bus):
        self._bus = bus
        self.tree = {}

    def add(self, path, interface, **properties):
        self.tree[path] = interface, properties
        body = [path, {interface: _variants(properties)}]
        self._signal("/", OBJECTS, "InterfacesAdded", "oa{sa{sv}}", body)

    def change(self, path, **changed):
        interface, properties = self.tree[path]
        properties.update(changed)
        body = [interface, _variants(changed), []]
        self._signal(path, PROPERTIES, "PropertiesChanged", "sa{sv}as", body)

    def remove(self, prefix):
        for path in sorted((path for path in self.tree if path.startswith(prefix)), reverse=True):
            self._signal("/", OBJECTS, "InterfacesRemoved", "oas", [path, [self.tree.pop(path)[0]]])

    def get(self, path, name):
        return path in self.tree and self.tree[path][1][name]

    def listing(self):
        return {path: {kind: _variants(values)} for path, (kind, values) in self.tree.items()}

    def _signal(self, path, interface, member, signature, body):
        # dbus-fast drops its connection if a flood of signals fills the socket.
        select.select([], [self._bus._sock], [])
        self._bus.send(Message.new_signal(path, interface, member, signature, body))


def _variants(properties):
    return {
        name: Variant("o" if name in _OBJECT_PATHS else _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }


class Peripheral:
    """Each adapter that hears it has an object for it, and `path` is that of the connected one."""

    def __init__(self, objects, address, name, service, notify, write, battery, burst_s, fragment):
        self.address, self.path = address, None
        self.playlist = Playlist()
        self.is_on, self.is_mute, self.is_stuck, self.aborts = True, False, False, 0
        self.write_flag, self.refusals = "write", {}
        self.written, self.connections, self.battery = [], 0, battery
        self._objects = objects
        self._identity = {"Address": address, "Name": name, "Alias": name, "UUIDs": [service]}
        self._notify, self._write, self._fragment = notify, write, fragment
        self._subscribed = []
        self._turn = itertools.count()
        self._task = asyncio.create_task(self._send_bursts(burst_s))

    @property
    def is_connected(self):
        return self._objects.get(self.path, "Connected")

    def advertise(self, adapter):
        path = f"{adapter}/dev_{self.address.replace(':', '_')}"
        if not self.is_on or self.is_connected:
            return
        if path in self._objects.tree:
            self._objects.change(path, RSSI=-121 - self._objects.get(path, "RSSI"))
        else:
            flags = {"Paired": False, "Connected": False, "ServicesResolved": False}
            self._objects.add(path, DEVICE, **self._identity, **flags, Adapter=adapter, RSSI=-60)

    async def connect(self, path, delays):
        if self.is_stuck:
            raise Refusal("org.bluez.Error.InProgress", "Operation already in progress")
        await asyncio.sleep(delays["connect_s"])
        if not self.is_on or self.is_connected:
            raise Refusal("org.bluez.Error.Failed", "Connection timed out")
        self.path = path
        self._objects.change(path, Connected=True)
        loop = asyncio.get_running_loop()
        if self.aborts:
            self.aborts -= 1
            loop.call_later(0.01, self.drop)
            raise Refusal("org.bluez.Error.Failed", "le-connection-abort-by-local")
        self.connections += 1
        loop.call_later(delays["resolve_s"], self._resolve_services, self.connections)

    async def disconnect(self, delays):
        connection = self.connections
        await asyncio.sleep(delays["disconnect_s"] if self.is_connected else 0)
        if connection == self.connections:
            self.drop()

    def _resolve_services(self, connection):
        if connection != self.connections or not self.is_connected:
            return
        service = f"{self.path}/service000a"
        self._objects.add(service, SERVICE, UUID=self._identity["UUIDs"][0], Device=self.path)
        flags = {uuid: ["notify"] for uuid in self._notify}
        flags.setdefault(self._write, []).append(self.write_flag)
        flags |= {} if self.battery is None else {BATTERY_LEVEL: ["read"]}
        for handle, (uuid, allowed) in enumerate(flags.items(), 11):
            properties = {"UUID": uuid, "Service": service, "Flags": allowed, "Value": b""}
            self._objects.add(f"{service}/char{handle:04x}", CHARACTERISTIC, **properties)
        self._objects.change(self.path, ServicesResolved=True)

    def subscribe(self, path):
        self._subscribed = sorted({*self._subscribed, path})

    def write(self, data, options):
        flag = "write" if options["type"].value == "request" else "write-without-response"
        if flag != self.write_flag:
            raise Refusal("org.bluez.Error.NotSupported", "Operation is not supported")
        self.written.append(bytes(data))

    def drop(self):
        self._subscribed, self.is_mute = [], False
        if self.is_connected:
            self._objects.change(self.path, ServicesResolved=False, Connected=False)
            self._objects.remove(self.path + "/")

    def notify(self, frames):
        """Cut into fragments regardless of frames or, with no fragment size, a frame to each."""
        if self._fragment:
            data, size = b"".join(frames), self._fragment
            frames = [data[start : start + size] for start in range(0, len(data), size)]
        for value in frames:
            path = self._subscribed[next(self._turn) % len(self._subscribed)]
            self._objects.change(path, Value=value)

    def state(self):
        return {
            "is_connected": self.is_connected,
            "is_subscribed": len(self._subscribed) == len(self._notify),
            "adapter": self.path and self.path.split("/")[3],
            "connections": self.connections,
            "written": self.written,
            "played": self.playlist.played,
            "remaining": self.playlist.remaining,
        }

    def stream(self, frames, rate_hz, repeat):
        self.playlist.add(frames, rate_hz, repeat)

    def stop(self):
        self.playlist.clear()

    def set(self, attributes):
        vars(self).update(attributes)

    async def _send_bursts(self, burst_s):
        while True:
            listening = len(self._subscribed) == len(self._notify) and not self.is_mute
            frames = self.playlist.due(time.monotonic(), listening)
            if listening:
                self.notify(frames)
            await asyncio.sleep(burst_s)


class BlueZ:
    def __init__(self, bus):
        self.objects = Objects(bus)
        self.peripherals = {}
        self.busy_scans = 0
        self.delays = {}
        self._bus = bus
        self._scanners = set()
        self._calls = set()

    def add_adapters(self):
        for path, address in ADAPTERS.items():
            self.objects.add(path, ADAPTER, Address=address, Powered=True, Roles=["central"])

    def add_device(self, description):
        self.peripherals[description["address"]] = Peripheral(self.objects, **description)

    def power(self, is_on, name):
        for path in [path for path in ADAPTERS if path.endswith(name)]:
            if not is_on:
                self._scanners = {each for each in self._scanners if each[0] != path}
                for peripheral in self.peripherals.values():
                    if (peripheral.path or "").startswith(path):
                        peripheral.drop()
            self.objects.change(path, Powered=is_on)

    def unplug(self, name):
        self.power(False, name)
        self.objects.remove(f"/org/bluez/{name}")

    def refuse_scans(self, count):
        self.busy_scans = count

    def set_delays(self, delays):
        self.delays = delays

    def advertise(self):
        for adapter in {adapter for adapter, _ in self._scanners}:
            for peripheral in self.peripherals.values():
                peripheral.advertise(adapter)

    def on_message(self, call):
        if call.message_type != MessageType.METHOD_CALL:
            return None
        task = asyncio.create_task(self._reply(call))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)
        return True

    async def _reply(self, call):
        try:
            self._bus.send(Message.new_method_return(call, *await self._answer(call) or ()))
        except Refusal as refusal:
            self._bus.send(Message.new_error(call, *refusal.args))

    async def _answer(self, call):
        if call.member == "GetManagedObjects":
            return "a{oa{sa{sv}}}", [self.objects.listing()]
        if call.path not in self.objects.tree:
            raise Refusal("org.freedesktop.DBus.Error.UnknownObject", f"No object {call.path}")
        if call.path in ADAPTERS:
            return self._answer_for_adapter(call)
        peripheral = self._peripheral_at(call.path)
        if call.member in peripheral.refusals:
            raise Refusal(*peripheral.refusals[call.member])
        match call.member:
            case "Connect":
                await peripheral.connect(call.path, self.delays)
            case "Disconnect":
                await peripheral.disconnect(self.delays)
            case "StartNotify":
                peripheral.subscribe(call.path)
            case "WriteValue":
                peripheral.write(*call.body)
            case "ReadValue":
                return "ay", [bytes([peripheral.battery])]
        return None

    def _answer_for_adapter(self, call):
        if not self.objects.get(call.path, "Powered"):
            raise Refusal("org.bluez.Error.NotReady", "Resource Not Ready")
        scanner = call.path, call.sender
        match call.member:
            case "StartDiscovery" if self.busy_scans or scanner in self._scanners:
                self.busy_scans = max(0, self.busy_scans - 1)
                raise Refusal("org.bluez.Error.InProgress", "Operation already in progress")
            case "StartDiscovery":
                self._scanners.add(scanner)
                asyncio.get_running_loop().call_soon(self.advertise)
            case "StopDiscovery":
                self._scanners.discard(scanner)
            case "RemoveDevice":
                peripheral = self._peripheral_at(call.body[0])
                peripheral.drop()
                peripheral.is_stuck = False
                self.objects.remove(call.body[0])

    def _peripheral_at(self, path):
        return self.peripherals[path.split("/")[4].removeprefix("dev_").replace("_", ":")]


async def main(bus_address, orders):
    bus = await MessageBus(bus_address=bus_address).connect()
    bluez = BlueZ(bus)
    bus.add_message_handler(bluez.on_message)
    await bus.request_name("org.bluez")
    bluez.add_adapters()
    loop = asyncio.get_running_loop()
    orphaned = asyncio.Event()

    def obey():
        try:
            address, order, arguments = orders.recv()
        except EOFError:
            orphaned.set()
            return
        orders.send(getattr(bluez.peripherals[address] if address else bluez, order)(*arguments))

    loop.add_reader(orders, obey)
    while not orphaned.is_set():
        bluez.advertise()
        await asyncio.sleep(ADVERTISING_S)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], Connection(sys.stdin.fileno())))
