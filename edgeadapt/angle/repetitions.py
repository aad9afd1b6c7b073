"""Counting repetitions in a stream of flexion estimates."""

import math
from collections.abc import Iterator

from edgeadapt.tracking.estimator import Occurrence

SAMPLE_S = 0.1
LEAST_SHARE_OF_RANGE = 0.25
LEAST_BEND_DEG = (6.0, 12.0)
END_SHARE = 0.15
FORGOTTEN_AFTER_GAP_S = 2.0


class RepetitionCounter:
    """A repetition is a bend and the straightening after it.

    Its `duration_s` runs from the last moment within `END_SHARE` of its range from the trough, to
    the first such moment on the way back. If the joint bends again before that, it runs to the
    lowest point between the two. A hold at the peak is part of it, and a rest at the trough is not.

    Angles are read as the median of each `SAMPLE_S`, so that a flicker neither makes a bend nor
    splits one.
    """

    def __init__(self, calibrated_range_deg: float, rate_hz: float) -> None:
        smallest, largest = LEAST_BEND_DEG
        self._least_deg = min(max(LEAST_SHARE_OF_RANGE * calibrated_range_deg, smallest), largest)
        self._rate_hz, self._sample_rows = rate_hz, round(SAMPLE_S * rate_hz)
        self._time_s = 0.0
        self._unsampled: list[float] = []
        self._begin(math.inf)

    def skip(self, gap_s: float) -> None:
        self._time_s += gap_s
        if gap_s > FORGOTTEN_AFTER_GAP_S:
            self._unsampled = []
            self._begin(math.inf)

    def count(self, flexion_deg: list[float]) -> Iterator[Occurrence]:
        size, earlier = self._sample_rows, len(self._unsampled)
        angles = self._unsampled + flexion_deg
        self._unsampled = angles[len(angles) // size * size :]
        for end in range(size, len(angles) + 1, size):
            self._time_s += size / self._rate_hz
            sample = angles[end - size : end]
            if not math.isnan(sum(sample)) and (details := self._take(sorted(sample)[size // 2])):
                yield Occurrence("repetition", end - 1 - earlier, details)

    def _begin(self, trough_deg: float, time_s: float = 0.0) -> None:
        self._rise = [(trough_deg, time_s)]
        """From the trough upwards: angles, each with the last time that the joint was that low."""
        self._peak_deg = self._dip_deg = -math.inf
        self._dip_s = time_s

    def _take(self, angle: float) -> dict[str, float] | None:
        start_deg = self._rise[0][0]
        if self._peak_deg < start_deg + self._least_deg:
            self._follow_rise(angle)
            return None
        range_deg, fall_deg = self._peak_deg - start_deg, self._peak_deg - self._dip_deg
        bends_again = fall_deg >= self._least_deg and angle > self._dip_deg + self._least_deg
        if not bends_again:
            if angle > self._peak_deg:
                self._follow_rise(angle)
            elif angle < self._dip_deg:
                self._dip_deg, self._dip_s = angle, self._time_s
            if angle > start_deg + END_SHARE * range_deg:
                return None
        left_s = max(at_s for low, at_s in self._rise if low <= start_deg + END_SHARE * range_deg)
        details = {
            "peak_deg": round(self._peak_deg, 1),
            "start_deg": round(start_deg, 1),
            "range_deg": round(range_deg, 1),
            "duration_s": round(self._dip_s - left_s, 2),
        }
        self._begin(self._dip_deg, self._dip_s)
        self._follow_rise(angle)
        return details

    def _follow_rise(self, angle: float) -> None:
        rise = self._rise
        while rise and rise[-1][0] >= angle:
            rise.pop()
        rise.append((angle, self._time_s))
        self._peak_deg = self._dip_deg = angle
