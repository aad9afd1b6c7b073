"""Fans readings and events out to stream clients. A slow client loses frames and delays nobody."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic_core import to_json

from edgeadapt.errors import Busy
from edgeadapt.tracking.samples import SampleBlock

MAX_CLIENTS = 100
MAX_QUEUED = 256
MAX_QUEUED_SAMPLES = 4096
KEEP_ALIVE_S = 15.0

Message = Mapping[str, Any]


@dataclass(eq=False)
class Subscription:
    sensor: str | None
    rate_hz: float
    """Of readings. Events are never thinned, and queue apart so that readings cannot crowd them."""
    samples_hz: float = 0.0
    is_client: bool = True
    """False for the daemon's own, which takes no client's place."""
    wearer: str | None = None
    """If set, it gets no message that is not marked as theirs."""
    closed: bool = False
    _readings: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED))
    _samples: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED_SAMPLES))
    _events: deque[bytes] = field(default_factory=lambda: deque(maxlen=MAX_QUEUED))
    _ready: asyncio.Event = field(default_factory=asyncio.Event)

    def wants(self, sensor: str | None, wearer: str | None) -> bool:
        return (sensor is None or self.sensor in (None, sensor)) and self.wearer in (None, wearer)

    def put(self, message: bytes, *, is_event: bool = False) -> None:
        (self._events if is_event else self._readings).append(message)
        self._ready.set()

    def put_sample(self, message: bytes) -> None:
        self._samples.append(message)
        self._ready.set()

    def wake(self) -> None:
        self._ready.set()

    def close(self) -> None:
        self.closed = True
        self.wake()

    async def next_batch(self) -> list[bytes]:
        """JSON objects; none if it was only woken, or is closed."""
        if not self.closed:
            await self._ready.wait()
        batch = [*self._events, *self._readings, *self._samples]
        self._samples.clear()
        self._events.clear()
        self._readings.clear()
        self._ready.clear()
        return batch


class Hub:
    def __init__(self) -> None:
        self.subscriptions: set[Subscription] = set()

    @property
    def client_count(self) -> int:
        return sum(each.is_client for each in self.subscriptions)

    @contextmanager
    def subscribed(self, subscription: Subscription) -> Iterator[Subscription]:
        if subscription.is_client and self.client_count >= MAX_CLIENTS:
            raise Busy(f"There are already {MAX_CLIENTS} stream clients. Close one.")
        self.subscriptions.add(subscription)
        try:
            yield subscription
        finally:
            self.subscriptions.discard(subscription)

    def publish(self, message: Message, *, is_event: bool = True) -> None:
        encoded = _encode(message)
        for subscription in self.subscriptions:
            is_wanted = subscription.wants(message["sensor"], message.get("wearer"))
            if is_wanted and (is_event or subscription.rate_hz):
                subscription.put(encoded, is_event=is_event)

    def publish_rows(
        self,
        sensor: str,
        wearer: str | None,
        block: SampleBlock,
        sensor_rate_hz: float,
        message_at: Callable[[int], Message],
        *,
        raw: bool = False,
    ) -> None:
        """Offer a message for each row. It is built and encoded once, if anyone is due one."""
        encoded_at = cache(lambda row: _encode(message_at(row)))
        due_rows = cache(lambda rate_hz: _due_rows(block, min(1.0, rate_hz / sensor_rate_hz)))
        for subscription in self.subscriptions:
            rate_hz = subscription.samples_hz if raw else subscription.rate_hz
            put = subscription.put_sample if raw else subscription.put
            if rate_hz and subscription.wants(sensor, wearer):
                for row in due_rows(rate_hz):
                    put(encoded_at(row))

    async def keep_alive(self) -> None:
        """Lets a stream that has nothing to say show a proxy that it is still there."""
        while True:
            await asyncio.sleep(KEEP_ALIVE_S)
            for subscription in self.subscriptions:
                subscription.wake()

    def close(self) -> None:
        for subscription in self.subscriptions:
            subscription.close()


def _due_rows(block: SampleBlock, share: float) -> list[int]:
    seqs = range(block.first_seq, block.end_seq)
    return [row for row, seq in enumerate(seqs) if int((seq + 1) * share) > int(seq * share)]


def _encode(message: Message) -> bytes:
    return to_json(message, inf_nan_mode="null")
