"""One attempt at a calibration: collect rows, compute, and give a verdict."""

import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import Literal

import numpy as np

from edgeadapt.compute.cancellation import cancelled_by, stop_if_cancelled
from edgeadapt.errors import CalibrationRefused
from edgeadapt.kinds import Json, Kind, Request
from edgeadapt.tracking.estimator import (
    Calibration,
    Estimator,
    Example,
    Occurrence,
    Shown,
)
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.records import CalibrationEnded
from edgeadapt.tracking.reference_buffer import ReferenceBuffer
from edgeadapt.tracking.samples import Rows, SampleBlock
from edgeadapt.tracking.wearing import TimedTracker

WARM_UP_S = 120.0
REFERENCE_TAIL_S = 2.0
"""How long to wait, after the last prompt, for a reference's samples that are on their way."""
LONGEST_CATCH_UP_S = 60.0
_SPED_UP_BEYOND = 0.25  # A live sensor that is so far off its rate is refused.
ENDINGS = ("removed", "moved")
CAME_OFF = "The sensor moved or came off during the calibration. Fasten it and try again."


@dataclass(frozen=True, slots=True)
class Remembered:
    """What the store holds that bears on a calibration."""

    examples: Sequence[Example] = ()
    examples_of: str | None = None
    sensor_facts: Json = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Adapted:
    calibration: Calibration
    tracker: TimedTracker
    noticed: Sequence[tuple[Occurrence, float]]
    """What the tracker found before it came into force, each with its time."""
    fresh_examples: Sequence[Example]
    examples_of: str | None


@dataclass
class Attempt:
    id: int
    estimator: Estimator
    request: Request
    wearer: str | None
    wearer_was_stated: bool
    """True if the request named a wearer, or asked for none. Otherwise `wearer` is assumed."""
    started_s: float
    guide: Guide | None = None
    """None when the daemon calibrates by itself, on rows that it has already seen."""
    references: Sequence[ReferenceBuffer] = ()
    refines: Calibration | None = None
    rows: Rows = field(default_factory=lambda: np.empty((0, 0)))
    first_seq: int | None = None
    first_time_s: float = 0.0
    later_blocks: deque[SampleBlock] = field(default_factory=deque)
    """What arrived after the rows, for the new tracker to catch up on."""
    cancelled: Event = field(default_factory=Event)
    _times_s: list[Rows] = field(default_factory=list)
    _has_all_rows: bool = False

    @property
    def kind(self) -> Kind:
        return self.estimator.model.header.kind

    @property
    def automatic(self) -> bool:
        return self.guide is None

    @property
    def state(self) -> Literal["collecting", "computing"]:
        return "computing" if self.automatic or self._has_all_rows else "collecting"

    @property
    def awaited_reference(self) -> str | None:
        """The prompts begin only once every reference is sending."""
        return next((each.name for each in self.references if each.heard_until_s == -np.inf), None)

    @property
    def last_seq(self) -> int | None:
        return None if self.first_seq is None else self.first_seq + len(self.rows) - 1

    def take(self, block: SampleBlock) -> None:
        if self.guide is None or self._has_all_rows:
            self.later_blocks.append(block)
            return
        if self.awaited_reference:
            return
        if self.first_seq is None:
            self.first_seq, self.first_time_s = block.first_seq, block.first_time_s
        if taken := self.guide.take(block.values):
            self.rows = self.guide.rows
            self._times_s.append(block.times_s[:taken])
        if taken < len(block.values):
            self.later_blocks.append(block.from_row(taken) if taken else block)
        if self.guide.done:
            end_s = self._times_s[-1][-1]
            self._has_all_rows = block.last_time_s > end_s + REFERENCE_TAIL_S or all(
                each.heard_until_s >= end_s for each in self.references
            )

    def compute(self, remembered: Remembered) -> Adapted:
        """The slow part. It leaves the wearing alone, so it may run on another thread."""
        with cancelled_by(self.cancelled):
            stop_if_cancelled()
            request = replace(
                self.request,
                prompted=not self.automatic,
                live=True,
                sensor_facts=remembered.sensor_facts,
            )
            fresh = self._fresh_examples(request)
            redone = {each.label for each in fresh} - {""}
            earlier = [each for each in remembered.examples if each.label not in redone]
            calibration = self._calibrate(request, [*earlier, *fresh])
            tracker = TimedTracker(self.estimator, calibration)
            noticed = [*self._warm_up(tracker), *self._catch_up_in_time(tracker)]
        examples_of = remembered.examples_of if earlier else None
        return Adapted(calibration, tracker, noticed, fresh, examples_of)

    def catch_up(self, tracker: TimedTracker) -> list[tuple[Occurrence, float]]:
        """Feed it the waiting blocks. Repetitions are dropped, so that none is counted twice."""
        noticed = []
        for _ in range(len(self.later_blocks)):
            stop_if_cancelled()
            block = self.later_blocks.popleft()
            found = tracker.estimate(block).occurrences
            noticed += [(each, block.time_s(each.row)) for each in found]
        return [(each, time_s) for each, time_s in noticed if each.kind != "repetition"]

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
            replaces_examples=self.request.replaces_examples,
            wearer=self.wearer,
            request=self.request,
        )

    def _fresh_examples(self, request: Request) -> Sequence[Example]:
        if self.guide is None:
            return ()
        zero_s, times_s = self.first_time_s, np.concatenate(self._times_s)
        # A replay may run fast, but its gyroscope still reads degrees a recorded second.
        speed = 1 / (float(np.median(np.diff(times_s))) * self.estimator.signal.rate_hz)
        speed = speed if abs(speed - 1) > _SPED_UP_BEYOND else 1.0
        motions = [each.motion(zero_s, speed) for each in self.references]
        shown = Shown(self.rows, (times_s - zero_s) * speed, self.guide.spans, motions)
        return self.estimator.examples_in(shown, request)

    def _calibrate(self, request: Request, examples: Sequence[Example]) -> Calibration:
        if self.refines and self.estimator.refiner:
            refined = self.estimator.refiner.refine(self.refines, self.rows, examples)
            return replace(refined, summary=refined.summary | {"refined": True})
        unlabelled = self.guide.unlabelled_rows if self.guide else self.rows
        calibration = self.estimator.calibrate(unlabelled, request, examples)
        if self.automatic and calibration.summary.get("unverified"):
            # Nobody reads an automatic verdict, so its warning would protect nobody.
            raise CalibrationRefused(
                "Too few of the taught activities were seen to tell how the sensor sits. "
                "Calibrate with the prompts."
            )
        return calibration

    def _warm_up(self, timed: TimedTracker) -> list[tuple[Occurrence, float]]:
        rows = self.rows[-round(WARM_UP_S * self.estimator.signal.rate_hz) :]
        found = timed.tracker.estimate(rows).occurrences
        if any(each.kind in ENDINGS for each in found):
            raise CalibrationRefused(CAME_OFF)
        return [(each, self.first_time_s) for each in found if each.kind == "channel"]

    def _catch_up_in_time(self, tracker: TimedTracker) -> list[tuple[Occurrence, float]]:
        """Until nothing waits, so that the event loop is left only what comes from here on."""
        noticed, deadline_s = [], time.monotonic() + LONGEST_CATCH_UP_S
        while self.later_blocks:
            if time.monotonic() > deadline_s:
                raise CalibrationRefused(
                    f"The model {self.estimator.model.name} cannot keep up with the sensor on "
                    "this machine. Choose a smaller model, or a lower rate."
                )
            noticed += self.catch_up(tracker)
        return noticed
