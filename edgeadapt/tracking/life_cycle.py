"""The life cycle of one sensor's wearings, the same for angles and activities.

Blocks, requests and the time go in; records come out through `emit`.

    enough movement, no calibration     an automatic attempt
    attempt accepted                    replaces the calibration; first opens a new wearing if
                                        there is none, the wearer differs or the sensor has moved
    enough movement since, once         an automatic attempt to refine it, if the model can
    attempt refused or cancelled        nothing changes
    sensor removed or moved             the wearing ends
    two minutes of silence              the wearing ends
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from edgeadapt.errors import Busy, EdgeAdaptError
from edgeadapt.kinds import Json, Kind, Request
from edgeadapt.tracking import records
from edgeadapt.tracking.attempt import CAME_OFF, Adapted, Attempt
from edgeadapt.tracking.estimator import Calibration, Estimator, Occurrence
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.recent import RecentRows, RowsToRefine
from edgeadapt.tracking.reference_buffer import ReferenceBuffer
from edgeadapt.tracking.samples import SampleBlock
from edgeadapt.tracking.wearing import InForce, TimedTracker, Wearing

SILENCE_ENDS_ATTEMPT_S = 15.0
LONGEST_WAIT_FOR_REFERENCE_S = 120.0
LOOK_FOR_RETURN_EVERY_S = 1.0


class LifeCycle:
    def __init__(
        self,
        sensor: str,
        estimators: Mapping[Kind, Estimator],
        emit: Callable[[records.Record], None],
        next_id: Callable[[Literal["wearing", "calibration"]], int],
        pinned_wearer: str | None = None,
    ) -> None:
        self.sensor = sensor
        self.estimators = estimators
        self.wearing: Wearing | None = None
        self.attempt: Attempt | None = None
        self.taken_off = False
        self.why_ended = ""
        """What a tracker saw that ended the last wearing."""
        self.measured_wearer: str | None = None
        """Whose calibration this sensor is the reference of, just now."""
        self.last_sample_s: float | None = None
        self._emit = emit
        self._next_id = next_id
        self._pinned_wearer = pinned_wearer
        self._recent = {kind: RecentRows(estimator) for kind, estimator in estimators.items()}
        self._to_refine: dict[Kind, RowsToRefine] = {}
        self._next_look_s = 0.0

    @property
    def wearer(self) -> str | None:
        return self.wearing.wearer if self.wearing else self._pinned_wearer

    @property
    def wearing_id(self) -> int | None:
        return self.wearing.id if self.wearing else None

    @property
    def is_handed_over(self) -> bool:
        """Someone else is calibrating, so the samples are not of the open wearing's wearer."""
        attempt, wearer = self.attempt, self.wearing.wearer if self.wearing else None
        return attempt is not None and wearer is not None and self._is_for_another_wearer(attempt)

    @property
    def owner(self) -> tuple[int | None, str | None]:
        """The wearing and the wearer that a record made now belongs to."""
        if self.attempt and self._is_for_another_wearer(self.attempt):
            return None, self.attempt.wearer
        return self.wearing_id, self.wearer or self.measured_wearer

    def in_force(self, kind: Kind) -> InForce | None:
        return self.wearing.in_force(kind) if self.wearing else None

    def pin(self, wearer: str | None) -> None:
        """From now on, a wearing that nobody names is this wearer's."""
        self._pinned_wearer = wearer
        if self.wearing and wearer not in (None, self.wearing.wearer):
            self.end_wearing("wearer_changed")

    def resume(self, stored: records.OpenWearing) -> None:
        """Carry on after a restart, with those calibrations that were made for today's models."""
        self.wearing = Wearing(
            stored.wearing_id, stored.wearer, stored.started_s, stored.repetitions
        )
        self.last_sample_s = stored.last_sample_s
        for record in stored.calibrations:
            estimator = self.estimators.get(record.kind)
            if estimator and record.calibration and estimator.model.digest == record.model_digest:
                snapshot = stored.snapshots.get(record.calibration_id)
                timed = TimedTracker(estimator, record.calibration, snapshot, stored.last_sample_s)
                self._put_in_force(self.wearing, InForce(record, timed), stored.last_sample_s)
        self.pin(self._pinned_wearer)

    def take(self, block: SampleBlock) -> None:
        self.notice_silence(block.first_time_s)
        self.last_sample_s = block.last_time_s
        self._emit(records.SamplesSeen(self.sensor, block, *self.owner))
        if self.is_handed_over:
            self._pause(block)
        else:
            self._serve_or_keep(block)
        if self.attempt:
            self.attempt.take(block)
        if self.taken_off and block.last_time_s >= self._next_look_s:
            self._next_look_s = block.last_time_s + LOOK_FOR_RETURN_EVERY_S
            self._look_for_return()

    def take_unusable(self, block: SampleBlock, reason: str) -> None:
        """Samples that no model may read. They are recorded, but otherwise count as silence."""
        self.give_up("refused", reason, block.last_time_s)
        self._emit(records.SamplesSeen(self.sensor, block, *self.owner))
        self._pause(block)

    def notice_silence(self, now_s: float) -> None:
        heard_s = float("-inf") if self.last_sample_s is None else self.last_sample_s
        if now_s - heard_s > records.SILENCE_ENDS_WEARING_S:
            self.end_wearing("silence")
        if self.attempt and now_s - max(heard_s, self.attempt.started_s) > SILENCE_ENDS_ATTEMPT_S:
            reason = "The sensor sent nothing. Switch it on, and check that it is connected."
            self.give_up("refused", reason, now_s)
        attempt = self.attempt
        is_overdue = attempt and now_s - attempt.started_s > LONGEST_WAIT_FOR_REFERENCE_S
        if attempt and is_overdue and (name := attempt.awaited_reference):
            reason = f"No motion came from the reference ({name}). Make sure that it is sending."
            self.give_up("refused", reason, now_s)

    def add_event(self, kind: records.EventKind, details: Json, time_s: float) -> None:
        wearing_id, wearer = self.owner
        self._emit(records.Event(self.sensor, wearing_id, kind, time_s, details, wearer))

    def save_trackers(self) -> None:
        for each in self.wearing.all_in_force() if self.wearing else ():
            snapshot = each.timed.tracker.snapshot()
            self._emit(records.TrackerSnapshot(self.sensor, each.record.calibration_id, snapshot))

    def begin_guided(
        self,
        kind: Kind,
        request: Request,
        wearer: str | None,
        now_s: float,
        references: Sequence[ReferenceBuffer] = (),
        *,
        anonymous: bool = False,
    ) -> Attempt:
        """With no `wearer`, it is for whoever wears the sensor, unless it is `anonymous`."""
        if self.attempt and not self.attempt.automatic:
            raise Busy(
                f"Calibration {self.attempt.id} is under way on {self.sensor}. "
                "Wait for it, or cancel it."
            )
        estimator = self.estimators[kind]
        guide = Guide(estimator, estimator.steps(request))
        self.give_up("cancelled", "A guided calibration took its place.", now_s)
        is_stated = anonymous or wearer is not None
        self.attempt = Attempt(
            self._next_id("calibration"),
            estimator,
            request,
            wearer if is_stated else self.wearer,
            is_stated,
            now_s,
            guide,
            references,
        )
        return self.attempt

    def maybe_begin_automatic(self, kinds: Sequence[Kind], now_s: float) -> None:
        for kind in kinds:
            in_force = self.in_force(kind)
            buffer = self._to_refine.get(kind) if in_force else self._recent[kind]
            if self.attempt is None and buffer and (recent := buffer.maybe_take(now_s)):
                self._to_refine.pop(kind, None)
                self.attempt = Attempt(
                    self._next_id("calibration"),
                    self.estimators[kind],
                    Request(),
                    self.wearer,
                    wearer_was_stated=False,
                    started_s=now_s,
                    refines=in_force.calibration if in_force else None,
                    rows=recent.values,
                    first_seq=recent.first_seq,
                    first_time_s=recent.first_time_s,
                )

    def accept(self, adapted: Adapted, cost: Mapping[str, float], now_s: float) -> None:
        assert self.attempt is not None
        attempt, self.attempt = self.attempt, None
        calibration = adapted.calibration
        wearing = self._wearing_for(attempt, calibration)
        record = replace(
            attempt.ended(self.sensor, wearing.id, "accepted", calibration.verdict, now_s, cost),
            calibration=calibration,
            taught=adapted.fresh_examples if attempt.request.teaches else (),
            wearer=wearing.wearer,
            examples_of=adapted.examples_of,
        )
        accepted = InForce(record, adapted.tracker)
        self._put_in_force(wearing, accepted, now_s)
        self.taken_off = False
        self._recent[record.kind].start_afresh()
        self._emit(record)
        for occurrence, time_s in [*adapted.noticed, *attempt.catch_up(adapted.tracker)]:
            self._note(accepted, occurrence, max(time_s, wearing.started_s))

    def give_up(
        self,
        outcome: Literal["refused", "cancelled"],
        reason: str,
        now_s: float,
        cost: Mapping[str, float] | None = None,
    ) -> None:
        attempt, self.attempt = self.attempt, None
        if attempt is None:
            return
        attempt.cancelled.set()
        if not attempt.automatic:
            for recent in self._recent.values():
                recent.clear()  # Or the very rows just turned down would be tried unprompted.
        elif outcome == "refused":
            self._recent[attempt.kind].back_off(now_s)
        # A verdict on someone else must not be exported, or outlive an erasure, as this wearer's.
        wearing_id = None if self._is_for_another_wearer(attempt) else self.wearing_id
        self._emit(attempt.ended(self.sensor, wearing_id, outcome, reason, now_s, cost or {}))

    def kind_in_force(self, calibration_id: int) -> Kind:
        for each in self.wearing.all_in_force() if self.wearing else ():
            if calibration_id in (each.record.calibration_id, each.refined_id):
                return each.record.kind
        raise Busy(f"Calibration {calibration_id} is not in force, so nothing was undone.")

    def to_undo(self, kind: Kind | None) -> tuple[InForce, int | None]:
        """What an undo would drop, and which calibration to fetch from the store for it."""
        if self.wearing is None:
            raise EdgeAdaptError(f"{self.sensor} has no open wearing, so there is nothing to undo.")
        return self.wearing.to_undo(kind)

    def undo(
        self, dropped: InForce, earlier: records.CalibrationEnded | None, now_s: float
    ) -> None:
        kind = dropped.record.kind
        if self.wearing is None or self.in_force(kind) is not dropped:
            raise Busy(f"The calibration of {self.sensor} has just changed. Check it, and retry.")
        if self.attempt and self.attempt.automatic:
            self.give_up("cancelled", "A calibration was undone.", now_s)
        self.wearing.undo(kind, earlier)
        self._to_refine.pop(kind, None)
        for number in filter(None, (dropped.record.calibration_id, dropped.refined_id)):
            self._emit(
                records.CalibrationUndone(self.sensor, number, self.wearing.id, now_s, self.wearer)
            )

    def end_wearing(self, reason: records.EndReason, time_s: float | None = None) -> None:
        wearing, self.wearing = self.wearing, None
        if wearing is None:
            return
        if self.attempt and self.attempt.refines:
            self.give_up("cancelled", "The wearing ended.", self.last_sample_s or wearing.started_s)
        self._to_refine.clear()
        for recent in self._recent.values():
            recent.start_afresh()
        self.taken_off, self.why_ended = reason == "removed", ""
        ended_s = max(wearing.started_s, time_s or self.last_sample_s or wearing.started_s)
        self._emit(records.WearingClosed(self.sensor, wearing.id, ended_s, reason, wearing.wearer))

    def _put_in_force(self, wearing: Wearing, accepted: InForce, now_s: float) -> None:
        wearing.put_in_force(accepted, now_s)
        kind, estimator = accepted.record.kind, accepted.timed.estimator
        self._to_refine.pop(kind, None)
        if estimator.refiner and not accepted.is_refined:
            self._to_refine[kind] = RowsToRefine(estimator.refiner, estimator.signal.rate_hz)

    def _serve_or_keep(self, block: SampleBlock) -> None:
        wearing_id = self.wearing_id
        for kind, recent in self._recent.items():
            if in_force := self.in_force(kind):
                self._serve(in_force, block)
                if to_refine := self._to_refine.get(kind):
                    to_refine.add(block)
            elif self.wearing_id == wearing_id:  # Or the block holds the end of the last wearing.
                recent.add(block)

    def _pause(self, block: SampleBlock) -> None:
        """No model sees this block, so each must later be told of the time that it missed."""
        for buffer in (*self._recent.values(), *self._to_refine.values()):
            buffer.clear()
        for in_force in self.wearing.all_in_force() if self.wearing else ():
            in_force.timed.idle_since_s = in_force.timed.idle_since_s or block.first_time_s

    def _look_for_return(self) -> None:
        if any(recent.shows_movement() for recent in self._recent.values()):
            self.taken_off = False
            for recent in self._recent.values():
                recent.clear()  # Rows from off the body would spoil the next calibration.

    def _serve(self, in_force: InForce, block: SampleBlock) -> None:
        assert self.wearing is not None
        wearing_id, record = self.wearing.id, in_force.record
        estimates = in_force.timed.estimate(block)
        in_force.reason = estimates.reason
        self._emit(
            records.EstimatesServed(
                self.sensor, block, wearing_id, record.calibration_id, record.kind, estimates.values
            )
        )
        for occurrence in estimates.occurrences:
            self._note(in_force, occurrence, block.time_s(occurrence.row))

    def _note(self, noticed_by: InForce, occurrence: Occurrence, time_s: float) -> None:
        wearing, details = self.wearing, occurrence.details
        if wearing is None:
            return
        if occurrence.kind == "removed" or occurrence.kind == "moved":
            attempt = self.attempt
            if attempt and attempt.automatic:
                self.give_up("cancelled", "The sensor moved.", time_s)
            elif (
                attempt and occurrence.kind == "removed" and attempt.kind != noticed_by.record.kind
            ):
                # A model judges its own rows, but may be blind to what the other one has seen.
                self.give_up("refused", CAME_OFF, time_s)
            self.end_wearing(occurrence.kind, time_s - details.get("ago_s", 0.0))
            self.why_ended = details.get("reason", "")
            return
        wearing.note(noticed_by, occurrence)
        self._emit(
            records.Event(self.sensor, wearing.id, occurrence.kind, time_s, details, wearing.wearer)
        )

    def _is_for_another_wearer(self, attempt: Attempt) -> bool:
        return attempt.wearer_was_stated and attempt.wearer != self.wearer

    def _wearing_for(self, attempt: Attempt, calibration: Calibration) -> Wearing:
        estimator = attempt.estimator
        earlier = self.in_force(attempt.kind)
        if self._is_for_another_wearer(attempt):
            self.end_wearing("wearer_changed", attempt.first_time_s)
        elif (
            earlier
            and not attempt.refines
            and estimator.has_moved(earlier.calibration, calibration)
        ):
            self.end_wearing("moved", attempt.first_time_s)
        if self.wearing is None:
            assert attempt.first_seq is not None
            # Whoever wore it last may not be wearing it now, unless their examples were used.
            is_known = attempt.wearer_was_stated or estimator.needs_examples
            wearer = attempt.wearer if is_known else self._pinned_wearer
            self.wearing = Wearing(self._next_id("wearing"), wearer, attempt.first_time_s)
            self._emit(
                records.WearingOpened(
                    self.sensor, self.wearing.id, wearer, attempt.first_seq, attempt.first_time_s
                )
            )
        return self.wearing
