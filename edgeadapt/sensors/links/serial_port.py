"""A serial port as a link."""

import asyncio
import errno
import termios
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import serialx

from edgeadapt.host.ports import lasting_name
from edgeadapt.sensors.links.config import SerialConfig
from edgeadapt.sensors.links.link import Inbox, LinkError
from edgeadapt.tracking.records import SILENCE_ENDS_WEARING_S

_CALL_TIMEOUT_S = 3.0
_REMEDIES = {
    errno.ENOENT: "Plug the sensor in; `edgeadapt scan` lists the ports.",
    errno.EACCES: "Add this user to the group dialout.",
    errno.EPERM: "Allow this kind of port with DeviceAllow= in `sudo systemctl edit edgeadapt`.",
    errno.EBUSY: "Close the other program: a serial monitor, ModemManager or another edgeadapt.",
}

_followed: "WeakKeyDictionary[SerialLink, Path]" = WeakKeyDictionary()
"""The lasting name of each link's board."""


class SerialLink:
    battery_percent: int | None = None

    def __init__(self, config: SerialConfig, *, needs_start: bool) -> None:
        self._port = self._configured_port = config.port
        self._last_open_s = 0.0
        self._baud = config.baud
        self._transport: serialx.BaseSerialTransport | None = None
        # Reopening restarts an Arduino, so it is hurried only where it repeats a start command.
        self.patience_s = 3.0 if needs_start else 15.0
        self.silent_advice = (
            f"{config.port} is open, but nothing arrives. Check that it is the sensor's port, "
            "that the sensor is on, and whether it needs a `start` command."
        )
        self.noise_advice = (
            f"Bytes arrive on {config.port}, but neither text nor frames. Check the baud rate (now "
            f"{config.baud}) and the frame description; `edgeadapt probe` shows the bytes."
        )

    async def open(self, inbox: Inbox) -> None:
        # While a wearing could go on, another board on the same port must not stand in for it.
        is_long_gone = time.monotonic() - self._last_open_s > SILENCE_ENDS_WEARING_S
        if is_long_gone and not self._port.exists() and self._configured_port.exists():
            self._port = self._configured_port
        lasting = lasting_name(self._port)
        if lasting != self._port and lasting in (_followed[e] for e in _followed if e is not self):
            raise LinkError(
                f"{self._port} is another sensor's board just now. Plug this one in, and name "
                "each port as `edgeadapt scan` lists it."
            )
        loop, reader = asyncio.get_running_loop(), _Reader(inbox, self._port)
        try:
            async with asyncio.timeout(_CALL_TIMEOUT_S):
                self._transport, _ = await serialx.create_serial_connection(
                    loop, lambda: reader, str(self._port), self._baud
                )
        except (OSError, ValueError, termios.error, serialx.SerialException) as error:
            cause = getattr(error, "strerror", None) or str(error) or "it does not answer"
            remedy = _REMEDIES.get(
                getattr(error, "errno", 0), "Check that it is a serial port, and the baud rate."
            )
            raise LinkError(f"Cannot open {self._port}: {cause}. {remedy}") from error
        self._port = _followed[self] = lasting

    async def write(self, data: bytes) -> None:
        assert self._transport
        # A port that has gone reports that through the inbox.
        if not self._transport.is_closing():
            self._transport.write(data)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            self._last_open_s = time.monotonic()
            transport.abort()
            with suppress(TimeoutError):
                async with asyncio.timeout(_CALL_TIMEOUT_S):
                    await transport.wait_closed()


class _Reader(asyncio.Protocol):
    def __init__(self, inbox: Inbox, port: Path) -> None:
        self._inbox = inbox
        self._port = port

    def data_received(self, data: bytes) -> None:
        self._inbox.put(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._inbox.lose(f"{self._port} has gone. Plug the sensor in again, or check its cable.")
