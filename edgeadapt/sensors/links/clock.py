"""Sample times from a steady clock, since samples arrive late and in bursts.

A sample is never taken after it arrives, so the least delayed arrivals show the sensor's phase.
The clock runs at the measured rate, a few percent fast or slow until it meets them. Velocities
are worked out from that spacing, so samples that do not fit it are held back: late ones until it
is clear whether they are a backlog or follow a loss, and early ones until their time has come.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from edgeadapt.sensors.frames import Numbering, Sample
from edgeadapt.sensors.links.losses import LossCounter
from edgeadapt.sensors.links.rate import Arrival, RateMeter
from edgeadapt.tracking.samples import SampleBlock

_JITTER_S = 0.02  # Of the least delayed arrivals.
_LATE_S = 0.12
_SETTLING_S = 0.3
_LONGEST_LATE_HOLD_S, _LONGEST_EARLY_HOLD_S = 5.0, 1.0
_PHASE_WINDOW_S = 1.0
_STEERING_S, _MOST_STEERING = 2.0, 0.05
_SHORTEST_PERIOD_S = 1e-7


class SampleClock:
    def __init__(self, rate_hz: float, numbering: Numbering | None, first_seq: int) -> None:
        self.lost_samples = 0
        self.meter = RateMeter(rate_hz)
        self._losses = LossCounter(numbering)
        self._seq = first_seq
        self._last_s: float | None = None
        self._last_values: Sequence[float] = ()
        self.arrival = Arrival(0.0, 0)
        """The latest that brought more than duplicates."""
        self._held: list[Sequence[float]] = []
        self._gaps: list[int] = []
        """For each held sample, how many periods are missing before it."""
        self._timely: deque[Arrival] = deque()
        self._late: list[tuple[Arrival, int]] = []
        """Each with how many samples were held before it came."""

    def interrupt(self) -> list[SampleBlock]:
        """Note that the link was lost, and with it an unknown number of samples."""
        blocks = self.flush()
        self._losses.interrupt()
        self.meter.interrupt()
        self._timely.clear()
        return blocks

    def flush(self) -> list[SampleBlock]:
        """Whatever is held, because no more is coming."""
        if self._late:
            self._open_gap(is_loss=self.meter.measured_hz is not None)
        return self._release(len(self._held))

    def stamp(self, samples: Sequence[Sample], arrival_s: float) -> list[SampleBlock]:
        """One block for each run of samples with no loss inside it."""
        first_new = len(self._held)
        self._hold(samples, arrival_s)
        if len(self._held) == first_new:
            return []
        if not self._timely:
            self._begin()
        elif self._is_late():
            self._late.append((self.arrival, first_new))
            has_settled = self.meter.measured_hz is not None and self._has_settled()
            if not has_settled and arrival_s - self._late[0][0].time_s < _LONGEST_LATE_HOLD_S:
                return []
            self._open_gap(is_loss=has_settled)
        self._late.clear()
        self._timely.append(self.arrival)
        while arrival_s - self._timely[0].time_s > _PHASE_WINDOW_S:
            self._timely.popleft()
        return self._release(self._count_due())

    def _hold(self, samples: Sequence[Sample], arrival_s: float) -> None:
        # Until the rate is measured, the sensor may be much faster than was stated.
        slack_s = _LATE_S if self.meter.measured_hz else _LONGEST_EARLY_HOLD_S
        had_time_s = arrival_s - (self._last_s or arrival_s) + slack_s
        period_s, ticks = self.meter.period_s, 0
        for sample in samples:
            if (lost := self._losses.lost_before(sample, period_s, had_time_s)) is not None:
                lost = lost if ticks or self._timely else 0  # Junk on connecting was no sample.
                self._held.append(sample.values)
                self._gaps.append(lost)
                self.lost_samples += lost
                ticks += 1 + lost
        if ticks:
            self.arrival = Arrival(arrival_s, self.arrival.ticks + ticks)
            self.meter.note(self.arrival)

    def _begin(self) -> None:
        """Time the first samples of a connection back from their arrival."""
        period_s = self.meter.period_s
        start_s = self.arrival.time_s - _JITTER_S - self._held_ticks * period_s
        if self._last_s is None:
            self._last_s = start_s
        else:
            self._gaps[0] = max(1, round((start_s - self._last_s) / period_s))
            self.lost_samples += self._gaps[0]

    @property
    def _held_ticks(self) -> int:
        return len(self._held) + sum(self._gaps)

    def _least_delay_s(self, arrivals: Iterable[Arrival]) -> float:
        period_s = self.meter.period_s
        return min(time_s - ticks * period_s for time_s, ticks in arrivals)

    def _is_late(self) -> bool:
        """Once samples are late, they stay so until the whole backlog is in."""
        period_s = self.meter.period_s
        excess_s = self.arrival.delay_s(period_s) - self._least_delay_s(self._timely)
        return excess_s > period_s + (2 * _JITTER_S if self._late else _LATE_S)

    def _late_until(self, end_s: float) -> list[Arrival]:
        return [each for each, _ in self._late if end_s - _SETTLING_S < each.time_s <= end_s]

    def _has_settled(self) -> bool:
        """A backlog drains, so its delay falls. After a loss the delay stays as it is."""
        now_s = self.arrival.time_s
        earlier = [each.time_s for each, _ in self._late if each.time_s <= now_s - _SETTLING_S]
        if not earlier or now_s - self._late[0][0].time_s < 2 * _SETTLING_S:
            return False
        before_s, after_s = (self._least_delay_s(self._late_until(t)) for t in (earlier[-1], now_s))
        return abs(after_s - before_s) < max(_JITTER_S, self.meter.period_s)

    def _open_gap(self, *, is_loss: bool) -> None:
        """Account for the time that the late samples have not made up."""
        period_s, latest = self.meter.period_s, self._late_until(self.arrival.time_s)
        delay_s = self._least_delay_s(latest)
        missing = max(1, round((delay_s - self._least_delay_s(self._timely)) / period_s))
        first = self._late[0][1]
        if is_loss and (any(self._gaps[first:]) or self._losses.can_hide(missing)):
            self.lost_samples += missing
        self._gaps[self._likeliest_break(first)] += missing
        self._timely, self._late = deque(latest), []

    def _likeliest_break(self, first: int) -> int:
        """A board whose buffer filled sends the backlog first, and the loss lies after that."""
        rows = np.array([self._last_values, *self._held])[first:]
        jumps = np.abs(np.diff(rows, axis=0)).sum(axis=1)
        stands_out = jumps.max() > 2 * max(jumps[0], np.percentile(jumps, 90))
        return first + (int(jumps.argmax()) if stands_out else 0)

    def _count_due(self) -> int:
        assert self._last_s is not None
        period_s = self.meter.period_s
        room = (self.arrival.time_s - self._last_s) / (period_s * (1 - _MOST_STEERING))
        early_s = (self._held_ticks - room) * period_s
        # Until the rate is measured, early samples more likely mean a faster sensor.
        longest_s = _LONGEST_EARLY_HOLD_S if self.meter.measured_hz else 2 * _LATE_S
        if not 0 < early_s < longest_s:
            return len(self._held)
        return int(np.searchsorted(np.cumsum(np.add(self._gaps, 1)), room, side="right"))

    def _release(self, count: int) -> list[SampleBlock]:
        if not count:
            return []
        assert self._last_s is not None
        period_s, (arrival_s, ticks) = self.meter.period_s, self.arrival
        own_delay_s = self._last_s - (ticks - self._held_ticks) * period_s
        lag_s = self._least_delay_s(self._timely) - _JITTER_S - own_delay_s
        step_s = period_s * (1 + min(max(lag_s / _STEERING_S, -_MOST_STEERING), _MOST_STEERING))
        rows, gaps = np.array(self._held[:count], dtype=np.float64), self._gaps[:count]
        # No sample is timed after its arrival, even if the sensor is much faster than was thought.
        squeeze = (arrival_s - self._last_s) / (count * step_s + sum(gaps) * period_s)
        squeeze = max(min(squeeze, 1.0), _SHORTEST_PERIOD_S / step_s)
        step_s *= squeeze
        self._last_values = self._held[count - 1]
        del self._held[:count], self._gaps[:count]

        blocks = []
        starts = [row for row, gap in enumerate(gaps) if gap or not row]
        for start, end in pairwise([*starts, count]):
            gap_s = gaps[start] * period_s
            first_s = self._last_s + gap_s * squeeze + step_s
            block = SampleBlock(rows[start:end], self._seq, first_s, step_s, arrival_s, gap_s)
            self._seq, self._last_s = block.end_seq, block.last_time_s
            blocks.append(block)
        return blocks
