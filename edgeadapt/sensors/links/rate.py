"""Measuring a sensor's rate from late and bursty arrivals, and checking it against its config."""

from collections import deque
from statistics import median
from typing import NamedTuple

RATE_TOLERANCE = 1.25
# Hysteresis: a rate right at the tolerance must not raise and clear the complaint in turn.
_RECOVERED_SHARE = 0.97
_PATIENCE_S = 3.0

_WINDOW_S = 0.8
# Three, so that the median passes over a stall: one span too slow, and the next too fast.
_FEWEST_SPANS, _MOST_SPANS = 3, 24
_SPAN_JITTER_S = 0.1


class Arrival(NamedTuple):
    time_s: float
    ticks: int
    """How many samples the sensor is known to have sent by then, whether or not they came."""

    def delay_s(self, period_s: float) -> float:
        """How late it came, plus a constant: only differences between delays mean anything."""
        return self.time_s - self.ticks * period_s


class RateMeter:
    """Measures between the least delayed arrivals of successive windows."""

    def __init__(self, stated_hz: float) -> None:
        self.period_s = 1 / stated_hz
        self.measured_hz: float | None = None
        self._spans: deque[tuple[float, int]] = deque(maxlen=_MOST_SPANS)
        self.interrupt()

    def interrupt(self) -> None:
        self._window: list[Arrival] = []
        self._previous: Arrival | None = None

    def note(self, arrival: Arrival) -> None:
        self._window.append(arrival)
        if arrival.time_s - self._window[0].time_s < _WINDOW_S:
            return
        promptest = min(self._window, key=lambda each: each.delay_s(self.period_s))
        previous, self._previous, self._window = self._previous, promptest, []
        if previous:
            self._spans.append(
                (promptest.time_s - previous.time_s, promptest.ticks - previous.ticks)
            )
        if len(self._spans) >= _FEWEST_SPANS:
            self._measure()

    def _measure(self) -> None:
        """The total of the spans near the median, in which the jitter of their ends cancels."""
        rough_s = median(span_s / ticks for span_s, ticks in self._spans)
        usual = [span for span in self._spans if abs(span[0] - span[1] * rough_s) < _SPAN_JITTER_S]
        total_s, total_ticks = map(sum, zip(*usual or [(rough_s, 1)], strict=True))
        self.period_s = max(total_s / total_ticks, 1e-6)
        self.measured_hz = 1 / self.period_s


class RateCheck:
    """Whether a sensor sends at its configured rate, since models count time in samples."""

    def __init__(self, stated_hz: float, remedy: str) -> None:
        self.complaint = ""
        """The cause and the remedy. Empty while the rate is right, or not yet known."""
        self._stated_hz = stated_hz
        self._remedy = remedy
        self._noted_s = self._off_for_s = 0.0

    def note(self, measured_hz: float | None, now_s: float) -> None:
        ratio = measured_hz / self._stated_hz if measured_hz else 1.0
        # A stall brings no new evidence, however long it lasts.
        elapsed_s, self._noted_s = min(now_s - self._noted_s, _WINDOW_S), now_s
        if max(ratio, 1 / ratio) <= RATE_TOLERANCE * (_RECOVERED_SHARE if self.complaint else 1):
            self.complaint, self._off_for_s = "", 0.0
            return
        self._off_for_s += elapsed_s
        if not self.complaint and self._off_for_s >= _PATIENCE_S:
            self.complaint = (
                f"It sends about {measured_hz:.0f} samples a second, but rate_hz is "
                f"{self._stated_hz:g}. {self._remedy}"
            )
