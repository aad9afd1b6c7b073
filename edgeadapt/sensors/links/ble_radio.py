"""Scanning with a Bluetooth adapter that several sensors share: one scan at a time."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from bleak import BleakScanner
from bleak.args.bluez import BlueZScannerArgs
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData

from edgeadapt.host.bluetooth import Adapter, choose_adapter
from edgeadapt.sensors.links.bluez import BLE_ERRORS, CALL_TIMEOUT_S, as_link_error, survey

# Short, because a scan stops silently when bluetoothd restarts.
_SCAN_S = 2.5
# Long, because a scan that starts after we gave up on it cannot be stopped, and blocks the next.
_START_TIMEOUT_S = 30.0


@dataclass(eq=False, slots=True)
class _Search:
    is_wanted: Callable[[BLEDevice, list[str]], bool]
    found: BLEDevice | None = None


class Radio:
    """Whoever scans does so for every sensor that waits, so an absent one holds up no other."""

    def __init__(self, adapter: str, claimed: set[str]) -> None:
        self._claimed = claimed
        self._arguments: BlueZScannerArgs = {"adapter": adapter}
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
        taken = self._claimed | {each.found.address for each in self._searches if each.found}
        if device.address in taken:
            return
        for search in self._searches:
            if not search.found and search.is_wanted(device, advertisement.service_uuids):
                search.found = device
                self._any_found.set()
                return


async def nearby_devices(
    duration_s: float, wanted: str | None
) -> tuple[Adapter, list[tuple[BLEDevice, AdvertisementData]]]:
    """Strongest first, with the adapter that heard them. Raises `LinkError`."""
    async with as_link_error(duration_s + _START_TIMEOUT_S):
        adapter = choose_adapter((await survey()).adapters, wanted)
        found = await BleakScanner.discover(
            duration_s, return_adv=True, bluez={"adapter": adapter.name}
        )
    return adapter, sorted(found.values(), key=lambda each: -each[1].rssi)


@lru_cache(maxsize=8)
def shared_radio(loop: asyncio.AbstractEventLoop, adapter: str) -> Radio:
    return Radio(adapter, claimed_addresses(loop))


@lru_cache(maxsize=8)
def claimed_addresses(loop: asyncio.AbstractEventLoop) -> set[str]:
    """Of the devices that a sensor of this process is using, through any adapter."""
    return set()
