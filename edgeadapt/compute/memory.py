"""How much more memory this process can take."""

from pathlib import Path

import psutil


def available_bytes(
    membership: Path = Path("/proc/self/cgroup"), groups: Path = Path("/sys/fs/cgroup")
) -> int:
    """What the machine has free, or what a service's `MemoryMax` leaves, if that is less."""
    free = psutil.virtual_memory().available
    try:
        group = membership.read_text().rpartition("::/")[2].strip()
        limit = int((groups / group / "memory.max").read_text())
    except (OSError, ValueError):  # There is no memory controller, or the limit is "max".
        return free
    return max(0, min(free, limit - psutil.Process().memory_info().rss))
