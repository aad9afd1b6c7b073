"""An event loop whose clock jumps ahead whenever it would wait, so that a day takes minutes.

Sockets, ptys and threads stay real. The clock stands still while a thread works for the loop.
"""

import asyncio
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

_REAL_WAIT_S = 0.005


class _JumpingSelector(selectors.EpollSelector):
    def __init__(self) -> None:
        super().__init__()
        self.now_s = time.monotonic()
        self.wall_offset_s = time.time() - self.now_s
        self.busy_threads = 0
        self.expects_input = False

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        must_wait = timeout != 0 and (self.busy_threads or self.expects_input)
        ready = super().select(_REAL_WAIT_S if must_wait else 0)
        if must_wait:
            self.expects_input = False
        elif timeout and not ready:
            self.now_s += timeout + 1e-7
        return ready


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.clock = _JumpingSelector()
        super().__init__(self.clock)

    def expect_input(self) -> None:
        """The kernel passes bytes through a pty a moment after they are written."""
        self.clock.expects_input = True

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> Any:
        def done(_: object) -> None:
            self.clock.busy_threads -= 1

        self.clock.busy_threads += 1
        future = super().run_in_executor(executor, func, *args)
        future.add_done_callback(done)
        return future


@contextmanager
def virtual_time() -> Iterator[asyncio.Runner]:
    loop = VirtualTimeLoop()
    clock = loop.clock
    with (
        mock.patch("time.monotonic", lambda: clock.now_s),
        mock.patch("time.time", lambda: clock.now_s + clock.wall_offset_s),
        asyncio.Runner(loop_factory=lambda: loop) as runner,
    ):
        yield runner
