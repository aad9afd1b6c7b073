"""A task that dies is restarted. One that keeps dying takes the process down, for systemd."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable

from edgeadapt.errors import EdgeAdaptError

MAX_FAILURES = 5
FAILURE_WINDOW_S = 60.0

_log = logging.getLogger(__name__)


async def keep_running(
    name: str, run: Callable[[], Awaitable[None]], restart_delay_s: float = 1.0
) -> None:
    failures_s: deque[float] = deque(maxlen=MAX_FAILURES)
    while True:
        try:
            await run()
            _log.error("%s stopped by itself", name)
        except Exception:
            _log.exception("%s failed", name)
        failures_s.append(time.monotonic())
        if len(failures_s) == MAX_FAILURES and failures_s[-1] - failures_s[0] < FAILURE_WINDOW_S:
            raise EdgeAdaptError(f"{name} keeps failing, so the daemon stops. The log says why.")
        await asyncio.sleep(restart_delay_s)
