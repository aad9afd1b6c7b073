"""A BLE device's notifications as a link."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from bleak import BleakClient
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.device import BLEDevice
from bleak.exc import BleakDBusError

from edgeadapt.host.bluetooth import Adapter, choose_adapter, passed_over
from edgeadapt.sensors.links.ble_radio import claimed_addresses, shared_radio
from edgeadapt.sensors.links.bluez import (
    BLE_ERRORS,
    CALL_TIMEOUT_S,
    DISCONNECT_TIMEOUT_S,
    as_link_error,
    disconnect_device,
    survey,
)
from edgeadapt.sensors.links.config import BleConfig
from edgeadapt.sensors.links.link import Inbox, LinkError
from edgeadapt.sensors.source import log
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S

_CONNECT_TIMEOUT_S = 15.0
_BATTERY_LEVEL = "2a19"
_BATTERY_EVERY_S = 60.0
_STUCK_CONNECTS = 2
_ABILITIES = {"notify": {"notify", "indicate"}, "write": {"write", "write-without-response"}}
_SERIAL_BRIDGE_SERVICE = "0000ffe0"  # HM-10 and JDY modules, the only links here with a baud rate.


class BleLink:
    # After bluetoothd is killed, `is_connected` stays true, so only silence shows a dead link.
    # Short, because BlueZ then takes up to 3 s to disconnect.
    patience_s = 1.5

    def __init__(self, config: BleConfig) -> None:
        self.battery_percent: int | None = None
        self._config = config
        self._client: BleakClient | None = None
        self._battery_task: asyncio.Task[None] | None = None
        self._claim: str | None = None
        self._last_address, self._last_heard_s = "", -SILENCE_ENDS_WEARING_S
        self._stuck_connects = 0
        self._logged_fault = ""
        self.silent_advice = (
            "It is connected, but sends nothing. Restart it, and check `notify` and whether it "
            "needs a `start` command."
        )
        self.noise_advice = (
            "Notifications arrive, but neither text nor frames. Describe them under `binary`; "
            "`edgeadapt probe` shows the bytes."
        )
        if config.service.startswith(_SERIAL_BRIDGE_SERVICE):
            self.noise_advice += " The board and its module must also use the same baud rate."

    async def open(self, inbox: Inbox) -> None:
        async with as_link_error(None):
            adapter = await self._prepare_adapter()
            radio = shared_radio(asyncio.get_running_loop(), adapter.name)
            device = await radio.find(self._is_wanted)
        if device is None:
            wanted = self._config.device or f"with the service {self._config.service}"
            raise LinkError(
                f"No Bluetooth device {wanted} is in range. Switch it on, and disconnect it from "
                "any phone; `edgeadapt scan` lists the devices."
            )
        self._claim = device.address
        self._claimed.add(device.address)
        client = await self._connect(device, inbox)

        def on_notification(place: int, _: BleakGATTCharacteristic, data: bytearray) -> None:
            inbox.put(bytes(data), place)
            self._last_address, self._last_heard_s = device.address, inbox.arrival_s

        for place, uuid in enumerate(self._config.notify):
            async with as_link_error(CALL_TIMEOUT_S):
                sender = _characteristic(client, self._config, uuid, "notify")
                await client.start_notify(sender, partial(on_notification, place))
        self._battery_task = asyncio.create_task(self._watch_battery(client))

    async def write(self, data: bytes) -> None:
        assert self._client
        async with as_link_error(CALL_TIMEOUT_S):
            target = _characteristic(self._client, self._config, self._config.write, "write")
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
            self._claimed.discard(self._claim or "")
            self._claim = None

    @property
    def _claimed(self) -> set[str]:
        return claimed_addresses(asyncio.get_running_loop())

    def _is_wanted(self, device: BLEDevice, services: list[str]) -> bool:
        # While a wearing could go on, another pad of the same name must not stand in for it.
        if time.monotonic() - self._last_heard_s < SILENCE_ENDS_WEARING_S:
            return device.address == self._last_address
        return self._config.matches(device.name, device.address, services)

    async def _prepare_adapter(self) -> Adapter:
        """Chosen for each attempt, since a USB adapter may come, go or change its name."""
        bluez, wanted = await survey(), self._config.adapter
        adapter = choose_adapter(bluez.adapters, wanted)
        if (fault := passed_over(bluez.adapters, wanted)) and fault != self._logged_fault:
            log.warning("%s Until then, %s is used.", fault, adapter)
        self._logged_fault = fault
        # A link outlives a crashed program, and a device that is connected does not advertise.
        for device in bluez.connected:
            is_ours = not wanted or device.details["adapter"] == adapter.name
            is_free = device.address not in self._claimed
            if is_ours and is_free and self._is_wanted(device, device.details["services"]):
                await disconnect_device(device)
        return adapter

    async def _connect(self, device: BLEDevice, inbox: Inbox) -> BleakClient:
        is_up = False

        def on_disconnected(_: BleakClient) -> None:
            # bleak also calls this for attempts that it retries by itself.
            if is_up:
                inbox.lose("The link dropped. Check the sensor's battery and its distance.")

        client = self._client = BleakClient(device, on_disconnected, timeout=_CONNECT_TIMEOUT_S)
        async with as_link_error(_CONNECT_TIMEOUT_S + CALL_TIMEOUT_S):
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


def _characteristic(
    client: BleakClient, config: BleConfig, uuid: str, setting: str
) -> BleakGATTCharacteristic:
    """One that can do what `setting` is for: `notify` or `write`."""
    able = [
        each
        for each in client.services.characteristics.values()
        if _ABILITIES[setting] & set(each.properties)
    ]
    # Some devices use one UUID in several services.
    found = sorted(
        (each for each in able if each.uuid == uuid),
        key=lambda each: each.service_uuid != config.service,
    )
    if found:
        return found[0]
    if any(each.uuid == uuid for each in client.services.characteristics.values()):
        cause = f"The device's characteristic {uuid} cannot {setting}."
    elif all(service.uuid != config.service for service in client.services):
        cause = f"The device has no service {config.service}: check that it is the right one."
    else:
        cause = f"The device has no characteristic {uuid}."
    if not able:
        raise LinkError(f"{cause} It has none that can {setting}; check its firmware.")
    offered = sorted(
        f"{each.uuid} ({', '.join(each.properties)}) in {each.service_uuid}" for each in able
    )
    raise LinkError(f"{cause} Set `service` and `{setting}` from these: {'; '.join(offered)}.")


async def _disconnect(client: BleakClient) -> None:
    """Needed even after the device has dropped the link, or bleak keeps a D-Bus socket open."""
    with suppress(*BLE_ERRORS):
        async with asyncio.timeout(DISCONNECT_TIMEOUT_S):
            await client.disconnect()
