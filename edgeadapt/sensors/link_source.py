"""A sensor on a BLE or serial link: connect, decode, time the samples, and start again."""

import asyncio
import time
from collections.abc import Callable

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames import Decoder, Sample
from edgeadapt.sensors.frames.binary import BinaryDecoder
from edgeadapt.sensors.frames.config import TextFrame
from edgeadapt.sensors.frames.text import TextDecoder
from edgeadapt.sensors.links.clock import RateCheck, SampleClock
from edgeadapt.sensors.links.link import Inbox, Link, LinkError
from edgeadapt.sensors.source import LinkReporter, SourceStatus, log
from edgeadapt.tracking.samples import SampleBlock

SILENT_AFTER_S = 1.0
_BOOT_S = 2.5  # Opening its port restarts an Arduino.
_RETRY_S = (0.01, 1.0)
_BACKLOG_S = 0.1
# Each block has a fixed cost downstream, so a burst goes as one, and a fast sensor in 20 ms pieces.
_BURST_S, _FAST_BLOCK_S, _FAST_RATE_HZ = 0.002, 0.02, 100


def decoder_for(config: SensorConfig) -> Decoder:
    if config.binary:
        return BinaryDecoder(config.binary, config.channels)
    return TextDecoder(config.text or TextFrame(), config.columns, config.channels)


class LinkSource:
    def __init__(self, config: SensorConfig, link: Link, first_seq: int) -> None:
        self.status = SourceStatus()
        self.on_bytes: Callable[[bytes], None] | None = None
        """Shown everything that arrives, before it is decoded."""
        self._config = config
        self._link = link
        self._decoder = decoder_for(config)
        self._clock = SampleClock(config.rate_hz, self._decoder.counter_modulus, first_seq)
        self._rate_check = RateCheck(config.rate_hz)

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        reporter = LinkReporter(self._config.name, self.status, on_link)
        gather_s = _FAST_BLOCK_S if self._config.rate_hz > _FAST_RATE_HZ else _BURST_S
        retry_s = _RETRY_S[0]
        while True:
            samples_before, inbox = self.status.samples, Inbox(gather_s)
            try:
                await self._start(inbox)
                await self._stream(inbox, deliver, reporter)
            except LinkError as error:
                log.debug(
                    "Sensor %s will try again after %r", self._config.name, error.__cause__ or error
                )
                reporter.report("disconnected", str(error))
            finally:
                self.status.measured_rate_hz = self.status.battery_percent = None
                await self._link.close()
            streamed = self.status.samples > samples_before
            retry_s = _RETRY_S[0] if streamed else min(4 * retry_s, _RETRY_S[1])
            await asyncio.sleep(retry_s)

    async def _start(self, inbox: Inbox) -> None:
        self._decoder.reset()
        self._clock.interrupt()
        await self._link.open(inbox)
        for command in self._config.start:
            if command.payload:
                await self._link.write(command.payload)
            await asyncio.sleep(command.wait_s)

    async def _stream(
        self, inbox: Inbox, deliver: Callable[[SampleBlock], None], reporter: LinkReporter
    ) -> None:
        """Returns when the link has gone too long without a sample."""
        link, period_s = self._link, 1 / self._config.rate_hz
        heard_s, is_new, unread = time.monotonic(), True, False
        while True:
            await inbox.wait(SILENT_AFTER_S / 2)
            if self._clock.follows_pause(inbox.arrival_s):
                await asyncio.sleep(_BACKLOG_S)
            chunks = inbox.take()
            if samples := self._decode(chunks):
                self.status.reconnects += is_new and self.status.samples > 0
                heard_s, is_new, unread = time.monotonic(), False, False
                blocks = self._stamp(samples, inbox.arrival_s)
                reporter.report("streaming", self._rate_check.complaint)
                for block in blocks:
                    deliver(block)
            if inbox.loss:
                raise inbox.loss
            if samples:
                continue
            quiet_s = time.monotonic() - heard_s - 2 * period_s
            # Bytes just after the last sample are the tail of its burst, not unreadable data.
            unread = unread or (bool(chunks) and (is_new or quiet_s > SILENT_AFTER_S / 2))
            if quiet_s > (_BOOT_S if is_new else SILENT_AFTER_S):
                if unread:
                    reporter.report("unreadable", link.unreadable_advice)
                else:
                    reporter.report("silent", link.silent_advice)
            if quiet_s > link.patience_s:
                return

    def _decode(self, chunks: list[bytes]) -> list[Sample]:
        samples = []
        for chunk in chunks:
            if self.on_bytes:
                self.on_bytes(chunk)
            samples += self._decoder.feed(chunk)
        self.status.bad_frames = self._decoder.bad_frames
        self.status.battery_percent = self._link.battery_percent
        return samples

    def _stamp(self, samples: list[Sample], arrival_s: float) -> list[SampleBlock]:
        blocks = self._clock.stamp(samples, arrival_s)
        status, rate_hz = self.status, self._clock.measured_rate_hz
        status.samples += len(samples)
        status.lost_samples = self._clock.lost_samples
        status.measured_rate_hz = rate_hz
        self._rate_check.note(rate_hz, arrival_s)
        status.has_wrong_rate = bool(self._rate_check.complaint)
        return blocks
