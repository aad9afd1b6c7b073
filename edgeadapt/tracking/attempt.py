"""One attempt at a calibration: collect rows, compute, and end with a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from edgeadapt.errors import CalibrationRefused
from edgeadapt.kinds import Kind, Request
from edgeadapt.tracking.estimator import (
    Calibration,
    Estimator,
    Evidence,
    Example,
    Occurrence,
    Step,
    Tracker,
)
from edgeadapt.tracking.records import CalibrationEnded
from edgeadapt.tracking.samples import Rows, SampleBlock

ASSESS_EVERY_S = 0.25


class Guide:
    def __init__(self, estimator: Estimator, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.step_index = 0
        self.evidence = Evidence(enough=False, progress=0.0)
        self.most_bends: int | None = None
        """A larger bend can make earlier ones look too small, but a count must not go down."""
        self.examples: list[Example] = []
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
        recorded = self._rows[self._step_start + self._lead_in(step) : self._count]
        finished = position == self._length(step)
        if step.until_enough and len(recorded) and position % self._assess_every == 0:
            self.evidence = self._estimator.assess(recorded, prompted=True)
            if self.evidence.movements is not None:
                self.most_bends = max(self.most_bends or 0, self.evidence.movements)
            finished = finished or self.evidence.enough
        if finished:
            if step.label is not None:
                self.examples.append(Example(step.label, recorded, self._estimator.signal))
            elif not self.examples:
                self._unlabelled_count = self._count
            self.step_index += 1
            self._step_start = self._count


WARM_UP_S = 120.0
ENDINGS = ("removed", "moved")
CAME_OFF = "The sensor moved or came off during the calibration. Fasten it and try again."


@dataclass(frozen=True, slots=True)
class Adapted:
    calibration: Calibration
    tracker: Tracker
    """Has seen the calibration's rows, and none after them."""
    channel_faults: Sequence[Occurrence]
    """What the tracker found in those rows."""


@dataclass
class Attempt:
    id: int
    estimator: Estimator
    request: Request
    wearer: str | None
    wearer_was_named: bool
    started_s: float
    guide: Guide | None = None
    """None when the daemon calibrates by itself, on rows that it has already seen."""
    rows: Rows = field(default_factory=lambda: np.empty((0, 0)))
    first_seq: int | None = None
    first_time_s: float = 0.0
    later_blocks: list[SampleBlock] = field(default_factory=list)
    """What arrived while computing, for the new tracker to catch up on."""

    @property
    def kind(self) -> Kind:
        return self.estimator.model.header.kind

    @property
    def automatic(self) -> bool:
        return self.guide is None

    @property
    def state(self) -> Literal["collecting", "computing"]:
        return "collecting" if self.guide and not self.guide.done else "computing"

    @property
    def last_seq(self) -> int | None:
        return None if self.first_seq is None else self.first_seq + len(self.rows) - 1

    @property
    def shown_examples(self) -> Sequence[Example]:
        return self.guide.examples if self.guide else ()

    def take(self, block: SampleBlock) -> None:
        if self.guide is None or self.guide.done:
            self.later_blocks.append(block)
            return
        if self.first_seq is None:
            self.first_seq, self.first_time_s = block.first_seq, block.first_time_s
        taken = self.guide.take(block.values)
        self.rows = self.guide.rows
        if taken < len(block.values):
            self.later_blocks.append(block.from_row(taken))

    def compute(self, taught_earlier: Sequence[Example]) -> Adapted:
        """The slow part. It changes nothing, so it may run on another thread."""
        examples = self.shown_examples or taught_earlier
        unlabelled = self.guide.unlabelled_rows if self.guide else self.rows
        calibration = self.estimator.calibrate(unlabelled, self.request, examples)
        if self.automatic and calibration.summary.get("unverified"):
            # Nobody reads an automatic verdict, so its warning would protect nobody.
            raise CalibrationRefused(
                "Too few of the taught activities were seen to tell how the sensor sits. "
                "Run `edgeadapt calibrate`."
            )
        tracker = self.estimator.track(calibration)
        warm_up = tracker.estimate(self.rows[-round(WARM_UP_S * self.estimator.signal.rate_hz) :])
        if any(occurrence.kind in ENDINGS for occurrence in warm_up.occurrences):
            raise CalibrationRefused(CAME_OFF)
        faults = [each for each in warm_up.occurrences if each.kind == "channel"]
        return Adapted(calibration, tracker, faults)

    def ended(
        self,
        sensor: str,
        wearing_id: int | None,
        outcome: Literal["accepted", "refused", "cancelled"],
        verdict: str,
        now_s: float,
        cost: Mapping[str, float],
    ) -> CalibrationEnded:
        return CalibrationEnded(
            sensor=sensor,
            calibration_id=self.id,
            wearing_id=wearing_id,
            kind=self.kind,
            model_name=self.estimator.model.name,
            model_digest=self.estimator.model.digest,
            automatic=self.automatic,
            outcome=outcome,
            verdict=verdict,
            time_s=now_s,
            first_seq=self.first_seq,
            last_seq=self.last_seq,
            calibration=None,
            cost=cost,
        )

    def accepted(
        self,
        sensor: str,
        wearing_id: int,
        calibration: Calibration,
        now_s: float,
        cost: Mapping[str, float],
    ) -> CalibrationEnded:
        return replace(
            self.ended(sensor, wearing_id, "accepted", calibration.verdict, now_s, cost),
            calibration=calibration,
            taught=self.shown_examples if self.request.teach else (),
        )
