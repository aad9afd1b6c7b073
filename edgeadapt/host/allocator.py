"""Asking glibc not to sit on memory that the daemon has finished with."""

import asyncio
import ctypes
import gc
import platform

RETURN_EVERY_S = 60.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_OWN_PAGES_FROM_BYTES = 300_000  # Just above asyncio's buffer for each read.
_SPARE_BYTES = 8_000_000
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_the_heap_small() -> None:
    if _GLIBC:
        # Otherwise each thread grows a heap of its own, and none reuses what another has freed.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        # Otherwise glibc raises this limit as it goes, and large arrays leave holes in the heap.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _OWN_PAGES_FROM_BYTES)
        # Giving pages back at each step would slow a calibration by half. It is done afterwards.
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _SPARE_BYTES)


def return_free_memory() -> None:
    gc.collect()  # A gradient's graph has cycles, which hold its arrays.
    if _GLIBC:
        _GLIBC.malloc_trim(0)


async def keep_returning_memory() -> None:
    """After reports, exports and large batches of records, which come at any time."""
    while True:
        await asyncio.sleep(RETURN_EVERY_S)
        return_free_memory()
