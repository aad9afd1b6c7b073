"""In the guest: a radio for the kernel, and on the same virtual air a pad that plays a file.

Usage: guest_pad.py FRAMES RATE_HZ, where FRAMES holds one line of text for each sample.
"""

import asyncio
import itertools
import sys
import time
from pathlib import Path

from bumble.controller import Controller
from bumble.core import AdvertisingData
from bumble.device import Device
from bumble.gatt import Characteristic, Service
from bumble.hci import Address, LeFeatureMask
from bumble.link import LocalLink
from bumble.transport import open_transport

NAME = "ElbowPad"
NORDIC_UART = "6e40000{}-b5a3-f393-e0a9-e50e24dcca9e"
FRAGMENT_BYTES = 20
BURST_S = 0.1


async def main(frames: list[bytes], rate_hz: float) -> None:
    air = LocalLink()
    async with await open_transport("vhci") as (source, sink):
        radio = Controller("radio", source, sink, air)
        # Linux would use these, and bumble's controller only half has them (google/bumble#841).
        radio.le_features &= ~(LeFeatureMask.LL_PRIVACY | LeFeatureMask.LE_EXTENDED_ADVERTISING)

        chip = Controller("pad", link=air)
        pad = Device.with_hci(NAME, Address("F0:00:00:00:00:01"), chip, chip)
        output = Characteristic(NORDIC_UART.format(3), Characteristic.NOTIFY, "READABLE", b"")
        pad.add_service(Service(NORDIC_UART.format(1), [output]))
        await pad.power_on()
        advert = AdvertisingData(
            [
                (AdvertisingData.FLAGS, b"\x06"),  # Discoverable, and no classic Bluetooth.
                (AdvertisingData.COMPLETE_LOCAL_NAME, NAME.encode()),
            ]
        )
        await pad.start_advertising(advertising_data=bytes(advert), auto_restart=True)
        await play(pad, output, frames, rate_hz)


async def play(pad: Device, output: Characteristic, frames: list[bytes], rate_hz: float) -> None:
    endless, started_s, sent = itertools.cycle(frames), time.monotonic(), 0
    while True:
        await asyncio.sleep(BURST_S)
        due = int((time.monotonic() - started_s) * rate_hz)
        burst, sent = b"".join(itertools.islice(endless, due - sent)), due
        for start in range(0, len(burst), FRAGMENT_BYTES):
            await pad.notify_subscribers(output, burst[start : start + FRAGMENT_BYTES])


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).read_bytes().splitlines(keepends=True), float(sys.argv[2])))
