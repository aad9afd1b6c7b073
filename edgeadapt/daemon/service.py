"""The daemon: its sensors, its store and the tasks that keep them going."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from typing import cast

from edgeadapt import __version__
from edgeadapt.daemon.config import DaemonConfig
from edgeadapt.daemon.describe import describe_ended, describe_event
from edgeadapt.daemon.hub import Hub
from edgeadapt.daemon.sensor import Sensor, load_estimators
from edgeadapt.daemon.simulated_wearer import SimulatedWearer
from edgeadapt.daemon.status import sensor_status
from edgeadapt.errors import EdgeAdaptError, NotFound
from edgeadapt.host.allocator import keep_returning_memory
from edgeadapt.host.board import detect_board
from edgeadapt.host.notify import notify, watchdog_interval_s
from edgeadapt.host.resources import ResourceMonitor
from edgeadapt.kinds import PHONE, Kind, Request
from edgeadapt.messages import CalibrationStatus, Status, StoreStatus
from edgeadapt.names import as_known
from edgeadapt.store.recorder import Recorder
from edgeadapt.tracking.records import Event
from edgeadapt.tracking.reference_buffer import PHONE_SIGNAL, ReferenceBuffer
from edgeadapt.tracking.samples import Rows

MAX_FAILURES = 5
FAILURE_WINDOW_S = 60.0

_log = logging.getLogger(__name__)


async def keep_running(
    name: str, run: Callable[[], Awaitable[None]], restart_delay_s: float = 1.0
) -> None:
    failures_s: deque[float] = deque(maxlen=MAX_FAILURES)
    while True:
        try:
            await run()
            _log.error("%s stopped by itself", name)
        except Exception:
            _log.exception("%s failed", name)
        failures_s.append(time.monotonic())
        if len(failures_s) == MAX_FAILURES and failures_s[-1] - failures_s[0] < FAILURE_WINDOW_S:
            raise EdgeAdaptError(f"{name} keeps failing, so the daemon stops. The log says why.")
        await asyncio.sleep(restart_delay_s)


TICK_S = 1.0


class Daemon:
    """Refuses, as it is built, a config that cannot work. `close` it when done."""

    def __init__(self, config: DaemonConfig) -> None:
        estimators = [load_estimators(sensor) for sensor in config.sensors]
        self.config = config
        self.state_dir = config.state_dir
        self.hub = Hub()
        self.on_release: list[Callable[[str], None]] = []
        """Each is called with a wearer who is about to be erased."""
        self._started_s = time.monotonic()
        # One calibration at a time, whatever the number of sensors, bounds the peak memory.
        self._worker = ThreadPoolExecutor(1, "calibration")
        self.recorder = Recorder(config.state_dir, config.store)
        try:
            self.resources = ResourceMonitor(config.state_dir, detect_board())
            self.sensors = {
                each.name: Sensor(
                    each, bound, self.recorder, self.hub, self.resources, self._worker
                )
                for each, bound in zip(config.sensors, estimators, strict=True)
            }
            self.recorder.end_unattached_wearings()
            self.simulated_wearers = {
                name: SimulatedWearer(sensor, self.hub)
                for name, sensor in self.sensors.items()
                if sensor.config.is_simulated
            }
            self.mqtt = None
            if config.mqtt:
                from edgeadapt.daemon.mqtt.publisher import MqttPublisher

                self.mqtt = MqttPublisher(config.mqtt, self.hub, list(self.sensors.values()))
        except BaseException:
            self.recorder.close()
            raise

    async def run(self) -> None:
        """Until cancelled, or until a task fails for good."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_over_store())
            tasks.create_task(self.hub.keep_alive())
            tasks.create_task(keep_returning_memory())
            tasks.create_task(keep_running("The resource monitor", self.resources.run))
            if self.mqtt:
                tasks.create_task(keep_running("MQTT", self.mqtt.run))
            for name, sensor in self.sensors.items():
                tasks.create_task(keep_running(f"The link to {name}", sensor.run_link))
                tasks.create_task(keep_running(f"Calibrating {name}", sensor.calibrator.run))
                tasks.create_task(keep_running(f"Tending {name}", partial(self._tend, sensor)))
            for name, wearer in self.simulated_wearers.items():
                tasks.create_task(keep_running(f"The simulated wearer of {name}", wearer.run))

    def close(self) -> None:
        for sensor in self.sensors.values():
            sensor.catch_up()
            sensor.life.give_up("cancelled", "The daemon stopped.", time.monotonic())
            sensor.life.save_trackers()
        self._worker.shutdown(wait=False, cancel_futures=True)
        self.recorder.close()

    def sensor(self, name: str | None, kind: Kind | None = None) -> Sensor:
        """By name, or else the first in the config that has a model of this kind."""
        if name is not None and name not in self.sensors:
            raise NotFound(f"There is no sensor {name!r}. Choose from: {', '.join(self.sensors)}.")
        candidates = self.sensors.values() if name is None else [self.sensors[name]]
        for sensor in candidates:
            if kind is None or kind in sensor.life.estimators:
                return sensor
        whose = "No sensor has an" if name is None else f"Sensor {name} has no"
        raise NotFound(f"{whose} {kind} model. Add one to `models` in the config, or use --model.")

    def only_sensor(self, name: str | None, kind: Kind | None) -> Sensor:
        """A reading may come from the first sensor, but a change must not go by guesswork."""
        fitting = [
            each.name
            for each in self.sensors.values()
            if each.life.estimators and kind in (None, *each.life.estimators)
        ]
        if name is None and len(fitting) > 1:
            raise EdgeAdaptError(
                f"Say which sensor: {', '.join(fitting)}. On the command line: --sensor NAME."
            )
        sensor = self.sensor(name or next(iter(fitting), None), kind)
        if not sensor.life.estimators:
            raise NotFound(f"Sensor {sensor.name} has no model. Add one to `models` in the config.")
        return sensor

    async def known_wearer(self, wearer: str, *, is_new: bool) -> str:
        pinned = {each.wearer for each in self.config.sensors if each.wearer}
        stored = await asyncio.to_thread(self.recorder.wearers)
        return as_known(wearer, {*stored, *pinned}, is_new=is_new)

    def references_for(
        self, sensor: Sensor, request: Request, wearer: str | None
    ) -> list[ReferenceBuffer]:
        """Each gathers its motion from now on, for as long as the calibration holds on to it."""
        if request.reference == (PHONE,):
            return [ReferenceBuffer(PHONE, PHONE_SIGNAL)]
        if PHONE in request.reference or len({*request.reference}) < len(request.reference):
            raise EdgeAdaptError(
                "The reference is the phone alone, one IMU, or two different IMUs."
            )
        buffers = []
        for imu in map(self.sensor, request.reference):
            if imu is sensor or not imu.is_reference:
                raise EdgeAdaptError(
                    f"{imu.name} cannot be the reference. Name an IMU in the config, or `phone`."
                )
            if imu.readings.is_silent or imu.readings.has_wrong_rate:
                raise EdgeAdaptError(
                    f"The reference {imu.name} is not sending as it should. "
                    "Switch it on, and check its link."
                )
            buffers.append(ReferenceBuffer(imu.name, imu.signal))
            imu.measuring_for[buffers[-1]] = wearer
        return buffers

    def take_phone_motion(self, calibration_id: int, timed_rows: Rows) -> None:
        """Motion that comes once the prompts are over is of no use, and is dropped."""
        for sensor in self.sensors.values():
            attempt = sensor.life.attempt
            if attempt and attempt.id == calibration_id and attempt.state == "collecting":
                if attempt.request.reference != (PHONE,):
                    raise EdgeAdaptError(f"Calibration {calibration_id} does not use a phone.")
                simulated = self.simulated_wearers.get(sensor.name)
                if not (simulated and simulated.holds_phone):
                    attempt.references[0].add_timed(timed_rows, time.monotonic())

    async def calibration(self, calibration_id: int) -> CalibrationStatus:
        for sensor in self.sensors.values():
            for status in sensor.recent_calibrations():
                if status["id"] == calibration_id:
                    return status
        stored = await asyncio.to_thread(self.recorder.calibration, calibration_id)
        if stored is None:
            raise NotFound(f"There is no calibration {calibration_id}.")
        return describe_ended(stored)

    def cancel_calibration(self, calibration_id: int) -> None:
        for sensor in self.sensors.values():
            if sensor.life.attempt and sensor.life.attempt.id == calibration_id:
                sensor.life.give_up("cancelled", "Cancelled; nothing changed.", time.monotonic())

    def mark(self, note: str, sensor: str | None = None) -> None:
        """Note this moment on one sensor, or on those that are in use."""
        marked = self._in_use() if sensor is None else [self.sensor(sensor)]
        for each in marked:
            each.note_event("marker", {"note": note})
        if not marked:
            event = Event(None, None, "marker", time.monotonic(), {"note": note})
            self.recorder.record(event)
            self.hub.publish(describe_event(event) or {})

    def _in_use(self) -> list[Sensor]:
        """Someone who is calibrating comes first, then open wearings, then a sole pinned wearer."""
        sensors = list(self.sensors.values())
        attempts = (each.life.attempt for each in sensors)
        calibrating = {each.wearer for each in attempts if each and each.wearer_was_stated} - {None}
        if calibrating:
            return [each for each in sensors if each.life.owner[1] in calibrating]
        pinned = [each for each in sensors if each.life.wearer]
        has_one_wearer = len({each.life.wearer for each in pinned}) == 1
        return [each for each in sensors if each.life.wearing] or (pinned if has_one_wearer else [])

    async def end_wearing(self, wearing_id: int) -> None:
        """If it is open, so that it can be split or trimmed."""
        for sensor in self.sensors.values():
            sensor.catch_up()
            if sensor.life.wearing_id == wearing_id:
                sensor.life.end_wearing("wearer_changed")

    async def assign_wearer(self, wearing_id: int, wearer: str | None) -> None:
        for sensor in self.sensors.values():
            if sensor.life.wearing and sensor.life.wearing.id == wearing_id:
                sensor.life.wearing.wearer = wearer

    async def release_wearer(self, wearer: str) -> None:
        """Drop all that is held in memory of a wearer who is about to be erased."""
        for release in self.on_release:
            release(wearer)
        for sensor in self.sensors.values():
            sensor.forget(wearer)

    def status(self) -> Status:
        return {
            "version": __version__,
            "time": round(time.time(), 3),
            "uptime_s": round(time.monotonic() - self._started_s, 1),
            "sensors": [sensor_status(sensor) for sensor in self.sensors.values()],
            "store": cast(StoreStatus, asdict(self.recorder.status)),
            "stream_clients": self.hub.client_count,
            "mqtt": self.mqtt.state if self.mqtt else None,
        }

    async def _tend(self, sensor: Sensor) -> None:
        while True:
            await sensor.tick(auto_calibrate=self.config.auto_calibrate)
            await asyncio.sleep(TICK_S)

    async def _watch_over_store(self) -> None:
        """Also feeds systemd's watchdog: from the event loop, so that a stuck loop starves it."""
        interval_s = watchdog_interval_s()
        while self.recorder.alive:
            if interval_s:
                notify("WATCHDOG=1")
            await asyncio.sleep(min(interval_s or TICK_S, 2 * TICK_S))
        raise EdgeAdaptError("The store's writer died, so the daemon stops. The log says why.")
