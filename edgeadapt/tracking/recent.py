"""A model's latest stretch of readings, and when to calibrate on it without a prompt."""

import math
from collections import deque

import numpy as np

from edgeadapt.tracking.estimator import Estimator
from edgeadapt.tracking.samples import Rows, SampleBlock

# A sensor can be put on differently within a longer gap, so rows from before it are dropped.
MAX_GAP_S = 2.0
FIRST_RETRY_S = 10.0
LONGEST_RETRY_S = 300.0
# Putting a sensor on makes a step that dwarfs its movements, and a short look is soon past that.
# Slow movements need the long one.
_LOOKS_BACK_S = (5.0, 15.0)


class RecentRows:
    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._max_rows = round(estimator.buffer_s * estimator.signal.rate_hz)
        self._blocks: deque[SampleBlock] = deque()
        self.start_afresh()

    def add(self, block: SampleBlock) -> None:
        if block.gap_s > MAX_GAP_S:
            self.clear()
        self._blocks.append(block)
        while block.end_seq - self._blocks[0].end_seq >= self._max_rows:
            self._blocks.popleft()

    def clear(self) -> None:
        self._blocks.clear()

    def start_afresh(self) -> None:
        """Forget earlier refusals too."""
        self.clear()
        self._retry_s, self._due_s = FIRST_RETRY_S, -math.inf

    def back_off(self, now_s: float) -> None:
        self._due_s = now_s + self._retry_s
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def maybe_take(self, now_s: float) -> SampleBlock | None:
        """All the rows as one block, if they hold enough movement and an attempt is due."""
        if not self._blocks or now_s < self._due_s:
            return None
        first, last, rows = self._blocks[0], self._blocks[-1], self._rows()
        if not self._estimator.assess(rows, prompted=False).enough:
            return None
        self.clear()
        return SampleBlock(rows, first.first_seq, first.first_time_s, last.period_s, last.arrival_s)

    def shows_movement(self) -> bool:
        if not self._blocks:
            return False
        rows, rate_hz = self._rows(), self._estimator.signal.rate_hz
        stretches = (rows[-round(length_s * rate_hz) :] for length_s in _LOOKS_BACK_S)
        return any(self._estimator.assess(each, prompted=False).progress > 0 for each in stretches)

    def _rows(self) -> Rows:
        return np.concatenate([block.values for block in self._blocks])
