"""A BLE device's notifications as a link."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from bleak import BleakAdapter, BleakClient
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.device import BLEDevice
from bleak.exc import BleakDBusError

from edgeadapt.sensors.links.ble_radio import (
    BLE_ERRORS,
    CALL_TIMEOUT_S,
    Radio,
    explain,
    shared_radio,
)
from edgeadapt.sensors.links.config import BleConfig
from edgeadapt.sensors.links.link import Inbox, LinkError
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S

_CONNECT_TIMEOUT_S = 15.0
_BATTERY_LEVEL = "2a19"
_BATTERY_EVERY_S = 60.0
_STUCK_CONNECTS = 2


class BleLink:
    # After bluetoothd is killed, `is_connected` stays true, so only silence shows a dead link.
    patience_s = 2.5

    def __init__(self, config: BleConfig) -> None:
        self.battery_percent: int | None = None
        self._config = config
        self._client: BleakClient | None = None
        self._battery_task: asyncio.Task[None] | None = None
        self._claim: str | None = None
        self._last_address, self._last_heard_s = "", -SILENCE_ENDS_WEARING_S
        self._stuck_connects = 0
        self.silent_advice = (
            "It is connected, but sends nothing. Restart it, and check `notify` and whether it "
            "needs a `start` command."
        )
        self.unreadable_advice = (
            "Bytes arrive, but no frames. Check the frame description, and the baud rate between "
            "the board and its Bluetooth module; `edgeadapt probe` shows the bytes."
        )

    async def open(self, inbox: Inbox) -> None:
        async with _as_link_error(None):
            await self._close_stale_links()
            device = await self._radio.find(self._is_wanted)
        if device is None:
            wanted = self._config.device or f"with the service {self._config.service}"
            raise LinkError(
                f"No Bluetooth device {wanted} is in range. Switch it on, and disconnect it from "
                "any phone; `edgeadapt scan` lists the devices."
            )
        self._claim = device.address
        self._radio.claimed.add(device.address)
        client = await self._connect(device, inbox)

        def on_notification(_: BleakGATTCharacteristic, data: bytearray) -> None:
            inbox.put(bytes(data))
            self._last_address, self._last_heard_s = device.address, inbox.arrival_s

        for uuid in self._config.notify:
            async with _as_link_error(CALL_TIMEOUT_S):
                await client.start_notify(_characteristic(client, uuid), on_notification)
        self._battery_task = asyncio.create_task(self._watch_battery(client))

    async def write(self, data: bytes) -> None:
        assert self._client
        async with _as_link_error(CALL_TIMEOUT_S):
            target = _characteristic(self._client, self._config.write)
            await self._client.write_gatt_char(target, data, "write" in target.properties)

    async def close(self) -> None:
        client, self._client = self._client, None
        if self._battery_task:
            self._battery_task.cancel()
        self._battery_task = self.battery_percent = None
        try:
            if client:
                await _disconnect(client)
        finally:
            self._radio.claimed.discard(self._claim or "")
            self._claim = None

    @property
    def _radio(self) -> Radio:
        return shared_radio(asyncio.get_running_loop(), self._config.adapter)

    def _is_wanted(self, device: BLEDevice, services: list[str]) -> bool:
        # While a wearing could go on, another pad of the same name must not stand in for it.
        if time.monotonic() - self._last_heard_s < SILENCE_ENDS_WEARING_S:
            return device.address == self._last_address
        return self._config.matches(device.name, device.address, services)

    async def _close_stale_links(self) -> None:
        """A link outlives a crashed program, and a device that is connected does not advertise."""
        name = self._config.adapter
        async with asyncio.timeout(CALL_TIMEOUT_S):
            adapter = await BleakAdapter.get(bluez={"adapter": name} if name else {})
            connected = await adapter.get_connected_devices([self._config.service, "1800", "1801"])
        for device in connected:
            services = device.details["props"]["UUIDs"]
            if device.address not in self._radio.claimed and self._is_wanted(device, services):
                client = BleakClient(device, timeout=CALL_TIMEOUT_S)
                try:
                    with suppress(*BLE_ERRORS):
                        async with asyncio.timeout(2 * CALL_TIMEOUT_S):
                            await client.connect()
                finally:
                    await _disconnect(client)

    async def _connect(self, device: BLEDevice, inbox: Inbox) -> BleakClient:
        is_up = False

        def on_disconnected(_: BleakClient) -> None:
            # bleak also calls this for attempts that it retries by itself.
            if is_up:
                inbox.lose("The link dropped. Check the sensor's battery and its distance.")

        client = self._client = BleakClient(device, on_disconnected, timeout=_CONNECT_TIMEOUT_S)
        async with _as_link_error(_CONNECT_TIMEOUT_S + CALL_TIMEOUT_S):
            try:
                await client.connect()
            except BleakDBusError as error:
                if error.dbus_error == "org.bluez.Error.InProgress":
                    await self._forget_if_stuck(client)
                raise
        is_up, self._stuck_connects = True, 0
        return client

    async def _forget_if_stuck(self, client: BleakClient) -> None:
        """A program killed while connecting blocks the device until BlueZ forgets it."""
        self._stuck_connects += 1
        if self._stuck_connects >= _STUCK_CONNECTS:
            self._stuck_connects = 0
            await client.unpair()

    async def _watch_battery(self, client: BleakClient) -> None:
        while True:
            with suppress(*BLE_ERRORS):
                async with asyncio.timeout(CALL_TIMEOUT_S):
                    level = await client.read_gatt_char(_BATTERY_LEVEL)
                self.battery_percent = level[0] if level and level[0] <= 100 else None
            await asyncio.sleep(_BATTERY_EVERY_S)


def _characteristic(client: BleakClient, uuid: str) -> BleakGATTCharacteristic:
    if found := client.services.get_characteristic(uuid):
        return found
    offered = sorted(
        f"{each.uuid} ({', '.join(each.properties)})"
        for each in client.services.characteristics.values()
        if set(each.properties) - {"read"}
    )
    raise LinkError(
        f"The device has no characteristic {uuid}. Set `notify` and `write` from those that it "
        f"has: {'; '.join(offered)}."
    )


async def _disconnect(client: BleakClient) -> None:
    """Needed even after the device has dropped the link, or bleak keeps a D-Bus socket open."""
    with suppress(*BLE_ERRORS):
        async with asyncio.timeout(CALL_TIMEOUT_S):
            await client.disconnect()


@asynccontextmanager
async def _as_link_error(timeout_s: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout_s):
            yield
    except BLE_ERRORS as error:
        raise LinkError(explain(error)) from error
