"""What this machine's clocks say, and whether the wall clock can be believed."""

import time
from dataclasses import dataclass
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
_HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
_AGREEMENT_S = 5.0


@dataclass(frozen=True, slots=True)
class ClockReading:
    boot_id: str
    monotonic_s: float
    unix_s: float
    is_set: bool


def read_clock() -> ClockReading:
    boot_id = _BOOT_ID.read_text().strip()
    is_set = _SYNCHRONISED.exists() or _hardware_clock_agrees()
    return ClockReading(boot_id, time.monotonic(), time.time(), is_set)


def _hardware_clock_agrees() -> bool:
    """A Pi with no battery-backed clock boots at the time that it was last shut down."""
    try:
        return abs(int(_HARDWARE_CLOCK.read_text()) - time.time()) < _AGREEMENT_S
    except OSError:
        return False
