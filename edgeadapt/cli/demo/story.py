"""The demo's story, acted out on a real daemon. Every claim that it makes, it has checked."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.sensor import Sensor
from edgeadapt.daemon.service import Daemon
from edgeadapt.daemon.simulated_wearer import GLANCE_S
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.kinds import PHONE, Request

WEARER = "demo"
ACTIVITIES = ("walk", "sit", "run")
TEACHING_SPEED = 6.0
WATCH_S = 3.7  # Two of the simulated arm's bends.
SETTLING_S = 10.0  # By then the answer rests on the new activity alone.
MAX_MEAN_ERROR_DEG = 15.0
PATIENCE_S = 120.0


def demo_config(state_dir: Path, port: int) -> DaemonConfig:
    sensors = [{"name": name, "simulated": name} for name in ("pad", "imu")]
    return DaemonConfig.model_validate(
        {"sensors": sensors, "state_dir": state_dir, "http": {"port": port}}
    )


class Demo:
    def __init__(self, daemon: Daemon, say: Callable[[str], None]) -> None:
        self.pad = daemon.simulated_wearers["pad"]
        self.imu = daemon.simulated_wearers["imu"]
        self._daemon = daemon
        self._say = say

    async def tell(self) -> None:
        """Raises `EdgeAdaptError` if the product does not do what the story says."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._tell_of_the_pad())
                tasks.create_task(self._tell_of_the_imu())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _tell_of_the_pad(self) -> None:
        sensor = self.pad.sensor
        self._say("Pad: just put on, so no angle yet. A phone held on the arm measures five bends.")
        self.pad.holds_phone = True
        await self._calibrate(sensor, Request(reference=(PHONE,)))
        self._say(f"Pad: calibrated. {await self._compare_angles('measured')}")
        self._say("Pad: taken off, and put back on turned round the arm.")
        self.pad.body.shift()
        await _until(lambda: sensor.life.wearing is None, "the pad's removal went unnoticed")
        self._say("Pad: the daemon noticed. The angle is null, not a plausible wrong number.")
        await _until(lambda: self.pad.body.truth["flexion_deg"] is not None, "the pad stayed off")
        self._say(
            "Pad: worn again. No phone and no button this time: the arm just goes on bending."
        )
        await _until(lambda: sensor.readings.angle()["state"] == "ok", "it did not recalibrate")
        self._say(f"Pad: recalibrated by itself. {await self._compare_angles('remembered')}")

    async def _tell_of_the_imu(self) -> None:
        imu = self.imu
        self._say(f"IMU: being taught {', '.join(ACTIVITIES)} (at {TEACHING_SPEED:.0f}x speed).")
        imu.body.speed, imu.routine = TEACHING_SPEED, [ACTIVITIES[0]]
        await self._calibrate(imu.sensor, Request(teach=ACTIVITIES))
        for name in ACTIVITIES:
            await self._recognise(name)
        imu.body.speed, imu.routine = 1.0, list(ACTIVITIES)
        self._say(f"IMU: taught. It then recognised {', '.join(ACTIVITIES)}, each unprompted.")

    async def _calibrate(self, sensor: Sensor, request: Request) -> None:
        references = self._daemon.references_for(sensor, request, WEARER)
        number = (await sensor.calibrate(None, request, WEARER, references))["id"]
        life = sensor.life
        await _until(lambda: not life.attempt or life.attempt.id != number, "calibrating hung")
        ended = await self._daemon.calibration(number)
        if ended["state"] != "accepted":
            raise _failure(f"calibrating {sensor.name} was {ended['state']}. {ended['verdict']}")

    async def _compare_angles(self, scale_source: str) -> str:
        errors_deg = []
        for _ in range(round(WATCH_S / GLANCE_S)):
            estimate_deg = self.pad.sensor.readings.angle()["flexion_deg"]
            true_deg = self.pad.body.truth["flexion_deg"]
            if estimate_deg is not None and isinstance(true_deg, float):
                errors_deg.append(abs(estimate_deg - true_deg))
            await asyncio.sleep(GLANCE_S)
        if not errors_deg:
            raise _failure("the calibrated pad gave no angle")
        if (error_deg := fmean(errors_deg)) > MAX_MEAN_ERROR_DEG:
            raise _failure(f"the estimate was {error_deg:.1f}° from the true angle, on average")
        if (served := self.pad.sensor.readings.angle()["scale_source"]) != scale_source:
            raise _failure(f"the scale was {served}, not {scale_source}")
        return f"The scale is {scale_source}. Mean error against the true angle: {error_deg:.1f}°."

    async def _recognise(self, name: str) -> None:
        link, reading = self.imu.body.status, self.imu.sensor.readings.activity
        self.imu.routine = [name]
        settled_at = link.samples + SETTLING_S * self.imu.sensor.signal.rate_hz
        await _until(lambda: link.samples > settled_at, "the IMU fell silent")
        await _until(lambda: reading()["activity"] == name, f"{name} was not recognised")


async def _until(condition: Callable[[], bool], otherwise: str) -> None:
    for _ in range(round(PATIENCE_S / GLANCE_S)):
        if condition():
            return
        await asyncio.sleep(GLANCE_S)
    raise _failure(otherwise)


def _failure(what: str) -> EdgeAdaptError:
    return EdgeAdaptError(f"The demo's story failed: {what.rstrip('.')}.")
