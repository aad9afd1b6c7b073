"""What a sensor delivers: a description of its signal, and timed blocks of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgeadapt.errors import EdgeAdaptError

_MAX_TIMING_ERROR_S = 0.005

Rows = NDArray[np.float64]
"""Shape (rows, columns). NaN stands for a missing value."""


@dataclass(frozen=True, slots=True)
class Signal:
    channels: tuple[str, ...]
    rate_hz: float
    units: str | None = None
    """Of the channels that models read: counts, g, m/s^2, uV... None means the model's own."""
    ring: bool | None = None
    """The channels are electrodes spaced evenly, in order, round a limb. None if nobody says."""
    mains_hz: float = 50.0
    joint: str | None = None
    side: str | None = None
    """With `joint`, where the sensor is worn, if its config says."""

    def columns_for(self, model_name: str, channel_sets: Sequence[Sequence[str]]) -> list[int]:
        """Pick the columns that feed a model: by name, or else in order if the count fits."""
        names = [channel.casefold() for channel in self.channels]
        for wanted in channel_sets:
            if all(channel.casefold() in names for channel in wanted):
                return [names.index(channel.casefold()) for channel in wanted]
        if any(len(wanted) == len(names) for wanted in channel_sets):
            return list(range(len(names)))
        choices = " or ".join(f"{len(each)} ({', '.join(each)})" for each in channel_sets)
        raise EdgeAdaptError(
            f"The model {model_name} does not fit the channels {', '.join(self.channels)}: it "
            f"reads {choices}. Name the channels as the model does, or choose another model."
        )


@dataclass(frozen=True, slots=True)
class SampleBlock:
    """Consecutive samples with no gap between them. Times are on `time.monotonic()`."""

    values: Rows
    first_seq: int
    """Counts the samples received from this sensor; lost samples take no number."""
    first_time_s: float
    period_s: float
    arrival_s: float
    gap_s: float = 0.0
    """Time missing just before this block, from lost samples or a dropped link."""

    @property
    def end_seq(self) -> int:
        return self.first_seq + len(self.values)

    @property
    def last_time_s(self) -> float:
        return self.time_s(len(self.values) - 1)

    @property
    def times_s(self) -> Rows:
        return self.first_time_s + np.arange(len(self.values)) * self.period_s

    def time_s(self, row: int) -> float:
        return self.first_time_s + row * self.period_s

    def from_row(self, row: int) -> "SampleBlock":
        return SampleBlock(
            self.values[row:], self.first_seq + row, self.time_s(row), self.period_s, self.arrival_s
        )


def unbroken_runs(blocks: Sequence[SampleBlock]) -> Iterator[slice]:
    """Group blocks whose rows one start and one period can describe."""
    first = 0
    for index, block in enumerate(blocks[1:], start=1):
        head = blocks[first]
        expected_s = head.time_s(block.first_seq - head.first_seq)
        if (
            block.gap_s
            or block.first_seq != blocks[index - 1].end_seq
            or abs(block.first_time_s - expected_s) > _MAX_TIMING_ERROR_S
        ):
            yield slice(first, index)
            first = index
    yield slice(first, len(blocks))


def joined(run: Sequence[SampleBlock]) -> SampleBlock:
    """One of the `unbroken_runs`, as a single block."""
    first, last = run[0], run[-1]
    if len(run) == 1:
        return first
    values = np.concatenate([block.values for block in run])
    span_s = last.last_time_s - first.first_time_s
    period_s = span_s / (len(values) - 1) if span_s > 0 else first.period_s
    return SampleBlock(
        values, first.first_seq, first.first_time_s, period_s, last.arrival_s, first.gap_s
    )
