"""Sample times from a steady clock, since samples arrive late and in bursts.

A sample is never taken after it arrives, so the arrivals that were least delayed show both the
sensor's rate and its phase. The clock measures the rate from those, one a second, and runs a
little fast or slow until it meets them. It steps forward only over a loss, which it reports.
"""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from edgeadapt.sensors.frames import Sample
from edgeadapt.tracking.samples import SampleBlock

_PAUSE_S = 0.25
_LEAST_DELAY_S = 0.02  # Room for an arrival that is prompter than any before it.
_WINDOW_S = 1.0
_WINDOWS_FOR_RATE = (3, 30)
_STEERING_S = 2.0
_COUNTER_SLACK_S = 1.0
_SHORTEST_PERIOD_S = 1e-7


class SampleClock:
    def __init__(self, rate_hz: float, counter_modulus: int, first_seq: int) -> None:
        self.lost_samples = 0
        self.measured_rate_hz: float | None = None
        self._period_s = 1 / rate_hz
        self._counter_modulus = counter_modulus
        self._seq = first_seq
        self._counter: int | None = None
        self._last_s: float | None = None
        self._arrival_s = 0.0
        self._lag_s = 0.0
        self._ticks = 0
        self._is_broken = True
        self._promptest: deque[tuple[int, float]] = deque(maxlen=_WINDOWS_FOR_RATE[1])
        self._window: list[tuple[float, int, float]] = []

    def interrupt(self) -> None:
        """Note that the link was lost, and with it an unknown number of samples."""
        self._is_broken, self._counter = True, None

    def follows_pause(self, arrival_s: float) -> bool:
        """Whether samples that arrive now may be the head of a backlog, worth waiting for."""
        return self._is_broken or arrival_s - self._arrival_s > _PAUSE_S + self._period_s

    def stamp(self, samples: Sequence[Sample], arrival_s: float) -> list[SampleBlock]:
        """One block for each run of samples with no loss inside it."""
        losses = [self._lost_before(sample, arrival_s) for sample in samples]
        if self._last_s is None:
            losses[0] = 0
            span_s = (len(losses) + sum(losses)) * self._period_s
            self._last_s = arrival_s - _LEAST_DELAY_S - span_s
        elif self.follows_pause(arrival_s):
            losses[0] += self._lost_in_pause(losses, arrival_s - self._last_s)
        ticks = len(losses) + sum(losses)
        step_s = self._period_s * (1 + min(max(self._lag_s / _STEERING_S, -0.1), 1.0))
        step_s = max(min(step_s, (arrival_s - self._last_s) / ticks), _SHORTEST_PERIOD_S)

        values = np.array([sample.values for sample in samples], dtype=np.float64)
        starts = [row for row, lost in enumerate(losses) if lost or not row]
        blocks = []
        for start, end in pairwise([*starts, len(samples)]):
            gap_s = losses[start] * self._period_s
            first_s = self._last_s + (losses[start] + 1) * step_s
            blocks.append(
                SampleBlock(values[start:end], self._seq, first_s, step_s, arrival_s, gap_s)
            )
            self._seq, self._last_s = blocks[-1].end_seq, blocks[-1].last_time_s
        self.lost_samples += sum(losses)
        self._ticks += ticks
        self._arrival_s, self._is_broken = arrival_s, False
        self._steer(arrival_s - _LEAST_DELAY_S - self._last_s)
        return blocks

    def _lost_before(self, sample: Sample, arrival_s: float) -> int:
        previous, self._counter = self._counter, sample.counter
        if sample.counter is None:
            return 0 if self._is_broken else sample.spoiled_before
        if previous is None:
            return 0
        lost = (sample.counter - previous - 1) % self._counter_modulus
        had_time_s = arrival_s - (self._last_s or arrival_s) + _COUNTER_SLACK_S
        # More than there was time to send: the counter was restarted or damaged.
        return lost if lost * self._period_s <= had_time_s else 1

    def _lost_in_pause(self, losses: list[int], elapsed_s: float) -> int:
        """What neither the samples that came nor their counter account for."""
        expected_s = (len(losses) + sum(losses)) * self._period_s + _LEAST_DELAY_S
        missing_s = elapsed_s - expected_s - max(self._lag_s, 0)
        slack_s = _PAUSE_S if self._counter is None else _COUNTER_SLACK_S
        if missing_s < slack_s and not self._is_broken:
            return 0
        self._promptest.clear()
        self._window.clear()
        self._lag_s = 0.0
        return max(1, round((elapsed_s - expected_s) / self._period_s))

    def _steer(self, lag_s: float) -> None:
        self._window.append((lag_s, self._ticks, self._arrival_s))
        if self._arrival_s - self._window[0][2] < _WINDOW_S:
            return
        self._lag_s, ticks, arrival_s = min(self._window)
        self._window.clear()
        self._promptest.append((ticks, arrival_s))
        if len(self._promptest) >= _WINDOWS_FOR_RATE[0]:
            points = list(self._promptest)
            pairs = zip(points, points[(len(points) + 1) // 2 :], strict=False)
            self._period_s = median((b_s - a_s) / (b - a) for (a, a_s), (b, b_s) in pairs)
            self.measured_rate_hz = 1 / self._period_s


RATE_TOLERANCE = 1.25
# Hysteresis: a rate right at the tolerance must not raise and clear the complaint in turn.
_RECOVERED_SHARE = 0.97
# Just after a pause the measured rate rests on few arrivals, which a congested radio can sway.
_PATIENCE_S = 3.0


class RateCheck:
    """Whether a sensor sends at its configured rate, since models count time in samples."""

    def __init__(self, stated_hz: float) -> None:
        self.complaint = ""
        """The cause and the remedy. Empty while the rate is right, or not yet known."""
        self._stated_hz = stated_hz
        self._off_since_s: float | None = None

    def note(self, measured_hz: float | None, now_s: float) -> None:
        """`measured_hz` takes in the samples that are known to be lost."""
        ratio = measured_hz / self._stated_hz if measured_hz else 1.0
        if max(ratio, 1 / ratio) <= RATE_TOLERANCE * (_RECOVERED_SHARE if self.complaint else 1):
            self.complaint, self._off_since_s = "", None
        elif self._off_since_s is None:
            self._off_since_s = now_s
        elif not self.complaint and now_s - self._off_since_s >= _PATIENCE_S:
            self.complaint = (
                f"It sends about {measured_hz:.0f} samples a second, but rate_hz is "
                f"{self._stated_hz:g}. Correct rate_hz, or the sensor's rate or baud rate."
            )
