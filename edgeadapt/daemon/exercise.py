"""Follows a wearer's angles against their plan: in the target zone, held, and counted."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from typing import Literal, cast

from edgeadapt.kinds import Json
from edgeadapt.messages import ExerciseStatus, PlanDescription
from edgeadapt.store.recorder import Recorder
from edgeadapt.store.tables.plans import Plan
from edgeadapt.tracking.life_cycle import LifeCycle
from edgeadapt.tracking.records import EstimatesServed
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


class Coach:
    """Keeps one sensor's `Exercise` in step with its wearer, their plan and the date."""

    def __init__(self, life: LifeCycle, side: str | None, store: Recorder) -> None:
        self._life, self._side, self._store = life, side, store
        self._exercise: Exercise | None = None
        self._wearer: str | None = None
        self._read_at: tuple[date, int] | None = None

    @property
    def exercise(self) -> Exercise | None:
        return self._exercise if self._life.owner[1] == self._wearer else None

    async def refresh(self) -> None:
        wearer, now = self._life.wearer, (date.today(), self._store.edit_count)
        if (wearer, now) == (self._wearer, self._read_at) or "angle" not in self._life.estimators:
            return
        fresh = await asyncio.to_thread(self._read, wearer) if wearer else None
        if fresh and self._exercise and (wearer, fresh.plan) == (self._wearer, self._exercise.plan):
            self._exercise.done_today = fresh.done_today  # A hold under way goes on.
        else:
            self._exercise = fresh
        self._wearer, self._read_at = wearer, now

    def follow(self, served: EstimatesServed) -> None:
        exercise, in_force = self.exercise, self._life.in_force("angle")
        if exercise and in_force and served.kind == "angle":
            scale = {"scale_source": in_force.calibration.summary["scale_source"]}
            for kind, details, time_s in exercise.follow(served.values[:, 0], served.block.times_s):
                self._life.add_event(kind, details | scale, time_s)

    def _read(self, wearer: str) -> Exercise | None:
        plan = self._store.plan(wearer)
        if plan is None or (plan.side and self._side and plan.side != self._side):
            return None
        return Exercise(plan, self._store.holds_today(wearer, self._life.sensor))
