"""A board's temperature and power supply, as its kernel reports them."""

from dataclasses import dataclass
from pathlib import Path

from edgeadapt.kernel_files import read_kernel_text

_UNDER_VOLTAGE_BIT = 0b0001
_EARLIER_UNDER_VOLTAGE_BIT = 1 << 16
_SLOWED_BITS = 0b1110  # Frequency capped, throttled, or at the soft temperature limit.


@dataclass(frozen=True, slots=True)
class Vitals:
    """None stands for what this machine does not report."""

    temperature_c: float | None
    under_voltage: bool | None
    throttled: bool | None
    under_voltage_since_boot: bool = False


class VitalsReader:
    def __init__(self, root: Path = Path("/")) -> None:
        self._temperature = root / "sys/class/thermal/thermal_zone0/temp"
        self._throttle = next(root.glob("sys/devices/platform/soc*/*firmware/get_throttled"), None)
        self._voltage_alarm = next(
            (
                name.with_name("in0_lcrit_alarm")
                for name in root.glob("sys/class/hwmon/*/name")
                if read_kernel_text(name) == "rpi_volt"
            ),
            None,
        )

    def read(self) -> Vitals:
        millidegrees = _read_number(self._temperature)
        flags = _read_number(self._throttle, base=16)
        # The alarm is latched between the driver's polls, so it also catches a brief dip.
        alarm = _read_number(self._voltage_alarm)
        if alarm is None and flags is not None:
            alarm = flags & _UNDER_VOLTAGE_BIT
        return Vitals(
            temperature_c=None if millidegrees is None else millidegrees / 1000,
            under_voltage=None if alarm is None else bool(alarm),
            throttled=None if flags is None else bool(flags & _SLOWED_BITS),
            under_voltage_since_boot=bool((flags or 0) & _EARLIER_UNDER_VOLTAGE_BIT),
        )


def _read_number(path: Path | None, base: int = 10) -> int | None:
    text = read_kernel_text(path) if path else None
    return int(text, base) if text else None
