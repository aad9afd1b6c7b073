"""The person inside a simulated sensor, who does as prompted and tells what they really do."""

import asyncio
import time

import numpy as np

from edgeadapt.daemon.hub import Hub
from edgeadapt.daemon.readings import unix_time
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import PHONE

GLANCE_S = 0.03
TURN_S = 15.0


class SimulatedWearer:
    def __init__(self, sensor: Sensor, hub: Hub) -> None:
        # Real sensors need none of this.
        from edgeadapt.sensors.simulated.source import SimulatedSource

        assert isinstance(sensor.source, SimulatedSource)
        self.sensor = sensor
        self.body = sensor.source
        self.routine: list[str] = []
        """What to act out in turn when nothing is prompted. By default, all that the body can."""
        self.holds_phone = False
        """If so, a simulated phone on the limb takes the place of a real one."""
        self._hub = hub

    async def run(self) -> None:
        told = None
        while True:
            self._follow_prompt()
            self._send_phone_motion()
            block = self.sensor.readings.block
            if block is not None and block is not told:
                told = block
                context = {"sensor": self.sensor.name, "time": unix_time(block.last_time_s)}
                self._hub.publish({"type": "truth", **context, **self.body.truth}, is_event=False)
            await asyncio.sleep(GLANCE_S)

    def _follow_prompt(self) -> None:
        life = self.sensor.life
        guide = life.attempt.guide if life.attempt else None
        step = guide.step if guide and not guide.done else None
        try:
            self.body.perform(
                (step and step.label) or self._next_in_routine(), step.cue if step else ""
            )
        except EdgeAdaptError as error:
            life.give_up("refused", str(error), time.monotonic())

    def _send_phone_motion(self) -> None:
        attempt, rows = self.sensor.life.attempt, self.body.take_phone_motion()
        if self.holds_phone and attempt and attempt.request.reference == (PHONE,) and len(rows):
            timed = np.array(rows)
            timed[:, 0] /= self.body.speed
            attempt.references[0].add_timed(timed, time.monotonic())

    def _next_in_routine(self) -> str | None:
        turn = int(time.monotonic() / TURN_S)
        return self.routine[turn % len(self.routine)] if self.routine else None
