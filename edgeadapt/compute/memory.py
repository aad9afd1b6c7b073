"""How much more memory this process can take."""

from pathlib import Path

from edgeadapt.kernel_files import read_kernel_size_mb, rss_mb
from edgeadapt.messages import BYTES_PER_MB


def available_bytes(
    membership: Path = Path("/proc/self/cgroup"), groups: Path = Path("/sys/fs/cgroup")
) -> int:
    """What the machine has free, or what a service's `MemoryMax` leaves, if that is less."""
    free = round((read_kernel_size_mb(Path("/proc/meminfo"), "MemAvailable") or 0) * BYTES_PER_MB)
    try:
        group = membership.read_text().rpartition("::/")[2].strip()
        limit = int((groups / group / "memory.max").read_text())
    except (OSError, ValueError):  # There is no memory controller, or the limit is "max".
        return free
    return max(0, min(free, limit - round(rss_mb() * BYTES_PER_MB)))
