"""Readings and events as they happen, over server-sent events or a WebSocket."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse

from edgeadapt.api.context import KNOWN_PARAMETERS_ONLY, DaemonDep
from edgeadapt.daemon.hub import Subscription

DEFAULT_RATE_HZ = 50.0
MAX_RATE_HZ = 200

router = APIRouter(tags=["streams"], dependencies=[KNOWN_PARAMETERS_ONLY])


async def _subscription(
    daemon: DaemonDep,
    sensor: Annotated[str | None, Query(max_length=64, description="By default, all")] = None,
    rate_hz: Annotated[
        float | None,
        Query(ge=0, le=MAX_RATE_HZ, description="Readings a second: 50, or 0 for events alone"),
    ] = None,
    samples: Annotated[
        bool, Query(description="Raw samples too: every one, unless `rate_hz` is given")
    ] = False,
) -> AsyncIterator[Subscription]:
    daemon.sensor(sensor)
    readings_hz, samples_hz = (DEFAULT_RATE_HZ, math.inf) if rate_hz is None else (rate_hz, rate_hz)
    wanted = Subscription(sensor, readings_hz, samples_hz if samples else 0.0)
    with daemon.hub.subscribed(wanted) as subscription:
        yield subscription


SubscriptionDep = Annotated[Subscription, Depends(_subscription)]


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/v1/stream", response_class=EventStream)
async def stream(subscription: SubscriptionDep) -> EventStream:
    """Each `data:` line is a JSON object with a `type`. `/v1/ws` sends the same objects."""
    headers = {"X-Accel-Buffering": "no"}
    return EventStream(_server_sent_events(subscription), headers=headers)


@router.websocket("/v1/ws")
async def websocket(socket: WebSocket, subscription: SubscriptionDep) -> None:
    await socket.accept()
    listener = asyncio.create_task(_close_on_disconnect(socket, subscription))
    try:
        with suppress(WebSocketDisconnect):
            while not subscription.closed:
                for message in await subscription.next_batch():
                    await socket.send_text(message.decode())
    finally:
        listener.cancel()


def as_events(messages: list[bytes]) -> bytes:
    return b"data: %s\n\n" % b"\n\ndata: ".join(messages)


async def _server_sent_events(subscription: Subscription) -> AsyncIterator[bytes]:
    # Framed here, not by FastAPI's EventSourceResponse, so that a block of rows is one write.
    yield b"retry: 1000\n\n"
    while not subscription.closed:
        batch = await subscription.next_batch()
        yield as_events(batch) if batch else b": keep-alive\n\n"


async def _close_on_disconnect(socket: WebSocket, subscription: Subscription) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
    subscription.close()
