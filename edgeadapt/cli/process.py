"""Settings for the whole process, which must be made before NumPy is imported."""

import logging
import os
import sys

# A calibration's thread then keeps the event loop waiting for no more than this at a time.
GIL_SWITCH_INTERVAL_S = 0.0002


def limit_compute_threads() -> None:
    from edgeadapt.host.board import detect_board

    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, str(detect_board().compute_threads))


def prepare_for_daemon(log_level: int) -> None:
    from edgeadapt.host.allocator import keep_the_heap_small

    limit_compute_threads()
    keep_the_heap_small()
    sys.setswitchinterval(GIL_SWITCH_INTERVAL_S)
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=f"{stamp}%(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("edgeadapt").setLevel(log_level)
