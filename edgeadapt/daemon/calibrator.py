"""Runs a sensor's calibrations off the event loop, so that no sample waits for them."""

import asyncio
import logging
import time
from concurrent.futures import Executor
from dataclasses import dataclass

from edgeadapt.daemon.teachers import Teachers
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.host.allocator import return_free_memory
from edgeadapt.host.resources import ResourceMonitor
from edgeadapt.tracking.attempt import Adapted, Attempt
from edgeadapt.tracking.life_cycle import LifeCycle

LONGEST_HANDOVER_S = 0.25

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Computed:
    attempt: Attempt
    outcome: Adapted | str
    """Or the reason for refusing."""
    cost: dict[str, float]


class Calibrator:
    def __init__(
        self, life: LifeCycle, teachers: Teachers, resources: ResourceMonitor, worker: Executor
    ) -> None:
        self._life = life
        self._teachers = teachers
        self._resources = resources
        self._worker = worker
        self._has_work = asyncio.Event()
        self._computed: _Computed | None = None

    def poke(self) -> None:
        """Start computing, if an attempt has all its rows."""
        if self._life.attempt and self._life.attempt.state == "computing":
            self._has_work.set()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            attempt = self._life.attempt
            if attempt and attempt.state == "computing":
                self._computed = await loop.run_in_executor(self._worker, self._compute, attempt)
                del attempt  # Its rows may be megabytes, and the next wait may last for days.
                await asyncio.sleep(LONGEST_HANDOVER_S)
                self.conclude()
                return_free_memory()

    def conclude(self) -> None:
        """Called just before a block, so that the verdict and the first estimate show together."""
        computed, self._computed = self._computed, None
        if computed is None or computed.attempt is not self._life.attempt:
            return
        if isinstance(computed.outcome, Adapted):
            self._life.accept(computed.outcome, computed.cost, time.monotonic())
        else:
            self._life.give_up("refused", computed.outcome, time.monotonic(), computed.cost)

    def _compute(self, attempt: Attempt) -> _Computed:
        sensor = self._life.sensor
        outcome: Adapted | str
        with self._resources.measure_calibration(sensor, attempt.kind) as cost:
            try:
                outcome = attempt.compute(self._teachers.recall(attempt))
            except EdgeAdaptError as error:
                outcome = str(error)
            except Exception:
                _log.exception("%s: calibration %d failed", sensor, attempt.id)
                outcome = "The calibration failed unexpectedly; the log has the cause. Try again."
        return _Computed(attempt, outcome, cost)
