"""Which Bluetooth adapter to use. The sensors' links, `doctor` and the installer all ask here.

A USB adapter comes first, because the Pi's own shares its antenna with Wi-Fi. Names such as hci1
go by the order of discovery, so they do not tell which is which. Raspberry Pi OS starts every
radio that it does not know blocked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host.findings import Finding
from edgeadapt.kernel_files import read_kernel_text


@dataclass(frozen=True, slots=True)
class Adapter:
    name: str
    address: str
    is_powered: bool
    is_usb: bool
    switch: Path | None
    """Its folder of rfkill files."""

    def __str__(self) -> str:
        return f"{self.name} ({'USB, ' if self.is_usb else ''}{self.address})"

    def is_blocked(self, kind: str) -> bool:
        return self.switch is not None and read_kernel_text(self.switch / kind) == "1"

    @property
    def fault(self) -> str:
        """Why it cannot be used, and the remedy. Empty if it can."""
        if self.is_powered:
            return ""
        about = f"The Bluetooth adapter {self}"
        if self.is_blocked("hard"):
            return f"{about} is blocked in hardware. Turn its switch on."
        if self.switch and self.is_blocked("soft"):
            number = self.switch.name.removeprefix("rfkill")
            return f"{about} is blocked. Run `sudo rfkill unblock {number}`."
        return (
            f"{about} is off. Run `sudo rfkill unblock bluetooth`, then in `bluetoothctl`, "
            f"`select {self.address}` and `power on`."
        )


def describe_adapter(name: str, address: str, is_powered: bool, root: Path) -> Adapter:
    """Adds what the kernel knows to what BlueZ says."""
    switches = (each for each in _switches(root) if read_kernel_text(each / "name") == name)
    is_usb = _is_on_usb(root / "sys/class/bluetooth" / name)
    return Adapter(name, address, is_powered, is_usb, next(switches, None))


def choose_adapter(adapters: Sequence[Adapter], wanted: str | None) -> Adapter:
    """`wanted` is an address or a name. Raises `EdgeAdaptError` if none can be used."""
    if not adapters:
        raise EdgeAdaptError(
            "There is no Bluetooth LE adapter. Plug one in, or remove disable-bt from config.txt."
        )
    fitting = [each for each in adapters if wanted in (None, each.name, each.address.lower())]
    if not fitting:
        raise EdgeAdaptError(
            f"There is no Bluetooth adapter {wanted}. Plug it in, or set `adapter` to one of these "
            f"addresses: {', '.join(map(str, adapters))}."
        )
    chosen = min(fitting, key=lambda each: (not each.is_powered, not each.is_usb, each.address))
    if chosen.fault:
        raise EdgeAdaptError(chosen.fault)
    return chosen


def passed_over(adapters: Sequence[Adapter], wanted: str | None) -> str:
    """The fault of a USB adapter that would otherwise have been chosen, if there is one."""
    if wanted or any(each.is_usb and each.is_powered for each in adapters):
        return ""
    return next((each.fault for each in adapters if each.is_usb), "")


def check_adapter(adapters: Sequence[Adapter], wanted: str | None) -> Finding:
    try:
        chosen = choose_adapter(adapters, wanted)
    except EdgeAdaptError as error:
        return Finding("adapter", "failed", str(error))
    if fault := passed_over(adapters, wanted):
        return Finding("adapter", "warning", f"{chosen} is used in place of the USB one", fault)
    if wanted == chosen.name and len(adapters) > 1:
        remedy = f'Write `adapter: "{chosen.address}"` in the config.'
        return Finding("adapter", "warning", f"{wanted} may be another after a reboot", remedy)
    return Finding("adapter", "ok", f"{chosen} is powered")


def blocks_to_lift(root: Path) -> list[Path]:
    """The soft block of each adapter that may be chosen first. Writing 0 to one lifts it.

    The Pi's own radio stays blocked beside a USB adapter, since its owner may want it so.
    """
    switches = _switches(root)
    blocks = [each / "soft" for each in list(filter(_is_on_usb, switches)) or switches]
    return [block for block in blocks if read_kernel_text(block) == "1"]


def _switches(root: Path) -> list[Path]:
    switches = sorted(root.glob("sys/class/rfkill/*"))
    return [switch for switch in switches if read_kernel_text(switch / "type") == "bluetooth"]


def _is_on_usb(device: Path) -> bool:
    return any(re.fullmatch(r"usb\d+", part) for part in device.resolve().parts)
