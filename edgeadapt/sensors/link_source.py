"""A sensor on a BLE or serial link: connect, decode, time the samples, and start again."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.frames import Decoder, Sample
from edgeadapt.sensors.frames.binary import BinaryDecoder
from edgeadapt.sensors.frames.config import TextFrame
from edgeadapt.sensors.frames.text import TextDecoder
from edgeadapt.sensors.links.clock import SampleClock
from edgeadapt.sensors.links.link import Chunk, Inbox, Link, LinkError
from edgeadapt.sensors.links.rate import RateCheck
from edgeadapt.sensors.source import LinkReporter, SourceStatus, log
from edgeadapt.tracking.samples import SampleBlock

SILENT_AFTER_S = 1.0
_TICK_S = 0.25
_BOOT_S = 2.5  # Opening its port restarts an Arduino.
_RETRY_S = (0.01, 1.0)
_BACKLOG_S = 0.1
# Each block has a fixed cost downstream, so a burst goes as one, and a fast sensor in 20 ms pieces.
_BURST_S, _FAST_BLOCK_S, _FAST_RATE_HZ = 0.002, 0.02, 100
_DIAGNOSED_CHUNKS, _DIAGNOSED_CHUNK_BYTES = 48, 1024


def decoder_for(config: SensorConfig) -> Decoder:
    characteristics = len(config.ble.notify) if config.ble else 0
    if config.binary:
        return BinaryDecoder(config.binary, config.channels, characteristics)
    return TextDecoder(config.text or TextFrame(), config.columns, config.channels, characteristics)


class LinkSource:
    def __init__(self, config: SensorConfig, link: Link, first_seq: int) -> None:
        self.status = SourceStatus()
        self.link = link
        self.on_chunk: Callable[[Chunk, float], None] | None = None
        """Shown everything that arrives, with the time, before it is decoded."""
        self._config = config
        self._decoder = decoder_for(config)
        self._clock = SampleClock(config.rate_hz, self._decoder.numbering, first_seq)
        self._rate_check = RateCheck(config.rate_hz, config.rate_remedy)
        self._unread: deque[bytes] = deque(maxlen=_DIAGNOSED_CHUNKS)

    async def run(
        self, deliver: Callable[[SampleBlock], None], on_link: Callable[[], None]
    ) -> None:
        reporter = LinkReporter(self._config.name, self.status, on_link)
        gather_s = _FAST_BLOCK_S if self._config.rate_hz > _FAST_RATE_HZ else _BURST_S
        retry_s = _RETRY_S[0]
        while True:
            samples_before, inbox = self.status.samples, Inbox(gather_s, _TICK_S)
            try:
                try:
                    await self._start(inbox)
                    await self._stream(inbox, deliver, reporter)
                finally:
                    self._deliver(self._clock.interrupt(), deliver)
            except LinkError as error:
                cause = error.__cause__ or error
                log.debug("Sensor %s will try again after %r", self._config.name, cause)
                reporter.report("disconnected", str(error))
            finally:
                inbox.close()
                self.status.measured_rate_hz = self.status.battery_percent = None
                await self.link.close()
            streamed = self.status.samples > samples_before
            retry_s = _RETRY_S[0] if streamed else min(4 * retry_s, _RETRY_S[1])
            await asyncio.sleep(retry_s)

    def diagnose(self) -> str:
        """Why the latest bytes gave no sample, and the remedy."""
        if not self._unread:
            return self.link.silent_advice
        return self._decoder.diagnose(list(self._unread)) or self.link.noise_advice

    async def _start(self, inbox: Inbox) -> None:
        self._decoder.reset()
        self._unread.clear()
        await self.link.open(inbox)
        for command in self._config.start:
            if command.payload:
                await self.link.write(command.payload)
            await asyncio.sleep(command.wait_s)

    async def _stream(
        self, inbox: Inbox, deliver: Callable[[SampleBlock], None], reporter: LinkReporter
    ) -> None:
        """Returns when the link has gone too long without a sample."""
        period_s, is_new, longest_pause_s = 1 / self._config.rate_hz, True, 0.0
        opened_s = heard_s = time.monotonic()
        is_unreadable, is_reported = False, False
        while True:
            await inbox.wait()
            if is_new:
                await asyncio.sleep(_BACKLOG_S)
            chunks, now_s = inbox.take(), time.monotonic()
            samples, ticks = self._decode(chunks, inbox.arrival_s), self._clock.arrival.ticks
            blocks = self._stamp(samples, inbox.arrival_s) if samples else []
            if self._clock.arrival.ticks > ticks:
                self.status.reconnects += is_new and self.status.samples > 0
                longest_pause_s = max(longest_pause_s, 0 if is_new else now_s - heard_s)
                heard_s, is_new, is_unreadable, is_reported = now_s, False, False, False
                reporter.report("streaming", self._rate_check.complaint)
                self._deliver(blocks, deliver)
            if inbox.loss:
                raise inbox.loss
            quiet_s = now_s - heard_s - 2 * period_s
            # Bytes just after the last sample are the tail of its burst, not unreadable data.
            if chunks and not samples and not is_unreadable and (is_new or quiet_s > _TICK_S):
                is_unreadable, is_reported = True, False
            if quiet_s > (_BOOT_S if is_new else SILENT_AFTER_S) and not is_reported:
                is_reported = True
                self._deliver(self._clock.flush(), deliver)
                if is_unreadable:
                    reporter.report("unreadable", self.diagnose())
                else:
                    reporter.report("silent", self.link.silent_advice)
            # A sensor that sends in slow bursts has shown that a pause is normal for it.
            patience_s = max(self.link.patience_s, min(1.5 * longest_pause_s, _BOOT_S))
            if is_reported and quiet_s > patience_s and now_s - opened_s > _BOOT_S:
                return

    def _decode(self, chunks: list[Chunk], arrival_s: float) -> list[Sample]:
        samples = []
        for chunk in chunks:
            if self.on_chunk:
                self.on_chunk(chunk, arrival_s)
            samples += self._decoder.feed(*chunk)
        if samples:
            self._unread.clear()
        else:
            self._unread += (chunk.data[:_DIAGNOSED_CHUNK_BYTES] for chunk in chunks)
        self.status.bad_frames = self._decoder.bad_frames
        self.status.battery_percent = self.link.battery_percent
        return samples

    def _stamp(self, samples: list[Sample], arrival_s: float) -> list[SampleBlock]:
        blocks = self._clock.stamp(samples, arrival_s)
        self.status.measured_rate_hz = rate_hz = self._clock.meter.measured_hz
        self._rate_check.note(rate_hz, arrival_s)
        self.status.has_wrong_rate = bool(self._rate_check.complaint)
        return blocks

    def _deliver(self, blocks: list[SampleBlock], deliver: Callable[[SampleBlock], None]) -> None:
        self.status.lost_samples = self._clock.lost_samples
        for block in blocks:
            self.status.samples += len(block.values)
            deliver(block)
