"""Streams a recogniser's answers: causal, smoothed, and the same however the rows are cut."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from edgeadapt.activity.conditioning import Conditioner
from edgeadapt.activity.recogniser import Recogniser
from edgeadapt.activity.watch import SensorWatch
from edgeadapt.activity.windows import Windows, in_batches, sliding
from edgeadapt.kinds import UNKNOWN_CLASS_INDEX, Json, activity_name
from edgeadapt.tracking.estimator import Estimates, Occurrence
from edgeadapt.tracking.samples import Rows, Signal

_STEPS_IN_A_WINDOW = 8
_SHORTEST_STEP_S = 0.1
_SMOOTHING_S = (0.25, 1.0)
# A new answer must lead by this much, so that a near tie does not flicker.
_LEAD = 0.15
_BRIDGED_GAP_SHARE = 0.25
_NO_ANSWER = (math.nan, math.nan)
_REMEMBERED_WINDOWS = 150
_PLACEMENT_CHECKED_EVERY_S = 10.0

_FILLING = "Waiting for a whole window of readings."
_UNPLACED = "Do a moving activity that you taught, to show how the sensor sits."
_MOVED = "The sensor has been moved. Go through the activities that you taught."


class ActivityTracker:
    """Classifies the latest window every few rows, and holds the answer in between."""

    def __init__(
        self,
        recogniser: Recogniser,
        classes: Sequence[str],
        columns: Sequence[int],
        signal: Signal,
        is_placed: bool,
    ) -> None:
        """Unless `is_placed`, still postures get no answer until the readings confirm it."""
        self._calibrated, self._classes, self._columns = recogniser, classes, np.array(columns)
        self._signal, self._modality = signal, recogniser.learner.modality
        self._recogniser, self._dead = recogniser, recogniser.learner.dead
        self._names = [signal.channels[column] for column in columns]
        self._watch = SensorWatch(self._modality, signal, self._names)
        self._window_rows, rate_hz = self._modality.settings.window_rows, self._modality.rate_hz
        self._window_s = self._window_rows / rate_hz
        step_s = max(_SHORTEST_STEP_S, self._window_s / _STEPS_IN_A_WINDOW)
        self._step_rows = min(self._window_rows, max(1, round(step_s * rate_hz)))
        smoothing_s = float(np.clip(self._window_s, *_SMOOTHING_S))
        self._uptake = 1 - math.exp(-self._step_rows / rate_hz / smoothing_s)
        self._announced: int | None = None
        self._is_placed, self._ending = is_placed, ""
        self._signatures: deque[Rows] = deque(maxlen=_REMEMBERED_WINDOWS)
        self._steps_taken = 0
        self._steps_in_a_window = round(self._window_rows / self._step_rows)
        self._steps_between_checks = math.ceil(_PLACEMENT_CHECKED_EVERY_S / step_s)
        self._restart()

    def _restart(self) -> None:
        self._conditioner = Conditioner(self._signal, self._modality)
        self._recent: Rows = np.empty((0, len(self._columns)))
        self._due_row: int = self._window_rows - 1
        """The conditioned row, counting from the next one, that ends the next window."""
        self._chances: Rows | None = None
        self._answer = _NO_ANSWER

    def estimate(self, rows: Rows) -> Estimates:
        readings, values = rows.take(self._columns, axis=1), np.empty((len(rows), 2))
        found: list[Occurrence] = []
        done = 0
        for occurrence in () if self._ending else self._watch.push(readings):
            if occurrence.row > done:
                self._follow(readings, values, slice(done, occurrence.row), found)
            done = occurrence.row
            if self._ending:
                break
            found.append(occurrence)
            self._heed(occurrence)
        self._follow(readings, values, slice(done, len(rows)), found)
        return Estimates(values, found, self._reason() if math.isnan(self._answer[0]) else "")

    def skip(self, gap_s: float) -> None:
        """A lost packet hardly changes a window. After a longer gap, a new one has to fill."""
        if gap_s > _BRIDGED_GAP_SHARE * self._window_s:
            self._restart()

    def snapshot(self) -> Json:
        return {"is_placed": self._is_placed}

    def _heed(self, occurrence: Occurrence) -> None:
        could_answer = self._can_answer()
        self._dead = tuple(sorted({*self._watch.faults, *self._calibrated.learner.dead}))
        if occurrence.kind == "removed":
            self._ending = occurrence.details["reason"]
        if self._ending or not (could_answer and self._can_answer()):
            self._restart()  # The window holds rows from the fault.

    def _can_answer(self) -> bool:
        can_refit = len(self._calibrated.windows) and self._modality.can_do_without(self._dead)
        return bool(can_refit or not self._dead)

    def _reason(self) -> str:
        if self._ending:
            return self._ending
        if not self._can_answer():
            names = ", ".join(self._names[channel] for channel in self._dead)
            return f"{names}: {next(iter(self._watch.faults.values()))}. Check the sensor."
        return _FILLING if self._is_placed else _UNPLACED

    def _follow(self, readings: Rows, values: Rows, span: slice, found: list[Occurrence]) -> None:
        """Fills in the values of a span of rows, over which no channel's state changes."""
        filled = span.start
        if not self._ending:
            conditioned, sources = self._conditioner.push(readings[span])
            pool = np.concatenate([self._recent, conditioned])
            first_start = len(self._recent) + self._due_row + 1 - self._window_rows
            due = np.ascontiguousarray(pool[first_start:])
            for judged in self._judge(sliding(due, self._window_rows, self._step_rows)):
                row = span.start + int(sources[self._due_row])
                values[filled:row], filled = self._answer, row
                self._take_in(judged, row, found)
                if self._ending:
                    break
                self._due_row += self._step_rows
            self._due_row -= len(conditioned)
            self._recent = pool[-self._window_rows :]
        values[filled : span.stop] = self._answer

    def _judge(self, windows: Windows) -> Iterator[tuple[Rows, Rows] | None]:
        """Each window's chances and signature; None for one that cannot be judged."""
        if not len(windows) or not self._can_answer():
            yield from [None] * len(windows)
            return
        if self._recogniser.learner.dead != self._dead:
            is_as_calibrated = self._calibrated.learner.dead == self._dead
            self._recogniser = (
                self._calibrated if is_as_calibrated else self._calibrated.refitted(self._dead)
            )
        for batch in in_batches(windows):
            # A window with a hole comes out as NaN, which costs less than looking for holes first.
            described = self._recogniser.describe(batch)
            for index, chances in enumerate(self._recogniser.judge(described)):
                yield None if math.isnan(chances[-1]) else (chances, described.signatures[index])

    def _take_in(self, judged: tuple[Rows, Rows] | None, row: int, found: list[Occurrence]) -> None:
        if judged and self._has_moved(judged[1]):
            self._ending = _MOVED
            found.append(Occurrence("moved", row, {"reason": _MOVED}))
        if (
            judged is None
            or self._ending
            or (not self._is_placed and self._modality.is_posture(judged[1]))
        ):
            self._chances, self._answer = None, _NO_ANSWER
            return
        chances = judged[0]
        if self._chances is None:
            index = int(chances.argmax())
        else:
            chances = self._chances + self._uptake * (chances - self._chances)
            best, held = int(chances.argmax()), int(self._answer[0])
            index = best if chances[best] > chances[held] + _LEAD else held
        index = UNKNOWN_CLASS_INDEX if index == len(self._classes) else index
        self._chances, self._answer = chances, (index, float(chances[index]))
        if index != self._announced:
            self._announced = index
            name = activity_name(index, self._classes)
            found.append(
                Occurrence("activity", row, {"activity": name, "confidence": self._answer[1]})
            )

    def _has_moved(self, signature: Rows) -> bool:
        """Every few seconds, compares the recent windows with the classes. It may confirm the
        placement instead."""
        self._steps_taken += 1
        if self._steps_taken % self._steps_in_a_window == 0 and not self._dead:
            self._signatures.append(signature)
        if self._steps_taken % self._steps_between_checks or not self._signatures:
            return False
        centres, recent = self._calibrated.known.centres, np.array(self._signatures)
        if self._is_placed:
            return self._modality.has_shifted(centres, recent)
        self._is_placed = (sits_as_taught := self._modality.confirms(centres, recent)) is True
        return sits_as_taught is False
