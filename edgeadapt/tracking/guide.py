"""The prompts of a guided calibration, and the rows that each one gathers."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from edgeadapt.tracking.estimator import (
    Estimator,
    Evidence,
    Example,
    Shown,
    Step,
)
from edgeadapt.tracking.samples import Rows

ASSESS_EVERY_S = 0.25


class Guide:
    """Walks a wearer through the prompts and keeps the rows.

    Time is counted in samples, so a prompt waits out a dropped link instead of recording nothing.
    """

    def __init__(self, estimator: Estimator, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.step_index = 0
        self.evidence = Evidence(enough=False, progress=0.0)
        self.most_movements: int | None = None
        """A larger movement can make earlier ones look too small, but a count must not go down."""
        self.spans: list[tuple[Step, slice]] = []
        self._estimator = estimator
        self._rate_hz = estimator.signal.rate_hz
        capacity = sum(self._length(step) for step in steps)
        self._rows = np.empty((capacity, len(estimator.signal.channels)))
        self._count = 0
        self._step_start = self._unlabelled_count = 0

    @property
    def done(self) -> bool:
        return self.step_index == len(self.steps)

    @property
    def step(self) -> Step:
        return self.steps[min(self.step_index, len(self.steps) - 1)]

    @property
    def rows(self) -> Rows:
        return self._rows[: self._count]

    @property
    def unlabelled_rows(self) -> Rows:
        """Those of the steps that come before any with a label."""
        return self._rows[: self._unlabelled_count]

    @property
    def examples(self) -> list[Example]:
        """Those of the finished steps that have a label."""
        return Shown(self.rows, np.empty(0), self.spans).labelled(self._estimator.signal)

    @property
    def phase(self) -> Literal["countdown", "recording"]:
        return "countdown" if self._elapsed_s < self.step.countdown_s else "recording"

    @property
    def remaining_s(self) -> float:
        """Of the countdown, or else of the step."""
        if self.phase == "countdown":
            return self.step.countdown_s - self._elapsed_s
        return self._length(self.step) / self._rate_hz - self._elapsed_s

    @property
    def progress(self) -> float:
        if self.done:
            return 1.0
        by_time = (self._count - self._step_start) / self._length(self.step)
        within = self.evidence.progress if self.step.until_enough else by_time
        return (self.step_index + within) / len(self.steps)

    def take(self, rows: Rows) -> int:
        """Returns how many of the rows were needed."""
        taken = 0
        while taken < len(rows) and not self.done:
            part = rows[taken : taken + self._rows_to_next_decision()]
            self._rows[self._count : self._count + len(part)] = part
            self._count += len(part)
            taken += len(part)
            self._decide()
        return taken

    @property
    def _elapsed_s(self) -> float:
        return (self._count - self._step_start) / self._rate_hz

    def _lead_in(self, step: Step) -> int:
        return round((step.countdown_s + step.reaction_s) * self._rate_hz)

    def _length(self, step: Step) -> int:
        return self._lead_in(step) + round(step.duration_s * self._rate_hz)

    @property
    def _assess_every(self) -> int:
        return max(1, round(ASSESS_EVERY_S * self._rate_hz))

    def _rows_to_next_decision(self) -> int:
        # Deciding at fixed rows makes the outcome independent of how the link cuts its blocks.
        position = self._count - self._step_start
        return min(
            self._assess_every - position % self._assess_every, self._length(self.step) - position
        )

    def _decide(self) -> None:
        step, position = self.step, self._count - self._step_start
        span = slice(self._step_start + self._lead_in(step), self._count)
        recorded = self._rows[span]
        finished = position == self._length(step)
        if step.until_enough and len(recorded) and position % self._assess_every == 0:
            self.evidence = self._estimator.assess(recorded, prompted=True)
            if self.evidence.movements is not None:
                self.most_movements = max(self.most_movements or 0, self.evidence.movements)
            finished = finished or self.evidence.enough
        if finished:
            self.spans.append((step, span))
            if all(each.label is None for each, _ in self.spans):
                self._unlabelled_count = self._count
            self.step_index += 1
            self._step_start = self._count
