"""One sensor at work: its link feeds the life cycle, whose records go to the store and streams."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Literal
from weakref import WeakKeyDictionary

from edgeadapt.daemon.calibrator import Calibrator
from edgeadapt.daemon.describe import (
    describe_attempt,
    describe_ended,
    describe_event,
)
from edgeadapt.daemon.exercise import Coach
from edgeadapt.daemon.hub import Hub, Message
from edgeadapt.daemon.readings import Readings, unix_time
from edgeadapt.daemon.teachers import Teachers
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.host.resources import ResourceMonitor
from edgeadapt.kinds import Json, Kind, Request
from edgeadapt.messages import CalibrationStatus
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.source import open_source
from edgeadapt.store.recorder import Recorder
from edgeadapt.tracking import records
from edgeadapt.tracking.estimator import Estimator
from edgeadapt.tracking.life_cycle import LifeCycle
from edgeadapt.tracking.reference_buffer import ReferenceBuffer
from edgeadapt.tracking.samples import SampleBlock, joined, unbroken_runs

LONGEST_HOLD_S = 0.25
"""A block costs about the same at any length, so samples gather until someone asks."""

_UNTAUGHT: dict[Kind, str] = {
    "activity": "No activities have been taught on {sensor} {by}. Teach some, or say who is "
    "wearing it. On the command line: --teach walk,sit or --wearer NAME.",
    "angle": "No angles have been taught on {sensor} {by}. Measure a few bends, or say who is "
    "wearing it. On the command line: --reference phone or --wearer NAME.",
}

REFUSAL_SHOWN_S = 15 * 60
_log = logging.getLogger(__name__)


def load_estimators(config: SensorConfig) -> dict[Kind, Estimator]:
    estimators: dict[Kind, Estimator] = {}
    try:
        for model in map(read_model, config.models):
            if model.header.kind in estimators:
                raise EdgeAdaptError(f"It lists two {model.header.kind} models. Keep one.")
            estimators[model.header.kind] = bind_estimator(model, config.signal)
    except EdgeAdaptError as error:
        raise EdgeAdaptError(f"Sensor {config.name}: {error}") from None
    return estimators


class Sensor:
    def __init__(
        self,
        config: SensorConfig,
        estimators: dict[Kind, Estimator],
        recorder: Recorder,
        hub: Hub,
        resources: ResourceMonitor,
        worker: Executor,
    ) -> None:
        self.name = config.name
        self.config = config
        self.signal = config.signal
        self._recorder = recorder
        self._hub = hub
        self._resources = resources
        model_units = (each.model.header.units for each in estimators.values())
        units = self.signal.units or next(model_units, None)
        # An angle model supplies the joint if the config names none.
        joint = estimators["angle"].signal.joint if "angle" in estimators else self.signal.joint
        stored_as = replace(self.signal, units=units, joint=joint)
        next_seq, open_wearing = recorder.attach(
            self.name, stored_as, config.is_simulated, config.origin
        )
        self.source = open_source(config, next_seq)
        self.life = LifeCycle(self.name, estimators, self.emit, recorder.next_id, config.wearer)
        self.teachers = Teachers(self.name, config.side, estimators, recorder)
        self._readings = Readings(self.life, self.source, config.is_simulated, self.teachers)
        self.calibrator = Calibrator(self.life, self.teachers, resources, worker)
        self.coach = Coach(self.life, config.side, recorder)
        self.ended_calibrations: deque[CalibrationStatus] = deque(maxlen=20)
        self._held: list[SampleBlock] = []
        self.measuring_for: WeakKeyDictionary[ReferenceBuffer, str | None] = WeakKeyDictionary()
        """The buffer and wearer of each calibration that has this sensor as its reference."""
        self._refused: CalibrationStatus | None = None
        """The latest guided calibration, if it was refused."""
        self._refused_s = 0.0
        if open_wearing:
            self.life.resume(open_wearing)

    async def run_link(self) -> None:
        await self.source.run(self.take, self._on_link)

    @property
    def readings(self) -> Readings:
        """Of every sample that has arrived."""
        self.catch_up()
        return self._readings

    @property
    def is_reference(self) -> bool:
        """Whether it may be an IMU. The readings decide, when it is used as one."""
        return len(self.signal.channels) >= 3 and "angle" not in self.life.estimators

    def take(self, block: SampleBlock) -> None:
        self.life.measured_wearer = None
        for reference, wearer in self.measuring_for.items():
            reference.add_block(block)
            self.life.measured_wearer = wearer
        self._held.append(block)
        is_watched = self._hub.client_count or self.life.attempt or self.measuring_for
        if is_watched or block.arrival_s - self._held[0].arrival_s >= LONGEST_HOLD_S:
            self.catch_up()

    def catch_up(self) -> None:
        held, self._held = self._held, []
        for run in unbroken_runs(held) if held else ():
            self._estimate(joined(held[run]))

    async def tick(self, *, auto_calibrate: bool) -> None:
        """What must happen about once a second, whether or not samples come."""
        self.catch_up()
        self.life.notice_silence(time.monotonic())
        if self._readings.is_silent:
            for kind in self.life.estimators:
                self._hub.publish(self._reading_message(kind, -1), is_event=False)
        else:
            self.life.save_trackers()
        await self.teachers.refresh()
        await self.coach.refresh()
        if auto_calibrate and not self._readings.is_silent:
            wearer = self.life.wearer
            kinds = [k for k in self.life.estimators if self.teachers.can_calibrate(k, wearer)]
            self.life.maybe_begin_automatic(kinds, time.monotonic())
            self.calibrator.poke()

    def emit(self, record: records.Record) -> None:
        self._recorder.record(record)
        if isinstance(record, records.EstimatesServed):
            self._readings.served[record.kind] = record
            self.coach.follow(record)
        elif message := describe_event(record):
            self._hub.publish(message)
            self._notice(record)

    def note_event(self, kind: Literal["link", "marker"], details: Json) -> None:
        self.catch_up()
        self.life.add_event(kind, details, time.monotonic())

    async def calibrate(
        self,
        kind: Kind | None,
        request: Request,
        wearer: str | None,
        references: Sequence[ReferenceBuffer] = (),
        *,
        anonymous: bool = False,
    ) -> CalibrationStatus:
        """For a kind of model that the sensor has, as `Daemon.only_sensor` checks."""
        kind = kind or request.kind or next(iter(self.life.estimators))
        if self._readings.has_wrong_rate:
            raise EdgeAdaptError(self._wrong_rate_reason())
        await self.teachers.refresh()
        whose = None if anonymous else wearer or self.life.wearer
        if request.adds and whose not in self.teachers.labels(kind):
            raise EdgeAdaptError(
                f"{whose or 'An unnamed wearer'} has taught nothing on {self.name} to add to. "
                "Say who is wearing it, or teach all the activities."
            )
        if request.kind is None and not self.teachers.can_calibrate(kind, whose):
            raise EdgeAdaptError(_UNTAUGHT[kind].format(sensor=self.name, by=_by(whose)))
        self.catch_up()
        attempt = self.life.begin_guided(
            kind, request, wearer, time.monotonic(), references, anonymous=anonymous
        )
        self._refused = None
        status = describe_attempt(self.name, attempt, is_silent=self._readings.is_silent)
        self._hub.publish({"type": "calibration", **status})
        return status

    async def undo(self, kind: Kind | None, expected_id: int | None) -> CalibrationStatus | None:
        """Returns the calibration that is in force again, if there is one."""
        if expected_id is not None:
            kind = self.life.kind_in_force(expected_id)
        dropped, number = self.life.to_undo(kind)
        earlier = None
        if number and not (earlier := await asyncio.to_thread(self._recorder.calibration, number)):
            raise EdgeAdaptError(
                f"Calibration {number} cannot be read from the store. Calibrate again instead."
            )
        self.catch_up()
        self.life.undo(dropped, earlier, time.monotonic())
        self.teachers.note_teaching()
        await self.teachers.refresh()
        return describe_ended(earlier) if earlier else None

    def forget(self, wearer: str) -> None:
        """Drop all that is held in memory of a wearer who is about to be erased."""
        self.catch_up()
        life = self.life
        # An attempt with no name may be borrowing this wearer's examples.
        if life.attempt and life.attempt.wearer in (wearer, None):
            life.give_up("cancelled", "A wearer was erased.", time.monotonic())
        in_force = life.wearing.all_in_force() if life.wearing else ()
        if life.wearer == wearer or any(each.record.examples_of == wearer for each in in_force):
            life.end_wearing("erased")
        self.ended_calibrations.clear()
        self._refused = None

    @property
    def refused(self) -> CalibrationStatus | None:
        """It lapses, so that the next visitor is not offered a retry in someone else's name."""
        return self._refused if time.monotonic() - self._refused_s < REFUSAL_SHOWN_S else None

    def attempt_status(self) -> CalibrationStatus | None:
        if self.life.attempt is None:
            return None
        return describe_attempt(self.name, self.life.attempt, is_silent=self._readings.is_silent)

    def recent_calibrations(self) -> list[CalibrationStatus]:
        """Kept in memory, so that a verdict can be read when the disk cannot be written."""
        under_way = self.attempt_status()
        return [*self.ended_calibrations, *([under_way] if under_way else [])]

    def _estimate(self, block: SampleBlock) -> None:
        started_s = time.perf_counter()
        self._readings.block = block
        if self.source.status.has_wrong_rate:
            self.life.take_unusable(block, self._wrong_rate_reason())
        else:
            self.calibrator.conclude()
            self.life.take(block)
        self.calibrator.poke()
        if self._readings.served:
            self._resources.note_estimate(time.perf_counter() - started_s)
        if any(subscription.rate_hz for subscription in self._hub.subscriptions):
            self._publish(block)

    def _publish(self, block: SampleBlock) -> None:
        wearer = self.life.owner[1]
        publish = partial(self._hub.publish_rows, self.name, wearer, block, self.signal.rate_hz)
        for kind in self.life.estimators:
            publish(partial(self._reading_message, kind))
        publish(partial(self._sample_message, block), raw=True)

    def _reading_message(self, kind: Kind, row: int) -> Message:
        return {"type": kind, **self._readings.of_kind(kind, row)}

    def _sample_message(self, block: SampleBlock, row: int) -> Message:
        return {
            "type": "sample",
            "sensor": self.name,
            "time": unix_time(block.time_s(row)),
            "seq": block.first_seq + row,
            "values": block.values[row].tolist(),
        }

    def _wrong_rate_reason(self) -> str:
        return f"{self.name} sends at the wrong rate. {self.source.status.detail}"

    def _on_link(self) -> None:
        link = self.source.status
        self.note_event("link", {"state": link.state, "detail": link.detail})

    def _notice(self, record: records.Record) -> None:
        # The journal is not erased with a wearer, so it gets no names, classes or angles.
        match record:
            case records.CalibrationEnded(calibration_id=number, outcome=outcome):
                is_routine = record.automatic and outcome != "accepted"
                level = logging.DEBUG if is_routine else logging.INFO
                _log.log(level, "%s: calibration %d %s", self.name, number, outcome)
                self.ended_calibrations.append(describe_ended(record))
                if record.taught:
                    self.teachers.note_teaching()
                if outcome == "refused" and not record.automatic:
                    self._refused, self._refused_s = self.ended_calibrations[-1], time.monotonic()
            case records.WearingClosed(wearing_id=number, reason=reason):
                _log.info("%s: wearing %d ended (%s)", self.name, number, reason)


def _by(wearer: str | None) -> str:
    return f"by {wearer}" if wearer else "without a wearer's name"
