"""What a piece of work costs this process, in time, CPU and memory."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeadapt.kernel_files import read_kernel_size_mb, rss_mb

_MEMORY_POLL_S = 0.01


def peak_rss_mb() -> float:
    """Since the process began. Unlike getrusage's figure, it is not inherited from the parent."""
    return max(rss_mb(), read_kernel_size_mb(Path("/proc/self/status"), "VmHWM") or 0.0)


@contextmanager
def measure_cost() -> Iterator[dict[str, float]]:
    """Yield a dict that holds duration_s, cpu_s and peak_rss_mb once the block has ended.

    CPU and memory are the whole process's, so that they take in the BLAS threads.
    """
    cost: dict[str, float] = {}
    watcher = _PeakWatcher()
    watcher.start()
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    try:
        yield cost
    finally:
        cost["duration_s"] = time.perf_counter() - started_s
        cost["cpu_s"] = time.process_time() - started_cpu_s
        cost["peak_rss_mb"] = watcher.finish()


class _PeakWatcher(threading.Thread):
    """The kernel's high-water mark is exact, but silent about work that stays under an old peak.

    Resetting the mark would mislead every other reader of it, so such work is polled.
    """

    def __init__(self) -> None:
        super().__init__(name="peak-memory", daemon=True)
        self._done = threading.Event()
        self._earlier_mark_mb = peak_rss_mb()
        self._polled_mb = rss_mb()

    def run(self) -> None:
        while not self._done.wait(_MEMORY_POLL_S):
            self._polled_mb = max(self._polled_mb, rss_mb())

    def finish(self) -> float:
        self._done.set()
        self.join(timeout=1.0)
        mark_mb = peak_rss_mb()
        return max(self._polled_mb, mark_mb if mark_mb > self._earlier_mark_mb else rss_mb())
