"""What bleak does not offer of BlueZ: its adapters and open links, and its failures in words."""

import asyncio
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from bleak.backends.device import BLEDevice
from bleak.exc import BleakDBusError, BleakError
from dbus_fast import BusType, Message, unpack_variants
from dbus_fast.aio import MessageBus
from dbus_fast.errors import DBusFastError

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host.bluetooth import Adapter, check_adapter, describe_adapter
from edgeadapt.host.findings import Finding
from edgeadapt.sensors.links.link import LinkError

BLE_ERRORS = (BleakError, DBusFastError, OSError, EOFError)
"""`TimeoutError` is an `OSError`."""
CALL_TIMEOUT_S = 3.0
DISCONNECT_TIMEOUT_S = 6.0  # BlueZ waits 2 s before it even starts.
KERNEL_ROOT = Path("/")

# The first whose pattern is in an error's type or text explains it.
_REMEDIES = {
    "FileNotFoundError|ConnectionRefusedError": (
        "The system's D-Bus is not running. Install and start dbus and bluez."
    ),
    "ServiceUnknown|NoReply|NameHasNoOwner|NoSuchUnit|UnitMasked|Spawn|Failed to activate": (
        "Bluetooth is not running. Run `sudo apt install bluez` if it is missing, then "
        "`sudo systemctl enable --now bluetooth`."
    ),
    "AccessDenied|AuthError": "This user may not use Bluetooth. Add it to the group bluetooth.",
    "NotReady|not-powered": (
        "The Bluetooth adapter is off. Run `sudo rfkill unblock bluetooth`, then "
        "`bluetoothctl power on`."
    ),
    "adapter '.*' not found": "The Bluetooth adapter has gone. Plug it in again.",
    "InProgress": (
        "The Bluetooth adapter is busy (InProgress). If that lasts, run "
        "`bluetoothctl power off`, then `bluetoothctl power on`."
    ),
    "br-connection-": (
        "BlueZ tried classic Bluetooth, not BLE, because the device advertises both. Set "
        "`ControllerMode = le` in /etc/bluetooth/main.conf and restart bluetooth, or have the "
        "firmware advertise the flag BR/EDR Not Supported."
    ),
    "acquired": "Another program on this machine is using the sensor. Close it.",
    "(Write|Read) Not Permitted": (
        "The device does not permit that on its characteristic. Check `notify` and `write`."
    ),
    "NotPermitted|NotAuthorized|Authenticat|Authoriz|Encryption|key-missing": (
        "The device wants to be paired first. Stop edgeadapt and run `bluetoothctl pair ADDRESS`, "
        "after `bluetoothctl remove ADDRESS` if it was paired before; or open its firmware's "
        "permissions."
    ),
    "NotSupported|Not Supported|not-supported": (
        "The device or the adapter does not support that. Check `notify` and `write`, and that "
        "the adapter has Bluetooth 4.0 or later."
    ),
    "Timeout|timed out|le-connection-|abort|not connected|disconnected|NotFound|Unlikely": (
        "Bluetooth failed: {cause}. If that lasts, bring the sensor closer, and use a USB adapter "
        "or Ethernet: a Pi's Wi-Fi disturbs its Bluetooth."
    ),
    "": "Bluetooth failed: {cause}. `journalctl -u bluetooth` may say why.",
}


@asynccontextmanager
async def as_link_error(timeout_s: float | None) -> AsyncIterator[None]:
    """Bounds a call, and turns its failure into a cause and a remedy."""
    try:
        async with asyncio.timeout(timeout_s):
            yield
    except EdgeAdaptError as error:
        raise LinkError(str(error)) from error
    except BLE_ERRORS as error:
        raise LinkError(explain(error)) from error


def explain(error: Exception) -> str:
    about = f"{type(error).__name__} {error}"
    remedy = next(text for key, text in _REMEDIES.items() if re.search(key, about, re.IGNORECASE))
    return remedy.format(cause=str(error).rstrip(".") or "no answer in time")


class Survey(NamedTuple):
    adapters: list[Adapter]
    """Those that can connect to a BLE device."""
    connected: list[BLEDevice]
    """Their `details` give the path, the adapter's name and the services."""


async def survey() -> Survey:
    """It does not scan, so it disturbs no sensor. Raises one of `BLE_ERRORS`."""
    listing = "/", "org.freedesktop.DBus.ObjectManager", "GetManagedObjects"
    [objects] = await _call(*listing, CALL_TIMEOUT_S)
    found = Survey([], [])
    for path, interfaces in sorted(objects.items()):
        name = "".join(path.split("/")[3:4])
        adapter, device = (interfaces.get(f"org.bluez.{kind}1") for kind in ("Adapter", "Device"))
        if adapter and "central" in adapter.get("Roles", ()):
            found.adapters.append(
                describe_adapter(name, adapter.get("Address", ""), adapter["Powered"], KERNEL_ROOT)
            )
        if device and device.get("Connected"):
            details = {"path": path, "adapter": name, "services": device.get("UUIDs", [])}
            found.connected.append(BLEDevice(device["Address"], device.get("Alias"), details))
    return found


async def check_adapters(wanted: Collection[str | None]) -> list[Finding]:
    """For `doctor`: the adapter that each of these `adapter` settings leads to."""
    try:
        adapters = (await survey()).adapters
    except BLE_ERRORS as error:
        return [Finding("adapter", "failed", explain(error))]
    return [check_adapter(adapters, each) for each in dict.fromkeys(wanted)]


async def disconnect_device(device: BLEDevice) -> None:
    """Close one of a survey's links, whoever opened it."""
    with suppress(*BLE_ERRORS):
        await _call(device.details["path"], "org.bluez.Device1", "Disconnect", DISCONNECT_TIMEOUT_S)


async def _call(path: str, interface: str, member: str, timeout_s: float) -> Any:
    bus = MessageBus(bus_type=BusType.SYSTEM)
    try:
        async with asyncio.timeout(timeout_s):
            await bus.connect()
            reply = await bus.call(Message("org.bluez", path, interface, member))
    finally:
        bus.disconnect()
    if reply.error_name:
        raise BleakDBusError(reply.error_name, reply.body)
    return unpack_variants(reply.body)
