"""What BLE and serial links share: each is a pipe of bytes that may fail at any time."""

import asyncio
import time
from collections import deque
from typing import NamedTuple, Protocol

_MAX_WAITING_CHUNKS = 8192


class LinkError(Exception):
    """The link failed and is worth trying again. The message names the cause and the remedy."""


class Chunk(NamedTuple):
    data: bytes
    characteristic: int
    """Its place in `ble.notify`; 0 on a serial port."""


class Inbox:
    """Where a library's callbacks leave bytes, so that no work of ours runs inside them."""

    def __init__(self, gather_s: float, tick_s: float) -> None:
        self.arrival_s = 0.0
        self.loss: LinkError | None = None
        self._gather_s = gather_s
        self._tick_s = tick_s
        self._chunks: deque[Chunk] = deque(maxlen=_MAX_WAITING_CHUNKS)
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        # One timer serves many waits, which is cheaper than a new timeout for each burst.
        self._ticker = self._loop.call_later(tick_s, self._tick)

    def put(self, data: bytes, characteristic: int = 0) -> None:
        if not self._chunks:
            self._loop.call_later(self._gather_s, self._news.set)
        self._chunks.append(Chunk(data, characteristic))
        self.arrival_s = time.monotonic()

    def lose(self, reason: str) -> None:
        self.loss = LinkError(reason)
        self._news.set()

    async def wait(self) -> None:
        """Until bytes have gathered or the link is lost, but for one tick at most."""
        await self._news.wait()

    def take(self) -> list[Chunk]:
        chunks = list(self._chunks)
        self._chunks.clear()
        self._news.clear()
        return chunks

    def close(self) -> None:
        self._ticker.cancel()

    def _tick(self) -> None:
        self._ticker = self._loop.call_later(self._tick_s, self._tick)
        if not self._chunks:
            self._news.set()


class Link(Protocol):
    battery_percent: int | None
    patience_s: float
    """How long to go without a sample before closing the link and opening it again."""
    silent_advice: str
    noise_advice: str
    """For bytes that are neither text nor the frames described."""

    async def open(self, inbox: Inbox) -> None:
        """Raises `LinkError`."""

    async def write(self, data: bytes) -> None:
        """Raises `LinkError`."""

    async def close(self) -> None:
        """Follows every `open`, even one that failed. Takes a bounded time, and never raises."""
