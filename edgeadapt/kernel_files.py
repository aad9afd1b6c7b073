"""What Linux reports under /proc and /sys, beyond what psutil reads."""

from pathlib import Path


def read_kernel_text(path: Path) -> str | None:
    """A file under /proc or /sys, or None if this machine has no such thing."""
    try:
        return path.read_text(errors="replace").strip("\0 \n")
    except OSError:
        return None
