"""Listening to a sensor for a few seconds, and telling a person what came."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.describe import Entry, as_yaml, entries_for_text, entry_as_probed
from edgeadapt.sensors.frames.binary import checksum_advice
from edgeadapt.sensors.link_source import LinkSource, decoder_for
from edgeadapt.sensors.links.link import Chunk
from edgeadapt.sensors.source import SourceStatus, log, open_source
from edgeadapt.tracking.samples import Rows, SampleBlock

_FIRST_BYTES_S = 15.0
_SHOWN_BYTES, _BYTES_A_LINE = 128, 16
_KEPT_BYTES = 65_536
_SHOWN_ROWS = 5
_CLIPPED_SHARE, _CLIPPED_MIN_SPAN = 0.05, 20
_NEAR_STEPS = 3
_JUDGED_ROWS = 20_000


class Probe:
    def __init__(
        self,
        config: SensorConfig,
        say: Callable[[str], None],
        capture: BinaryIO | None,
        *,
        is_described: bool,
    ) -> None:
        """Unless it `is_described`, only the link of `config` is the user's."""
        self._config = config
        self._is_described = is_described
        self._say = say
        self._capture = capture
        self._source = open_source(config)
        self._has_heard = asyncio.Event()
        self._heard: list[tuple[Chunk, float]] = []
        self._heard_bytes = 0
        self._values = _Values(config)
        if isinstance(self._source, LinkSource):
            self._source.on_chunk = self._take_chunk

    async def run(self, duration_s: float, given: Entry) -> None:
        """Ends with a config entry: `given` if that reads the sensor, or else one that would.

        Raises `EdgeAdaptError` if no sample could be read.
        """
        log.addHandler(logging.NullHandler())  # Changes of state are said, not logged as well.
        self._say("Connecting...")
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._source.run(self._take_block, self._say_state))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_heard.wait(), _FIRST_BYTES_S)
                await asyncio.sleep(duration_s)
            status = replace(self._source.status)  # Closing the link clears the rate and battery.
            listening.cancel()
        self._say_bytes()
        frame, chunks = self._config.binary, [chunk.data for chunk, _ in self._heard]
        if frame and (advice := checksum_advice(frame, self._config.channels, chunks[:256])):
            raise EdgeAdaptError(advice)
        if not self._is_described and (entries := entries_for_text(self._config, self._heard)):
            for entry in entries:
                self._say(self._values_under(entry).table())
            self._say_entries(entries)
            return
        if not self._values.first_rows:
            self._say_entries(entries_for_text(self._config, self._heard))
            raise EdgeAdaptError(f"No sample could be read. {self._cause(status)}")
        self._say(self._values.table())
        self._say(f"\n{self._summary(status)}")
        self._say_entries([entry_as_probed(self._config, given, status.measured_rate_hz)])

    def _values_under(self, entry: Entry) -> "_Values":
        config = SensorConfig.model_validate({"name": self._config.name} | entry)
        decoder, values = decoder_for(config), _Values(config)
        if rows := [sample.values for chunk, _ in self._heard for sample in decoder.feed(*chunk)]:
            values.add(np.array(rows))
        return values

    def _cause(self, status: SourceStatus) -> str:
        if self._heard and isinstance(self._source, LinkSource):
            return self._source.diagnose()
        return status.detail or "Nothing arrived."

    def _take_chunk(self, chunk: Chunk, arrival_s: float) -> None:
        assert isinstance(self._source, LinkSource)
        self._source.link.patience_s = math.inf  # Reconnecting would break up what is examined.
        self._has_heard.set()
        if self._heard_bytes < _KEPT_BYTES:
            self._heard_bytes += len(chunk.data)
            self._heard.append((chunk, arrival_s))
        if self._capture:
            self._capture.write(chunk.data)

    def _take_block(self, block: SampleBlock) -> None:
        self._has_heard.set()
        self._values.add(block.values)

    def _say_entries(self, entries: list[Entry]) -> None:
        for entry in entries:
            which = "these lines" if len(entries) > 1 else "it"
            self._say(f"\nThis config reads {which}:\n{as_yaml(self._config.name, entry)}")

    def _say_state(self) -> None:
        status = self._source.status
        if self._is_described or not self._heard:
            self._say(f"{status.state.capitalize()}. {status.detail}".strip())

    def _say_bytes(self) -> None:
        shown = b"".join(chunk.data for chunk, _ in self._heard)[:_SHOWN_BYTES]
        if shown:
            self._say("\nFirst bytes")
        for start in range(0, len(shown), _BYTES_A_LINE):
            data = shown[start : start + _BYTES_A_LINE]
            text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in data)
            self._say(f"  {data.hex(' ').upper():{3 * _BYTES_A_LINE}} {text}")

    def _summary(self, at_end: SourceStatus) -> str:
        status, rate_hz = self._source.status, at_end.measured_rate_hz
        rate = f"{rate_hz:.1f} Hz" if rate_hz else "needs 4 seconds"
        battery = "" if at_end.battery_percent is None else f" Battery {at_end.battery_percent}%."
        return (
            f"Measured rate: {rate} (rate_hz is {self._config.rate_hz:g}). {status.samples} "
            f"samples, {status.lost_samples} lost, {status.bad_frames} bad frames.{battery}"
        )


class _Values:
    """Each channel's first, lowest and highest values, and how often it lately sat at those."""

    def __init__(self, config: SensorConfig) -> None:
        self._config = config
        self.first_rows: list[list[float]] = []
        # Of the values negated, and as they are.
        self._peaks = np.full((2, len(config.channels)), -np.inf)
        self._latest: deque[Rows] = deque(maxlen=_JUDGED_ROWS)

    def add(self, rows: Rows) -> None:
        self.first_rows += rows[: _SHOWN_ROWS - len(self.first_rows)].tolist()
        self._peaks = np.fmax(self._peaks, np.fmax.reduce(np.stack([-rows, rows], axis=1)))
        self._latest.extend(rows)

    def table(self) -> str:
        if not self.first_rows:
            return ""
        numbers = {f"Sample {number}": row for number, row in enumerate(self.first_rows, 1)}
        numbers |= {"Lowest": (-self._peaks[0]).tolist(), "Highest": self._peaks[1].tolist()}
        lines = {
            f"In {self._config.units}" if self._config.units else "": self._config.channels,
            **{title: [f"{value:.6g}" for value in row] for title, row in numbers.items()},
            "Looks": self._verdicts(),
        }
        return "".join(
            f"\n{title:10}" + "".join(f" {cell:>10}" for cell in cells)
            for title, cells in lines.items()
        )

    def _verdicts(self) -> list[str]:
        spans, rows = self._peaks.sum(axis=0), np.array(self._latest)
        changes = np.abs(np.diff(rows, axis=0))
        steps = changes.min(axis=0, where=changes > 0, initial=np.inf)
        depths = self._peaks - np.stack([-rows, rows], axis=1)
        at_peak = (depths == 0).sum(axis=0)
        # A resting limb repeats an extreme too, but its noise also fills the values next to it.
        near_peak = ((depths > 0) & (depths <= _NEAR_STEPS * steps)).sum(axis=0)
        piled_up = at_peak > np.maximum(near_peak, max(3, _CLIPPED_SHARE * len(rows)))
        # A quiet channel also repeats its extremes, but it spans only a few steps of its converter.
        clipped = piled_up.any(axis=0) & (spans > _CLIPPED_MIN_SPAN * steps)
        return [
            "flat" if span <= 0 else "clipped" if is_clipped else "alive"
            for span, is_clipped in zip(spans, clipped, strict=True)
        ]
