"""Counts the repetitions of a wearer's plan as their angles are served."""

import asyncio
from datetime import date

from edgeadapt.store.exercise import Exercise
from edgeadapt.store.recorder import Recorder
from edgeadapt.tracking.life_cycle import LifeCycle
from edgeadapt.tracking.records import EstimatesServed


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
        if plan is None or not plan.suits(self._side):
            return None
        return Exercise(plan, self._store.holds_today(wearer, self._life.sensor))
