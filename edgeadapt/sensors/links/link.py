"""What BLE and serial links share: each is a pipe of bytes that may fail at any time."""

import asyncio
import time
from collections import deque
from typing import Protocol

_MAX_WAITING_CHUNKS = 8192


class LinkError(Exception):
    """The link failed and is worth trying again. The message names the cause and the remedy."""


class Inbox:
    """Where a library's callbacks leave bytes, so that no work of ours runs inside them."""

    def __init__(self, gather_s: float) -> None:
        self.arrival_s = 0.0
        self.loss: LinkError | None = None
        self._gather_s = gather_s
        self._chunks: deque[bytes] = deque(maxlen=_MAX_WAITING_CHUNKS)
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._has_alarm = False

    def put(self, data: bytes) -> None:
        if not self._chunks:
            self._loop.call_later(self._gather_s, self._news.set)
        self._chunks.append(data)
        self.arrival_s = time.monotonic()

    def lose(self, reason: str) -> None:
        self.loss = LinkError(reason)
        self._news.set()

    async def wait(self, timeout_s: float) -> None:
        """Until bytes have gathered, the link is lost or the time is up, or sooner."""
        # One timer serves many waits, which is cheaper than a new timer for each burst.
        if not self._has_alarm:
            self._has_alarm = True
            self._loop.call_later(timeout_s, self._ring)
        await self._news.wait()

    def take(self) -> list[bytes]:
        chunks = list(self._chunks)
        self._chunks.clear()
        self._news.clear()
        return chunks

    def _ring(self) -> None:
        self._has_alarm = False
        self._news.set()


class Link(Protocol):
    battery_percent: int | None
    patience_s: float
    """How long to go without a sample before closing the link and opening it again."""
    silent_advice: str
    unreadable_advice: str

    async def open(self, inbox: Inbox) -> None:
        """Raises `LinkError`."""

    async def write(self, data: bytes) -> None:
        """Raises `LinkError`."""

    async def close(self) -> None:
        """Follows every `open`, even one that failed. Takes a bounded time, and never raises."""
