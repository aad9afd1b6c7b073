"""Which computer this is, and what the daemon may use of it.

NumPy is not imported: it reads its thread count once, as it loads.
"""

import os
import platform
from dataclasses import dataclass
from pathlib import Path

from edgeadapt.kernel_files import read_kernel_size_mb, read_kernel_text

SMALL_BOARD_MB = 600  # A 512 MB board has about 230 MB to spare.
SMALL_BUDGET_MB = 150
LARGE_BUDGET_MB = 400
MAX_COMPUTE_THREADS = 2  # The other cores keep the sensors, HTTP and bluetoothd responsive.


@dataclass(frozen=True, slots=True)
class Board:
    name: str
    compute_threads: int
    memory_budget_mb: int


def detect_board(root: Path = Path("/")) -> Board:
    model = read_kernel_text(root / "proc/device-tree/model")
    name = model or f"{platform.system()} {platform.machine()}"
    memory_mb = read_kernel_size_mb(root / "proc/meminfo", "MemTotal")
    if memory_mb is not None and memory_mb < SMALL_BOARD_MB:
        # Each BLAS thread has its own buffers, and memory is scarcer here than time.
        return Board(name, compute_threads=1, memory_budget_mb=SMALL_BUDGET_MB)
    threads = min(MAX_COMPUTE_THREADS, max(1, (os.cpu_count() or 1) // 2))
    return Board(name, compute_threads=threads, memory_budget_mb=LARGE_BUDGET_MB)
