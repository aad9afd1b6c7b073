"""What Linux reports under /proc and /sys."""

from pathlib import Path

from edgeadapt.messages import BYTES_PER_MB


def read_kernel_text(path: Path) -> str | None:
    """A file under /proc or /sys, or None if this machine has no such thing."""
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return None


def read_kernel_size_mb(path: Path, field: str) -> float | None:
    """The value of a line such as `MemTotal: 425984 kB`."""
    for line in (read_kernel_text(path) or "").splitlines():
        if line.startswith(f"{field}:"):
            return int(line.split()[1]) * 1024 / BYTES_PER_MB
    return None


def rss_mb() -> float:
    """This process's resident memory."""
    return read_kernel_size_mb(Path("/proc/self/status"), "VmRSS") or 0.0
