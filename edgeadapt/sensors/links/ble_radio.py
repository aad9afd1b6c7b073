"""The Bluetooth adapter, which all sensors share: one scan at a time, and its failures in words."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from bleak import BleakScanner
from bleak.args.bluez import BlueZScannerArgs
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakBluetoothNotAvailableReason,
    BleakDBusError,
    BleakError,
)
from dbus_fast.errors import DBusFastError

BLE_ERRORS = (BleakError, DBusFastError, OSError, EOFError)
"""`TimeoutError` is an `OSError`."""
CALL_TIMEOUT_S = 3.0
# Short, because a scan dies without a word when bluetoothd restarts.
_SCAN_S = 2.5
# Long, because a scan that starts after we gave up on it cannot be stopped, and blocks the next.
_START_TIMEOUT_S = 30.0

_START_BLUEZ = "Bluetooth is not running. Run `sudo systemctl restart bluetooth`."
_UNAVAILABLE = {
    BleakBluetoothNotAvailableReason.POWERED_OFF: (
        "The Bluetooth adapter is off. Run `sudo rfkill unblock bluetooth`, then "
        "`bluetoothctl power on`."
    ),
    BleakBluetoothNotAvailableReason.NO_BLUETOOTH: (
        "There is no Bluetooth adapter. Plug one in, or remove disable-bt from config.txt."
    ),
}
_DBUS_ERRORS = {
    "org.bluez.Error.NotReady": _UNAVAILABLE[BleakBluetoothNotAvailableReason.POWERED_OFF],
    "org.bluez.Error.InProgress": (
        "The Bluetooth adapter is busy (InProgress). If that lasts, run "
        "`bluetoothctl power off`, then `bluetoothctl power on`."
    ),
    "org.freedesktop.DBus.Error.ServiceUnknown": _START_BLUEZ,
    "org.freedesktop.DBus.Error.NoReply": _START_BLUEZ,
    "org.freedesktop.DBus.Error.AccessDenied": (
        "This user may not use Bluetooth. Add it to the group bluetooth."
    ),
}


def explain(error: Exception) -> str:
    """The cause of one of `BLE_ERRORS`, and its remedy."""
    if isinstance(error, BleakBluetoothNotAvailableError):
        return _UNAVAILABLE.get(error.reason, f"Bluetooth is not available: {error.args[0]}")
    if isinstance(error, BleakDBusError) and error.dbus_error in _DBUS_ERRORS:
        return _DBUS_ERRORS[error.dbus_error]
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return "The system's D-Bus is not running. Install and start dbus and bluez."
    return (
        f"Bluetooth failed: {str(error).rstrip('.') or 'no answer in time'}. If that lasts, bring "
        "the sensor closer, and use a USB adapter or Ethernet: a Pi's Wi-Fi disturbs its Bluetooth."
    )


@dataclass(eq=False, slots=True)
class _Search:
    is_wanted: Callable[[BLEDevice, list[str]], bool]
    found: BLEDevice | None = None


class Radio:
    """Whoever scans does so for every sensor that waits, so an absent one holds up no other."""

    def __init__(self, adapter: str | None) -> None:
        self.claimed: set[str] = set()
        """The addresses that a sensor of this process is using."""
        self._arguments: BlueZScannerArgs = {"adapter": adapter} if adapter else {}
        self._searches: list[_Search] = []
        self._turn = asyncio.Lock()
        self._any_found = asyncio.Event()

    async def find(self, is_wanted: Callable[[BLEDevice, list[str]], bool]) -> BLEDevice | None:
        """Scan for a few seconds for a device, given the services that it advertises."""
        search = _Search(is_wanted)
        self._searches.append(search)
        loop = asyncio.get_running_loop()
        deadline_s = loop.time() + _SCAN_S
        try:
            while not search.found and loop.time() < deadline_s:
                async with self._turn:
                    if not any(each.found for each in self._searches):
                        await self._scan(deadline_s - loop.time())
        finally:
            self._searches.remove(search)
        return search.found

    async def _scan(self, duration_s: float) -> None:
        if duration_s <= 0:
            return
        self._any_found.clear()
        scanner = BleakScanner(self._on_advertisement, bluez=self._arguments)
        async with asyncio.timeout(_START_TIMEOUT_S):
            await scanner.start()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(duration_s):
                    await self._any_found.wait()
        finally:
            with suppress(*BLE_ERRORS):
                async with asyncio.timeout(CALL_TIMEOUT_S):
                    await scanner.stop()

    def _on_advertisement(self, device: BLEDevice, advertisement: AdvertisementData) -> None:
        taken = self.claimed | {each.found.address for each in self._searches if each.found}
        if device.address in taken:
            return
        for search in self._searches:
            if not search.found and search.is_wanted(device, advertisement.service_uuids):
                search.found = device
                self._any_found.set()
                return


async def nearby_devices(duration_s: float) -> list[tuple[BLEDevice, AdvertisementData]]:
    """Strongest first. Raises one of `BLE_ERRORS`."""
    async with asyncio.timeout(duration_s + _START_TIMEOUT_S):
        found = await BleakScanner.discover(duration_s, return_adv=True)
    return sorted(found.values(), key=lambda each: -each[1].rssi)


@lru_cache(maxsize=8)
def shared_radio(loop: asyncio.AbstractEventLoop, adapter: str | None) -> Radio:
    return Radio(adapter)
