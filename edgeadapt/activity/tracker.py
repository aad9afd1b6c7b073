"""Streams a recogniser's answers: causal, smoothed, and the same however the rows are cut."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgeadapt.activity.conditioning import Conditioner
from edgeadapt.activity.recogniser import Recogniser
from edgeadapt.activity.windows import in_batches
from edgeadapt.kinds import UNKNOWN_CLASS_INDEX, Json, activity_name
from edgeadapt.tracking.estimator import Estimates, Occurrence
from edgeadapt.tracking.samples import Rows, Signal

_STEPS_IN_A_WINDOW = 8
_SHORTEST_STEP_S = 0.1
_SMOOTHING_S = (0.25, 1.0)
# A new answer must lead by this much, so that a near tie does not flicker.
_LEAD = 0.15
_BRIDGED_GAP_SHARE = 0.25


class ActivityTracker:
    """Classifies the latest window every few rows, and holds the answer in between."""

    def __init__(
        self,
        recogniser: Recogniser,
        classes: Sequence[str],
        columns: Sequence[int],
        signal: Signal,
    ) -> None:
        self._recogniser, self._classes, self._columns = recogniser, classes, list(columns)
        self._signal, self._modality = signal, recogniser.learner.modality
        self._window_rows, rate_hz = self._modality.settings.window_rows, self._modality.rate_hz
        self._window_s = self._window_rows / rate_hz
        step_s = max(_SHORTEST_STEP_S, self._window_s / _STEPS_IN_A_WINDOW)
        self._step_rows = min(self._window_rows, max(1, round(step_s * rate_hz)))
        smoothing_s = float(np.clip(self._window_s, *_SMOOTHING_S))
        self._uptake = 1 - math.exp(-self._step_rows / rate_hz / smoothing_s)
        self._announced: int | None = None
        self._restart()

    def _restart(self) -> None:
        self._conditioner = Conditioner(self._signal, self._modality)
        self._recent: Rows = np.empty((0, len(self._columns)))
        self._due_row: int = self._window_rows - 1
        """The conditioned row, counting from the next block's first, that ends the next window."""
        self._chances: Rows | None = None
        self._answer: tuple[float, float] = (math.nan, math.nan)

    def estimate(self, rows: Rows) -> Estimates:
        conditioned, sources = self._conditioner.push(rows[:, self._columns])
        pool, kept = np.concatenate([self._recent, conditioned]), len(self._recent)
        values, occurrences, filled = np.empty((len(rows), 2)), [], 0
        for chances in self._chances_of(pool, kept + self._due_row + 1 - self._window_rows):
            row = int(sources[self._due_row])
            values[filled:row], filled = self._answer, row
            self._take_in(chances)
            index, confidence = self._answer
            if self._chances is not None and index != self._announced:
                self._announced = int(index)
                name = activity_name(index, self._classes)
                details = {"activity": name, "confidence": confidence}
                occurrences.append(Occurrence("activity", row, details))
            self._due_row += self._step_rows
        values[filled:] = self._answer
        self._due_row -= len(conditioned)
        self._recent = pool[-self._window_rows :].copy()
        return Estimates(values, occurrences)

    def skip(self, gap_s: float) -> None:
        """A lost packet hardly changes a window. After a longer gap, a new one has to fill."""
        if gap_s > _BRIDGED_GAP_SHARE * self._window_s:
            self._restart()

    def snapshot(self) -> Json:
        return {}

    def _chances_of(self, pool: Rows, first_start: int) -> Iterator[Rows | None]:
        """For each window that is due; None for one that cannot be judged."""
        if first_start + self._window_rows > len(pool):
            return
        every = sliding_window_view(pool, self._window_rows, axis=0).transpose(0, 2, 1)
        for batch in in_batches(every[first_start :: self._step_rows]):
            is_sound = self._modality.are_sound(batch, self._recogniser.learner.size)
            judged = iter(self._recogniser.probabilities(batch[is_sound]) if is_sound.any() else ())
            yield from (next(judged) if sound else None for sound in is_sound)

    def _take_in(self, chances: Rows | None) -> None:
        if chances is None:
            self._chances, self._answer = None, (math.nan, math.nan)
            return
        if self._chances is None:
            index = int(chances.argmax())
        else:
            chances = self._chances + self._uptake * (chances - self._chances)
            best, held = int(chances.argmax()), int(self._answer[0])
            index = best if chances[best] > chances[held] + _LEAD else held
        self._chances = chances
        index = UNKNOWN_CLASS_INDEX if index == len(self._classes) else index
        self._answer = (index, float(chances[index]))
