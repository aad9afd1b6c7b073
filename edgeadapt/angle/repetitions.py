"""Counting repetitions in a stream of flexion estimates."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from edgeadapt.tracking.estimator import Occurrence

_LEAST_SHARE_OF_RANGE = 0.4
_LEAST_BEND_DEG = (10.0, 25.0)
_RETURNED_SHARE = 0.15
_RESTING_DEG = 3.0
_MEDIAN_REACH_S = 0.04


class RepetitionCounter:
    """A repetition is a bend and the straightening after it.

    It ends when the arm is nearly back where it started or, failing that, at the next bend. Angles
    pass through a short running median, so that a flicker neither makes a bend nor splits one.
    """

    def __init__(self, calibrated_range_deg: float, rate_hz: float) -> None:
        smallest, largest = _LEAST_BEND_DEG
        self._least_deg = min(max(_LEAST_SHARE_OF_RANGE * calibrated_range_deg, smallest), largest)
        self._rate_hz = rate_hz
        self._row = 0
        self._recent_deg: deque[float] = deque(maxlen=2 * round(_MEDIAN_REACH_S * rate_hz) + 1)
        self.abandon()

    def abandon(self) -> None:
        """Forget a bend under way."""
        self._recent_deg.clear()
        self._start_deg = self._trough_deg = math.inf
        self._peak_deg = -math.inf
        self._start_row = self._trough_row = self._row

    def skip(self, gap_s: float) -> None:
        self._row += round(gap_s * self._rate_hz)

    def count(self, flexion_deg: Sequence[float]) -> Iterator[Occurrence]:
        first_row, self._row = self._row, self._row + len(flexion_deg)
        for row, latest_deg in enumerate(flexion_deg, first_row):
            if math.isnan(latest_deg):
                continue
            self._recent_deg.append(latest_deg)
            angle = sorted(self._recent_deg)[len(self._recent_deg) // 2]
            if self._peak_deg == -math.inf:
                self._wait_for_bend(row, angle)
            elif angle > self._peak_deg and self._peak_deg - self._trough_deg < self._least_deg:
                self._peak_deg = self._trough_deg = angle
            else:
                if angle < self._trough_deg:
                    self._trough_deg, self._trough_row = angle, row
                if self._has_ended(angle):
                    yield Occurrence("repetition", row - first_row, self._details())
                    self._start_deg, self._start_row = self._trough_deg, self._trough_row
                    self._peak_deg = -math.inf

    def _wait_for_bend(self, row: int, angle: float) -> None:
        if angle < self._start_deg + _RESTING_DEG:
            self._start_deg, self._start_row = min(angle, self._start_deg), row
        elif angle > self._start_deg + self._least_deg:
            self._peak_deg = self._trough_deg = angle

    def _has_ended(self, angle: float) -> bool:
        fall_deg, rise_deg = self._peak_deg - self._trough_deg, self._peak_deg - self._start_deg
        has_returned = fall_deg > (1 - _RETURNED_SHARE) * rise_deg
        bends_again = angle > self._trough_deg + self._least_deg
        return has_returned or (fall_deg >= self._least_deg and bends_again)

    def _details(self) -> dict[str, float]:
        return {
            "peak_deg": round(self._peak_deg, 1),
            "start_deg": round(self._start_deg, 1),
            "range_deg": round(self._peak_deg - self._start_deg, 1),
            "duration_s": round((self._trough_row - self._start_row) / self._rate_hz, 2),
        }
