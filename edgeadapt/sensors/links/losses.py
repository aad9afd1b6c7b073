"""Lost and repeated samples, as a frame's own counter or clock shows them."""

from collections import deque
from statistics import fmean, median_low

from edgeadapt.sensors.frames import Numbering, Sample

_REMEMBERED = 32
_LATE_SHARE = 0.6  # Of a period. A board's loop jitters by less; a lost sample adds a whole one.


class LossCounter:
    def __init__(self, numbering: Numbering | None) -> None:
        self._numbering = numbering
        depth = min(_REMEMBERED, numbering.modulus // 2) if numbering else 0
        self._latest: deque[Sample] = deque(maxlen=depth)
        self._clock_steps: deque[int] = deque(maxlen=_REMEMBERED)
        self._shows_losses = numbering is not None

    def interrupt(self) -> None:
        self._latest.clear()

    def lost_before(self, sample: Sample, period_s: float, within_s: float) -> int | None:
        """None for a duplicate. `within_s` is the time in which any could have been lost."""
        numbering = self._numbering
        if numbering is None or sample.number is None:
            return sample.spoiled_before
        if not self._latest:
            self._latest.append(sample)
            return 0
        step = (sample.number - (self._latest[-1].number or 0)) % numbering.modulus
        if not 0 < step < numbering.modulus // 2 and self._is_repeat(sample):
            return None
        self._latest.append(sample)
        lost = max(step - 1, 0)
        if numbering.clock_hz:
            lost = self._lost_by_clock(step, numbering.clock_hz * period_s)
        if not self._shows_losses:
            return sample.spoiled_before
        # More than there was time for: the board restarted, or the number is damaged.
        return lost if lost * period_s <= within_s else 1

    def can_hide(self, lost: int) -> bool:
        """Whether so many samples could be lost with no break in the numbering."""
        if self._numbering is None or not self._shows_losses:
            return True
        return not self._numbering.clock_hz and lost > 0.9 * self._numbering.modulus

    def _is_repeat(self, sample: Sample) -> bool:
        # A clock that ticks about as slowly as the samples come repeats itself rightly.
        if self._clock_steps and median_low(self._clock_steps) < 2:
            return False
        return any(each[:2] == sample[:2] for each in self._latest)

    def _lost_by_clock(self, step: int, expected_step: float) -> int:
        """Against the clock's own usual step, so that a wrong rate invents no losses."""
        self._clock_steps.append(step)
        usual = median_low(self._clock_steps)
        # A board that empties a sensor's buffer in bursts times its printing, not its sampling.
        self._shows_losses = usual > expected_step / 2
        longest = usual + max(_LATE_SHARE * usual, 1)
        if step <= longest or not self._shows_losses:
            return 0
        return round(step / fmean(each for each in self._clock_steps if each <= longest)) - 1
