"""Where a sensor's bytes come from, and what is sent to start them."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import BeforeValidator, Field, model_validator

from edgeadapt.formats.settings import Settings
from edgeadapt.sensors.frames.config import HexBytes

NORDIC_UART_SERVICE = "6e400001-b5a3-f393-e0a9-e50e24dcca9e"
_NORDIC_UART_WRITE = "6e400002-b5a3-f393-e0a9-e50e24dcca9e"
_NORDIC_UART_NOTIFY = "6e400003-b5a3-f393-e0a9-e50e24dcca9e"


def _full_uuid(given: Any) -> str:
    try:
        text = given.strip().lower().removeprefix("0x")
        if re.fullmatch("[0-9a-f]{4}", text):
            text = f"0000{text}-0000-1000-8000-00805f9b34fb"
        return str(UUID(text))
    except (AttributeError, TypeError, ValueError):
        raise ValueError('write a UUID in full or as four hex digits, in quotes: "FFE1"') from None


def _quoted(given: Any) -> Any:
    # YAML reads 0x1234 as a number, whose spelling is then lost.
    if isinstance(given, int | float):
        raise ValueError("put it in quotes")
    return given


def _adapter(given: Any) -> Any:
    text = str(given).strip().lower().replace("-", ":")
    if given is not None and not re.fullmatch(r"hci\d+|[0-9a-f]{2}(:[0-9a-f]{2}){5}", text):
        raise ValueError('give its address in quotes, as in "5C:F3:70:A1:B2:C3", or hci0, hci1...')
    return given and text


def as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


Uuid = Annotated[str, BeforeValidator(_full_uuid)]
Quoted = BeforeValidator(_quoted)


class BleConfig(Settings):
    device: Annotated[str | None, Field(min_length=1), Quoted] = None
    """A name or an address, where * stands for anything. None: whichever offers `service`."""
    service: Uuid = NORDIC_UART_SERVICE
    notify: Annotated[list[Uuid], Field(min_length=1, max_length=16), BeforeValidator(as_list)] = (
        Field(default_factory=lambda: [_NORDIC_UART_NOTIFY])
    )
    write: Uuid = _NORDIC_UART_WRITE
    adapter: Annotated[str | None, BeforeValidator(_adapter)] = None
    """An address or a name. None: a USB adapter if there is one."""

    def matches(self, name: str | None, address: str, services: list[str]) -> bool:
        if self.device is None:
            return self.service in services
        pattern = self.device.casefold().replace("[", "[[]")
        return any(fnmatchcase(text.casefold(), pattern) for text in (name or "", address))


class SerialConfig(Settings):
    port: Path
    baud: int = Field(default=115_200, ge=300, le=12_000_000)

    @model_validator(mode="before")
    @classmethod
    def _names_a_port(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.get("port"):
            raise ValueError(
                "name the port, as in `serial: /dev/ttyUSB0`; `edgeadapt scan` lists them"
            )
        return given


class ReplayConfig(Settings):
    file: Path
    speed: float = Field(default=1.0, ge=0.01, le=1e6)


class Command(Settings):
    """Sent each time that the link opens."""

    text: Annotated[str, Field(max_length=512), Quoted] = ""
    hex: HexBytes = b""
    wait_s: float = Field(default=0.0, ge=0, le=10)
    """A pause after sending, or by itself."""

    @model_validator(mode="before")
    @classmethod
    def _bare_text(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Command) else {"text": given}

    @model_validator(mode="after")
    def _has_one_payload(self) -> Self:
        if self.text and self.hex:
            raise ValueError("give `text` or `hex`, not both")
        return self

    @property
    def payload(self) -> bytes:
        return self.hex or self.text.encode()
