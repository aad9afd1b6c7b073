"""Lost and repeated samples, as a frame's own counter or clock shows them."""

from collections import deque
from statistics import median_low

from edgeadapt.sensors.frames import Numbering, Sample

_REMEMBERED = 32
_LATE_SHARE = 0.6  # Of a period. A board's loop jitters by less; a lost sample adds a whole one.


class LossCounter:
    def __init__(self, numbering: Numbering | None) -> None:
        self._numbering = numbering
        depth = min(_REMEMBERED, numbering.modulus // 2) if numbering else 0
        self._latest: deque[Sample] = deque(maxlen=depth)
        self._steps: deque[int] = deque(maxlen=_REMEMBERED)

    def interrupt(self) -> None:
        self._latest.clear()

    def lost_before(self, sample: Sample, most: float) -> int | None:
        """None for a duplicate. `most` is how many there has been time to send."""
        if self._numbering is None or sample.number is None:
            return sample.spoiled_before
        step = None
        if self._latest:
            step = (sample.number - (self._latest[-1].number or 0)) % self._numbering.modulus
            goes_back = step == 0 or step >= self._numbering.modulus // 2
            if goes_back and self._is_repeat(sample):
                return None
        self._latest.append(sample)
        if step is None:
            return 0
        lost = self._lost_by_clock(step) if self._numbering.is_clock else max(step - 1, 0)
        return lost if lost <= most else 1  # Or else the board restarted, or the number is damaged.

    def can_hide(self, lost: int) -> bool:
        """Whether so many samples could be lost with no break in the numbering."""
        numbering = self._numbering
        return numbering is None or (not numbering.is_clock and lost > 0.9 * numbering.modulus)

    def _is_repeat(self, sample: Sample) -> bool:
        # A clock that ticks more slowly than the samples come repeats itself rightly.
        if self._steps and median_low(self._steps) < 2:
            return False
        return any(each[:2] == sample[:2] for each in self._latest)

    def _lost_by_clock(self, step: int) -> int:
        """Against the clock's own usual step, so its unit and the stated rate do not matter."""
        self._steps.append(step)
        usual = median_low(self._steps)
        if step - usual <= max(_LATE_SHARE * usual, 1):
            return 0
        normal = [each for each in self._steps if each - usual <= max(_LATE_SHARE * usual, 1)]
        return max(round(step * len(normal) / max(sum(normal), 1)) - 1, 0)
