"""Sending reports, exports and backups: a few at a time, and none held open by a stalled client."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import ClassVar
from urllib.parse import quote

from fastapi import Response
from starlette.types import Message, Receive, Scope, Send

from edgeadapt.errors import Busy
from edgeadapt.study.local import Download

MAX_DOWNLOADS = 4
LONGEST_WAIT_S = 10.0
STALLED_S = 3.0
"""A download that takes nothing for this long gives way to one that is waiting."""
ABANDONED_S = 600.0
_LOOK_AGAIN_S = 0.1


class DownloadResponse(Response):
    """`prepare` runs on a thread once there is room, and may raise as a route does."""

    _running: ClassVar[set["DownloadResponse"]] = set()

    def __init__(self, prepare: Callable[[], Download]) -> None:
        super().__init__()
        self._prepare = prepare
        self._sending: tuple[float, asyncio.Timeout] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        hung_up = asyncio.create_task(_hang_up(receive))
        try:
            await self._wait_for_room(hung_up)
            if not hung_up.done():
                download = await asyncio.to_thread(self._prepare)
                # Leaving a response unfinished closes the connection, so it cannot pass for whole.
                with closing(download.pieces), suppress(TimeoutError):
                    await self._send_all(download, send, hung_up)
        finally:
            self._running.discard(self)
            hung_up.cancel()

    async def _wait_for_room(self, hung_up: asyncio.Task[None]) -> None:
        asked_s = time.monotonic()
        while len(self._running) >= MAX_DOWNLOADS and not hung_up.done():
            if time.monotonic() - asked_s > LONGEST_WAIT_S:
                raise Busy(
                    f"{MAX_DOWNLOADS} downloads are under way. Try again when one has ended."
                )
            for other in self._running:
                other._give_way_if_stalled()
            await asyncio.sleep(_LOOK_AGAIN_S)
        self._running.add(self)

    def _give_way_if_stalled(self) -> None:
        if self._sending and time.monotonic() - self._sending[0] > STALLED_S:
            (_, timeout), self._sending = self._sending, None
            if not timeout.expired():
                timeout.reschedule(0)

    async def _send_all(self, download: Download, send: Send, hung_up: asyncio.Task[None]) -> None:
        head = Response(media_type=download.media_type, headers=_named(download))
        del head.headers["content-length"]
        await send({"type": "http.response.start", "status": 200, "headers": head.raw_headers})
        piece: bytes | None = b""
        while piece is not None and not hung_up.done():
            piece = await asyncio.to_thread(next, download.pieces, None)
            body = {"body": piece or b"", "more_body": piece is not None}
            await self._send_in_time(send, {"type": "http.response.body", **body})

    async def _send_in_time(self, send: Send, message: Message) -> None:
        try:
            async with asyncio.timeout(ABANDONED_S) as timeout:
                self._sending = (time.monotonic(), timeout)
                await send(message)
        finally:
            self._sending = None


async def _hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _named(download: Download) -> dict[str, str]:
    how = "inline" if download.media_type == "text/html" else "attachment"
    name = download.name
    saved_as = f'filename="{name}"' if name.isascii() else f"filename*=UTF-8''{quote(name)}"
    return {"content-disposition": f"{how}; {saved_as}"}
