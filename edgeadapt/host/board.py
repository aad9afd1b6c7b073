"""Which computer this is, what the daemon may use of it, and its temperature and power supply.

NumPy is not imported: it reads its thread count once, as it loads.
"""

import platform
from dataclasses import dataclass
from pathlib import Path

import psutil

from edgeadapt.kernel_files import read_kernel_text
from edgeadapt.messages import BYTES_PER_MB

SMALL_BOARD_MB = 600  # A 512 MB board has about 230 MB to spare.
SMALL_BUDGET_MB = 150
LARGE_BUDGET_MB = 400
MAX_COMPUTE_THREADS = 2  # The other cores keep the sensors, HTTP and bluetoothd responsive.
THROTTLES_FROM_C = 80
_CPU_THERMOMETERS = ("cpu", "soc", "coretemp", "k10temp")


@dataclass(frozen=True, slots=True)
class Board:
    name: str
    compute_threads: int
    memory_budget_mb: int


def detect_board(root: Path = Path("/")) -> Board:
    model = read_kernel_text(root / "proc/device-tree/model")
    name = model or f"{platform.system()} {platform.machine()}"
    if psutil.virtual_memory().total < SMALL_BOARD_MB * BYTES_PER_MB:
        # Each BLAS thread has its own buffers, and memory is scarcer here than time.
        return Board(name, compute_threads=1, memory_budget_mb=SMALL_BUDGET_MB)
    threads = min(MAX_COMPUTE_THREADS, max(1, (psutil.cpu_count() or 1) // 2))
    return Board(name, compute_threads=threads, memory_budget_mb=LARGE_BUDGET_MB)


def available_memory_mb() -> float:
    return psutil.virtual_memory().available / BYTES_PER_MB


def disk_free_mb(folder: Path) -> float | None:
    """None if the folder cannot be reached, as when a USB drive has been pulled."""
    try:
        return psutil.disk_usage(str(folder)).free / BYTES_PER_MB
    except OSError:
        return None


def cpu_temperature_c() -> float | None:
    for name, readings in psutil.sensors_temperatures().items():
        if name.startswith(_CPU_THERMOMETERS):
            return max(reading.current for reading in readings)
    return None


class VoltageAlarm:
    """A Pi's under-voltage alarm, which psutil does not report.

    Every 2 s the kernel sets it to whether the supply dipped since the last time, and clears the
    firmware's own record. So whoever wants to know of a dip must look more often than that.
    """

    def __init__(self, root: Path = Path("/")) -> None:
        names = root.glob("sys/class/hwmon/*/name")
        driver = next((name for name in names if read_kernel_text(name) == "rpi_volt"), None)
        self._file = driver and driver.with_name("in0_lcrit_alarm")

    def is_raised(self) -> bool | None:
        """None on a machine that has no such alarm."""
        text = self._file and read_kernel_text(self._file)
        return text == "1" if text else None
