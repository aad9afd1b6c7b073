"""Counting repetitions in a stream of flexion estimates."""

import math
from collections.abc import Iterator

import numpy as np

from edgeadapt.tracking.estimator import Occurrence
from edgeadapt.tracking.samples import Rows

SAMPLE_S = 0.1
LEAST_BEND_DEG = 7.0
WOBBLE_SHARE, MAX_WOBBLE_DEG, WOBBLE_FADES_S = 0.3, 14.0, 20.0
"""Large bends wobble by as much as a whole small one, so each raises the least bend for a time."""
END_SHARE = 0.15
SETTLED_S = 1.0
SHORTEST_S = 0.25
"""Anything quicker is a glitch in the fabric."""
FORGOTTEN_AFTER_GAP_S = 2.0


class RepetitionCounter:
    """A repetition is a bend and the straightening after it.

    Its `duration_s` runs from the last moment within `END_SHARE` of its range from the trough, to
    the first such moment on the way back. If the joint first bends again, or settles more than
    half-way back, it runs to the lowest point. So it includes a hold, and leaves out a rest.

    Angles are read as the median of each `SAMPLE_S`, so that a flicker neither makes a bend nor
    splits one.
    """

    def __init__(self, rate_hz: float) -> None:
        self._sample_rows = round(SAMPLE_S * rate_hz)
        self._sample_s = self._sample_rows / rate_hz
        self._time_s = self._wobble_deg = 0.0
        self._unsampled: Rows = np.empty(0)
        self._begin(math.inf, 0.0)

    def skip(self, gap_s: float) -> None:
        self._time_s += gap_s
        if gap_s > FORGOTTEN_AFTER_GAP_S:
            self._unsampled = np.empty(0)
            self._begin(math.inf, 0.0)

    def count(self, flexion_deg: Rows) -> Iterator[Occurrence]:
        size, row = self._sample_rows, -1 - len(self._unsampled)
        angles = np.concatenate((self._unsampled, flexion_deg))
        sampled = len(angles) // size * size
        self._unsampled = angles[sampled:]
        # Sorting puts NaN last, so a sample that is mostly null is null.
        medians = np.sort(angles[:sampled].reshape(-1, size))[:, size // 2] if sampled else None
        for angle in () if medians is None else medians.round(1).tolist():
            row, self._time_s = row + size, self._time_s + self._sample_s
            if not math.isnan(angle) and (details := self._take(angle)):
                yield Occurrence("repetition", row, details)

    def _begin(self, trough_deg: float, time_s: float) -> None:
        self._rise = [(trough_deg, time_s)]
        """From the trough upwards: angles, each with the last time that the joint was that low."""
        self._peak_deg = self._dip_deg = -math.inf
        self._dip_s = time_s

    def _take(self, angle: float) -> dict[str, float] | None:
        start_deg = self._rise[0][0]
        range_deg, fall_deg = self._peak_deg - start_deg, self._peak_deg - self._dip_deg
        self._wobble_deg *= 1 - SAMPLE_S / WOBBLE_FADES_S
        least_deg = max(LEAST_BEND_DEG, min(self._wobble_deg, MAX_WOBBLE_DEG))
        bends_again = fall_deg >= least_deg and angle > self._dip_deg + least_deg
        if range_deg < least_deg or (angle > self._peak_deg and not bends_again):
            self._follow_rise(angle)
            return None
        if angle < self._dip_deg:
            self._dip_deg, self._dip_s = angle, self._time_s
        near_start_deg = start_deg + END_SHARE * range_deg
        has_settled = fall_deg > range_deg / 2 and self._time_s > self._dip_s + SETTLED_S
        if not (angle <= near_start_deg or bends_again or has_settled):
            return None
        left_s = max(time_s for low_deg, time_s in self._rise if low_deg <= near_start_deg)
        details = {
            "peak_deg": self._peak_deg,
            "start_deg": start_deg,
            "range_deg": round(range_deg, 1),
            "duration_s": round(self._dip_s - left_s, 2),
        }
        self._wobble_deg = max(self._wobble_deg, WOBBLE_SHARE * (self._peak_deg - self._dip_deg))
        self._begin(self._dip_deg, self._dip_s)
        self._follow_rise(angle)
        return details if details["duration_s"] > SHORTEST_S else None

    def _follow_rise(self, angle: float) -> None:
        rise = self._rise
        while rise and rise[-1][0] >= angle:
            rise.pop()
        rise.append((angle, self._time_s))
        self._peak_deg = self._dip_deg = angle
        self._dip_s = self._time_s
