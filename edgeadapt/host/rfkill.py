"""The kernel's switches for Bluetooth radios. A fresh Raspberry Pi OS may leave one off."""

from pathlib import Path
from typing import Literal

from edgeadapt.host.board import read_kernel_text


def bluetooth_blocks(root: Path, kind: Literal["soft", "hard"]) -> list[Path]:
    """The file of each block in force. Writing 0 to a soft one lifts it."""
    return [
        switch / kind
        for switch in sorted(root.glob("sys/class/rfkill/*"))
        if read_kernel_text(switch / "type") == "bluetooth"
        and read_kernel_text(switch / kind) == "1"
    ]
