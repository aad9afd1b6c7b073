"""A model's latest stretch of readings, and when to calibrate on it without a prompt."""

import math
from collections import deque

import numpy as np

from edgeadapt.tracking.estimator import Estimator, Refiner
from edgeadapt.tracking.samples import Rows, SampleBlock, joined

# A sensor can be put on differently within a longer gap, so rows from before it are dropped.
MAX_GAP_S = 2.0
REFINER_LOOKS_EVERY_S = 5.0
_JOINED_ROWS = 100
FIRST_RETRY_S = 10.0
LONGEST_RETRY_S = 300.0
# Putting a sensor on makes a step that dwarfs its movements, and a short look is soon past that.
# Slow movements need the long one.
_LOOKS_BACK_S = (5.0, 15.0)


class _Buffer:
    def __init__(self, length_s: float, rate_hz: float) -> None:
        self._max_rows = round(length_s * rate_hz)
        self._blocks: deque[SampleBlock] = deque()

    def add(self, block: SampleBlock) -> None:
        self._blocks.append(block)
        while block.end_seq - self._blocks[0].end_seq >= self._max_rows:
            self._blocks.popleft()

    def clear(self) -> None:
        self._blocks.clear()

    def _rows(self) -> Rows:
        return np.concatenate([block.values for block in self._blocks])

    def _taken(self, rows: Rows) -> SampleBlock:
        first, last = self._blocks[0], self._blocks[-1]
        self.clear()
        return SampleBlock(rows, first.first_seq, first.first_time_s, last.period_s, last.arrival_s)


class RecentRows(_Buffer):
    """For a wearing's first calibration."""

    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator.buffer_s, estimator.signal.rate_hz)
        self._estimator = estimator
        self.start_afresh()

    def add(self, block: SampleBlock) -> None:
        if block.gap_s > MAX_GAP_S:
            self.clear()
        super().add(block)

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
        rows = self._rows()
        return self._taken(rows) if self._estimator.assess(rows, prompted=False).enough else None

    def shows_movement(self) -> bool:
        if not self._blocks:
            return False
        rows, rate_hz = self._rows(), self._estimator.signal.rate_hz
        stretches = (rows[-round(length_s * rate_hz) :] for length_s in _LOOKS_BACK_S)
        return any(self._estimator.assess(each, prompted=False).progress > 0 for each in stretches)


class RowsToRefine(_Buffer):
    """What follows a first calibration. Gaps are kept: its tracker vouches for the wearing."""

    def __init__(self, refiner: Refiner, rate_hz: float) -> None:
        super().__init__(refiner.buffer_s, rate_hz)
        self._refiner = refiner
        self._due_s = -math.inf
        self._unjoined: list[SampleBlock] = []

    def add(self, block: SampleBlock) -> None:
        """Joins blocks first, as half an hour of one-row blocks would take tens of megabytes."""
        self._unjoined.append(block)
        if block.end_seq - self._unjoined[0].first_seq >= _JOINED_ROWS:
            super().add(joined(self._unjoined))
            self._unjoined = []

    def clear(self) -> None:
        super().clear()
        self._unjoined = []

    def maybe_take(self, now_s: float) -> SampleBlock | None:
        if not self._blocks or now_s < self._due_s:
            return None
        self._due_s, rows = now_s + REFINER_LOOKS_EVERY_S, self._rows()
        return self._taken(rows) if self._refiner.has_enough(rows) else None
