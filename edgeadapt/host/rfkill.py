"""The kernel's switches for Bluetooth radios. A fresh Raspberry Pi OS may leave one off."""

from pathlib import Path
from typing import Literal

from edgeadapt.kernel_files import read_kernel_text


def _switches(root: Path) -> list[Path]:
    switches = sorted(root.glob("sys/class/rfkill/*"))
    return [switch for switch in switches if read_kernel_text(switch / "type") == "bluetooth"]


def has_unblocked_radio(root: Path) -> bool:
    """One is enough: blocking the Pi's own radio is a usual way to make BlueZ take a USB one."""
    blocks = bluetooth_blocks(root, "soft") + bluetooth_blocks(root, "hard")
    return bool(set(_switches(root)) - {block.parent for block in blocks})


def bluetooth_blocks(root: Path, kind: Literal["soft", "hard"]) -> list[Path]:
    """The file of each block in force. Writing 0 to a soft one lifts it."""
    files = (switch / kind for switch in _switches(root))
    return [file for file in files if read_kernel_text(file) == "1"]
