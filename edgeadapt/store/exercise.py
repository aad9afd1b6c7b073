"""Follows a wearer's angles against their plan: in the target zone, held, and counted."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from typing import Literal, cast

from edgeadapt.kinds import Json
from edgeadapt.messages import ExerciseStatus, PlanDescription
from edgeadapt.store.clock import Timeline
from edgeadapt.store.database import Database
from edgeadapt.store.schema import CHUNK_TABLES
from edgeadapt.store.tables.calibrations import own_calibration
from edgeadapt.store.tables.chunks import read_chunks
from edgeadapt.store.tables.plans import Plan, plan_at, plan_changes
from edgeadapt.store.tables.values import encode_json, insert
from edgeadapt.store.tables.wearings import wearing_numbered
from edgeadapt.tracking.samples import Rows

LEEWAY_DEG = 3.0
"""A tremor at the zone's edge does not break a hold."""
RETURN_DEG = 10.0
"""How far back from the zone the joint must go before another repetition counts."""
LONGEST_GAP_S = 1.0

Happening = tuple[Literal["target", "hold"], Json, float]


class Exercise:
    def __init__(self, plan: Plan, done_today: int) -> None:
        self.plan = plan
        self.done_today = done_today
        self._entered_s: float | None = None
        self._latest_s = -math.inf
        self._came_from = 0
        """Below the zone is -1, above it 1, and 0 if it has been nowhere else."""
        self._is_counted = False

    def follow(self, flexions_deg: Rows, times_s: Rows) -> Iterator[Happening]:
        for flexion_deg, time_s in zip(flexions_deg.tolist(), times_s.tolist(), strict=True):
            if not math.isnan(flexion_deg):
                yield from self._step(flexion_deg, time_s)

    def status(self) -> ExerciseStatus:
        sets_done, in_set = divmod(self.done_today, self.plan.repetitions)
        held_s = 0.0 if self._entered_s is None else self._latest_s - self._entered_s
        return {
            "plan": cast(PlanDescription, asdict(self.plan)),
            "in_target": self._entered_s is not None,
            "held_s": round(held_s, 1),
            "done_today": self.done_today,
            "sets_done": sets_done,
            "done_in_set": in_set,
        }

    def _step(self, flexion_deg: float, time_s: float) -> Iterator[Happening]:
        plan = self.plan
        beyond_deg = flexion_deg - min(max(flexion_deg, plan.low_deg), plan.high_deg)
        was_unseen, self._latest_s = time_s - self._latest_s > LONGEST_GAP_S, time_s
        if self._entered_s is not None and (was_unseen or abs(beyond_deg) > LEEWAY_DEG):
            self._entered_s = None
            yield "target", {"state": "left"}, time_s
        # Passing through the zone and back again is one repetition, not two.
        is_back = abs(beyond_deg) >= RETURN_DEG and beyond_deg * self._came_from >= 0
        if self._is_counted and is_back:
            self._is_counted = False
        if beyond_deg and not self._is_counted and self._entered_s is None:
            self._came_from = 1 if beyond_deg > 0 else -1
        if self._entered_s is None and not beyond_deg:
            self._entered_s = time_s
            yield "target", {"state": "entered"}, time_s
        is_held = self._entered_s is not None and time_s - self._entered_s >= plan.hold_s
        # A joint that merely rests in the zone has not exercised.
        if is_held and self._came_from and not self._is_counted:
            self._is_counted = True
            self.done_today += 1
            yield "hold", {"hold_s": plan.hold_s, "done_today": self.done_today}, time_s


def recount_holds(db: Database, wearing_id: int) -> None:
    """From its stored angles, for a wearing that was recorded under another plan or none."""
    timeline = Timeline(db)
    wearing = wearing_numbered(db, timeline, wearing_id)
    db.execute(
        "DELETE FROM events WHERE wearing_id = ? AND kind IN ('target', 'hold')", (wearing_id,)
    )
    if not (changes := plan_changes(db, wearing.wearer) if wearing.wearer else []):
        return

    @cache
    def scale_of(calibration_id: int) -> Json:
        own = own_calibration(db, timeline, calibration_id, wearing.wearer)
        return {"scale_source": own.scale_source if own else "inferred"}

    source, exercise = wearing.source, None
    span = (source.id, wearing.start_s, wearing.end_s + 1)
    for chunk in read_chunks(db, CHUNK_TABLES["angle"], *span):
        plan = plan_at(changes, timeline.unix(chunk.start_s))
        if not (plan and plan.suits(source.signal.side) and chunk.wearing_id == wearing_id):
            continue
        if exercise is None or exercise.plan != plan:
            exercise = Exercise(plan, done_today=0)
        for kind, details, time_s in exercise.follow(chunk.values[:, 0], chunk.times_s()):
            details.pop("done_today", None)  # It depends on the day's other wearings.
            text = encode_json(details | scale_of(chunk.calibration_id))
            row = {"wearing_id": wearing_id, "sensor": source.sensor, "time_s": time_s}
            insert(db, "events", row | {"kind": kind, "details": text})
