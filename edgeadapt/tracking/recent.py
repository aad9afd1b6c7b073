"""The latest stretch of readings, for calibrating without a prompt."""

from collections import deque

import numpy as np

from edgeadapt.tracking.samples import SampleBlock

# A sensor can be put on differently within a longer gap, so rows from before it are dropped.
MAX_GAP_S = 2.0


class RecentRows:
    def __init__(self, max_rows: int) -> None:
        self._max_rows = max_rows
        self._blocks: deque[SampleBlock] = deque()

    def add(self, block: SampleBlock) -> None:
        if block.gap_s > MAX_GAP_S:
            self.clear()
        self._blocks.append(block)
        while block.end_seq - self._blocks[0].end_seq >= self._max_rows:
            self._blocks.popleft()

    def clear(self) -> None:
        self._blocks.clear()

    def joined(self) -> SampleBlock | None:
        if not self._blocks:
            return None
        first, last = self._blocks[0], self._blocks[-1]
        values = np.concatenate([block.values for block in self._blocks])
        return SampleBlock(
            values, first.first_seq, first.first_time_s, last.period_s, last.arrival_s
        )
